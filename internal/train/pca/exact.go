package pca

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/matvec"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/lanczos"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// exactFit decomposes P·S·K·S·P, where S = diag(rootWeights) and P projects out rootWeights. That is the matrix of inner
// products of the centered samples, each multiplied by the root of its weight.
type exactFit struct {
	trainer
	rootWeights []float64
	components
}

func (t trainer) fitExactly(ctx context.Context) (components, error) {
	// The products of a Lanczos iteration are in tiles of tileWidth vectors. With fewer than minRowsPerVector rows for each
	// vector, the full decomposition is quicker.
	const tileWidth, minExtraVectors, minRowsPerVector = 16, 4, 30
	order := len(t.Y)
	f := &exactFit{trainer: t, rootWeights: make([]float64, order), vectors: gram.Range(order), means: make([]float64, order)}
	for i, weight := range t.Weights {
		f.rootWeights[i] = math.Sqrt(weight)
	}
	var eigen linalg.Eigen
	var err error
	if width := ((t.selectCount(order)+minExtraVectors)/tileWidth + 1) * tileWidth; order < minRowsPerVector*width {
		eigen, err = f.decomposeFully(ctx)
	} else {
		eigen, err = f.decomposeIteratively(ctx, width)
	}
	if err != nil {
		return components{}, err
	}
	eigen.Vectors = eigen.Vectors[:min(len(eigen.Vectors), t.selectCount(order))]
	f.coefficients = eigen.Whiten(max(minRelativeEigenvalue*eigen.Values[0], t.estimateRoundingError()))
	for _, row := range f.coefficients {
		f.center(row[:order]) // The coefficients must sum to zero, even where rounding has mixed the null space in.
		var extreme extremeScore
		for i, root := range f.rootWeights {
			extreme.update(row[i] / root)
			row[i] *= root
		}
		extreme.orient(row)
	}
	f.summary.Eigenvalues, f.meanSquaredNorm = eigen.Values, floats.Dot(f.means, t.Weights)/t.TotalWeight
	return f.components, nil
}

// center multiplies v by P.
func (f *exactFit) center(v []float64) {
	floats.AddScaled(v, -floats.Dot(v, f.rootWeights)/f.TotalWeight, f.rootWeights)
}

func (f *exactFit) decomposeFully(ctx context.Context) (linalg.Eigen, error) {
	const rowsPerTask = 64
	order := len(f.Y)
	if err := f.checkMemory(linalg.EigenBytes(order), order); err != nil {
		return linalg.Eigen{}, err
	}
	matrix, err := f.computeKernelMatrix(ctx, f.vectors)
	if err != nil {
		return linalg.Eigen{}, err
	}
	for i, row := range matrix {
		f.means[i] = floats.Dot(row[:order], f.Weights) / f.TotalWeight
	}
	grandMean := floats.Dot(f.means, f.Weights) / f.TotalWeight
	f.env.Pool.Ranges(order, rowsPerTask, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			for j, row := i, matrix[i]; j < order; j++ {
				row[j] = ((row[j] - f.means[j]) - (f.means[i] - grandMean)) * f.rootWeights[i] * f.rootWeights[j]
			}
		}
	})
	f.summary = modelspec.Summary{Converged: true, Double: true, KernelValues: int64(order) * int64(order)}
	return linalg.DecomposeSymmetric(ctx, matrix, f.selectCount(order), f.env.Pool)
}

