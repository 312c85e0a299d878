package feature

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/backend"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/kernel/psd"
)

// MaxEigenRows is the most samples that [Eigen] takes, since its time grows with the cube of their number.
const MaxEigenRows = 3000

// Eigen returns the map φ(s) = Λ^(−½)·Uᵀ·(k(x₁,s), …, k(xₙ,s)), where UΛUᵀ is the kernel matrix of x. Its inner
// products are k's whenever one of the two samples is in x. The features come in order of falling eigenvalue, and
// eigenvalues within rounding of zero get none. It is an error if k fails Mercer's test on x.
//
// The map keeps x, which must not change.
func Eigen[S any](ctx context.Context, k kernel.Kernel[S], x data.Samples[S], options Options) (Map[S], error) {
	if x != nil && x.Len() > MaxEigenRows {
		return nil, fmt.Errorf("the eigenvector map takes at most %d rows, not %d: use the Nyström map", MaxEigenRows, x.Len())
	}
	return project(ctx, k, x, options, whitenByEigenvectors)
}

// Nystrom returns a map whose inner products are k's whenever one of the two samples is a center, and otherwise those
// of the samples' projections onto the centers. A center that repeats or depends on others adds no feature. With every
// sample as a center it is a rotation of [Eigen], and much quicker. It is an error if k fails Mercer's test.
//
// The map keeps centers, which must not change. See [Draw] for choosing them.
func Nystrom[S any](ctx context.Context, k kernel.Kernel[S], centers data.Samples[S], options Options) (Map[S], error) {
	return project(ctx, k, centers, options, whitenByCholesky)
}

// Draw returns count different rows of x, chosen at random, or all of them if there are no more.
func Draw[S any](x data.Samples[S], count int, seed uint64) data.Samples[S] {
	rows := rand.New(rand.NewPCG(seed, 0)).Perm(x.Len())
	return data.Subset(x, slices.Sorted(slices.Values(rows[:max(0, min(count, len(rows)))])))
}

// whitening is a matrix W with W·K·Wᵀ = I, for the kernel matrix K on some of the rows.
type whitening struct {
	rows   []int
	values []float64
	// eigenvalues has one for each row of W, if those are eigenvectors.
	eigenvalues []float64
}

// whitener computes the whitening of a kernel matrix of order n.
type whitener func(ctx context.Context, source gram.Matrix[float64], n int, pool *parallel.Pool) (whitening, error)

// rankTolerance is the size of an eigenvalue or pivot, relative to the largest and for each row, below which it is rounding error.
const rankTolerance = 0x1p-52

func project[S any](
	ctx context.Context, k kernel.Kernel[S], x data.Samples[S], options Options, whiten whitener,
) (Map[S], error) {
	if _, err := Gram(k, x); err != nil {
		return nil, err
	}
	const workingCopies = 3
	k, n := resolveUnitGammas(k), x.Len()
	if err := options.checkMemory(n, n, workingCopies*denseBytes(n, n)); err != nil {
		return nil, err
	}
	// A positive definite function of a distance passes on any samples, and can't overflow.
	if formula := kernelspec.FormulaOf(k); !formula.PositiveDefinite || !formula.Metric.IsDistance() {
		result, err := psd.Check(ctx, k, x, psd.Options{Rows: min(n, MaxEigenRows), Threads: options.Threads})
		if err != nil {
			return nil, err
		}
		if result.Refuted() {
			return nil, fmt.Errorf("no feature map exists: %v", result)
		}
	}
	pool := parallel.New(options.Threads)
	source, err := backend.New(k).Matrix(x, pool)
	if err != nil {
		return nil, err
	}
	w, err := whiten(ctx, source.Double(), n, pool)
	if err != nil {
		return nil, err
	} else if len(w.values) == 0 {
		return nil, errors.New("the kernel matrix is zero, or could not be factorised")
	}
	m := compose(newKernelMap(k, data.Subset(x, w.rows)), rowMajorSamples{values: w.values, width: len(w.rows)})
	if w.eigenvalues != nil {
		m = withTrainingLookup(m, x, w)
	}
	return m, nil
}

