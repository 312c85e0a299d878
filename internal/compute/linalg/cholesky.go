package linalg

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// Block is the number of rows that a Cholesky factor is best extended by.
const Block = 64

// CholeskyOf is a factor R of a symmetric matrix A, for which RᵀR equals A in the rows and columns of its pivots. With only
// some of A's rows as pivots, RᵀR is the Nyström approximation.
type CholeskyOf[T simd.Float] struct {
	R      Rows[T]
	pivots []int // of each row of R
}

// Cholesky is a factor in float64, which can solve a linear system.
type Cholesky struct {
	CholeskyOf[float64]
	pool *parallel.Pool
}

// Extend takes the rows of A that have the given indices, and turns them into rows of R. It leaves out those that
// depend on others: whose diagonal entry, less what R explains, is not above its threshold. It returns the new rows.
func (c *CholeskyOf[T]) Extend(rows Rows[T], indices []int, thresholds []float64, pool *parallel.Pool) Rows[T] {
	return c.extend(rows, indices, thresholds, 0, pool)
}

// extend does not modify the columns before first.
func (c *CholeskyOf[T]) extend(rows Rows[T], indices []int, thresholds []float64, first int, pool *parallel.Pool) Rows[T] {
	cols, oldRank := len(rows[0]), len(c.R)
	coefficients, diagonalBlock := NewRows[T](len(rows), oldRank), New(len(rows), len(rows))
	pool.Ranges(oldRank, 4*Block, func(lo, hi int) {
		for q, row := range c.R[lo:hi] {
			for i, index := range indices {
				coefficients[i][lo+q] = -row[index]
			}
		}
	})
	AddProduct(rows.Columns(first, cols), coefficients, c.R.Columns(first, cols), pool)
	for i, row := range rows {
		for j, index := range indices[i:] {
			diagonalBlock[i][i+j], diagonalBlock[i+j][i] = float64(row[index]), float64(row[index])
		}
	}
	order := eliminate(diagonalBlock, thresholds)
	steps := NewRows[T](len(order), len(order))
	for r, i := range order {
		for q, j := range order[:r] {
			steps[r][q] = T(-diagonalBlock[j][i])
		}
		steps[r][r] = T(diagonalBlock[i][i])
		c.R, c.pivots = append(c.R, rows[i]), append(c.pivots, indices[i])
	}
	added := c.R[oldRank:]
	SubstituteForward(added.Columns(first, cols), steps, pool)
	return added
}

// SubstituteForward solves a triangular system for each column: in turn, it replaces each rows[r] by
// (rows[r] + Σ_{q<r} steps[r][q]·rows[q]) / steps[r][r]. It is fastest for up to Block rows.
func SubstituteForward[T simd.Float](rows, steps Rows[T], pool *parallel.Pool) {
	if len(rows) == 0 {
		return
	}
	routines := simd.For[T]()
	pool.Ranges(len(rows[0]), getBlockColumns[T](), func(lo, hi int) {
		w := buffer.Get[workspace[T]]()
		defer buffer.Put(w)
		stride := GetStride[T](hi - lo)
		solved, u := buffer.Resize(&w.panels, len(rows)*stride), &w.update
		// The first half of a range of rows is solved, and is then added to the second half.
		var solve func(first, end int)
		solve = func(first, end int) {
			if end-first == 1 {
				routines.Affine(rows[first][lo:hi], 1/steps[first][first], 0)
				copy(solved[first*stride:], rows[first][lo:hi])
				return
			}
			middle := (first + end) / 2
			solve(first, middle)
			*u = simd.Update[T]{Sums: rows[middle:end], Coef: steps[middle:end], Column: lo, Columns: hi - lo, From: first, Depth: middle - first,
				Panels: solved[first*stride:], PanelSize: routines.UpdateWidth(), Stride: stride}
			routines.AddProduct(u)
			solve(middle, end)
		}
		solve(0, len(rows))
		*u = simd.Update[T]{}
	})
}

