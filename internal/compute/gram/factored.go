package gram

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// Features are the rows of a Φ.
type Features struct {
	// Len is the number of rows, and Dimension the last feature, which must fit an int32.
	Len, Dimension int
	// Values is about the mean number in a row that are not zero.
	Values float64
	// At returns a row, for which it may use buf. Calls run concurrently.
	At func(i int, buf *data.Vector) data.Vector
}

// isSparse says how a row is held: it is dense unless that takes much more memory and time.
func (f Features) isSparse(values float64) bool { return 2*values < float64(f.Dimension) }

// Factored returns the matrix of s, given features whose inner products are its values: K = ΦΦᵀ. Accumulate goes
// through w = Σᵢ coef[i]·φᵢ, in float64, and so takes time for each row and each column, not for each of their pairs.
// Block and Fill stay on the tiles of s.
func Factored(ctx context.Context, s Source, features Features, pool *parallel.Pool) (*Factor, error) {
	f := &Factor{s, make([]factorRow, features.Len), features.Dimension, features.PassCost(), pool}
	size := 1 + int(1<<15/(features.Values+1))
	pool.Ranges(features.Len, size, func(lo, hi int) {
		var buf data.Vector
		for i := lo; i < hi && ctx.Err() == nil; i++ {
			f.rows[i] = features.storeRow(features.At(i, &buf))
		}
	})
	return f, checkCancelled(ctx)
}

// factorRow has no index if it is dense, from feature 0, and no values if they are all 1.
type factorRow struct {
	index  []int32
	values []float64
}

func (f Features) storeRow(v data.Vector) (row factorRow) {
	if !f.isSparse(float64(len(v.Value))) {
		row.values = make([]float64, f.Dimension+1)
		for k, value := range v.Value {
			row.values[v.Feature(k)] = value
		}
		return row
	}
	row.index = make([]int32, len(v.Value))
	for k := range row.index {
		row.index[k] = int32(v.Feature(k))
	}
	if slices.ContainsFunc(v.Value, func(value float64) bool { return value != 1 }) {
		row.values = slices.Clone(v.Value)
	}
	return row
}

// PassCost estimates the cycles that Accumulate takes for each row and for each column.
func (f Features) PassCost() float64 {
	const overhead, cachedDimension = 15, 1 << 17
	switch {
	case !f.isSparse(f.Values):
		return overhead + float64(f.Dimension)
	case f.Dimension > cachedDimension:
		return overhead + 6*f.Values
	}
	return overhead + 2*f.Values
}

// PassCostOf returns the PassCost of a matrix that [Factored] made, and zero for any other.
func PassCostOf[T simd.Float](m Matrix[T]) float64 {
	if f, ok := m.(factored[T]); ok {
		return f.cost
	}
	return 0
}

// rowsPerRound is the number of rows that a working-set solver typically accumulates at once.
const rowsPerRound = 200

// Factor is the Source of a factored matrix.
type Factor struct {
	Source
	rows      []factorRow
	dimension int
	cost      float64
	pool      *parallel.Pool
}

// Single implements Source.
func (f *Factor) Single() Matrix[float32] { return newFactored(f.Source.Single(), f) }

// Double implements Source.
func (f *Factor) Double() Matrix[float64] { return newFactored(f.Source.Double(), f) }

// Dimension returns the last feature. A w has an entry for each from 0.
func (f *Factor) Dimension() int { return f.dimension }

// Bytes implements Source.
func (f *Factor) Bytes() (shared, column float64) {
	shared, column = f.Source.Bytes()
	return shared, column + 8*float64(f.dimension)/float64(len(f.rows))
}

type factored[T simd.Float] struct {
	Matrix[T]
	*Factor
}

func newFactored[T simd.Float](m Matrix[T], f *Factor) Matrix[T] {
	if m == nil {
		return nil
	}
	return factored[T]{m, f}
}

// Traits keeps the rounding error of the tiles, since a solver's steps come from their values. The cost is never one that
// calls for a cache, which would add up rows one by one.
func (f factored[T]) Traits() Traits {
	traits := f.Matrix.Traits()
	traits.RowError = nil
	traits.Cost = min(f.cost/rowsPerRound, 1)
	return traits
}

func (f factored[T]) Columns(cols []int32) Columns[T] {
	return &factoredColumns[T]{factored: f, cols: cols}
}

type factoredColumns[T simd.Float] struct {
	factored[T]
	cols  []int32
	tiles Columns[T] // once they are needed
}

func (c *factoredColumns[T]) Release() {
	if c.tiles != nil {
		c.tiles.Release()
	}
}

func (c *factoredColumns[T]) Fill(ctx context.Context, dst [][]T, rows []int32) error {
	if c.tiles == nil {
		c.tiles = c.Matrix.Columns(c.cols)
	}
	return c.tiles.Fill(ctx, dst, rows)
}

// weightScratch is a w by feature number. It is all zeros between uses.
type weightScratch struct{ values []float64 }

func (c *factoredColumns[T]) Accumulate(ctx context.Context, dst []float64, rows []int32, coef []float64) error {
	scratch := buffer.Get[weightScratch]()
	defer buffer.Put(scratch)
	if len(scratch.values) <= c.dimension {
		scratch.values = make([]float64, c.dimension+1)
	}
	w, listed := scratch.values[:c.dimension+1], 0
	for i, row := range rows {
		c.AddTo(w, row, coef[i])
		listed += max(len(c.rows[row].index), len(c.rows[row].values))
	}
	poolIfWorthwhile(c.pool, c.cost*float64(len(c.cols))).Ranges(len(c.cols), 1+int(taskCycles/c.cost), func(lo, hi int) {
		if ctx.Err() == nil {
			for j, col := range c.cols[lo:hi] {
				dst[lo+j] += c.Dot(w, col)
			}
		}
	})
	if 4*listed > len(w) {
		clear(w)
		return checkCancelled(ctx)
	}
	for _, row := range rows {
		for _, feature := range c.rows[row].index {
			w[feature] = 0
		}
	}
	return checkCancelled(ctx)
}

// AddTo adds coef times a sample's features to w.
func (f *Factor) AddTo(w []float64, sample int32, coef float64) {
	switch r := &f.rows[sample]; {
	case r.values == nil:
		for _, feature := range r.index {
			w[feature] += coef
		}
	case r.index == nil:
		floats.AddScaled(w, coef, r.values)
	default:
		for k, feature := range r.index {
			w[feature] += coef * r.values[k]
		}
	}
}

// Dot returns the inner product of w with a sample's features.
func (f *Factor) Dot(w []float64, sample int32) (sum float64) {
	switch r := &f.rows[sample]; {
	case r.values == nil:
		for _, feature := range r.index {
			sum += w[feature]
		}
	case r.index == nil:
		return floats.Dot(w, r.values)
	default:
		values := r.values[:len(r.index)]
		for k, feature := range r.index {
			sum += w[feature] * values[k]
		}
	}
	return sum
}