// withTrainingLookup returns the eigenvector map m with no product for a sample that equals one of training. Since
// W·K = Λ·W, the features of sample i are column i of Λ·W.
func withTrainingLookup[S any](m denseMap[S], training data.Samples[S], w whitening) denseMap[S] {
	const rowsPerTask = 16
	n, width := training.Len(), m.dimension
	fill := func(ctx context.Context, dst []float64, x data.Samples[S], pool *parallel.Pool) error {
		type match struct{ row, trainingRow int }
		var matches []match
		isMatched, duplicates := make([]bool, x.Len()), samples.FindDuplicates(joined[S]{training, x}, nil, nil, pool)
		for group := 0; group < len(duplicates.First) && duplicates.First[group] < n; group++ {
			for row := range duplicates.Rows(group) {
				if row >= n {
					matches, isMatched[row-n] = append(matches, match{row - n, duplicates.First[group]}), true
				}
			}
		}
		var others []int
		for row, matched := range isMatched {
			if !matched {
				others = append(others, row)
			}
		}
		// The other samples are lifted to the first rows, and then moved to their own.
		if err := m.fill(ctx, dst, data.Subset(x, others), pool); err != nil {
			return err
		}
		for i, row := range slices.Backward(others) {
			copy(dst[row*width:][:width], dst[i*width:])
		}
		pool.Ranges(len(matches), rowsPerTask, func(lo, hi int) {
			for j, eigenvalue := range w.eigenvalues[:width] {
				for _, match := range matches[lo:hi] {
					dst[match.row*width+j] = eigenvalue * w.values[j*n+match.trainingRow]
				}
			}
		})
		return nil
	}
	return denseMap[S]{m.kernel, width, fill}
}

// compose returns first followed by a product with a matrix.
func compose[S any](first denseMap[S], matrix rowMajorSamples) denseMap[S] {
	second := newKernelMap(kernel.Linear{}, matrix)
	fill := func(ctx context.Context, dst []float64, x data.Samples[S], pool *parallel.Pool) error {
		return visitBlocks(ctx, first, x, pool, func(start int, block rowMajorSamples) error {
			return second.fill(ctx, dst[start*second.dimension:], block, pool)
		})
	}
	return denseMap[S]{first.kernel, second.dimension, fill}
}

func whitenByEigenvectors(ctx context.Context, source gram.Matrix[float64], n int, pool *parallel.Pool) (whitening, error) {
	stride := linalg.GetStride[float64](simd.Padded(n))
	matrix := make([]float64, n*stride)
	if err := source.Block(ctx, matrix, stride, gram.Range(n), gram.Range(n)); err != nil {
		return whitening{}, err
	}
	eigen, err := linalg.DecomposeSymmetric(ctx, linalg.ViewSquare(matrix, n), n, pool)
	if err != nil {
		return whitening{}, err
	}
	w := whitening{rows: make([]int, n), eigenvalues: eigen.Values}
	for i := range w.rows {
		w.rows[i] = i
	}
	vectors := eigen.Whiten(max(0, rankTolerance*math.Sqrt(float64(n))*eigen.Values[0]))
	w.values = matrix[:len(vectors)*n]
	pool.Ranges(len(vectors), simd.Pad, func(lo, hi int) {
		for j, vector := range vectors[lo:hi] {
			// An eigenvector's sign is arbitrary: make its largest entry positive.
			floats.ScaleTo(w.values[(lo+j)*n:][:n], math.Copysign(1, floats.Max(vector)+floats.Min(vector)), vector[:n])
		}
	})
	return w, nil
}

func whitenByCholesky(ctx context.Context, source gram.Matrix[float64], n int, _ *parallel.Pool) (whitening, error) {
	matrix := make([]float64, n*n)
	if err := source.Block(ctx, matrix, n, gram.Range(n), gram.Range(n)); err != nil {
		return whitening{}, err
	}
	// gonum cannot be interrupted, so a cancelled call leaves the goroutine running and discards its result.
	done := make(chan whitening, 1)
	go func() { done <- invertPivotedCholesky(matrix, n) }()
	select {
	case <-ctx.Done():
		return whitening{}, ctx.Err()
	case w := <-done:
		return w, nil
	}
}

func invertPivotedCholesky(matrix []float64, n int) (w whitening) {
	// With a unit diagonal, small samples are not mistaken for rounding beside large ones.
	scales := make([]float64, n)
	for i := range scales {
		if diagonal := matrix[i*n+i]; diagonal > 0 {
			scales[i] = 1 / math.Sqrt(diagonal)
		}
	}
	for i, scale := range scales {
		floats.Scale(scale, matrix[i*n:][:n])
		floats.Mul(matrix[i*n:][:n], scales)
	}
	pivots := make([]int, n)
	symmetric := blas64.Symmetric{Uplo: blas.Lower, N: n, Stride: n, Data: matrix}
	factor, rank, _ := lapack64.Pstrf(symmetric, pivots, rankTolerance*float64(n+64), make([]float64, 2*n))
	if factor.N = rank; rank == 0 || !lapack64.Trtri(factor) {
		return w
	}
	w = whitening{rows: pivots[:rank], values: make([]float64, rank*rank)}
	for i := range rank {
		for j, row := range w.rows[:i+1] {
			w.values[i*rank+j] = matrix[i*n+j] * scales[row]
		}
	}
	return w
}
