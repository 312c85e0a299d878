package feature

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/kernel"
)

// Explicit is a [Map] whose features are weighted products of input features. Its work follows the number of features
// that are not zero, so sparse samples stay inexpensive however large the dimension.
type Explicit struct{ root node }

func newExplicit(root node) (*Explicit, error) {
	if dimension := root.dimension(); dimension > MaxDimension {
		return nil, fmt.Errorf("the map has %.3g features, and at most %.3g can be numbered", dimension, float64(MaxDimension))
	}
	return &Explicit{root}, nil
}

// Dimension returns the number of features.
func (m *Explicit) Dimension() int { return int(m.root.dimension()) }

// NonZeros returns the number of features that Apply lists for v, without computing them.
func (m *Explicit) NonZeros(v data.Vector) int { return int(m.root.count(v)) }

// Apply returns φ(v) as a sparse vector, with no check of its size or for overflow. The result uses the memory of buf,
// which grows as needed and must not be that of v. If buf is nil, the result has memory of its own.
func (m *Explicit) Apply(v data.Vector, buf *data.Vector) data.Vector {
	if buf == nil {
		buf = new(data.Vector)
	}
	buf.Index, buf.Value = buf.Index[:0], buf.Value[:0]
	m.root.lift(buf, 1, v)
	return *buf
}

// Bytes returns the size of what Lift would return for x.
func (m *Explicit) Bytes(x data.Samples[data.Vector]) float64 {
	var nonZeros float64
	for i := range x.Len() {
		nonZeros += m.root.count(x.At(i))
	}
	return min(denseBytes(x.Len(), m.Dimension()), sparseBytes(x.Len(), nonZeros))
}

func sparseBytes(rows int, nonZeros float64) float64 { return 8*float64(rows+1) + 16*nonZeros }

// Lift returns φ of each sample, as dense or sparse rows, whichever is smaller.
func (m *Explicit) Lift(ctx context.Context, x data.Samples[data.Vector], options Options) (*data.Matrix, error) {
	if err := checkSamples(kernel.Linear{}, x, kernel.CheckSample); err != nil {
		return nil, err
	}
	rows, dimension, bytes := x.Len(), m.Dimension(), m.Bytes(x)
	if err := options.checkMemory(rows, dimension, bytes); err != nil {
		return nil, err
	}
	if bytes == denseBytes(rows, dimension) {
		values := make([]float64, rows*dimension)
		err := m.applyAll(ctx, x, bytes, options, func(i int, v data.Vector) {
			row := values[i*dimension:]
			for k, feature := range v.Index {
				row[feature-1] = v.Value[k]
			}
		})
		if err != nil {
			return nil, err
		}
		return data.RowMajor(rows, dimension, values)
	}
	starts := make([]int, rows+1)
	for i := range rows {
		starts[i+1] = starts[i] + m.NonZeros(x.At(i))
	}
	index, values := make([]int, starts[rows]), make([]float64, starts[rows])
	err := m.applyAll(ctx, x, bytes, options, func(i int, v data.Vector) {
		copy(index[starts[i]:], v.Index)
		copy(values[starts[i]:], v.Value)
	})
	if err != nil {
		return nil, err
	}
	return data.CSR(starts, index, values)
}

func (m *Explicit) applyAll(
	ctx context.Context, x data.Samples[data.Vector], bytes float64, options Options, store func(int, data.Vector),
) error {
	const bytesPerTask = 4 << 20
	rowsPerTask := int(min(bytesPerTask*float64(x.Len())/(bytes+1), 4096)) + 1
	return runRanges(ctx, parallel.New(options.Threads), x.Len(), rowsPerTask, func(lo, hi int) error {
		var buf data.Vector
		for i := lo; i < hi; i++ {
			lifted := m.Apply(x.At(i), &buf)
			if err := checkFinite(i, lifted.Value); err != nil {
				return err
			}
			store(i, lifted)
		}
		return nil
	})
}

// term is one feature of an explicit map.
type term struct {
	weight     float64
	inputs     []power
	normalized bool
}

// power is a variable with its exponent.
type power struct{ variable, exponent int }

func (t *term) scale(factor float64, exponent int) { t.weight *= math.Pow(factor, float64(exponent)) }

func (t *term) multiply(input power) {
	if last := len(t.inputs) - 1; last >= 0 && t.inputs[last].variable == input.variable {
		t.inputs[last].exponent += input.exponent
	} else {
		t.inputs = append(t.inputs, input)
	}
}

// Name returns the formula of a feature from 1 to Dimension, such as x1^2 or sqrt(2)*x1*x2. It ends in /norm if it is
// divided by a length that depends on the sample. The function input names the input features; nil gives x1, x2, ….
func (m *Explicit) Name(feature int, input func(feature int) string) string {
	if feature < 1 || feature > m.Dimension() {
		return ""
	}
	if input == nil {
		input = func(feature int) string { return "x" + strconv.Itoa(feature) }
	}
	t := term{weight: 1}
	m.root.describe(&t, power{feature - 1, 1})
	var factors []string
	if squared := strconv.FormatFloat(t.weight*t.weight, 'g', 10, 64); squared != "1" {
		factors = append(factors, "sqrt("+squared+")")
	}
	for _, p := range t.inputs {
		factor := input(p.variable)
		if p.exponent > 1 {
			factor += "^" + strconv.Itoa(p.exponent)
		}
		factors = append(factors, factor)
	}
	name := cmp.Or(strings.Join(factors, "*"), "1")
	if t.normalized {
		name += "/norm"
	}
	return name
}
