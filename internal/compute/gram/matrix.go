// Package gram computes kernel matrices. Solvers see a Matrix, and predictions an Expansion; both run on the same
// tiles, over samples held in whichever layout a cost model finds least expensive.
package gram

import (
	"context"
	"slices"
	"sync"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
)

// Matrix is the kernel matrix K of some samples, computed in precision T. Its results never depend on the number of
// threads. An operation fails if its context is cancelled or its device fails, and then leaves dst undefined.
type Matrix[T simd.Float] interface {
	Traits() Traits
	// Block sets dst[i·stride + j] = K[rows[i], cols[j]].
	Block(ctx context.Context, dst []T, stride int, rows, cols []int32) error
	// Columns prepares some columns for repeated use. It keeps cols until they are released.
	Columns(cols []int32) Columns[T]
}

// Columns are some columns of a Matrix. One goroutine uses them at a time.
type Columns[T simd.Float] interface {
	// Fill sets dst[i][j] = K[rows[i], cols[j]].
	Fill(ctx context.Context, dst [][]T, rows []int32) error
	// Accumulate adds Σᵢ coef[i]·K[rows[i], cols[j]] to each dst[j].
	Accumulate(ctx context.Context, dst []float64, rows []int32, coef []float64) error
	// Release lets the columns' memory be reused.
	Release()
}

// Traits are what a solver needs to know about a Matrix to plan its work.
type Traits struct {
	// Cost estimates the processor cycles that Accumulate takes for each value.
	Cost float64
	// MaxAbsValue bounds the magnitude of a value, and RoundingError is the scale of its rounding error.
	MaxAbsValue, RoundingError float64
	// RowError, if set, returns RoundingError for one sample's row. Each value then has the same error in every operation.
	RowError func(sample int32) float64
	// Batched is set if a tile of six rows takes little longer than one row.
	Batched bool
}

// Source offers one kernel matrix in both precisions. Its matrices are safe for concurrent use.
type Source interface {
	// Single returns nil if float32 is too coarse for the matrix to be of use.
	Single() Matrix[float32]
	Double() Matrix[float64]
	// Diagonal returns K[i, i] for each sample. The caller must not change it.
	Diagonal() []float64
	// Bytes estimates, without taking it, the most memory that a sample needs: shared is taken once, and column again
	// in each set of Columns.
	Bytes() (shared, column float64)
}

// NewTiledSource binds a kernel to samples, which must be valid for it. Each precision is prepared when it is first asked for.
func NewTiledSource[S any](k kernel.Kernel[S], x data.Samples[S], pool *parallel.Pool) Source {
	c := newCompiler(x, pool)
	single := sync.OnceValue(func() sampleLayout[S, float32] { return compile[S, float32](c, k) })
	double := sync.OnceValue(func() sampleLayout[S, float64] { return compile[S, float64](c, k) })
	return source{
		single: sync.OnceValue(func() Matrix[float32] {
			if !single().traits().isFloat32Accurate() {
				return nil
			}
			return newTiled(single(), x, pool)
		}),
		double:   sync.OnceValue(func() Matrix[float64] { return newTiled(double(), x, pool) }),
		diagonal: sync.OnceValue(func() []float64 { return computeDiagonal(k, x, pool) }),
		bytes: func() (shared, column float64) {
			return single().traits().bytes + double().traits().bytes, double().traits().bytes + double().traits().lines
		},
	}
}

type source struct {
	single   func() Matrix[float32]
	double   func() Matrix[float64]
	diagonal func() []float64
	bytes    func() (shared, column float64)
}

func (s source) Single() Matrix[float32]         { return s.single() }
func (s source) Double() Matrix[float64]         { return s.double() }
func (s source) Diagonal() []float64             { return s.diagonal() }
func (s source) Bytes() (shared, column float64) { return s.bytes() }

func computeDiagonal[S any](k kernel.Kernel[S], x data.Samples[S], pool *parallel.Pool) []float64 {
	if rows, isNumbered := any(x).(*samples.NumberedRows); isNumbered {
		return rows.CopyDiagonal()
	}
	diagonal := slices.Repeat([]float64{1}, x.Len())
	if !isUnitDiagonalStationary(k) {
		pool.Ranges(x.Len(), rowsPerTask(evalCost), func(lo, hi int) {
			for i := lo; i < hi; i++ {
				diagonal[i] = k.Eval(x.At(i), x.At(i))
			}
		})
	}
	return diagonal
}

// isUnitDiagonalStationary reports whether k falls from 1 towards 0 as two samples move apart.
func isUnitDiagonalStationary[S any](k kernel.Kernel[S]) bool {
	return kernelspec.FormulaOf(k).Metric.IsDistance()
}

// Range returns the indices 0 … n-1.
func Range(n int) []int32 {
	indices := make([]int32, n)
	for i := range indices {
		indices[i] = int32(i)
	}
	return indices
}

// fillBlock is Block for a matrix that has no shorter way.
func fillBlock[T simd.Float](ctx context.Context, m Matrix[T], dst []T, stride int, rows, cols []int32) error {
	lines := make([][]T, len(rows))
	for i := range lines {
		lines[i] = dst[i*stride:][:len(cols)]
	}
	columns := m.Columns(cols)
	defer columns.Release()
	return columns.Fill(ctx, lines, rows)
}

// checkCancelled is context.Cause, without its lock while ctx is live.
func checkCancelled(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	return context.Cause(ctx)
}
