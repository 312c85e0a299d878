package data

import (
	"fmt"
	"iter"
	"slices"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Vector is one numeric sample. Features that it does not list are zero.
type Vector struct {
	// Index numbers each value's feature, in strictly ascending order. If it is nil, the vector is dense and Value
	// holds features 1, 2, 3, ….
	Index []int
	Value []float64
	// Padded marks a dense vector that stores a sparse sample, as a row that a [Matrix] read from LIBSVM text may. Its
	// length then says nothing about the number of features.
	Padded bool
}

// HasFixedLength reports whether v is dense by origin, so that a model can check its length.
func (v Vector) HasFixedLength() bool { return v.Index == nil && !v.Padded && len(v.Value) > 0 }

// Point returns the dense vector with the given features.
func Point(values ...float64) Vector { return Vector{Value: values} }

// Feature returns the number of the feature that Value[k] belongs to.
func (v Vector) Feature(k int) int {
	if v.Index == nil {
		return k + 1
	}
	return v.Index[k]
}

// ValueOf returns the value of a feature, which is 0 if v does not list it.
func (v Vector) ValueOf(feature int) float64 {
	k, found := feature-1, feature >= 1 && feature <= len(v.Value)
	if v.Index != nil {
		// A row that lists every feature from 0 has feature j at position j.
		if k, found = feature, feature >= 0 && feature < len(v.Index) && v.Index[feature] == feature; !found {
			k, found = slices.BinarySearch(v.Index, feature)
		}
	}
	if !found {
		return 0
	}
	return v.Value[k]
}

// NonZeros yields each feature that is not zero, with its value, in ascending order.
func (v Vector) NonZeros() iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		for k, value := range v.Value {
			if value != 0 && !yield(v.Feature(k), value) {
				return
			}
		}
	}
}

// Zip yields the values that a and b have for each feature that either lists.
func Zip(a, b Vector) iter.Seq2[float64, float64] {
	return func(yield func(float64, float64) bool) {
		for i, j := 0, 0; i < len(a.Value) || j < len(b.Value); {
			fromA := j == len(b.Value) || i < len(a.Value) && a.Feature(i) <= b.Feature(j)
			fromB := i == len(a.Value) || j < len(b.Value) && b.Feature(j) <= a.Feature(i)
			var x, z float64
			if fromA {
				x = a.Value[i]
				i++
			}
			if fromB {
				z = b.Value[j]
				j++
			}
			if !yield(x, z) {
				return
			}
		}
	}
}

// Check reports whether v is well formed: an index for each value, in strictly ascending order from 0 or more, and
// finite values.
func (v Vector) Check() error {
	if v.Index != nil && len(v.Index) != len(v.Value) {
		return fmt.Errorf("%d indices for %d values", len(v.Index), len(v.Value))
	}
	previous := -1
	for _, feature := range v.Index {
		if feature <= previous {
			return orderError(previous, feature)
		}
		previous = feature
	}
	if !number.AllFinite(v.Value) {
		k := slices.IndexFunc(v.Value, func(value float64) bool { return !isFinite(value) })
		return fmt.Errorf("feature %d is %v, which is not a finite number", v.Feature(k), v.Value[k])
	}
	return nil
}

func orderError(previous, feature int) error {
	switch {
	case feature < 0:
		return fmt.Errorf("feature index %d is negative", feature)
	case feature == previous:
		return fmt.Errorf("feature %d is listed twice", feature)
	}
	return fmt.Errorf("feature %d comes after feature %d, but indices must ascend", feature, previous)
}

func isFinite(x float64) bool { return x-x == 0 }

// last returns the largest feature that v lists, or 0.
func (v Vector) last() int {
	if len(v.Value) == 0 {
		return 0
	}
	return v.Feature(len(v.Value) - 1)
}
