package onnx

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// Operator set 20 (ONNX 1.15) is the first with RegexFullMatch.
const opset, irVersion = 20, 9

// maxBytes is the most that a protocol buffer can hold.
const maxBytes = math.MaxInt32

var errTooLarge = errors.New("it would be larger than the 2 GB that an ONNX file can hold")

// A value is the name of a tensor. Unless noted, a tensor holds doubles and has a column for each sample.
type value string

// An operand is an input or an attribute of a node.
type operand interface{ addTo(node message) message }

func (v value) addTo(node message) message     { return node.bytes(nodeInput, v) }
func (a attribute) addTo(node message) message { return node.bytes(nodeAttribute, a) }

// graph is a file under construction. After an error, further calls have no effect on the result.
type graph struct {
	checkCancelled func() error
	body           message   // of the graph, or of the loop that is being built
	constants      []message // fields of the outermost graph
	size           int       // of the constants
	taken          map[value]bool
	scalars        map[float64]value
	// tallest is the most numbers that any tensor holds for one sample.
	tallest int
	err     error
}

func (g *graph) fail(err error) { g.err = cmp.Or(g.err, err) }

// shouldContinue reports whether there is neither an error nor a cancellation.
func (g *graph) shouldContinue() bool {
	g.fail(g.checkCancelled())
	return g.err == nil
}

// name returns an unused name: the preferred one, with underscores added if need be.
func (g *graph) name(preferred string) value {
	v := value(preferred)
	for v == "" || g.taken[v] {
		v += "_"
	}
	g.taken[v] = true
	return v
}

func (g *graph) fresh() value { return g.name("%" + strconv.Itoa(len(g.taken))) }

// node adds a node. A runtime quotes the label, which may be empty, if the node fails.
func (g *graph) node(operator, label string, outputs []value, operands ...operand) {
	node := message{}.bytes(nodeOpType, operator)
	if label != "" {
		node = node.bytes(nodeName, g.name(label))
	}
	for _, v := range outputs {
		node = node.bytes(nodeOutput, v)
	}
	for _, o := range operands {
		node = o.addTo(node)
	}
	g.body = g.body.bytes(graphNode, node)
}

func (g *graph) op(operator string, operands ...operand) value {
	result := g.fresh()
	g.node(operator, "", []value{result}, operands...)
	return result
}

// fits reports whether the file has room for a constant of the given size, and fails if not.
func (g *graph) fits(rows, columns int) bool {
	if float64(g.size)+8*float64(rows)*float64(columns) > maxBytes {
		g.fail(errTooLarge)
	}
	return g.shouldContinue()
}

func (g *graph) constant(dataType int, dims []int, field, content message) value {
	v := g.fresh()
	tensor := message{}.bytes(tensorName, v).int(tensorDataType, dataType)
	for _, size := range dims {
		tensor = tensor.int(tensorDims, size)
	}
	tensor = append(tensor, field...)
	head := append(message{}.open(graphInitializer, len(tensor)+len(content)), tensor...)
	g.constants, g.size = append(g.constants, head, content), g.size+len(head)+len(content)
	return v
}

func (g *graph) raw(dataType int, content []byte, dims ...int) value {
	return g.constant(dataType, dims, message{}.open(tensorRawData, len(content)), content)
}

func encode[T any](values []T, add func([]byte, T) []byte) []byte {
	content := make([]byte, 0, 8*len(values))
	for _, x := range values {
		content = add(content, x)
	}
	return content
}

func (g *graph) doubles(values []float64, dims ...int) value {
	return g.raw(doubleType, encode(values, appendDouble), dims...)
}

func (g *graph) indices(values []int, dims ...int) value {
	return g.raw(int64Type, encode(values, appendInt64), dims...)
}

func (g *graph) texts(values []string) value {
	var content message
	for _, text := range values {
		content = content.bytes(tensorStringData, text)
	}
	return g.constant(stringType, []int{len(values)}, nil, content)
}

func (g *graph) column(values []float64) value { return g.doubles(values, len(values), 1) }
func (g *graph) ints(values ...int) value      { return g.indices(values, len(values)) }
func (g *graph) integer(n int) value           { return g.indices([]int{n}) }

func (g *graph) scalar(x float64) value {
	if _, known := g.scalars[x]; !known {
		g.scalars[x] = g.doubles([]float64{x})
	}
	return g.scalars[x]
}

func (g *graph) add(a, b value) value { return g.op("Add", a, b) }
func (g *graph) sub(a, b value) value { return g.op("Sub", a, b) }
func (g *graph) mul(a, b value) value { return g.op("Mul", a, b) }
func (g *graph) div(a, b value) value { return g.op("Div", a, b) }

// affine returns factor·x + offset.
func (g *graph) affine(factor float64, x value, offset float64) value {
	if factor != 1 {
		x = g.mul(x, g.scalar(factor))
	}
	if offset != 0 {
		x = g.add(x, g.scalar(offset))
	}
	return x
}