// decomposeIteratively runs block Lanczos with products of width vectors. It starts in float32 if the matrix is large,
// and continues in float64 if the rounding error is too large beside the last eigenvalue.
func (f *exactFit) decomposeIteratively(ctx context.Context, width int) (linalg.Eigen, error) {
	// The iteration aims below the tolerance by a margin, which is wide where products take little time.
	const minLargeOrder, largeMargin, smallMargin = 3000, 0.3, 1e-5
	order := len(f.Y)
	settings := lanczos.Settings{BlockSize: width - 1, Tolerance: largeMargin * f.tolerance, Seed: f.Seed, Pool: f.env.Pool, Progress: f.reportGap}
	if err := f.checkMemory(lanczos.Bytes(order, width), order); err != nil {
		return linalg.Eigen{}, err
	}
	iterations := 0
	finish := func(s lanczos.Solution, gap float64, isDouble bool) linalg.Eigen {
		f.summary = modelspec.Summarize(s.Status, floats.Sum(s.Values[:f.count]), gap, iterations)
		f.summary.Double, f.summary.KernelValues = isDouble, int64(iterations)*int64(order)*int64(order)
		return s.Eigen
	}
	if order < minLargeOrder {
		settings.Tolerance = smallMargin * f.tolerance
	} else if single := f.Matrix.Single(); single != nil {
		entryError, err := f.measureEntryError(ctx, single)
		if err != nil {
			return linalg.Eigen{}, err
		}
		s, err := runLanczos(ctx, f, single, entryError, settings)
		if err != nil {
			return linalg.Eigen{}, err
		}
		iterations, settings.Start = s.Iterations, s.Vectors
		// A residual that the gap leaves out is below the rounding error, so that counts twice.
		if last := s.Values[f.count-1]; s.Status == solver.Converged && 2*s.RoundingError < (f.tolerance-s.Gap)*last {
			return finish(s, s.Gap+2*s.RoundingError/last, false), nil
		}
	}
	s, err := runLanczos(ctx, f, f.Matrix.Double(), f.estimateRoundingError(), settings)
	if err != nil {
		return linalg.Eigen{}, err
	}
	if iterations += s.Iterations; s.Gap <= f.tolerance {
		s.Status = solver.Converged
	}
	return finish(s, s.Gap, true), nil
}

// measureEntryError estimates the norm of the rounding errors in the entries of the weighted matrix. The bound in its
// traits is for the largest values, and wide samples have few of those. So this takes the largest error in a sample of the
// off-diagonal entries. A cluster that the sample misses has under 1% of the rows, which minBoundFraction covers.
func (f *exactFit) measureEntryError(ctx context.Context, single gram.Matrix[float32]) (float64, error) {
	const sampleCount, minBoundFraction = 256, 0.1
	samples := rand.New(rand.NewPCG(f.Seed, 1)).Perm(len(f.Y))
	rows, cols := make([]int32, sampleCount), make([]int32, sampleCount)
	for i := range rows {
		rows[i], cols[i] = int32(samples[2*i]), int32(samples[2*i+1])
	}
	rounded, exact := make([]float32, sampleCount*sampleCount), make([]float64, sampleCount*sampleCount)
	err := cmp.Or(single.Block(ctx, rounded, sampleCount, rows, cols), f.Matrix.Double().Block(ctx, exact, sampleCount, rows, cols))
	bound := single.Traits().RoundingError
	maxError := minBoundFraction * bound
	for i, value := range exact {
		maxError = max(maxError, math.Abs(value-float64(rounded[i])))
	}
	// Independent errors grow with the root of the row count. The bound applies to the diagonal.
	return min(maxError, bound)*floats.Norm(f.Weights, 2) + bound*floats.Max(f.Weights), err
}

// runLanczos also sets f.means, from one further vector in each product. entryError is the norm of the entries' rounding errors.
func runLanczos[T simd.Float](ctx context.Context, f *exactFit, matrix gram.Matrix[T], entryError float64, settings lanczos.Settings) (lanczos.Solution, error) {
	order, width := len(f.Y), settings.BlockSize+1
	product := matvec.New(matrix, order, width, f.env.MemoryBudget-int(lanczos.Bytes(order, width)), f.env.Pool)
	defer product.Release()
	// The weights are normalized, so that float32 holds them in any unit.
	unitRoots, inputs, outputs := dataset.Scale(f.rootWeights, 1/math.Sqrt(f.TotalWeight)), linalg.New(width, order), linalg.New(width, order)
	floats.MulTo(inputs[width-1][:order], unitRoots, unitRoots)
	multiply := func(ctx context.Context, dst, v linalg.Matrix) error {
		for j, row := range v {
			input := inputs[j][:order]
			copy(input, row)
			f.center(input)
			floats.Mul(input, unitRoots)
		}
		if err := product.Multiply(ctx, outputs, inputs); err != nil {
			return err
		}
		for j, row := range dst {
			floats.Scale(f.TotalWeight, floats.MulTo(row[:order], outputs[j][:order], unitRoots))
			f.center(row[:order])
		}
		copy(f.means, outputs[width-1])
		return nil
	}
	roundingError := func(matrixNorm float64) float64 { return entryError + 4*simd.Roundoff[T]()*matrixNorm }
	return lanczos.Solve(ctx, lanczos.Problem{Order: order, Count: f.count, Multiply: multiply, RoundingError: roundingError}, settings)
}