// eliminate factors a small matrix in place, always on the pivot that is highest above its threshold. It returns them.
func eliminate(a Matrix, thresholds []float64) (order []int) {
	isPivot := make([]bool, len(a))
	for {
		pivot, maxRatio := -1, 1.0
		for i, row := range a {
			if !isPivot[i] && row[i]/thresholds[i] > maxRatio {
				pivot, maxRatio = i, row[i]/thresholds[i]
			}
		}
		if pivot < 0 {
			return order
		}
		order, isPivot[pivot] = append(order, pivot), true
		floats.Scale(1/math.Sqrt(a[pivot][pivot]), a[pivot])
		for i, row := range a {
			if !isPivot[i] {
				floats.AddScaled(row, -a[pivot][i], a[pivot])
			}
		}
	}
}

// Factor overwrites a positive semi-definite matrix, of which it reads the upper triangle, with its factor. It leaves
// the entries before each row's diagonal block as they are. It returns a partial factor once done is closed.
func Factor(a Matrix, pool *parallel.Pool, done <-chan struct{}) *Cholesky {
	const rankTolerance = 0x1p-48
	c := &Cholesky{pool: pool}
	for first := 0; first < len(a); first += Block {
		select {
		case <-done:
			return c
		default:
		}
		rows := a[first:min(len(a), first+Block)]
		indices, thresholds := make([]int, len(rows)), make([]float64, len(rows))
		for i, row := range rows {
			indices[i], thresholds[i] = first+i, rankTolerance*row[first+i]
			for j := range i {
				row[first+j] = rows[j][first+i]
			}
		}
		c.extend(rows, indices, thresholds, first, pool)
	}
	return c
}

// Solve replaces b by the x for which A·x = b, given the result of Factor. An unknown whose row was dependent is zero.
func (c *Cholesky) Solve(b []float64) {
	const columnsPerTask, valuesPerTask = 512, 1 << 14
	x, negatedY, blocks := make([]float64, simd.Padded(len(b))), make([]float64, len(c.R)), c.listBlocks(len(b))
	copy(x, b)
	for _, k := range blocks { // Rᵀ·y = b
		for r := k.firstRow; r < k.endRow; r++ {
			negatedY[r] = -x[c.pivots[r]] / c.R[r][c.pivots[r]]
			floats.AddScaled(x[k.firstColumn:k.endColumn], negatedY[r], c.R[r][k.firstColumn:k.endColumn])
		}
		c.pool.Ranges(len(x)-k.endColumn, columnsPerTask, func(lo, hi int) {
			simd.Active.Double.AddRows(x[k.endColumn+lo:k.endColumn+hi], c.R[k.firstRow:k.endRow], k.endColumn+lo, negatedY[k.firstRow:k.endRow])
		})
	}
	clear(x)
	dots, vectors := make([]float64, Block), [][]float64{x}
	for _, k := range slices.Backward(blocks) { // R·x = y
		if depth := len(x) - k.endColumn; depth > 0 {
			c.pool.Ranges(k.endRow-k.firstRow, 4+valuesPerTask/depth/4*4, func(lo, hi int) {
				simd.Active.Double.DotRows(dots[lo:hi], vectors, c.R[k.firstRow+lo:k.firstRow+hi], k.endColumn, depth)
			})
		}
		for r := k.endRow - 1; r >= k.firstRow; r-- {
			dot := dots[r-k.firstRow] + floats.Dot(x[k.firstColumn:k.endColumn], c.R[r][k.firstColumn:k.endColumn])
			x[c.pivots[r]] = -(negatedY[r] + dot) / c.R[r][c.pivots[r]]
		}
	}
	copy(b, x)
}

// factorBlock is the rows of R whose pivots lie in one range of Block columns.
type factorBlock struct{ firstRow, endRow, firstColumn, endColumn int }

// listBlocks returns the blocks of the factor of a matrix of the given order. The last column range includes the padding.
func (c *Cholesky) listBlocks(order int) (blocks []factorBlock) {
	for r, pivot := range c.pivots {
		if first := pivot / Block * Block; r == 0 || first != blocks[len(blocks)-1].firstColumn {
			blocks = append(blocks, factorBlock{firstRow: r, firstColumn: first, endColumn: min(first+Block, simd.Padded(order))})
		}
		blocks[len(blocks)-1].endRow = r + 1
	}
	return blocks
}
