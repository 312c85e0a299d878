package gram

import (
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// sparseLayout holds only the non-zeros of each sample. As columns, the head features (the common ones) are spread out
// into dense strips, so that a row's non-zero costs one instruction for a whole vector of columns. The tail features
// go into an inverted index, where a row is multiplied only by the columns that share one with it.
type sparseLayout[T simd.Float] struct {
	*sparseConfig[T]
	head, tail entries[T]
	terms      []T
	unseen     []T // the sum of the squares of the features that have no slot
}

type sparseConfig[T simd.Float] struct {
	layoutTraits
	*slots
	leaf
	routines     *simd.Routines[T]
	heads, tails int
	common       int32 // slots, which come first
	nonZeros     int
	// recomputesNear is set if near distances are computed again from differences. A root would magnify their errors.
	recomputesNear bool
	// marks has the offset of each column in a row of a panel of bytes. It is set if every value is 1.
	marks []int
	// table is set if the RBF kernel is computed as exp(−rate·‖x‖²)·exp(−rate·‖z‖²)·table(⟨x,z⟩). The terms are then those factors.
	table *simd.Table
}

const l1CacheBytes = 32 << 10

// nearFraction is the part of ‖x‖² below which a squared distance counts as near.
const nearFraction = 1.0 / 256

// entries lists slots and values: those of item i lie from starts[i] up to starts[i+1]. A sample's slots ascend.
type entries[T simd.Float] struct {
	starts []int
	slots  []int32
	values []T
}

func newSparse[T simd.Float](v *vectors, l leaf) *sparseLayout[T] {
	s := &sparseConfig[T]{slots: &v.slots, leaf: l, routines: simd.For[T](), heads: v.features, common: int32(v.common), nonZeros: int(v.nonZeros)}
	roundoff, sumError := simd.Roundoff[T](), 0.0
	if !v.isExactIn(roundoff) {
		sumError, s.recomputesNear = 2*productError(v.norm, v.nonZeros, roundoff), l.root
	}
	if s.recomputesNear && sumError > 0 {
		sumError /= 2 * math.Sqrt(nearFraction*v.norm) // in the root of the smallest distance that is not recomputed
	}
	s.Traits = l.expandedTraits(v.norm, sumError, roundoff)
	if simd.IsSingle[T]() && !(v.norm > 1e-20 && v.norm < 1e20) {
		s.RoundingError = math.Inf(1)
	}
	s.width, s.fused = max(simd.Pad, s.routines.SparseWidth), !s.recomputesNear

	perNonZero, perRow, headBytes := 2.0, 16.0, sizeOf[T]()
	if !v.acceptsAnyValues && v.isBinary() && v.norm <= math.MaxUint8 {
		for c := range s.routines.SparseWidth {
			s.marks = append(s.marks, s.routines.MarkOffset(c))
		}
		perNonZero, perRow, headBytes = 2/sizeOf[T](), 14, 1
	}
	// A head feature costs an instruction where a row has it, or two if a strip overflows the L1 cache; and its share of
	// reading the panel.
	headCost := func(nonZeros float64, heads int) float64 {
		if float64(heads*s.routines.SparseWidth)*headBytes > l1CacheBytes {
			nonZeros *= 2
		}
		return l.cost(perNonZero*nonZeros+perRow, s.routines.Lanes) + float64(heads)*headBytes/1000
	}
	// Each tail feature of a row starts a short, mispredicted loop, which a long index pays for least often.
	tails, tailNonZeros := v.features-v.common, v.nonZeros-v.commonNonZeros
	indexed := roundUp(int(max(min(160*tailNonZeros, 4096), chunk, float64(tails)/(4*tailNonZeros+1))), s.width)
	split := headCost(v.commonNonZeros, v.common) + 1 + 6*v.sharedRareFeatures + 60*tailNonZeros/float64(indexed)
	if s.Cost = headCost(v.nonZeros, v.features); split < s.Cost {
		s.Cost, s.heads, s.tails = split, v.common, tails
	}
	const maxTableExponent = 15 // keeps the three factors well inside float32's range
	if s.marks != nil && s.tails == 0 && l.decay && !l.root && l.rate*v.norm <= maxTableExponent && s.routines.Lookup != nil {
		s.table, s.RoundingError = simd.NewExponentialTable(2*l.rate), 2*roundoff
		s.Cost = headCost(v.nonZeros, v.features) - l.cost(perRow/2, s.routines.Lanes)
	}
	s.sizeTileForCache(v.commonNonZeros*(4+sizeOf[T]()), float64(s.heads)*headBytes)
	if s.tails > 0 {
		s.pass, s.chunk, s.minPanelColumns = passRows, indexed, indexed/4
	}
	if s.recomputesNear {
		s.Cost += 0.8
	}
	s.bytes = max(float64(s.heads)*headBytes, v.nonZeros*(4+sizeOf[T]())) + 32
	return &sparseLayout[T]{sparseConfig: s}
}

func (s *sparseLayout[T]) traits() layoutTraits { return s.layoutTraits }
func (s *sparseLayout[T]) newQueryLayout() sampleLayout[data.Vector, T] {
	return &sparseLayout[T]{sparseConfig: s.sparseConfig}
}

func (s *sparseLayout[T]) load(x data.Samples[data.Vector], pool *parallel.Pool) bool {
	buffer.Zeros(&s.head.starts, x.Len()+1)
	buffer.Zeros(&s.tail.starts, x.Len()+1)
	buffer.Zeros(&s.terms, x.Len())
	buffer.Zeros(&s.unseen, x.Len())
	loadRows(sparseCounter[T]{s}, x, s.nonZeros, pool)
	s.head.allocate()
	s.tail.allocate()
	return loadRows(s, x, s.nonZeros, pool)
}

// allocate turns the counts in starts[1:] into positions.
func (e *entries[T]) allocate() {
	total := 0
	for i, count := range e.starts {
		total += count
		e.starts[i] = total
	}
	buffer.Resize(&e.slots, total)
	buffer.Resize(&e.values, total)
}

// sparseCounter is the first pass of loading.
type sparseCounter[T simd.Float] struct{ *sparseLayout[T] }

func (s sparseCounter[T]) loadRow(i int, v data.Vector) bool {
	var known, tails int
	for k, value := range v.Value {
		if slot := s.of(v.Feature(k)); value != 0 && slot != noSlot {
			if known++; int(slot) >= s.heads {
				tails++
			}
		}
	}
	s.head.starts[i+1], s.tail.starts[i+1] = known-tails, tails
	return true
}

func (s *sparseLayout[T]) loadRow(i int, v data.Vector) bool {
	head, tail, norm := s.head.starts[i], s.tail.starts[i], 0.0
	last := s.head.starts[i+1] // Rare features in the head are listed from its end, and then reversed.
	for k, value := range v.Value {
		norm += float64(T(value)) * float64(T(value))
		switch slot := s.of(v.Feature(k)); {
		case value == 0:
		case slot == noSlot:
			s.unseen[i] += T(value * value)
		case slot < s.common:
			s.head.slots[head], s.head.values[head] = slot, T(value)
			head++
		case int(slot) < s.heads:
			last--
			s.head.slots[last], s.head.values[last] = slot, T(value)
		default:
			s.tail.slots[tail], s.tail.values[tail] = slot-int32(s.heads), T(value)
			tail++
		}
	}
	slices.Reverse(s.head.slots[last:s.head.starts[i+1]])
	slices.Reverse(s.head.values[last:s.head.starts[i+1]])
	if s.table != nil {
		s.terms[i] = T(max(math.Exp(-s.rate*norm), simd.Underflow[T]()))
	} else if s.isDistance() {
		s.terms[i] = T(norm)
	}
	_, values := s.head.of(i)
	return s.marks == nil || len(values) <= math.MaxUint8 && !slices.ContainsFunc(values, func(value T) bool { return value != 1 })
}

func (e *entries[T]) of(i int) ([]int32, []T) {
	slots := e.slots[e.starts[i]:e.starts[i+1]]
	return slots, e.values[e.starts[i]:][:len(slots)]
}

// factor multiplies the products.
func (s *sparseConfig[T]) factor() T {
	if s.isDistance() {
		return -2
	}
	return 1
}

func (s *sparseLayout[T]) pack(p *panel[data.Vector, T]) {
	factor, width := s.factor(), s.routines.SparseWidth
	cols := p.cols[:p.used]
	p.source = s
	gather(&p.terms, s.terms, p.cols)
	if p.values, p.marks = p.values[:0], p.marks[:0]; s.marks == nil {
		buffer.Zeros(&p.values, len(p.cols)*s.heads)
	} else {
		buffer.Zeros(&p.marks, len(p.cols)*s.heads)
	}
	for c, sample := range cols {
		strip := c / width * width * s.heads
		slots, values := s.head.of(int(sample))
		for k, slot := range slots {
			if row := strip + int(slot)*width; s.marks == nil {
				p.values[row+c&(width-1)] = factor * values[k]
			} else {
				p.marks[row+s.marks[c&(width-1)]] = 1
			}
		}
	}
	if s.tails > 0 {
		p.postings.index(&s.tail, s.tails, cols, factor)
	}
}

func (s *sparseLayout[T]) run(w *workspace[T], p *panel[data.Vector, T], j tileRequest[T]) {
	t := &w.tile
	if t.Resume = s.tails > 0; t.Resume {
		for i, row := range j.rows {
			slots, values := s.tail.of(int(row))
			p.postings.multiply(j.out[i*len(p.cols):][:len(p.cols)], slots, values)
		}
	}
	if setLeaf(t, s.leaf); s.recomputesNear {
		t.Root, t.Decay = false, false
	}
	t.Starts, t.Slots, t.Values, t.Depth, t.RowTerm = s.head.starts, s.head.slots, s.head.values, s.heads, s.terms
	routine, tiled := s.routines.Sparse, j
	if s.marks != nil {
		if routine, t.Factor, t.Table = s.routines.Indicator, s.factor(), s.table; s.table != nil {
			routine = s.routines.Lookup
		}
		if scattered := int(j.rows[len(j.rows)-1]-j.rows[0]) != len(j.rows)-1; scattered && len(p.cols) >= 4*s.routines.SparseWidth {
			tiled.rows = s.gatherRows(w, j.rows)
		}
	}
	if w.runStrips(routine, p.values, p.marks, p.terms, s.routines.SparseWidth, tiled); !s.recomputesNear {
		return
	}
	for i, row := range j.rows {
		near, line := nearFraction*s.terms[row], j.out[i*len(p.cols):][:p.used]
		for c, squared := range line {
			if squared <= near {
				line[c] = s.squaredDistance(int(row), p.source, int(p.cols[c]))
			}
		}
	}
	finishLeaf(s.routines, j.out, s.leaf)
}

// gatherRows gives the tile copies of some rows of indicators, and returns their numbers. Their sums are so short
// that finding scattered rows again for each strip would show.
func (s *sparseLayout[T]) gatherRows(w *workspace[T], rows []int32) []int32 {
	c := &w.copies
	c.rows, c.starts, c.slots = c.rows[:0], append(c.starts[:0], 0), c.slots[:0]
	for i, row := range rows {
		slots, _ := s.head.of(int(row))
		c.slots = append(c.slots, slots...)
		c.rows, c.starts = append(c.rows, int32(i)), append(c.starts, len(c.slots))
	}
	w.tile.Starts, w.tile.Slots, w.tile.RowTerm = c.starts, c.slots, gather(&c.terms, s.terms, rows)
	return c.rows
}

// rowCopies is the memory for gatherRows.
type rowCopies[T simd.Float] struct {
	rows, slots []int32
	starts      []int
	terms       []T
}

func (s *sparseLayout[T]) squaredDistance(i int, other *sparseLayout[T], j int) T {
	return s.head.squaredDistance(i, &other.head, j) + s.tail.squaredDistance(i, &other.tail, j) + s.unseen[i] + other.unseen[j]
}

func (e *entries[T]) squaredDistance(i int, other *entries[T], j int) (sum T) {
	aSlots, a := e.of(i)
	bSlots, b := other.of(j)
	for i, j = 0, 0; i < len(a) || j < len(b); {
		var difference T
		fromB := i == len(a) || j < len(b) && bSlots[j] <= aSlots[i]
		if j == len(b) || i < len(a) && aSlots[i] <= bSlots[j] {
			difference, i = a[i], i+1
		}
		if fromB {
			difference, j = difference-b[j], j+1
		}
		sum += difference * difference
	}
	return sum
}
