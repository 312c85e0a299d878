package gram

import (
	"context"
	"math"
	"sync"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/kernel"
)

// Sum is the function x ↦ Σᵢ Coef[i]·k(vector Vectors[i], x).
type Sum struct {
	Vectors []int32
	Coef    []float64
}

// Evaluator evaluates several Sums over one set of vectors, on new samples. It is safe for concurrent use.
type Evaluator[S any] interface {
	// One sets dst to the sums of one sample, in float64. For the built-in kernels it allocates nothing.
	One(dst []float64, sample S) error
	// EstimateOne is One in float32. It returns the error bound of each sum, or else nil and sets nothing.
	EstimateOne(dst []float64, sample S) (bounds []float64)
	// Exact visits every sample with its sums in float64.
	Exact(ctx context.Context, x data.Samples[S], pool *parallel.Pool, visit Visit) error
	// Estimate returns a replacement for Exact that works in float32, if that is quicker on the given number of samples.
	// Each sum is then within its bound of the exact one, and the caller recomputes the samples that the error could
	// affect. Otherwise it returns no bounds, and Exact.
	Estimate(samples int, pool *parallel.Pool) (bounds []float64, each func(context.Context, data.Samples[S], *parallel.Pool, Visit) error)
}

// Expansion is the Evaluator that computes kernel values on the tiles.
type Expansion[S any] struct {
	sums   []Sum
	terms  func() [][]term // of each pass
	ends   []int
	bounds func() []float64
	// single is nil if float32 is of no use. double may be unable to hold a new sample; general always is able.
	single          func(*parallel.Pool) *evaluator[S, float32]
	double, general func(*parallel.Pool) *evaluator[S, float64]
}

// Visit receives the sums of sample i, which it may change but not keep. Calls run concurrently.
type Visit func(i int, sums []float64)

// NewExpansion does no work until the expansion is used. ends cuts the vectors into runs that serve the same sums.
func NewExpansion[S any](k kernel.Kernel[S], vectors data.Samples[S], sums []Sum, ends []int) *Expansion[S] {
	e := &Expansion[S]{sums: sums, ends: ends}
	e.terms = sync.OnceValue(func() [][]term { return splitSums(sums, listPassEnds(vectors.Len())) })
	e.bounds = sync.OnceValue(e.computeErrorBounds)
	prepare := onceOnPool(func(pool *parallel.Pool) compiler[S] {
		c := newCompiler(vectors, pool)
		c.acceptsQueries = true
		return c
	})
	e.single = onceOnPool(func(pool *parallel.Pool) *evaluator[S, float32] {
		// The error of any other kernel grows with the new sample, so no one bound holds.
		if c := prepare(pool); isUnitDiagonalStationary(k) {
			if f := compile[S, float32](c, k); f.traits().isFloat32Accurate() {
				return newEvaluator(e, f, vectors)
			}
		}
		return nil
	})
	e.double = onceOnPool(func(pool *parallel.Pool) *evaluator[S, float64] {
		return newEvaluator(e, compile[S, float64](prepare(pool), k), vectors)
	})
	e.general = onceOnPool(func(pool *parallel.Pool) *evaluator[S, float64] {
		c := prepare(pool)
		c.acceptsAnyValues = true
		return newEvaluator(e, compile[S, float64](c, k), vectors)
	})
	return e
}

// onceOnPool is sync.OnceValue for a function that runs on its first caller's threads.
func onceOnPool[V any](f func(*parallel.Pool) V) func(*parallel.Pool) V {
	var (
		done  sync.Once
		value V
	)
	return func(pool *parallel.Pool) V {
		done.Do(func() { value = f(pool) })
		return value
	}
}

// One implements Evaluator.
func (e *Expansion[S]) One(dst []float64, sample S) error {
	e.evaluateOne(dst, sample)
	return nil
}

func (e *Expansion[S]) evaluateOne(dst []float64, sample S) {
	if !e.double(nil).evaluateOne(dst, sample) {
		e.general(nil).evaluateOne(dst, sample)
	}
}

// batchSums is the most sums that each thread keeps for a whole panel of samples. With more, they go one by one.
const batchSums = 1 << 16

// Exact implements Evaluator.
func (e *Expansion[S]) Exact(ctx context.Context, x data.Samples[S], pool *parallel.Pool, visit Visit) error {
	if len(e.sums) > batchSums {
		pool.For(x.Len(), func(i int) {
			if ctx.Err() == nil {
				w := getWorkspace[float64](nil)
				e.evaluateOne(buffer.Resize(&w.sums, len(e.sums)), x.At(i))
				visit(i, w.sums)
				w.release()
			}
		})
	} else if x.Len() > 0 {
		e.double(pool).evaluateAll(ctx, x, pool, visit)
	}
	return context.Cause(ctx)
}

// Estimate implements Evaluator.
func (e *Expansion[S]) Estimate(samples int, pool *parallel.Pool) (bounds []float64, each func(context.Context, data.Samples[S], *parallel.Pool, Visit) error) {
	const loadCycles = 6 // for each byte of a layout, as the vectors may have to be loaded in both precisions
	if len(e.sums) > batchSums {
		return nil, e.Exact
	}
	single := e.single(pool)
	if single == nil || float64(samples)*(e.double(pool).Cost-single.Cost) < loadCycles*single.bytes || e.bounds() == nil {
		return nil, e.Exact
	}
	return e.bounds(), func(ctx context.Context, x data.Samples[S], pool *parallel.Pool, visit Visit) error {
		single.evaluateAll(ctx, x, pool, visit)
		return context.Cause(ctx)
	}
}

// EstimateOne implements Evaluator.
func (e *Expansion[S]) EstimateOne(dst []float64, sample S) (bounds []float64) {
	// With many sums for each vector, adding them up takes most of the time, and one of them is often within its error bound of zero.
	if len(e.sums) <= maxEstimatedSums && e.bounds() != nil && e.single(nil).evaluateOne(dst, sample) {
		return e.bounds()
	}
	return nil
}

const maxEstimatedSums = 1000

// computeErrorBounds returns a bound on the float32 error of each sum, or nil.
func (e *Expansion[S]) computeErrorBounds() []float64 {
	single, bounds := e.single(nil), make([]float64, len(e.sums))
	for i, sum := range e.sums {
		var total, squares float64
		for _, c := range sum.Coef {
			total, squares = total+math.Abs(c), squares+c*c
		}
		if single == nil || !(total < 1e30) {
			return nil
		}
		// The bound is the smaller of the worst case, and eight times the scale of a sum of independent errors.
		bounds[i] = (single.RoundingError + 4*simd.Roundoff[float32]()) * min(2*total, 8*math.Sqrt(squares))
		bounds[i] += simd.Underflow[float32]() * float64(len(sum.Coef))
	}
	return bounds
}
