package bridge

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/backend"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	sampleutil "github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
)

// ridgeSystem is (K + alpha·W⁻¹)·coef = y, where W has the weights. Under an indefinite kernel its solution is a saddle
// point of the objective, which the iterative solver does not find, but which scikit-learn returns.
type ridgeSystem struct {
	x           samples
	matrix      gram.Matrix[float64]
	rootWeights []float64
	eigen       linalg.Eigen // of √W·K·√W
	pool        *parallel.Pool
}

// decomposeRidgeSystem takes a resolved kernel. weights may be nil.
func decomposeRidgeSystem(ctx context.Context, k kernel.Numeric, x samples, weights []float64, pool *parallel.Pool) (*ridgeSystem, error) {
	rowCount := x.Len()
	if requiredBytes := linalg.EigenBytes(rowCount); requiredBytes > float64(memlimit.ExtraBytes()) {
		return nil, fmt.Errorf("a direct solve of %d rows needs %.0f MB, and the limit is %d MB: raise alpha, or use a positive semi-definite kernel",
			rowCount, requiredBytes/(1<<20), memlimit.ExtraBytes()>>20)
	}
	if kerneltree.IsPrecomputed(k) {
		x = sampleutil.NumberRows(x)
	}
	source, err := backend.New(k).Matrix(x, pool)
	if err != nil {
		return nil, err
	}
	s := &ridgeSystem{x: x, matrix: source.Double(), rootWeights: slices.Repeat([]float64{1}, rowCount), pool: pool}
	for row, weight := range weights {
		s.rootWeights[row] = math.Sqrt(weight)
	}
	stride := linalg.GetStride[float64](simd.Padded(rowCount))
	values := make([]float64, rowCount*stride)
	if err := s.matrix.Block(ctx, values, stride, gram.Range(rowCount), gram.Range(rowCount)); err != nil {
		return nil, err
	}
	weighted := linalg.ViewSquare(values, rowCount)
	for row, rootWeight := range s.rootWeights {
		floats.Mul(weighted[row][:rowCount], s.rootWeights)
		floats.Scale(rootWeight, weighted[row])
	}
	s.eigen, err = linalg.DecomposeSymmetric(ctx, weighted, rowCount, pool)
	return s, err
}

// solve returns the coefficients. If the system is singular, they are its least-squares solution of minimum norm.
func (s *ridgeSystem) solve(y []float64, alpha float64) []float64 {
	const epsilon = 0x1p-52
	rowCount := len(y)
	threshold := float64(rowCount) * epsilon * max(alpha, floats.Norm(s.eigen.Values, math.Inf(1)))
	weighted, coefficients := floats.MulTo(make([]float64, rowCount), y, s.rootWeights), make([]float64, rowCount)
	for i, value := range s.eigen.Values {
		if vector := s.eigen.Vectors[i][:rowCount]; math.Abs(value+alpha) > threshold {
			floats.AddScaled(coefficients, floats.Dot(vector, weighted)/(value+alpha), vector)
		}
	}
	floats.Mul(coefficients, s.rootWeights)
	return coefficients
}

// replaceSolution returns the model of d, with the solution for the target y in place of its own.
func (s *ridgeSystem) replaceSolution(ctx context.Context, d mercer.Definition[data.Vector], y []float64, c float64) (*model, error) {
	alpha, all := 0.5/c, gram.Range(len(y))
	coefficients, outputs := s.solve(y, alpha), make([]float64, len(y))
	if err := gram.AddProduct(ctx, outputs, s.matrix, all, all, coefficients); err != nil {
		return nil, err
	}
	var f modelspec.Function
	d.Rows, d.Summary.Gap = nil, 0
	for row, rootWeight := range s.rootWeights {
		if rootWeight > 0 {
			f.Vectors, f.Coef, d.Rows = append(f.Vectors, len(d.Rows)), append(f.Coef, coefficients[row]), append(d.Rows, row)
			d.Summary.Gap = max(d.Summary.Gap, math.Abs(y[row]-outputs[row]-alpha*coefficients[row]/(rootWeight*rootWeight)))
		}
	}
	d.Functions, d.Vectors = []modelspec.Function{f}, sampleutil.CopySubset(d.Kernel, s.x, d.Rows, s.pool)
	d.Summary.Converged, d.Summary.Obstacle, d.Summary.Objective = true, "", floats.Dot(coefficients, y)/2
	d.Summary.Space, d.Summary.Double, d.Summary.Problems = modelspec.SpaceKernel, true, []modelspec.ProblemSummary{{Objective: d.Summary.Objective}}
	return mercer.NewModel(d)
}