func (g *graph) cast(x value, dataType int) value { return g.op("Cast", x, with("to", dataType)) }
func (g *graph) rows(x value, rows []int) value   { return g.op("Gather", x, g.ints(rows...)) }
func (g *graph) atLeast(x value, low float64) value {
	return g.op("Max", x, g.scalar(low))
}

// total reduces the rows of x to one.
func (g *graph) total(reduction string, x value) value { return g.op(reduction, x, g.ints(0)) }

// collapse reduces the middle axis of x away.
func (g *graph) collapse(reduction string, x value) value {
	return g.op(reduction, x, g.ints(1), with("keepdims", 0))
}

// stack puts the parts below each other.
func (g *graph) stack(parts ...value) value {
	operands := []operand{with("axis", 0)}
	for _, part := range parts {
		operands = append(operands, part)
	}
	return g.op("Concat", operands...)
}

// require returns x, and makes the run fail with the given reason unless all of witness is finite. ONNX has no
// assertions, but an index that is out of range is an error.
func (g *graph) require(x, witness value, reason string) value {
	faulty, zero := g.op("IsNaN", g.op("ReduceSum", g.sub(witness, witness), with("keepdims", 0))), g.fresh()
	g.node("Gather", reason, []value{zero}, g.doubles([]float64{0}, 1), g.cast(faulty, int64Type))
	return g.add(x, zero)
}

// loop adds a Loop of at most the given trips, over matrices. The body returns whether to go on (or "" for yes), and
// then the next state followed by any results to stack. The loop returns the last state and the stacks.
func (g *graph) loop(trips value, state []value, body func(trip value, state []value) (value, []value)) []value {
	outer, trip, going := g.body, g.fresh(), g.fresh()
	g.body = message{}.bytes(graphName, g.fresh()).
		bytes(graphInput, describe(trip, "", int64Type)).bytes(graphInput, describe(going, "", boolType))
	operands, inner := []operand{trips, g.raw(boolType, []byte{1})}, make([]value, len(state))
	for i, start := range state {
		operands, inner[i] = append(operands, start), g.fresh()
		g.declare(graphInput, describe(inner[i], "", doubleType, nil, nil))
	}
	again, results := body(trip, inner)
	g.declare(graphOutput, describe(g.op("Identity", cmp.Or(again, going)), "", boolType))
	outputs := make([]value, len(results))
	for i, result := range results {
		g.declare(graphOutput, describe(result, "", doubleType, nil, nil))
		outputs[i] = g.fresh()
	}
	operands, g.body = append(operands, withGraph("body", g.body)), outer
	g.node("Loop", "", outputs, operands...)
	return outputs
}

// inBatches runs body on a few samples at a time, so that the memory of a run does not grow with samples times
// vectors. body gets the positions of its samples, and returns matrices with a row for each. So does inBatches.
func (g *graph) inBatches(input value, body func(samples value) []value) []value {
	const budget, most = 1 << 20, 1024 // numbers in a tensor, and samples in a batch
	limit, zero, one := g.fresh(), g.integer(0), g.integer(1)
	shape := g.op("Shape", input, with("end", 1))
	count := g.op("Squeeze", shape)
	ceiling := func(a, b value) value { return g.div(g.add(a, g.sub(b, one)), b) }

	before := g.body
	g.body = nil
	trips := g.op("Max", ceiling(count, limit), one)
	size := ceiling(count, trips)
	first, last := g.op("Range", zero, size, one), g.sub(count, one)
	results := g.loop(trips, nil, func(trip value, _ []value) (value, []value) {
		// All batches have one size, so the last may repeat a sample.
		return "", body(g.op("Min", g.add(first, g.mul(trip, size)), last))
	})
	// Only now is the tallest tensor known.
	after := g.body
	g.body = before
	g.node("Identity", "", []value{limit}, g.integer(max(1, min(most, budget/g.tallest))))
	g.body = append(g.body, after...)

	for i, stacked := range results {
		results[i] = g.op("Slice", g.op("Flatten", stacked, with("axis", 2)), g.ints(0), shape)
	}
	return results
}

func (g *graph) declare(field protowire.Number, info message) { g.body = g.body.bytes(field, info) }

// header adds to some fields of the ModelProto all that comes before the graph's content.
func (g *graph) header(head message) message {
	head = head.int(modelIRVersion, irVersion).bytes(modelProducerName, "Mercer").
		bytes(modelOpsetImport, message{}.int(opsetVersion, opset)).open(modelGraph, len(g.body)+g.size)
	if len(head)+len(g.body) > maxBytes-g.size {
		g.fail(errTooLarge)
	}
	return head
}

func (g *graph) write(w io.Writer, head message) error {
	buffered := bufio.NewWriter(w)
	for _, part := range slices.Concat([]message{head, g.body}, g.constants) {
		for piece := range slices.Chunk(part, 1<<20) {
			if _, err := buffered.Write(piece); err != nil || !g.shouldContinue() {
				return cmp.Or(err, g.err)
			}
		}
	}
	return buffered.Flush()
}
