// Package matvec multiplies a whole kernel matrix by a few vectors, for iterative solvers.
package matvec

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// Product multiplies the whole kernel matrix by a vector for each score.
type Product interface {
	// Multiply sets each row of dst to K times that of v.
	Multiply(ctx context.Context, dst, v linalg.Matrix) error
	// Release lets the product's memory be reused.
	Release()
}

// stripColumns is the width of a strip. Blocks of blockRows, a divisor of it, fit the L2 cache and are computed and used in turn.
const stripColumns, blockRows = 384, linalg.MaxRunLength

// estimateValueCost estimates the cycles that a product takes for each value of K, and says whether that is by strips.
func estimateValueCost[T simd.Float](m gram.Matrix[T], samples, width int) (cycles float64, byStrips bool) {
	const storeCost = 0.25
	if pass := gram.PassCostOf(m); pass > 0 {
		return 2 * pass * float64(width) / float64(samples), false
	}
	cost := m.Traits().Cost
	fused, strips := float64(width)*cost, cost+storeCost
	if gram.WorthCaching(m) {
		strips = gram.ReadCost * float64(simd.SizeOf[T]())
	}
	computedShare := min(1, 0.5+stripColumns/2/float64(samples))
	strips = computedShare*strips + linalg.WeightedSumCost[T](width)
	return min(fused, strips), strips < fused
}

// EstimateCycles estimates the cycles of one product with width vectors.
func EstimateCycles[T simd.Float](m gram.Matrix[T], samples, width int) float64 {
	cycles, _ := estimateValueCost(m, samples, width)
	return cycles * float64(samples) * float64(samples)
}

// New keeps as much of K as extraBytes holds, if that saves time. It never changes a result.
func New[T simd.Float](m gram.Matrix[T], samples, width, extraBytes int, pool *parallel.Pool) Product {
	all := gram.Range(samples)
	if _, byStrips := estimateValueCost(m, samples, width); !byStrips {
		if gram.PassCostOf(m) > 0 {
			return factoredProduct[T]{m, all, pool}
		}
		return fusedProduct[T]{m.Columns(all), all}
	}
	// The solver's memory for each score covers the parts of minConcurrency strips.
	const minConcurrency = 4
	partBytes := 8 * samples * width
	p := &stripProduct[T]{all: all, pool: pool, concurrency: min(2*pool.Threads(), minConcurrency+max(extraBytes, 0)/4/partBytes)}
	extraBytes -= max(0, p.concurrency-minConcurrency) * partBytes
	for lo := 0; lo < samples; lo += stripColumns {
		cols := all[lo:min(samples, lo+stripColumns)]
		extraBytes -= (samples - lo) * linalg.GetStride[T](simd.Padded(len(cols))) * simd.SizeOf[T]()
		p.strips = append(p.strips, strip[T]{Columns: m.Columns(cols), first: lo, width: simd.Padded(len(cols)), cached: extraBytes >= 0 && gram.WorthCaching(m)})
	}
	return p
}

// fusedProduct never stores a value.
type fusedProduct[T simd.Float] struct {
	gram.Columns[T]
	all []int32
}

func (p fusedProduct[T]) Multiply(ctx context.Context, dst, v linalg.Matrix) error {
	for c := range dst {
		clear(dst[c])
		if err := p.Accumulate(ctx, dst[c][:len(p.all)], p.all, v[c][:len(p.all)]); err != nil {
			return err
		}
	}
	return nil
}

// factoredProduct takes the scores side by side, since each adds up its w on one thread.
type factoredProduct[T simd.Float] struct {
	matrix gram.Matrix[T]
	all    []int32
	pool   *parallel.Pool
}

func (factoredProduct[T]) Release() {}

func (p factoredProduct[T]) Multiply(ctx context.Context, dst, v linalg.Matrix) error {
	errs := make([]error, len(dst))
	p.pool.For(len(dst), func(c int) {
		clear(dst[c])
		errs[c] = gram.AddProduct(ctx, dst[c][:len(p.all)], p.matrix, p.all, p.all, v[c][:len(p.all)])
	})
	return cmp.Or(errs...)
}

// stripProduct computes each value once for all the scores, and only those of the lower block triangle.
type stripProduct[T simd.Float] struct {
	all         []int32
	pool        *parallel.Pool
	strips      []strip[T]
	concurrency int
	parts       []linalg.Matrix // of the strips that run at once
}

// strip has some columns of K, in the rows from its first column on.
type strip[T simd.Float] struct {
	gram.Columns[T]
	first, width int
	cached       bool
	values       []T // once they are kept
}

type stripScratch[T simd.Float] struct {
	values  []T
	lines   [blockRows][]T
	vectors linalg.Buffer[T]
}

func (p *stripProduct[T]) Release() {
	for _, s := range p.strips {
		s.Release()
	}
}

// Multiply adds up the strips' parts in order, so the result does not depend on how many run at once.
func (p *stripProduct[T]) Multiply(ctx context.Context, dst, v linalg.Matrix) error {
	for len(p.parts) < min(len(p.strips), p.concurrency) {
		p.parts = append(p.parts, linalg.New(len(dst), len(p.all)))
	}
	for _, sum := range dst {
		clear(sum)
	}
	for strips := range slices.Chunk(p.strips, len(p.parts)) {
		errs := make([]error, len(strips))
		p.pool.For(len(strips), func(i int) { errs[i] = strips[i].multiply(ctx, p.parts[i], v, p.all) })
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		p.pool.For(len(dst), func(c int) {
			for i, s := range strips {
				floats.Add(dst[c][s.first:len(p.all)], p.parts[i][c][s.first:len(p.all)])
			}
		})
	}
	return nil
}

// multiply sets part, from column first on, to what the strip and its mirror image contribute to the product.
func (s *strip[T]) multiply(ctx context.Context, part, v linalg.Matrix, all []int32) error {
	scratch := buffer.Get[stripScratch[T]]()
	defer buffer.Put(scratch)
	defer clear(scratch.lines[:])
	isFilled, end, stride := s.values != nil, s.first+s.width, linalg.GetStride[T](s.width)
	if s.cached && !isFilled && ctx.Err() == nil {
		s.values = make([]T, (len(all)-s.first)*stride)
	}
	for _, sum := range part {
		clear(sum[s.first:])
	}
	sums, coef := part.Columns(s.first, end), slices.Clone(v)
	vectors := scratch.vectors.Convert(v, s.first, end)
	for lo := s.first; lo < len(all) && ctx.Err() == nil; lo += blockRows {
		rows := all[lo:min(len(all), lo+blockRows)]
		values, lines := buffer.Resize(&scratch.values, len(rows)*stride), scratch.lines[:len(rows)]
		if s.cached {
			values = s.values[(lo-s.first)*stride:][:len(values)]
		}
		for r := range lines {
			lines[r] = values[r*stride:][:s.width]
		}
		if !isFilled {
			if err := s.Fill(ctx, lines, rows); err != nil {
				return err
			}
		}
		if lo >= end { // The diagonal block is its own mirror image.
			linalg.AddDots(part, lo, lines, vectors)
		}
		for c, row := range v {
			coef[c] = row[lo:]
		}
		linalg.AddWeighted(sums, lines, coef)
	}
	return context.Cause(ctx)
}
