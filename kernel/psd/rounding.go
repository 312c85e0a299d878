package psd

import (
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/kernel"
)

const (
	unitRoundoff = 0x1p-53 // the largest relative error of one rounding
	// A kernel whose arithmetic is not known is allowed this many roundings of its value, and this many of the largest
	// value in the matrix, since it may reach small values by subtracting large ones.
	opaqueRoundings, opaqueCancellations = 4096, 16
)

// rounding bounds the error of k(x,z) by relative·√(k(x,x)·k(z,z)) + absolute.
type rounding struct{ relative, absolute float64 }

// relativeErrorBound is the relative part of the error of αᵀKα on n rows, as a multiple of (Σ |αᵢ|·√Kᵢᵢ)²: that of the values, and
// that of the two sums. With a unit diagonal, n times this bounds the error of an eigenvalue, Cholesky's own included.
func (r rounding) relativeErrorBound(n int) float64 { return r.relative + 2*float64(n)*unitRoundoff }

// analysis follows the rounding error through a kernel, to first order.
type analysis struct {
	basic  float64 // the roundings in a basic kernel
	opaque bool    // whether the kernel has a part whose arithmetic is not known
}

func analyzeRounding[S any](k kernel.Kernel[S], x data.Samples[S], rows []int, diagonal []float64) rounding {
	features, largest := 0, 0.0
	for _, i := range rows {
		if v, ok := any(x.At(i)).(data.Vector); ok {
			features = max(features, len(v.Value))
		}
		largest = max(largest, math.Abs(diagonal[i]))
	}
	// A sum over two sparse samples may have the terms of both, and the function around it rounds a few times more.
	a := analysis{basic: float64(2*features + 16)}
	r := rounding{relative: min(unitRoundoff*a.roundings(k), 0x1p-20)}
	if a.opaque {
		r.absolute = opaqueCancellations * unitRoundoff * largest
	}
	return r
}

func (a *analysis) roundings[S any](k kernel.Kernel[S]) (total float64) {
	if formula := kernelspec.FormulaOf(k); formula.Equivalent != nil {
		return a.roundings(formula.Equivalent.(kernel.Kernel[S]))
	} else if formula.Metric != 0 && formula.Metric != kernelspec.Precomputed {
		return a.basic
	}
	switch k := any(k).(type) {
	case kernel.Sum[S]:
		for _, term := range k {
			total = max(total, a.roundings(term)) + 1
		}
		return total
	case kernel.Product[S]:
		for _, factor := range k {
			total += a.roundings(factor) + 1
		}
		return total
	case kernel.Affine[S]:
		return a.roundings(k.Kernel) + 2
	case kernel.Power[S]:
		return float64(k.Exponent) * (a.roundings(k.Kernel) + 1)
	case kernel.Normalized[S]:
		return 2*a.roundings(k.Kernel) + 4
	case kernel.Columns:
		return a.roundings(k.Kernel)
	}
	a.opaque = true
	return a.basic + opaqueRoundings
}
