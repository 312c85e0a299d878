package feature

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

// node is one step of an explicit map. Its features have positions from 0. Counts are float64, since they are taken
// before it is known that they fit an int.
type node interface {
	dimension() float64
	// count returns how many features lift appends for v.
	count(v data.Vector) float64
	// lift appends v's features to out in ascending order, with base added to their positions. A node that builds on
	// another's features has them appended first, and removes them when it is done, so no other memory is needed.
	lift(out *data.Vector, base int, v data.Vector)
	// describe multiplies t by a power of the feature at a position.
	describe(t *term, of power)
}

func push(out *data.Vector, index int, value float64) {
	out.Index, out.Value = append(out.Index, index), append(out.Value, value)
}

// extend appends n entries to out, and returns them to be filled in.
func extend(out *data.Vector, n int) (index []int, values []float64) {
	start := len(out.Value)
	out.Index, out.Value = slices.Grow(out.Index, n)[:start+n], slices.Grow(out.Value, n)[:start+n]
	return out.Index[start:], out.Value[start:]
}

func remove(out *data.Vector, start, end int) {
	out.Index, out.Value = append(out.Index[:start], out.Index[end:]...), append(out.Value[:start], out.Value[end:]...)
}

// constant is the map of a constant kernel.
type constant float64

func (constant) dimension() float64                               { return 1 }
func (constant) count(data.Vector) float64                        { return 1 }
func (c constant) lift(out *data.Vector, base int, _ data.Vector) { push(out, base, float64(c)) }
func (c constant) describe(t *term, of power)                     { t.scale(float64(c), of.exponent) }

// selection is the linear kernel's map: the input features that it lists.
type selection []int

func (s selection) dimension() float64 { return float64(len(s)) }

func (s selection) position(feature int) (int, bool) {
	if len(s) > 0 {
		// Inputs without gaps need no search.
		if i := feature - s[0]; uint(i) < uint(len(s)) && s[i] == feature {
			return i, true
		}
	}
	return slices.BinarySearch(s, feature)
}

func (s selection) count(v data.Vector) float64 {
	n := 0
	for feature := range v.NonZeros() {
		if _, ok := s.position(feature); ok {
			n++
		}
	}
	return float64(n)
}

func (s selection) lift(out *data.Vector, base int, v data.Vector) {
	for feature, value := range v.NonZeros() {
		if i, ok := s.position(feature); ok {
			push(out, base+i, value)
		}
	}
}

func (s selection) describe(t *term, of power) { t.multiply(power{s[of.variable], of.exponent}) }

// concatenation is the map of a sum of kernels.
type concatenation []node

func (c concatenation) dimension() (sum float64) {
	for _, part := range c {
		sum += part.dimension()
	}
	return sum
}

func (c concatenation) count(v data.Vector) (sum float64) {
	for _, part := range c {
		sum += part.count(v)
	}
	return sum
}

func (c concatenation) lift(out *data.Vector, base int, v data.Vector) {
	for _, part := range c {
		part.lift(out, base, v)
		base += int(part.dimension())
	}
}

func (c concatenation) describe(t *term, of power) {
	for of.variable >= int(c[0].dimension()) {
		of.variable, c = of.variable-int(c[0].dimension()), c[1:]
	}
	c[0].describe(t, of)
}

// tensor is the map of a product of two kernels: each feature of one times each of the other.
type tensor struct {
	left, right node
	size        float64
}

func newTensor(factors []node) node {
	if len(factors) == 1 {
		return factors[0]
	}
	left, right := factors[0], newTensor(factors[1:])
	if left.dimension() == 0 || right.dimension() == 0 {
		return selection{} // The other factor may be too large to compute, or even to count.
	}
	return tensor{left, right, left.dimension() * right.dimension()}
}

func (n tensor) dimension() float64          { return n.size }
func (n tensor) count(v data.Vector) float64 { return n.left.count(v) * n.right.count(v) }

func (n tensor) lift(out *data.Vector, base int, v data.Vector) {
	if n.count(v) == 0 {
		return
	}
	start := len(out.Value)
	n.left.lift(out, 0, v)
	middle := len(out.Value)
	n.right.lift(out, base, v)
	end, stride := len(out.Value), int(n.right.dimension())
	for i := start; i < middle; i++ {
		index, values := extend(out, end-middle)
		multiply(index, values, out.Index[middle:end], out.Value[middle:end], out.Index[i]*stride, out.Value[i])
	}
	remove(out, start, end)
}

// multiply is the inner loop of every explicit map: it copies features, shifted and scaled.
func multiply(index []int, values []float64, fromIndex []int, from []float64, shift int, factor float64) {
	index, values, fromIndex = index[:len(from)], values[:len(from)], fromIndex[:len(from)]
	for i, value := range from {
		index[i], values[i] = fromIndex[i]+shift, value*factor
	}
}

func (n tensor) describe(t *term, of power) {
	stride := int(n.right.dimension())
	n.left.describe(t, power{of.variable / stride, of.exponent})
	n.right.describe(t, power{of.variable % stride, of.exponent})
}

// normalization divides a map by its length. That comes from the kernel, since it depends on all of a sample's
// features, and the map sees only the inputs.
type normalization struct {
	node
	kernel kernel.Numeric
}

func (n normalization) lift(out *data.Vector, base int, v data.Vector) {
	start := len(out.Value)
	n.node.lift(out, base, v)
	var factor float64
	switch squared := n.kernel.Eval(v, v); {
	case math.IsInf(squared, 0):
		factor = math.NaN() // Zero would hide the overflow.
	case squared != 0:
		factor = 1 / math.Sqrt(squared)
	}
	floats.Scale(factor, out.Value[start:])
}

func (n normalization) describe(t *term, of power) {
	n.node.describe(t, of)
	t.normalized = true
}
