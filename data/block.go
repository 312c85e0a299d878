package data

import "slices"

// blockValues is about how many values a block holds when its matrix is built piece by piece.
const blockValues = 1 << 16

// block stores consecutive rows of a Matrix. It is dense if starts is nil.
type block struct {
	rows, width   int
	starts, index []int
	values        []float64
	shape         shape
}

func (b *block) Len() int { return b.rows }

func (b *block) At(i int) Vector {
	if b.starts == nil {
		lo, hi := i*b.width, (i+1)*b.width
		return Vector{Value: b.values[lo:hi:hi], Padded: b.shape.padded}
	}
	lo, hi := b.starts[i], b.starts[i+1]
	return Vector{Index: b.index[lo:hi:hi], Value: b.values[lo:hi:hi]}
}

// shape is what decides how rows are best stored.
type shape struct {
	rows        int
	entries     int // values that sparse storage would hold
	last        int // the largest feature listed
	featureZero bool
	padded      bool // some row has no fixed length
}

func measureShape(x Samples[Vector]) shape {
	s := shape{rows: x.Len()}
	for i := range s.rows {
		v := x.At(i)
		s.last, s.padded = max(s.last, v.last()), s.padded || !v.HasFixedLength()
		if len(v.Index) > 0 {
			s.entries += len(v.Index)
			s.featureZero = s.featureZero || v.Index[0] == 0
			continue
		}
		entries := 0
		for _, value := range v.Value {
			if value != 0 {
				entries++
			}
		}
		s.entries += entries
	}
	return s
}

func (s *shape) add(other shape) {
	s.rows += other.rows
	s.entries += other.entries
	s.last = max(s.last, other.last)
	s.featureZero, s.padded = s.featureZero || other.featureZero, s.padded || other.padded
}

// isSparseSmaller compares sizes in words. Dense rows can't store feature 0.
func (s shape) isSparseSmaller() bool {
	return s.featureZero || float64(2*s.entries+s.rows) < float64(s.rows)*float64(s.last)
}

// pack copies x, whose shape is s, into sparse rows or into dense rows of the given width.
func pack(x Samples[Vector], s shape, sparse bool, width int) block {
	b := block{rows: s.rows, shape: s}
	if !sparse {
		b.width, b.values = width, make([]float64, s.rows*width)
		for i := range s.rows {
			v, row := x.At(i), b.values[i*width:(i+1)*width]
			if v.Index == nil {
				copy(row, v.Value)
			}
			for k, feature := range v.Index {
				row[feature-1] = v.Value[k]
			}
		}
		return b
	}
	b.starts, b.index, b.values = make([]int, s.rows+1), make([]int, 0, s.entries), make([]float64, 0, s.entries)
	for i := range s.rows {
		if v := x.At(i); v.Index != nil {
			b.index, b.values = append(b.index, v.Index...), append(b.values, v.Value...)
		} else {
			for feature, value := range v.NonZeros() {
				b.index, b.values = append(b.index, feature), append(b.values, value)
			}
		}
		b.starts[i+1] = len(b.values)
	}
	return b
}

// rowList is a reusable buffer of the rows of the next block. Each stays dense or sparse, as it came.
type rowList struct {
	ends   []rowEnd
	index  []int
	values []float64
	ones   []float64 // never changed, so that blocks of binary data can all use it as their values
	padded bool      // some row was
}

// block returns a copy of the rows that is dense or sparse, whichever is smaller.
func (r *rowList) block() block {
	s := measureShape(r)
	if !s.isSparseSmaller() || len(r.index) < len(r.values) || len(r.index) == 0 {
		return pack(r, s, s.isSparseSmaller(), s.last)
	}
	b := block{rows: s.rows, shape: s, starts: make([]int, s.rows+1), index: slices.Clone(r.index)}
	for i, end := range r.ends {
		b.starts[i+1] = end.values
	}
	if slices.ContainsFunc(r.values, func(value float64) bool { return value != 1 }) {
		b.values = slices.Clone(r.values)
		return b
	}
	if len(r.ones) < len(r.values) {
		r.ones = slices.Repeat([]float64{1}, len(r.values)+len(r.ones)/8)
	}
	b.values = r.ones[:len(r.values)]
	return b
}

type rowEnd struct{ index, values int }

func (r *rowList) Len() int { return len(r.ends) }

func (r *rowList) At(i int) Vector {
	var lo rowEnd
	if i > 0 {
		lo = r.ends[i-1]
	}
	hi := r.ends[i]
	v := Vector{Value: r.values[lo.values:hi.values], Padded: r.padded}
	if hi.index > lo.index {
		v.Index = r.index[lo.index:hi.index]
	}
	return v
}

func (r *rowList) append(v Vector) {
	r.index, r.values, r.padded = append(r.index, v.Index...), append(r.values, v.Value...), r.padded || v.Padded
	r.endRow()
}

// reserve allocates capacity in an empty list, with a quarter more for later reuse.
func (r *rowList) reserve(entries int) {
	if cap(r.values) < entries {
		r.index, r.values = make([]int, 0, entries+entries/4), make([]float64, 0, entries+entries/4)
	}
}

func (r *rowList) endRow() { r.ends = append(r.ends, rowEnd{len(r.index), len(r.values)}) }

func (r *rowList) reset() {
	r.ends, r.index, r.values, r.padded = r.ends[:0], r.index[:0], r.values[:0], false
}
