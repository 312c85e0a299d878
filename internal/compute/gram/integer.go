package gram

import (
	"math"
	"unsafe"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// integerLayout holds samples whose values are whole numbers in a range of 256, such as pixels and counts. It packs
// value − middle into bytes or halves of words, and its sums are exact.
type integerLayout[T simd.Float] struct {
	*integerConfig[T]
	words                 []uint32
	rowTerms, columnTerms []int32
}

type integerConfig[T simd.Float] struct {
	layoutTraits
	*slots
	leaf
	routines        *simd.Routines[T]
	features, depth int
	middle          int32
}

// newInteger returns nil if the samples don't fit, or if a sum might pass 2³¹.
func newInteger[T simd.Float](v *vectors, l leaf) sampleLayout[data.Vector, T] {
	if v.acceptsAnyValues || v.fractional || v.high-v.low > 255 || v.features == 0 || v.features*255*255 > math.MaxInt32/2 {
		return nil
	}
	r := simd.For[T]()
	n := &integerConfig[T]{slots: &v.slots, leaf: l, routines: r, features: v.features, middle: int32(v.low) + 128}
	n.depth = (v.features + r.IntegersPerWord - 1) / r.IntegersPerWord
	n.Traits = l.expandedTraits(v.norm, 0, simd.Roundoff[T]())
	// Words fill as many lanes as float32 does. Halves take two instructions, which mostly run side by side.
	perWord := 4 / sizeOf[T]()
	if r.IntegersPerWord == 2 {
		perWord *= 1.3
	}
	n.Cost, n.bytes = l.cost(perWord*float64(n.depth)+12, r.Lanes), float64(4*n.depth+8)
	if r.Lanes == 1 {
		n.Cost *= 3 // Without vectors, taking a word apart costs more than it saves.
	}
	n.width = max(simd.Pad, r.IntegerWidth)
	n.Batched = n.bytes > batchedBytes
	n.sizeTileForCache(n.bytes, n.bytes)
	return &integerLayout[T]{integerConfig: n}
}

func (n *integerLayout[T]) traits() layoutTraits { return n.layoutTraits }

func (n *integerLayout[T]) newQueryLayout() sampleLayout[data.Vector, T] {
	return &integerLayout[T]{integerConfig: n.integerConfig}
}

func (n *integerLayout[T]) load(x data.Samples[data.Vector], pool *parallel.Pool) bool {
	buffer.Zeros(&n.words, x.Len()*n.depth)
	buffer.Resize(&n.rowTerms, x.Len())
	buffer.Resize(&n.columnTerms, x.Len())
	return loadRows(n, x, n.features, pool)
}

func (n *integerLayout[T]) loadRow(i int, v data.Vector) bool {
	first := unsafe.Pointer(&n.words[i*n.depth])
	if n.routines.IntegersPerWord == 4 {
		return encodeIntegers(n, i, unsafe.Slice((*int8)(first), n.features), v)
	}
	return encodeIntegers(n, i, unsafe.Slice((*int16)(first), n.features), v)
}

func encodeIntegers[T simd.Float, I int8 | int16](n *integerLayout[T], i int, row []I, v data.Vector) bool {
	middle := n.middle
	s := simd.Active.ComputeStats(v.Value)
	if s.Fractional || s.Low < float64(middle-128) || s.High > float64(middle+127) {
		return false
	}
	total, norm, outside := int64(s.Sum), int64(s.Squares), int64(0)
	slots, rest := *n.slots, 0
	if v.Index == nil {
		rest = min(len(v.Value), slots.direct)
		encodeRun(row, v.Value[:rest], middle)
	}
	if zeros := row[rest:]; len(zeros) > 0 {
		zeros[0] = I(-middle)
		for filled := 1; filled < len(zeros); filled *= 2 {
			copy(zeros[filled:], zeros[:filled])
		}
	}
	for k := rest; k < len(v.Value); k++ {
		whole := int64(v.Value[k])
		if slot := slots.of(v.Feature(k)); slot != noSlot {
			row[slot] = I(whole - int64(middle))
		} else {
			outside += whole
		}
	}
	// With s = x − middle over the slots: sum is Σs, and squares is Σs² plus the squares of the other features.
	sum := total - outside - int64(middle)*int64(len(row))
	squares := norm - int64(middle)*(total-outside+sum)
	// Bytes in a panel are unsigned: each is 128 too high, which adds 128·Σs of the row to the product.
	var excess int64
	if n.routines.IntegersPerWord == 4 {
		excess = 128 * sum
	}
	if n.isDistance() {
		n.rowTerms[i], n.columnTerms[i] = int32(squares+2*excess), int32(squares)
		return squares < math.MaxInt32/4
	}
	n.columnTerms[i] = int32(int64(middle) * sum)
	n.rowTerms[i] = int32(int64(middle)*(sum+int64(middle)*int64(len(row))) - excess)
	return true
}

// encodeRun takes values whose slots are their positions. It is kept apart so that its loop has the registers to itself.
//
//go:noinline
func encodeRun[I int8 | int16](row []I, values []float64, middle int32) {
	row = row[:len(values)]
	for k, value := range values {
		row[k] = I(int32(value) - middle)
	}
}

func (n *integerLayout[T]) pack(p *panel[data.Vector, T]) {
	gather(&p.wordTerms, n.columnTerms, p.cols)
	var flip uint32
	if n.routines.IntegersPerWord == 4 {
		flip = 0x80808080
	}
	transpose(buffer.Resize(&p.words, len(p.cols)*n.depth), n.words, n.depth, p.cols, n.routines.IntegerWidth, flip)
}

func (n *integerLayout[T]) run(w *workspace[T], p *panel[data.Vector, T], j tileRequest[T]) {
	t := &w.integer
	t.Rows, t.Words, t.Depth, t.RowTerm, t.Stride, t.Factor = j.rows, n.words, n.depth, n.rowTerms, len(p.cols), 1
	if n.isDistance() {
		t.Factor = -2
	}
	for c := 0; c < len(p.cols); c += n.routines.IntegerWidth {
		t.Panel, t.ColumnTerm, t.Out = p.words[c*n.depth:], p.wordTerms[c:], j.out[c:]
		n.routines.Integer(t)
	}
	finishLeaf(n.routines, j.out, n.leaf)
}
