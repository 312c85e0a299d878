package kernel

import (
	"strconv"
	"sync"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// Resolve returns the valid kernel k as a fit on x uses it: pointers to built-in kernels become values, and each zero
// Gamma, Sigma or Length is chosen from the features that its kernel sees. docs/kernels.md gives each
// choice: for [RBF] it is one over the total variance.
//
// The means are weighted, unless weights is nil. Where the samples do not vary, the choice is 1. Resolve reads x twice
// if anything is left to choose, and otherwise not at all.
func Resolve[S any](k Kernel[S], x data.Samples[S], weights []float64) Kernel[S] {
	return ResolveOn(k, x, weights, 0)
}

// ResolveOn is [Resolve] on at most the given number of threads, or on all if that is 0. They change no result.
func ResolveOn[S any](k Kernel[S], x data.Samples[S], weights []float64, threads int) Kernel[S] {
	columns := sync.OnceValue(func() []column {
		return measureColumns(any(x).(data.Samples[data.Vector]), weights, parallel.New(threads))
	})
	return mapWidths(k, func(part Numeric, within scope, _ kernelspec.Kind, width float64) float64 {
		if width != 0 {
			return width
		}
		var spread kernelspec.Spread
		for _, c := range columns() {
			if within.has(c.feature) {
				c.addTo(&spread)
			}
		}
		return roundWidth(kernelspec.FormulaOf(part).DefaultWidth(spread))
	})
}

// roundWidth drops the last digits of a choice, which depend on the order of the rows.
func roundWidth(value float64) float64 {
	value, err := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 11, 64), 64)
	if err != nil || !isPositiveFinite(value) {
		return 1
	}
	return value
}
