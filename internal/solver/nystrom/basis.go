package nystrom

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// basis is a linearly independent subset of the centers, with the Cholesky factor R of its kernel matrix K = RᵀR.
// In the whitened coordinates v = Rβ, the penalty is ½‖v‖².
type basis struct {
	indices []int // into the centers, in pivot order
	// packed has R on and above its diagonal, and K below it. diagonal is that of K.
	packed   linalg.Matrix
	diagonal []float64
}

// selectPivots factors the centers' kernel matrix by a Cholesky decomposition with threshold pivoting over all centers.
// Without that pivoting, one small pivot amplifies rounding errors until they pass for independent centers. The result
// has a row for each pivot and a column for each center. It is positive definite on the pivots, with any kernel.
func selectPivots(ctx context.Context, b Block, pool *parallel.Pool) (pivots []int, factor linalg.Matrix, err error) {
	const pivotThreshold = 0.01 // of the largest relative residual
	count, diagonal, totalWeight := len(b.Centers), b.Matrix.Diagonal(), floats.Sum(b.Weights)
	// The residual of a center is the fraction of its squared norm that the pivots do not explain. Dropping one raises
	// the objective by an amount that grows with the weights, so minResidual falls with them, as far as float64 allows.
	norms, residuals, minResiduals := make([]float64, count), make([]float64, count), make([]float64, count)
	var candidates []int
	for j, center := range b.Centers {
		if norms[j] = diagonal[center]; norms[j] > 1e-290 {
			residuals[j], minResiduals[j] = 1, min(max(1e-4/(totalWeight*norms[j]), 1e-13), 1e-10)
			candidates = append(candidates, j)
		}
	}
	var cholesky linalg.Cholesky
	freeRows, columns := linalg.New(count, count), b.Matrix.Double().Columns(b.Centers)
	defer columns.Release()
	for len(candidates) > 0 {
		slices.SortFunc(candidates, func(i, j int) int { return cmp.Or(cmp.Compare(residuals[j], residuals[i]), i-j) })
		batch := candidates[:min(len(candidates), linalg.Block)]
		rows, floors, centerOf := freeRows[:len(batch)], make([]float64, len(batch)), map[*float64]int{}
		for i, j := range batch {
			floors[i], centerOf[&rows[i][0]] = norms[j]*max(minResiduals[j], pivotThreshold*residuals[batch[0]]), j
		}
		if err := columns.Fill(ctx, rows.Columns(0, count), gather(b.Centers, batch)); err != nil {
			return nil, nil, err
		}
		added := cholesky.Extend(rows, batch, floors, pool)
		if len(added) == 0 { // The largest residual was rounding error.
			residuals[batch[0]] = 0
		}
		for _, row := range added {
			for _, j := range candidates {
				residuals[j] -= row[j] * row[j] / norms[j]
			}
			pivot := centerOf[&row[0]]
			pivots, residuals[pivot], centerOf[&row[0]] = append(pivots, pivot), 0, -1
		}
		freeRows = slices.DeleteFunc(freeRows, func(row []float64) bool { return centerOf[&row[0]] < 0 })
		candidates = slices.DeleteFunc(candidates, func(j int) bool { return !(residuals[j] > minResiduals[j]) })
	}
	return pivots, cholesky.R, nil
}

// newBasis takes over the result of selectPivots. It overwrites scratch, which has a row and a column for each pivot.
func newBasis(ctx context.Context, matrix gram.Source, centers []int32, pivots []int, factor, scratch linalg.Matrix) (basis, error) {
	m, samples := len(pivots), gather(centers, pivots)
	b := basis{pivots, factor.Columns(0, m), make([]float64, m)}
	columns := matrix.Double().Columns(samples)
	err := columns.Fill(ctx, scratch[:m].Columns(0, m), samples)
	columns.Release()
	for r, row := range scratch[:m] {
		b.diagonal[r] = row[r]
		for j := r; j < m; j++ {
			row[j] = factor[r][pivots[j]]
		}
		copy(b.packed[r], row)
	}
	return b, err
}

func (b *basis) size() int { return len(b.indices) }

// copyKernel sets the upper triangle of dst to that of K.
func (b *basis) copyKernel(dst linalg.Matrix) {
	for lo := 0; lo < b.size(); lo += linalg.Block {
		for r := lo; r < b.size(); r++ {
			for j, value := range b.packed[r][lo:min(r, lo+linalg.Block)] {
				dst[lo+j][r] = value
			}
			dst[r][r] = b.diagonal[r]
		}
	}
}

// multiplyKernel sets dst to K·β, and returns βᵀKβ.
func (b *basis) multiplyKernel(dst, coef []float64) (squaredNorm float64) {
	m := b.size()
	clear(dst)
	for r, row := range b.packed {
		v := floats.Dot(row[r:], coef[r:m])
		floats.AddScaled(dst[r:m], v, row[r:])
		squaredNorm += v * v
	}
	return squaredNorm
}

// solveUpper replaces x by R⁻¹x, which takes whitened coefficients to β.
func (b *basis) solveUpper(x []float64) {
	for r, row := range slices.Backward(b.packed) {
		x[r] = (x[r] - floats.Dot(row[r+1:], x[r+1:len(row)])) / row[r]
	}
}

// solveLower replaces x by R⁻ᵀx, which takes a gradient in β to whitened coordinates.
func (b *basis) solveLower(x []float64) {
	for r, row := range b.packed {
		x[r] /= row[r]
		floats.AddScaled(x[r+1:len(row)], -x[r], row[r+1:])
	}
}

// whitenColumns is solveLower for each column of z.
func (b *basis) whitenColumns(z linalg.Matrix, pool *parallel.Pool) {
	multipliers := linalg.New(linalg.Block, b.size())
	for lo := 0; lo < b.size(); lo += linalg.Block {
		hi := min(b.size(), lo+linalg.Block)
		for q, row := range b.packed[:hi] {
			for i, value := range row[lo:hi] {
				multipliers[i][q] = -value
			}
		}
		linalg.AddProduct(z[lo:hi], multipliers[:hi-lo], z[:lo], pool)
		for r := lo; r < hi; r++ {
			simd.Active.Double.AddRows(z[r], z[lo:r], 0, multipliers[r-lo][lo:r])
			simd.Active.Double.Affine(z[r], 1/b.packed[r][r], 0)
		}
	}
}

// needsWhitening reports whether rounding errors in a Hessian of the given total curvature could hide the smallest
// eigenvalues of K, unless it is formed in whitened coordinates.
func (b *basis) needsWhitening(totalCurvature float64) bool {
	minResidual, maxNorm := 1.0, 0.0
	for r, row := range b.packed {
		minResidual, maxNorm = min(minResidual, row[r]*row[r]/b.diagonal[r]), math.Max(maxNorm, b.diagonal[r])
	}
	return minResidual < 0.01 && diagonalJitter*(1+totalCurvature*maxNorm) > minResidual/100
}
