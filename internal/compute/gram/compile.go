package gram

import (
	"sync"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// compiler turns kernels into layouts for one set of samples.
type compiler[S any] struct {
	x       data.Samples[S]
	pool    *parallel.Pool
	vectors func() *vectors // if S is data.Vector
	// acceptsQueries is set if the layout will be multiplied by new samples, and acceptsAnyValues if the layout must be able to hold any new sample.
	acceptsQueries, acceptsAnyValues bool
}

func newCompiler[S any](x data.Samples[S], pool *parallel.Pool) compiler[S] {
	return compiler[S]{x: x, pool: pool, vectors: sync.OnceValue(func() *vectors {
		return newVectors(any(x).(data.Samples[data.Vector]), pool)
	})}
}

// compile dispatches on a kernel's exact type: one that embeds a built-in kernel may have an Eval of its own.
func compile[S any, T simd.Float](c compiler[S], k kernel.Kernel[S]) sampleLayout[S, T] {
	join := func(kernels []kernel.Kernel[S], multiply bool) sampleLayout[S, T] {
		var parts []sampleLayout[S, T]
		for _, part := range kernels {
			parts = append(parts, compile[S, T](c, part))
		}
		return newJoined(parts, multiply)
	}
	switch k := k.(type) {
	case kernel.Sum[S]:
		return join(k, false)
	case kernel.Product[S]:
		return join(k, true)
	case kernel.Affine[S]:
		return affine(compile[S, T](c, k.Kernel), k.Factor, k.Offset)
	case kernel.Power[S]:
		return power(compile[S, T](c, k.Kernel), k.Exponent)
	case kernel.Normalized[S]:
		return newNormalized(compile[S, T](c, k.Kernel), k.Kernel)
	}
	if numeric, ok := any(c).(compiler[data.Vector]); ok {
		if f := compileNumeric[T](numeric, any(k).(kernel.Numeric)); f != nil {
			return any(f).(sampleLayout[S, T])
		}
	}
	return newEval[S, T](k, c.x)
}

// compileNumeric returns nil if only Eval can compute k.
func compileNumeric[T simd.Float](c compiler[data.Vector], k kernel.Numeric) sampleLayout[data.Vector, T] {
	if columns, ok := k.(kernel.Columns); ok {
		return newPreprocessed(c, selectFeatures(columns.Features), func(inner compiler[data.Vector]) sampleLayout[data.Vector, T] {
			return compile[data.Vector, T](inner, columns.Kernel)
		})
	}
	formula := kernelspec.FormulaOf(k)
	switch {
	case formula.Metric == 0:
		return nil
	case formula.Metric == kernelspec.Precomputed:
		return newPrecomputed[T](c.x, c.acceptsQueries)
	case formula.Equivalent != nil:
		return compile[data.Vector, T](c, formula.Equivalent.(kernel.Numeric))
	case formula.FeatureMaps == nil:
		return compileFormula[T](c, formula)
	}
	factors := make([]sampleLayout[data.Vector, T], len(formula.FeatureMaps))
	for i, featureMap := range formula.FeatureMaps {
		factors[i] = newPreprocessed(c, mapFeatures(featureMap), func(inner compiler[data.Vector]) sampleLayout[data.Vector, T] {
			return compileFormula[T](inner, formula)
		})
		if factors[i] == nil {
			return nil
		}
	}
	return newJoined(factors, true)
}

// compileFormula selects the tile of a formula's metric, and applies its scalar function. It returns nil if no tile
// is accurate on the samples.
func compileFormula[T simd.Float](c compiler[data.Vector], formula kernelspec.Formula) sampleLayout[data.Vector, T] {
	l, isDistance := leaf{sum: simd.Product}, formula.Metric.IsDistance()
	if isDistance {
		l = leaf{sum: distanceSums[formula.Metric], root: formula.Metric == kernelspec.Euclidean, decay: formula.Transform == nil, rate: formula.Rate}
	}
	v := *c.vectors()
	v.acceptsQueries, v.acceptsAnyValues = c.acceptsQueries, c.acceptsAnyValues
	tile := selectLayout[T](&v, l)
	if tile == nil || formula.Transform == nil {
		return tile
	}
	if !isDistance {
		tile = affine(tile, formula.Rate, formula.Transform.Offset)
	}
	apply := formula.Transform.For[T]()
	return newMapped(tile, 1, 1, formula.Transform.Instructions, func(w *workspace[T], values []T) {
		apply(values, w.push(len(values)))
		w.pop()
	})
}

var distanceSums = map[kernelspec.Metric]simd.Combination{
	kernelspec.SquaredEuclidean: simd.SquaredDifference,
	kernelspec.Euclidean:        simd.SquaredDifference,
	kernelspec.Manhattan:        simd.AbsDifference,
	kernelspec.ChiSquared:       simd.ChiSquared,
}
