// Package onnx exports a model, with its preparation and scaling, as an ONNX file that gives the same predictions.
//
// The file uses only standard operators of set 20, and computes in double precision. A model of a table has an input
// for each column that it uses: strings for categories, and doubles for numbers and for dates, which are days since
// 1970 in UTC. Any other model has the one input "features", a matrix of doubles. The outputs are "prediction",
// "scores" and, if the model has them, "probabilities". [Options.IntervalLevel] adds "lower" and "upper". Kernel PCA
// has the one output "components".
package onnx

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
)

type model = mercer.Model[data.Vector]

// ErrUnsupported is wrapped by the error for a model that ONNX can't express, which gives the reason.
var ErrUnsupported = errors.New("the model can't be exported to ONNX")

// Options say what a file computes beside the default outputs.
type Options struct {
	// IntervalLevel, if not 0, adds the outputs "lower" and "upper", as [mercer.Model.Intervals] gives them.
	IntervalLevel float64
}

// Write is [Options.Write] with the default options.
func Write(ctx context.Context, w io.Writer, m *mercer.Model[data.Vector]) error {
	return Options{}.Write(ctx, w, m)
}

// Write writes m to w. Equal models give equal bytes, and a model that is refused writes nothing.
func (o Options) Write(ctx context.Context, w io.Writer, m *mercer.Model[data.Vector]) error {
	if err := m.CheckIntervalLevel(o.IntervalLevel); err != nil && o.IntervalLevel != 0 {
		return err
	}
	g := &graph{checkCancelled: ctx.Err, body: message{}.bytes(graphName, m.Definition().Method.Name()), taken: map[value]bool{}, scalars: map[float64]value{}}
	g.build(m, o)
	var head message
	if classes := m.Definition().Classes; classes.Len() > 0 {
		list, err := json.Marshal(labelsOf(classes))
		if err != nil {
			g.fail(errors.New("a class's name is not UTF-8"))
		}
		head = head.bytes(modelMetadataProps, message{}.bytes(entryKey, "classes").bytes(entryValue, list))
	}
	head = g.header(head)
	if err := ctx.Err(); err != nil {
		return err
	}
	if g.err != nil {
		return fmt.Errorf("%w: %w", ErrUnsupported, g.err)
	}
	return g.write(w, head)
}

func (g *graph) build(m *model, o Options) {
	d := m.Definition()
	first, last := modelspec.FeatureRange(&d)
	if o.IntervalLevel != 0 {
		first, last = includeScaleFeatures(d.Intervals, first, last)
	}
	switch {
	case last > MaxFeatures:
		g.fail(fmt.Errorf("it uses feature %d, and its dense input could have at most %d columns", last, MaxFeatures))
		return
	case len(d.Functions) == 0:
		g.fail(errors.New("it has only one class, so there is nothing to compute"))
		return
	}
	if d.Method.Task() == mercer.Projection {
		g.buildProjection(d, first, last)
		return
	}
	// The outputs keep their names, even if a column has one of them.
	prediction, scores, probabilities := g.name("prediction"), g.name("scores"), g.name("probabilities")
	var lower, upper value
	if o.IntervalLevel != 0 {
		lower, upper = g.name("lower"), g.name("upper")
	}
	in := g.declareInput(d.Preparation, first)
	results := g.inBatches(in.lead, func(positions value) []value {
		x := g.pad(in.batch(positions), last-first+1)
		scores := g.scores(d, g.scale(x, first, last-first+1, d.Scaling))
		prediction, probabilities := g.decide(m, scores)
		results := []value{g.op("Transpose", prediction), g.op("Transpose", scores)}
		if probabilities != "" {
			results = append(results, g.op("Transpose", probabilities))
		}
		if o.IntervalLevel != 0 {
			lower, upper := g.computeBounds(d.Intervals, o.IntervalLevel, x, first, prediction)
			results = append(results, g.op("Transpose", lower), g.op("Transpose", upper))
		}
		return results
	})

	output := func(name, result value, doc string, dataType int, columns ...dimension) {
		g.node("Identity", "", []value{name}, result)
		g.declare(graphOutput, describe(name, doc, dataType, append([]dimension{named("rows")}, columns...)...))
	}
	predicted, dataType := g.label(d.Classes, g.op("Squeeze", results[0], g.ints(1)))
	output(prediction, predicted, "The class or number that the model predicts.", dataType)
	output(scores, results[1], "The value of each of the model's functions.", doubleType, fixed(len(d.Functions)))
	if m.HasProbabilities() {
		output(probabilities, results[2], "The probability of each class, in sorted order.", doubleType, fixed(max(2, d.Classes.Len())))
	}
	if o.IntervalLevel != 0 {
		doc := fmt.Sprintf("A bound of the prediction interval at level %v.", o.IntervalLevel)
		output(lower, g.op("Squeeze", results[len(results)-2], g.ints(1)), doc, doubleType)
		output(upper, g.op("Squeeze", results[len(results)-1], g.ints(1)), doc, doubleType)
	}
}

func (g *graph) declareInput(preparation *table.Preparation, firstFeature int) input {
	if preparation != nil {
		return g.tableInput(preparation)
	}
	return g.featureInput(firstFeature)
}

// label turns the positions of classes into their names or numbers.
func (g *graph) label(classes data.Target, predicted value) (labels value, dataType int) {
	if classes.Len() == 0 {
		return predicted, doubleType
	}
	positions := g.cast(predicted, int64Type)
	if classes.Names == nil {
		return g.op("Gather", g.doubles(classes.Values, classes.Len()), positions), doubleType
	}
	return g.op("Gather", g.texts(labelsOf(classes)), positions), stringType
}

func labelsOf(classes data.Target) []string {
	labels := make([]string, classes.Len())
	for i := range labels {
		labels[i] = classes.Label(i)
	}
	return labels
}

func (g *graph) scores(d mercer.Definition[data.Vector], s samples) value {
	if d.Vectors.Len() == 0 {
		d.Vectors = data.Slice[data.Vector]{{}}
	}
	coefficients, biases := matrix{d.Vectors.Len(), make([][]entry, len(d.Functions))}, make([]float64, len(d.Functions))
	for i, f := range d.Functions {
		for k, vector := range f.Vectors {
			coefficients.rows[i] = append(coefficients.rows[i], entry{vector, f.Coef[k]})
		}
		biases[i] = f.Bias
	}
	g.tallest = max(g.tallest, d.Vectors.Len())
	var sums value
	switch k := kernel.Resolve(d.Kernel, data.Slice[data.Vector]{}, nil).(type) {
	case kernel.Precomputed:
		serials := make([]int, d.Vectors.Len())
		for i := range serials {
			serials[i] = kernel.Serial(d.Vectors.At(i)) - s.first
		}
		sums = g.product(coefficients, g.rows(s.x, serials))
	case kernel.Linear:
		// Summing the vectors beforehand leaves one for each function.
		c := g.cross(s, d.Vectors, nil)
		sums = g.product(g.times(coefficients, c.z), c.known)
	default:
		sums = g.product(coefficients, g.kernel(k, g.cross(s, d.Vectors, nil)))
	}
	scores := g.add(sums, g.column(biases))
	return g.require(scores, scores, "a score overflows")
}
