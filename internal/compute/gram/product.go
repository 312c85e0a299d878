package gram

import (
	"context"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// AddProduct adds Σᵢ coef[i]·K[rows[i], cols[j]] to each dst[j], for columns that are used only once.
func AddProduct[T simd.Float](ctx context.Context, dst []float64, m Matrix[T], cols, rows []int32, coef []float64) error {
	columns := m.Columns(cols)
	defer columns.Release()
	return columns.Accumulate(ctx, dst, rows, coef)
}

// AddRows adds Σᵢ coef[i]·rows[i] to sums, a strip at a time so that the sums stay in the L1 cache.
func AddRows[T simd.Float](sums []float64, rows [][]T, coef []float64, pool *parallel.Pool) {
	const maxStripLength = 2048
	addRows := simd.For[T]().AddRows
	if pool = poolIfWorthwhile(pool, float64(len(rows)*len(sums))*ReadCost*sizeOf[T]()); pool == nil && len(sums) <= maxStripLength {
		addRows(sums, rows, 0, coef)
		return
	}
	strips := roundUp((len(sums)+maxStripLength-1)/maxStripLength, pool.Threads())
	pool.Ranges(len(sums), max(maxStripLength/8, simd.Padded((len(sums)+strips-1)/strips)), func(lo, hi int) { addRows(sums[lo:hi], rows, lo, coef) })
}
