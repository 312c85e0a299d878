package gram

import (
	"cmp"
	"sync/atomic"
	"unsafe"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// sampleLayout holds samples in the way that one kernel's routines read them. Layouts nest as their kernels do.
type sampleLayout[S any, T simd.Float] interface {
	traits() layoutTraits
	// newQueryLayout returns an empty layout for new samples, whose rows and panels are compatible with this one's.
	newQueryLayout() sampleLayout[S, T]
	// load replaces the samples. It fails if the layout can't hold one of them.
	load(x data.Samples[S], pool *parallel.Pool) bool
	// pack lays out the samples p.cols as columns.
	pack(p *panel[S, T])
	// run computes the values between the request's rows of this layout and all of a panel.
	run(w *workspace[T], p *panel[S, T], j tileRequest[T])
}

type layoutTraits struct {
	Traits
	bytes float64 // The memory that a sample takes, as a row and again as a column.
	lines float64 // The additional bytes of a column.
	width int     // A panel's columns are a multiple of this power of two.
	// A tile of pass rows and chunk columns stays in the L2 cache. chunk is a multiple of width, and pass of 24.
	pass, chunk     int
	minPanelColumns int  // Panels with fewer columns waste much of their time.
	fused           bool // The layout accepts a tileRequest with coef.
}

// isFloat32Accurate reports whether float32 keeps four digits of each value, and has the range for a solver's arithmetic.
func (t layoutTraits) isFloat32Accurate() bool {
	return t.RoundingError < 1e-4*t.MaxAbsValue && t.MaxAbsValue > 1e-9 && t.MaxAbsValue < 1e9
}

// panel holds packed columns. Each layout uses the fields that it needs, so that panels are reused across layouts.
type panel[S any, T simd.Float] struct {
	cols []int32 // with padding, which repeats the last sample
	used int     // columns, without it

	values, terms []T
	marks         []byte
	words         []uint32
	wordTerms     []int32
	postings      postings[T]
	source        *sparseLayout[T] // where a sparse panel came from
	samples       []S
	isQuery       bool // The samples came from a query layout.
	parts         []panel[S, T]
}

// packPanel packs cols into p, and pads them to the layout's width.
func packPanel[S any, T simd.Float](f sampleLayout[S, T], p *panel[S, T], cols []int32) {
	p.used, p.cols = len(cols), append(p.cols[:0], cols...)
	for width := f.traits().width; len(p.cols)%width != 0; {
		p.cols = append(p.cols, cols[len(cols)-1])
	}
	f.pack(p)
}

// part returns the panel of a layout's i-th part.
func (p *panel[S, T]) part(i int) *panel[S, T] {
	for len(p.parts) <= i {
		p.parts = append(p.parts, panel[S, T]{})
	}
	p.parts[i].used, p.parts[i].cols = p.used, append(p.parts[i].cols[:0], p.cols...)
	return &p.parts[i]
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// gather returns each column's entry in a slice that has one for each sample.
func gather[E buffer.Number](dst *[]E, bySample []E, cols []int32) []E {
	entries := buffer.Resize(dst, len(cols))
	for c, sample := range cols {
		entries[c] = bySample[sample]
	}
	return entries
}

// transpose lays out dense rows of the given depth as strips of width columns, one feature after another. It flips the
// given bits of 32-bit words.
func transpose[E uint32 | simd.Float](dst, rows []E, depth int, cols []int32, width int, flip uint32) {
	for c := 0; c < len(cols); c += width {
		if strip, cols := dst[c*depth:][:width*depth], cols[c:c+width]; unsafe.Sizeof(E(0)) == 4 {
			simd.Active.Transpose(wordsOf[uint32](strip), wordsOf[uint32](rows), depth, cols, flip)
		} else {
			simd.Transpose(wordsOf[uint64](strip), wordsOf[uint64](rows), depth, cols, 0)
		}
	}
}

// wordsOf reinterprets values. W and E must have the same size.
func wordsOf[W, E any](values []E) []W {
	return unsafe.Slice((*W)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
}

// tileRequest asks for some rows' values. They go to out, one row after another; or, if there are coef, they are multiplied by
// those and added to sums, and out is only scratch.
type tileRequest[T simd.Float] struct {
	rows []int32
	out  []T
	coef []T
	sums []float64
	// stride, if set, is the distance between the rows of out. Only a dense tile of at least TileRows rows accepts it.
	stride int
}

// workspace is one thread's scratch memory.
type workspace[T simd.Float] struct {
	done <-chan struct{}

	tile    simd.Tile[T]
	integer simd.IntegerTile[T]
	copies  rowCopies[T]
	coef    []T
	sums    []float64
	lines   [][]T
	blocks  [][]T // a stack, one for each level of nested layouts
	depth   int
}

func getWorkspace[T simd.Float](done <-chan struct{}) *workspace[T] {
	w := buffer.Get[workspace[T]]()
	w.done = done
	return w
}

// release drops the tiles' references, which would keep the samples alive.
func (w *workspace[T]) release() {
	w.tile, w.integer = simd.Tile[T]{}, simd.IntegerTile[T]{}
	buffer.Put(w)
}

func (w *workspace[T]) cancelled() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

func (w *workspace[T]) push(size int) []T {
	if w.depth == len(w.blocks) {
		w.blocks = append(w.blocks, nil)
	}
	w.depth++
	return buffer.Resize(&w.blocks[w.depth-1], size)
}

func (w *workspace[T]) pop() { w.depth-- }

// runStrips runs a tile, whose rows are set, on each strip of a panel.
func (w *workspace[T]) runStrips(routine func(*simd.Tile[T]), values []T, marks []byte, terms []T, width int, j tileRequest[T]) {
	t, depth, markDepth := &w.tile, len(values)/len(terms), len(marks)/len(terms)
	t.Rows, t.Coef, t.Stride = j.rows, j.coef, cmp.Or(j.stride, len(terms))
	for c := 0; c < len(terms); c += width {
		t.Panel, t.Marks, t.ColumnTerm, t.Out = values[c*depth:], marks[c*markDepth:], terms[c:], j.out[c:]
		if j.coef != nil {
			t.Sums = j.sums[c:]
		}
		routine(t)
	}
}

// rowLoader is a layout that has allocated memory for its samples, and can load them in any order.
type rowLoader[S any] interface {
	loadRow(i int, sample S) bool
}

// loadRows reports whether the layout took every sample. Without a pool it allocates nothing.
func loadRows[S any](f rowLoader[S], x data.Samples[S], entries int, pool *parallel.Pool) bool {
	if pool == nil {
		return loadRange(f, x, 0, x.Len())
	}
	var failed atomic.Bool
	pool.Ranges(x.Len(), rowsPerTask(entries), func(lo, hi int) {
		if !loadRange(f, x, lo, hi) {
			failed.Store(true)
		}
	})
	return !failed.Load()
}

func loadRange[S any](f rowLoader[S], x data.Samples[S], lo, hi int) bool {
	for i := lo; i < hi; i++ {
		if !f.loadRow(i, x.At(i)) {
			return false
		}
	}
	return true
}
