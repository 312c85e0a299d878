package kernel

import (
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
)

// Sum is the sum of its kernels.
type Sum[S any] []Kernel[S]

// Eval returns k(a, b).
func (k Sum[S]) Eval(a, b S) (sum float64) {
	for _, term := range k {
		sum += term.Eval(a, b)
	}
	return sum
}

// Product is the product of its kernels.
type Product[S any] []Kernel[S]

// Eval returns k(a, b).
func (k Product[S]) Eval(a, b S) float64 {
	product := 1.0
	for _, factor := range k {
		product *= factor.Eval(a, b)
	}
	return product
}

// Affine is Factor·Kernel + Offset. It is a valid kernel if Factor is positive and Offset is not negative.
type Affine[S any] struct {
	Kernel         Kernel[S]
	Factor, Offset float64
}

// Eval returns k(a, b).
func (k Affine[S]) Eval(a, b S) float64 { return k.Factor*k.Kernel.Eval(a, b) + k.Offset }

// Power is Kernel raised to a whole, positive Exponent.
type Power[S any] struct {
	Kernel   Kernel[S]
	Exponent int
}

// Eval returns k(a, b).
func (k Power[S]) Eval(a, b S) float64 { return math.Pow(k.Kernel.Eval(a, b), float64(k.Exponent)) }

// Normalized is k(x,z) / √(k(x,x)·k(z,z)), and 0 if either of those is not positive.
type Normalized[S any] struct{ Kernel Kernel[S] }

// Eval returns k(a, b).
func (k Normalized[S]) Eval(a, b S) float64 { return evalTriple(k.Kernel, a, b).normalized().ab }

// Columns is Kernel on the given features alone, which keep their numbers.
type Columns struct {
	Kernel   Numeric
	Features []int // in ascending order
}

// Eval returns k(a, b).
func (k Columns) Eval(a, b data.Vector) float64 { return k.Kernel.Eval(k.Select(a), k.Select(b)) }

// Select returns v without the features that k ignores.
func (k Columns) Select(v data.Vector) data.Vector {
	var kept data.Vector
	for feature, value := range v.NonZeros() {
		if _, ok := slices.BinarySearch(k.Features, feature); ok {
			kept.Index, kept.Value = append(kept.Index, feature), append(kept.Value, value)
		}
	}
	return kept
}
