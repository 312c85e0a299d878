package data

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// Matrix is an immutable collection of numeric samples, stored as dense rows or as compressed sparse rows. The vectors
// that it returns share its memory and must not be changed. A nil or zero Matrix has no rows.
type Matrix struct {
	// Rows lie in blocks, so that a matrix of unknown size is built without ever being copied whole.
	blocks []block
	ends   []int // ends[b] counts the rows in blocks[:b+1]
	// near[i>>shift] is the block of row i, or one a little before it.
	near   []int32
	shift  int
	shape  shape
	sparse bool
}

// Dense returns a matrix that holds a copy of the given rows, which must have equal lengths.
func Dense(rows [][]float64) (*Matrix, error) {
	if len(rows) == 0 {
		return &Matrix{}, nil
	}
	width := len(rows[0])
	for i, row := range rows {
		if len(row) != width {
			return nil, fmt.Errorf("row %d has %d features, but row 1 has %d", i+1, len(row), width)
		}
	}
	return RowMajor(len(rows), width, slices.Concat(rows...))
}

// RowMajor returns the dense matrix whose rows lie one after another in values. The matrix keeps values, so the caller
// must not change them afterwards.
func RowMajor(rows, features int, values []float64) (*Matrix, error) {
	size := rows * features
	if rows < 0 || features < 0 || len(values) != size || rows > 0 && size/rows != features {
		return nil, fmt.Errorf("%d values do not make %d rows of %d features", len(values), rows, features)
	}
	return newCheckedMatrix(block{rows: rows, width: features, values: values})
}

// CSR returns the sparse matrix whose row i has the features index[starts[i]:starts[i+1]], with the values at the same
// positions. The matrix keeps the three slices, so the caller must not change them afterwards.
func CSR(starts, index []int, values []float64) (*Matrix, error) {
	if len(index) != len(values) {
		return nil, fmt.Errorf("%d indices for %d values", len(index), len(values))
	}
	if len(starts) == 0 || starts[0] != 0 || starts[len(starts)-1] != len(values) || !slices.IsSorted(starts) {
		return nil, errors.New("row starts must ascend from 0 to the number of values")
	}
	return newCheckedMatrix(block{rows: len(starts) - 1, starts: starts, index: index, values: values})
}

func newCheckedMatrix(b block) (*Matrix, error) {
	for i := range b.rows {
		if err := b.At(i).Check(); err != nil {
			return nil, fmt.Errorf("row %d: %w", i+1, err)
		}
	}
	b.shape = measureShape(&b)
	b.shape.last = max(b.shape.last, b.width)
	return newSingleBlockMatrix(b), nil
}

func newSingleBlockMatrix(b block) *Matrix {
	return &Matrix{blocks: []block{b}, ends: []int{b.rows}, shape: b.shape, sparse: b.starts != nil}
}

// Collect returns a copy of x that is dense or sparse, whichever is smaller. The samples must pass [Vector.Check].
func Collect(x Samples[Vector]) *Matrix {
	s := measureShape(x)
	return newSingleBlockMatrix(pack(x, s, s.isSparseSmaller(), s.last))
}

// CollectOn is [Collect] on at most the given number of threads, or on all if that is 0.
func CollectOn(x Samples[Vector], threads int) *Matrix {
	if x.Len() == 0 {
		return Collect(x)
	}
	pool, size := parallel.New(threads), 1+blockValues/(1+len(x.At(0).Value)+len(x.At(x.Len()/2).Value))
	var whole shape
	shapes := pool.Parts(x.Len(), size, func(lo, hi int) shape { return measureShape(Span(x, lo, hi)) })
	for _, part := range shapes {
		whole.add(part)
	}
	return join(pool.Parts(x.Len(), size, func(lo, hi int) block {
		return pack(Span(x, lo, hi), shapes[lo/size], whole.isSparseSmaller(), whole.last)
	}))
}

// Stack returns the rows of the given matrices, one matrix after another. It shares their memory where it can.
func Stack(parts ...*Matrix) *Matrix {
	var blocks []block
	for _, part := range parts {
		blocks = append(blocks, part.orEmpty().blocks...)
	}
	return join(blocks)
}

// join takes over blocks and gives them all the layout that is smallest for the whole.
func join(blocks []block) *Matrix {
	m := &Matrix{blocks: blocks, ends: make([]int, len(blocks))}
	for b := range blocks {
		m.shape.add(blocks[b].shape)
		m.ends[b] = m.shape.rows
	}
	if m.sparse = m.shape.isSparseSmaller(); len(blocks) > 1 {
		m.index()
	}
	for i := range blocks {
		if b := &blocks[i]; m.sparse != (b.starts != nil) || !m.sparse && b.width != m.shape.last {
			*b = pack(b, b.shape, m.sparse, m.shape.last)
		}
	}
	return m
}

func (m *Matrix) index() {
	const entriesPerBlock = 8
	m.shift = bits.Len(uint(m.shape.rows / (entriesPerBlock * len(m.blocks))))
	for b, end := range m.ends {
		for len(m.near)<<m.shift < end {
			m.near = append(m.near, int32(b))
		}
	}
}

// AsPadded returns the same rows, in the same memory, with [Vector.Padded] set in the dense ones.
func (m *Matrix) AsPadded() *Matrix {
	padded := *m.orEmpty()
	padded.blocks, padded.shape.padded = slices.Clone(padded.blocks), true
	for i := range padded.blocks {
		padded.blocks[i].shape.padded = true
	}
	return &padded
}

// Len returns the number of rows.
func (m *Matrix) Len() int { return m.orEmpty().shape.rows }

// Features returns the largest feature that any row lists. Each row of a dense matrix has that length.
func (m *Matrix) Features() int { return m.orEmpty().shape.last }

// Sparse reports whether the rows are stored with their indices.
func (m *Matrix) Sparse() bool { return m.orEmpty().sparse }

var empty Matrix

func (m *Matrix) orEmpty() *Matrix {
	if m == nil {
		return &empty
	}
	return m
}

// At returns row i, without allocating.
func (m *Matrix) At(i int) Vector {
	if i < m.ends[0] {
		return m.blocks[0].At(i)
	}
	b := m.near[i>>m.shift]
	for m.ends[b] <= i {
		b++
	}
	return m.blocks[b].At(i - m.ends[b-1])
}

// Builder makes a Matrix a row at a time. The zero Builder is empty and ready for use.
type Builder struct {
	blocks  []block
	pending *rowList
}

// rowListPool lets short-lived builders share their buffers, which would otherwise double the memory that they touch.
var rowListPool = sync.Pool{New: func() any { return new(rowList) }}

// Append adds a copy of v, which must pass [Vector.Check].
func (b *Builder) Append(v Vector) {
	if b.pending == nil {
		b.pending = rowListPool.Get().(*rowList)
	}
	b.pending.append(v)
	if len(b.pending.values)+b.pending.Len() >= blockValues {
		b.flush()
	}
}

// Matrix returns the rows appended so far, dense or sparse, whichever is smaller, and empties the builder.
func (b *Builder) Matrix() *Matrix {
	b.flush()
	blocks := b.blocks
	b.blocks = nil
	return join(blocks)
}

func (b *Builder) flush() {
	if b.pending != nil {
		b.blocks = append(b.blocks, b.pending.block())
		b.pending.reset()
		rowListPool.Put(b.pending)
		b.pending = nil
	}
}
