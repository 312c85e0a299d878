package linalg

import (
	"math"
	"unsafe"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// SymmetricPad is a multiple of every strip width. The order of a [Symmetric] must be a multiple of it.
const SymmetricPad = 64

// Symmetric is a small symmetric matrix, laid out so that tiles write it and elementwise routines run over it without a
// copy. It stores the lower block triangle as vertical strips: strip s has the rows from s·width on, width values each.
// Its methods use one thread.
type Symmetric[T simd.Float] struct {
	// Values holds the strips, one after another. Diagonal blocks are stored whole.
	Values       []T
	order, width int
	indices      []int32 // 0 … order-1
	zeros        []T
}

// NewSymmetric returns a zero matrix of the given order.
func NewSymmetric[T simd.Float](order int) *Symmetric[T] {
	width := max(simd.Pad, simd.For[T]().DenseWidth)
	m := &Symmetric[T]{Values: make([]T, order*(order+width)/2), order: order, width: width, indices: make([]int32, order), zeros: make([]T, order)}
	for i := range m.indices {
		m.indices[i] = int32(i)
	}
	return m
}

// strip returns the strip whose first column is col.
func (m *Symmetric[T]) strip(col int) []T {
	return m.Values[col*m.order-col*(col-m.width)/2:][:(m.order-col)*m.width]
}

// Diagonal returns the address of entry (i, i).
func (m *Symmetric[T]) Diagonal(i int) *T {
	offset := i % m.width
	return &m.strip(i - offset)[offset*(m.width+1)]
}

// transposeRows sets dst[f·len(rows) + r] = values[rows[r]·depth + f].
func transposeRows[T simd.Float](dst, values []T, depth int, rows []int32) {
	if simd.IsSingle[T]() {
		simd.Active.Transpose(reinterpret[uint32](dst), reinterpret[uint32](values), depth, rows, 0)
	} else {
		simd.Transpose(reinterpret[uint64](dst), reinterpret[uint64](values), depth, rows, 0)
	}
}

// reinterpret requires W and T to have the same size.
func reinterpret[W, T any](values []T) []W {
	return unsafe.Slice((*W)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
}

// PackPanels lays out the first count rows of values, each of the given depth, as consecutive tile panels. Each panel
// has lineCount lines, of which those from depth on are left unchanged.
func (m *Symmetric[T]) PackPanels(panels, values []T, count, depth, lineCount int) {
	width := simd.For[T]().DenseWidth
	for col := 0; col < count; col += width {
		transposeRows(panels[col*lineCount:], values, depth, m.indices[col:col+width])
	}
}

// Fill sets entry (i, j) to the value of the tile for its row i and column j of panels, which have lineCount lines each.
// The tile's RowTerm serves the columns too, and nil stands for zeros.
func (m *Symmetric[T]) Fill(tile *simd.Tile[T], combination simd.Combination, panels []T, lineCount int) {
	for col := 0; col < m.order; col += m.width {
		m.runTile(m.strip(col), tile, combination, m.indices[col:], panels[col*lineCount:], lineCount, col)
	}
}

// runTile computes one strip of columns, starting at col, for the given rows.
func (m *Symmetric[T]) runTile(out []T, tile *simd.Tile[T], combination simd.Combination, rows []int32, panels []T, lineCount, col int) {
	routines := simd.For[T]()
	if tile.RowTerm == nil {
		tile.RowTerm = m.zeros
	}
	tile.Rows, tile.Stride = rows, m.width
	for j := 0; j < m.width; j += routines.DenseWidth {
		tile.Panel, tile.ColumnTerm, tile.Out = panels[j*lineCount:], tile.RowTerm[col+j:], out[j:]
		routines.Dense[combination](tile)
	}
}

// Sum returns the sum of all entries, of both triangles.
func (m *Symmetric[T]) Sum() (total float64) {
	var blocks [][]T
	var multiplicities []float64
	size := m.width * m.width
	for col := 0; col < m.order; col += m.width {
		for strip, multiplicity := m.strip(col), 1.0; len(strip) > 0; strip, multiplicity = strip[size:], 2 {
			blocks, multiplicities = append(blocks, strip[:size]), append(multiplicities, multiplicity)
		}
	}
	sums := make([]float64, size)
	simd.For[T]().AddRows(sums, blocks, 0, multiplicities)
	for _, sum := range sums {
		total += sum
	}
	return total
}

// Unpack writes every entry to rows, which has a slice of the matrix's order for each row.
func (m *Symmetric[T]) Unpack(rows [][]T) {
	s := buffer.Get[sweepScratch[T]]()
	defer buffer.Put(s)
	for col := 0; col < m.order; col += m.width {
		strip, count := m.strip(col), m.order-col
		transposed := buffer.Resize(&s.product, len(strip))
		transposeRows(transposed, strip, m.width, m.indices[:count])
		for j := range m.width {
			copy(rows[col+j][col:], transposed[j*count:][:count])
		}
		for i := m.width; i < count; i++ {
			copy(rows[col+i][col:], strip[i*m.width:][:m.width])
		}
	}
}

type sweepScratch[T simd.Float] struct {
	tile                            simd.Tile[T]
	column, solved, panels, product []T
	// inverseFactor is L⁻¹, for the Cholesky factor L of the pivot block.
	inverseFactor   []T
	factor, inverse []float64
}

// NegateInverse replaces a positive definite matrix A by −A⁻¹, and returns log det A. It applies the sweep operator
// (Goodnight, 1979) to one strip at a time, in order³/2 multiply-adds. If A is not numerically positive definite, ok is
// false and the entries are undefined.
func (m *Symmetric[T]) NegateInverse() (logDeterminant float64, ok bool) {
	s, routines, width, size := buffer.Get[sweepScratch[T]](), simd.For[T](), m.width, m.width*m.width
	defer buffer.Put(s)
	for _, b := range []*[]T{&s.column, &s.solved, &s.panels, &s.product} {
		buffer.Resize(b, m.order*width)
	}
	multiply := func(out, left []T, rows []int32, panels []T) {
		s.tile.Values, s.tile.Depth, s.tile.RowTerm = left, width, nil
		m.runTile(out, &s.tile, simd.Product, rows, panels, width, 0)
	}
	for pivot := 0; pivot < m.order; pivot += width {
		logPivot := s.factorPivot(m.strip(pivot), width)
		if logDeterminant += logPivot; math.IsNaN(logPivot) {
			return 0, false
		}
		for col := 0; col < pivot; col += width {
			transposeRows(s.column[col*width:], m.strip(col)[(pivot-col)*width:], width, m.indices[:width])
		}
		copy(s.column[pivot*width:], m.strip(pivot))
		// With V = column·L⁻ᵀ, the other strips lose V·Vᵀ, and the pivot's becomes V·L⁻¹.
		m.PackPanels(s.panels, s.inverseFactor, width, width, width)
		multiply(s.solved, s.column, m.indices, s.panels)
		m.PackPanels(s.panels, s.solved, m.order, width, width)
		routines.Affine(s.panels, -1, 0)
		for col := 0; col < m.order; col += width {
			if col != pivot {
				multiply(s.product, s.solved, m.indices[col:], s.panels[col*width:])
				routines.Add(m.strip(col), s.product)
			}
		}
		corner := s.solved[pivot*width:][:size]
		transposeRows(corner, s.inverseFactor, width, m.indices[:width])
		m.PackPanels(s.panels, corner, width, width, width)
		routines.Affine(corner, -1, 0)
		multiply(s.column, s.solved, m.indices, s.panels)
		for col := 0; col < pivot; col += width {
			transposeRows(m.strip(col)[(pivot-col)*width:], s.column[col*width:], width, m.indices[:width])
		}
		copy(m.strip(pivot), s.column[pivot*width:])
	}
	return logDeterminant, true
}

// factorPivot sets inverseFactor from the block at the top of a strip, in float64. It returns the block's log
// determinant, or NaN if the block is not positive definite.
func (s *sweepScratch[T]) factorPivot(block []T, width int) (logDeterminant float64) {
	factor, inverse := buffer.Resize(&s.factor, width*width), buffer.Zeros(&s.inverse, width*width)
	buffer.Zeros(&s.inverseFactor, width*width)
	dot := func(a, b []float64) (sum float64) {
		for k, value := range a {
			sum += value * b[k]
		}
		return sum
	}
	for i := range width {
		row := factor[i*width:][:i]
		for j := range row {
			row[j] = (float64(block[i*width+j]) - dot(row[:j], factor[j*width:])) * inverse[j*width+j]
		}
		pivot := float64(block[i*width+i]) - dot(row, row)
		if !(pivot > 0) || math.IsInf(pivot, 0) {
			return math.NaN()
		}
		logDeterminant += math.Log(pivot)
		// inverse holds L⁻ᵀ, so that both operands of each dot product are contiguous.
		reciprocal := 1 / math.Sqrt(pivot)
		inverse[i*width+i] = reciprocal
		for j := range row {
			inverse[j*width+i] = -dot(row[j:], inverse[j*width+j:]) * reciprocal
		}
		for j := range i + 1 {
			s.inverseFactor[i*width+j] = T(inverse[j*width+i])
		}
	}
	return logDeterminant
}
