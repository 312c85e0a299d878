package pca

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/train/centers"
)

// samplesPerBlock is the number of samples whose kernel values with the centers are in memory at a time.
const samplesPerBlock = 512

// fitOnCenters is linear PCA of the samples' projections on the span of some centers. With W·K·Wᵀ = I for
// the centers' matrix K, a sample's coordinates there are W times its kernel values with the centers.
func (t trainer) fitOnCenters(ctx context.Context) (c components, err error) {
	// Whitening amplifies the rounding error of the scatter matrix by the condition number that it keeps.
	const maxCondition, matrixCopies = 1e10, 2
	c.vectors = centers.SampleByWeight(t.Centers, t.Weights, t.Seed)
	count, pool := len(c.vectors), t.env.Pool
	c.summary = modelspec.Summary{Converged: true, Double: true, Centers: count, KernelValues: int64(count) * int64(count+2*len(t.Y))}
	if err := t.checkMemory(matrixCopies*linalg.EigenBytes(count)+2*8*samplesPerBlock*float64(count), count); err != nil {
		return c, err
	}
	matrix, err := t.computeKernelMatrix(ctx, c.vectors)
	if err != nil {
		return c, err
	}
	c.means = make([]float64, simd.Padded(count))
	for i, row := range matrix {
		c.means[i] = floats.Sum(row) / float64(count)
	}
	basis, err := linalg.DecomposeSymmetric(ctx, matrix, count, pool)
	if err != nil {
		return c, err
	}
	whitening := basis.Whiten(max(0, basis.Values[0]/maxCondition))
	if len(whitening) == 0 {
		return c, nil
	}
	scatter, err := t.computeScatter(ctx, c.vectors, c.means)
	if err != nil {
		return c, err
	}
	for _, row := range whitening {
		c.meanSquaredNorm += math.Pow(floats.Dot(row, c.means), 2)
	}
	var maxScatter float64
	for i, row := range scatter {
		maxScatter = max(maxScatter, row[i])
	}
	rank := len(whitening)
	left, covariance := linalg.New(rank, count), linalg.NewSquare(rank)
	multiplyInBlocks(ctx, left, whitening, scatter, pool)
	multiplyInBlocks(ctx, covariance, left, whitening.Transpose(count), pool)
	eigen, err := linalg.DecomposeSymmetric(ctx, covariance, t.selectCount(rank), pool)
	if err != nil {
		return c, err
	}
	threshold := max(minRelativeEigenvalue*eigen.Values[0], t.estimateRoundingError(), 16*epsilon*maxScatter/basis.Values[rank-1])
	if positive := slices.IndexFunc(eigen.Values[:len(eigen.Vectors)], func(value float64) bool { return value <= threshold }); positive >= 0 {
		eigen.Vectors = eigen.Vectors[:positive]
	}
	c.summary.Eigenvalues, c.coefficients = eigen.Values, linalg.New(len(eigen.Vectors), count)
	multiplyInBlocks(ctx, c.coefficients, eigen.Vectors, whitening, pool)
	return c, t.orientOnCenters(ctx, c)
}

// multiplyInBlocks adds a·b to c, and stops early if ctx is cancelled.
func multiplyInBlocks(ctx context.Context, c, a, b linalg.Matrix, pool *parallel.Pool) {
	const rowsPerBlock = 384
	for lo := 0; lo < len(c) && ctx.Err() == nil; lo += rowsPerBlock {
		hi := min(len(c), lo+rowsPerBlock)
		linalg.AddProduct(c[lo:hi], a[lo:hi], b, pool)
	}
}

// visitBlocks passes visit the kernel values of each center, less its offset, with the samples from first on. A block's
// rows are padded, and sampleCount of their columns are defined.
func (t trainer) visitBlocks(ctx context.Context, vectors []int32, offsets []float64, visit func(block linalg.Matrix, first, sampleCount int)) error {
	block, first := linalg.New(len(vectors), min(len(t.Y), samplesPerBlock)), 0
	for samples := range slices.Chunk(gram.Range(len(t.Y)), samplesPerBlock) {
		if err := fillBlock(ctx, t.Matrix, block, vectors, samples); err != nil {
			return err
		}
		for i, row := range block {
			simd.For[float64]().Affine(row, 1, -offsets[i])
		}
		visit(block, first, len(samples))
		first += len(samples)
	}
	return context.Cause(ctx)
}

// computeScatter returns Σ w·(k − mean)·(k − mean)ᵀ over the samples' vectors k of kernel values with the centers. It
// replaces means, an estimate that keeps the sums from cancelling, by the exact mean.
func (t trainer) computeScatter(ctx context.Context, vectors []int32, means []float64) (linalg.Matrix, error) {
	scatter, corrections := linalg.NewSquare(len(vectors)), make([]float64, len(means))
	err := t.visitBlocks(ctx, vectors, means, func(block linalg.Matrix, first, sampleCount int) {
		rootWeights := make([]float64, len(block[0]))
		for j, weight := range t.Weights[first:][:sampleCount] {
			rootWeights[j] = math.Sqrt(weight)
		}
		for i, row := range block {
			simd.For[float64]().Mul(row, rootWeights)
			corrections[i] += floats.Dot(row, rootWeights) / t.TotalWeight
		}
		linalg.AddGram(scatter, block, t.env.Pool)
		t.reportGap(math.Pow(t.tolerance, float64(first)/float64(len(t.Y)))) // The tracker reads the logarithm as the fraction done.
	})
	for i, row := range scatter {
		floats.AddScaled(row, -t.TotalWeight*corrections[i], corrections)
	}
	scatter.MirrorUpper(t.env.Pool)
	floats.Add(means, corrections)
	return scatter, err
}

// orientOnCenters sets the sign of each component from its scores on all samples.
func (t trainer) orientOnCenters(ctx context.Context, c components) error {
	extremes, scores := make([]extremeScore, len(c.coefficients)), linalg.New(len(c.coefficients), min(len(t.Y), samplesPerBlock))
	err := t.visitBlocks(ctx, c.vectors, c.means, func(block linalg.Matrix, _, sampleCount int) {
		linalg.AddProduct(scores, c.coefficients, block, t.env.Pool)
		for j, row := range scores {
			for _, score := range row[:sampleCount] {
				extremes[j].update(score)
			}
			clear(row)
		}
	})
	for j, row := range c.coefficients {
		extremes[j].orient(row)
	}
	return err
}
