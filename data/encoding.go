package data

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Encoding maps a sample to new features, on which a learned kernel is a sum of ordinary ones. Each block gives one
// output feature for each of its warps. The outputs are numbered from 1, block after block. The first block has
// no mixing, so that [Scaling.Invert] can recover its features.
type Encoding []EncodingBlock

// EncodingBlock is the input of one term of a learned kernel.
type EncodingBlock struct {
	// Warps are in ascending order of their features.
	Warps []Warp `json:"warps"`
	// Mixing is empty, or has a row for each warp. A row is empty, or has a coefficient for each warp. Output i is the
	// value of warp i, plus the product of row i with the values of the block's warps.
	Mixing [][]float64 `json:"mixing,omitempty"`
}

// Warp is a non-decreasing piecewise-linear function of one feature. It takes Knots[i] to Values[i], and is constant
// before the first knot and after the last.
type Warp struct {
	Feature int `json:"feature"`
	// Knots are in strictly ascending order. There are at least two.
	Knots  []float64 `json:"knots"`
	Values []float64 `json:"values"`
}

// Locate returns the segment between two knots that x lies in, and the fraction of that segment below x.
func (w Warp) Locate(x float64) (segment int, fraction float64) {
	next, _ := slices.BinarySearch(w.Knots[1:len(w.Knots)-1], x)
	low, high := w.Knots[next], w.Knots[next+1]
	switch {
	case x <= low:
		return next, 0
	case x >= high:
		return next, 1
	case !isFinite(high - low):
		return next, (x/2 - low/2) / (high/2 - low/2)
	}
	return next, (x - low) / (high - low)
}

// Apply returns the function's value at x.
func (w Warp) Apply(x float64) float64 {
	segment, fraction := w.Locate(x)
	return (1-fraction)*w.Values[segment] + fraction*w.Values[segment+1]
}

// OutputCount returns the number of features of an encoded sample.
func (e Encoding) OutputCount() (count int) {
	for _, block := range e {
		count += len(block.Warps)
	}
	return count
}

// InputRange returns 1, or 0 if e reads that feature, and the last feature that it reads, which is at least 1.
func (e Encoding) InputRange() (first, last int) {
	first, last = 1, 1
	for _, block := range e {
		for _, w := range block.Warps {
			first, last = min(first, w.Feature), max(last, w.Feature)
		}
	}
	return first, last
}

// apply returns v encoded, in the memory of buf.
func (e Encoding) apply(v Vector, buf *Vector) Vector {
	outputs := buf.Value[:0]
	for _, block := range e {
		first := len(outputs)
		for j := range block.Warps {
			w := &block.Warps[j]
			if x := v.ValueOf(w.Feature); x == w.Knots[0] { // as most indicator features are
				outputs = append(outputs, w.Values[0])
			} else {
				outputs = append(outputs, w.Apply(x))
			}
		}
		end := len(outputs)
		for _, row := range block.Mixing { // The products are kept past the end until all are known.
			outputs = append(outputs, floats.Dot(row, outputs[first:][:len(row)]))
		}
		for i, product := range outputs[end:] {
			outputs[first+i] += product
		}
		outputs = outputs[:end]
	}
	buf.Value = outputs
	return Vector{Value: outputs, Padded: true}
}

// invert recovers the features of the first block, in the memory of buf. Each is within the range of its knots.
func (e Encoding) invert(v Vector, buf *Vector) Vector {
	buf.Index, buf.Value = buf.Index[:0], buf.Value[:0]
	for j, w := range e[0].Warps {
		if x := (Warp{Knots: w.Values, Values: w.Knots}).Apply(v.ValueOf(j + 1)); x != 0 {
			buf.Index, buf.Value = append(buf.Index, w.Feature), append(buf.Value, x)
		}
	}
	return *buf
}

// maxEncodedValue bounds warp values and mixing coefficients, so that no output overflows.
const maxEncodedValue = 1e100

// check reports whether e, which has at least one block, is well formed.
func (e Encoding) check() error {
	if len(e[0].Mixing) > 0 {
		return errors.New("encoding: the first block must have no mixing")
	}
	for b, block := range e {
		if err := block.check(); err != nil {
			return fmt.Errorf("encoding: block %d: %w", b+1, err)
		}
	}
	return nil
}

func (b EncodingBlock) check() error {
	outOfRange := func(x float64) bool { return !(x >= -maxEncodedValue && x <= maxEncodedValue) }
	if len(b.Warps) == 0 || len(b.Mixing) != 0 && len(b.Mixing) != len(b.Warps) {
		return fmt.Errorf("%d warps and %d mixing rows", len(b.Warps), len(b.Mixing))
	}
	for _, row := range b.Mixing {
		if len(row) != 0 && len(row) != len(b.Warps) || slices.ContainsFunc(row, outOfRange) {
			return errors.New("a mixing row must have a finite coefficient for each warp")
		}
	}
	for j, w := range b.Warps {
		if w.Feature < 0 || j > 0 && w.Feature <= b.Warps[j-1].Feature {
			return fmt.Errorf("warp %d is of feature %d, but features must ascend from 0", j+1, w.Feature)
		}
		valid := len(w.Knots) >= 2 && len(w.Values) == len(w.Knots) && slices.IsSorted(w.Values) && !slices.ContainsFunc(w.Values, outOfRange)
		for i, knot := range w.Knots {
			valid = valid && isFinite(knot) && (i == 0 || knot > w.Knots[i-1])
		}
		if !valid {
			return fmt.Errorf("the warp of feature %d needs at least 2 ascending finite knots, and a non-decreasing finite value for each", w.Feature)
		}
	}
	return nil
}
