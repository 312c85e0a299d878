// Package linalg is blocked linear algebra on the tiles of package simd. No result depends on the number of threads.
package linalg

import (
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// Rows is a list of rows of equal length. The rows that a routine changes or adds up must have a multiple of
// simd.Pad as length.
type Rows[T simd.Float] [][]T

// Matrix is [Rows] in float64.
type Matrix = Rows[float64]

// New returns zeros, with the columns padded.
func New(rows, cols int) Matrix { return NewRows[float64](rows, cols) }

// NewRows is [New] in precision T.
func NewRows[T simd.Float](rows, cols int) Rows[T] {
	return splitRows(make([]T, rows*simd.Padded(cols)), make(Rows[T], rows))
}

// splitRows points each row of m to an equal part of values.
func splitRows[T simd.Float](values []T, m Rows[T]) Rows[T] {
	for i := range m {
		cols := len(values) / len(m)
		m[i] = values[i*cols:][:cols:cols]
	}
	return m
}

// NewUpper returns a square matrix for [AddGram] and [Factor], in half the memory. The entries of row r before column
// r/Block·Block share their memory with other rows, and must not be used.
func NewUpper(order int) Matrix {
	m, cols, size := make(Matrix, order), simd.Padded(order), 0
	for r := range m {
		size += cols - r/Block*Block
	}
	values, end := make([]float64, size), 0
	for r := range m {
		end += cols - r/Block*Block
		m[r] = values[end-cols : end : end]
	}
	return m
}

// Columns returns a view of the columns from lo up to hi.
func (m Rows[T]) Columns(lo, hi int) Rows[T] {
	view := make(Rows[T], len(m))
	for i, row := range m {
		view[i] = row[lo:hi]
	}
	return view
}

// ToMatrix returns m in float64. That is m itself if it already is.
func (m Rows[T]) ToMatrix() Matrix {
	if same, ok := any(m).(Matrix); ok {
		return same
	}
	converted := New(len(m), len(m[0]))
	for i, row := range m {
		for j, value := range row {
			converted[i][j] = float64(value)
		}
	}
	return converted
}

// Buffer is reusable memory for a matrix.
type Buffer[T simd.Float] struct {
	values []T
	rows   Rows[T]
}

// Resize returns a matrix with any contents and with the columns padded. It is valid until the next call.
func (b *Buffer[T]) Resize(rows, cols int) Rows[T] {
	b.rows = slices.Grow(b.rows[:0], rows)[:rows]
	return splitRows(buffer.Resize(&b.values, rows*simd.Padded(cols)), b.rows)
}

// Zeros is Resize for a matrix of zeros.
func (b *Buffer[T]) Zeros(rows, cols int) Rows[T] {
	m := b.Resize(rows, cols)
	clear(b.values)
	return m
}

// Convert returns the columns of m from lo up to hi in precision T, padded with zeros.
func (b *Buffer[T]) Convert(m Matrix, lo, hi int) Rows[T] {
	converted := b.Resize(len(m), hi-lo)
	for i, row := range converted {
		clear(row[hi-lo:])
		for j, value := range m[i][lo:hi] {
			row[j] = T(value)
		}
	}
	return converted
}

// A task computes blockRows rows of a product, and the columns that take blockBytes. Its packed right factor has
// blockDepth rows, and stays in the L2 cache.
const blockRows, blockBytes, blockDepth = 384, 2048, 128

func getBlockColumns[T simd.Float]() int { return blockBytes / simd.SizeOf[T]() }

// AddProduct adds a·b to c.
func AddProduct[T simd.Float](c, a, b Rows[T], pool *parallel.Pool) {
	multiply(c, a, len(b), false, pool, func(w *workspace[T]) { w.packRows(b) })
}

// packRows copies the part of the right factor that the update names, as a row-major matrix.
func (w *workspace[T]) packRows(b Rows[T]) {
	u := &w.update
	u.PanelSize, u.Stride = simd.For[T]().UpdateWidth(), GetStride[T](u.Columns)
	u.Panels = buffer.Resize(&w.panels, u.Depth*u.Stride)
	for f, row := range b[u.From : u.From+u.Depth] {
		copy(u.Panels[f*u.Stride:], row[u.Column:][:u.Columns])
	}
}

// GetStride returns a distance between rows that is an odd number of cache lines, so that a column uses every set of the cache.
func GetStride[T simd.Float](paddedColumns int) int { return paddedColumns + 64/simd.SizeOf[T]() }

// AddGram adds a·aᵀ to c, on and above the diagonal. What it leaves below is undefined.
func AddGram[T simd.Float](c, a Rows[T], pool *parallel.Pool) {
	multiply(c, a, len(a[0]), true, pool, func(w *workspace[T]) {
		u, width := &w.update, simd.For[T]().UpdateWidth()
		u.Panels, u.PanelSize, u.Stride = buffer.Resize(&w.panels, u.Columns*u.Depth), width*u.Depth, width
		line := func(j int) []T { return a[min(u.Column+j, len(a)-1)][u.From:][:u.Depth] }
		for j := 0; j < u.Columns; j += 4 {
			panel, q, r, s := u.Panels[j/width*u.PanelSize+j%width:], line(j+1), line(j+2), line(j+3)
			for f, value := range line(j) {
				to := (*[4]T)(panel[f*width:])
				to[0], to[1], to[2], to[3] = value, q[f], r[f], s[f]
			}
		}
	})
}

type workspace[T simd.Float] struct {
	update simd.Update[T]
	panels []T
}

// multiply adds a product to c. pack sets an update's panels, from the part of the right factor that the update names.
func multiply[T simd.Float](c, a Rows[T], depth int, upper bool, pool *parallel.Pool, pack func(*workspace[T])) {
	if len(c) == 0 || depth == 0 {
		return
	}
	routines, cols, blockCols := simd.For[T](), len(c[0]), getBlockColumns[T]()
	columnBlocks, width := (cols+blockCols-1)/blockCols, routines.UpdateWidth()
	pool.For((len(c)+blockRows-1)/blockRows*columnBlocks, func(task int) {
		top, lo := task/columnBlocks*blockRows, task%columnBlocks*blockCols
		bottom, hi := min(len(c), top+blockRows), min(cols, lo+blockCols)
		if upper {
			lo, bottom = max(lo, top), min(bottom, hi)
		}
		w := buffer.Get[workspace[T]]()
		defer buffer.Put(w)
		u := &w.update
		for from := 0; from < depth && lo < hi; from += blockDepth {
			part := min(blockDepth, depth-from)
			*u = simd.Update[T]{Sums: c[top:bottom], Coef: a[top:bottom], Column: lo, Columns: hi - lo, From: from, Depth: part}
			pack(w)
			// Below row lo, each group of rows starts one group of columns later.
			for upper && u.Columns > simd.Pad && u.Column+simd.Pad < bottom {
				count := u.Column + simd.Pad - (bottom - len(u.Sums))
				sums, coef := u.Sums, u.Coef
				u.Sums, u.Coef = sums[:count], coef[:count]
				routines.AddProduct(u)
				u.Sums, u.Coef, u.Panels = sums[count:], coef[count:], u.Panels[simd.Pad/width*u.PanelSize:]
				u.Column, u.Columns = u.Column+simd.Pad, u.Columns-simd.Pad
			}
			routines.AddProduct(u)
		}
		*u = simd.Update[T]{}
	})
}
