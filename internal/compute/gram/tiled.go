package gram

import (
	"context"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

const (
	// taskCycles is the least work that is worth handing to another thread.
	taskCycles = 40_000
	// targetTaskCount is the number of tasks that a loop is cut into, work allowing. It keeps many cores busy, and it is
	// fixed so that sums are added in the same order on any number of them.
	targetTaskCount = 128
)

// tiled is the Matrix that computes each value when it is asked for.
type tiled[S any, T simd.Float] struct {
	sampleLayout sampleLayout[S, T]
	layoutTraits
	pool *parallel.Pool
	lazy *lazyRows[S]
}

func newTiled[S any, T simd.Float](f sampleLayout[S, T], x data.Samples[S], pool *parallel.Pool) *tiled[S, T] {
	m := &tiled[S, T]{sampleLayout: f, layoutTraits: f.traits(), pool: pool}
	m.RowError = func(int32) float64 { return m.RoundingError }
	dense, isDense := any(f).(*denseLayout[T])
	if isDense && dense.expanded {
		m.RowError = dense.boundRowError
	}
	if isDense && !simd.IsSingle[T]() && m.bytes > wideBytes {
		dense.allocate(x.Len())
		m.lazy = &lazyRows[S]{layout: f.(rowLoader[S]), x: x, entries: dense.depth, isLoaded: make([]bool, x.Len())}
	} else {
		f.load(x, pool) // A layout holds the samples that it was compiled for.
	}
	return m
}

func (m *tiled[S, T]) Traits() Traits { return m.layoutTraits.Traits }

func (m *tiled[S, T]) Block(ctx context.Context, dst []T, stride int, rows, cols []int32) error {
	return fillBlock(ctx, m, dst, stride, rows, cols)
}

// poolIfWorthwhile returns the pool if the given work is worth sharing.
func poolIfWorthwhile(pool *parallel.Pool, cycles float64) *parallel.Pool {
	if cycles < 2*taskCycles {
		return nil
	}
	return pool
}

func (m *tiled[S, T]) Columns(cols []int32) Columns[T] {
	m.lazy.require(cols, m.pool)
	c := buffer.Get[tiledColumns[S, T]]()
	c.tiled, c.count = m, len(cols)
	// Narrower panels give each thread one, where that is worth a task. They change no result.
	c.columns = min(m.chunk, roundUp(max(len(cols)/m.pool.Threads()+1, m.minPanelColumns, int(taskCycles/(m.Cost*float64(m.pass)))), m.width))
	c.chunks = (len(cols) + c.columns - 1) / c.columns
	for range c.chunks {
		c.panels = append(c.panels, buffer.Get[panel[S, T]]())
	}
	c.request = request[T]{rows: cols}
	if c.tasks.pack == nil {
		c.tasks.pack, c.tasks.fill, c.tasks.accumulate = c.pack, c.fill, c.accumulate
	}
	poolIfWorthwhile(m.pool, float64(len(cols))*m.bytes/2).For(c.chunks, c.tasks.pack)
	return c
}

type tiledColumns[S any, T simd.Float] struct {
	*tiled[S, T]
	count, chunks int
	columns       int // in a full panel
	panels        []*panel[S, T]
	partial       []float64

	request[T]
	// A closure for each call would cost a small problem more than its kernel values.
	tasks struct{ pack, fill, accumulate func(int) }
}

// request is the call that is under way. A task has one panel, and one of the groups of rows.
type request[T simd.Float] struct {
	rows              []int32 // or the columns to pack
	groupRows, groups int     // rows in a group, and their number
	lines             [][]T
	coef, sums        []float64
	done              <-chan struct{}
}

func (c *tiledColumns[S, T]) Release() {
	for _, p := range slices.Backward(c.panels) {
		buffer.Put(p)
	}
	clear(c.panels)
	c.tiled, c.request, c.panels = nil, request[T]{}, c.panels[:0]
	buffer.Put(c)
}

func (c *tiledColumns[S, T]) pack(chunk int) {
	packPanel(c.sampleLayout, c.panels[chunk], c.rows[chunk*c.columns:min(c.count, (chunk+1)*c.columns)])
}

// splitRequest puts the rows into groups, of whole tiles. There are several only if the panels are few.
func (c *tiledColumns[S, T]) splitRequest(r request[T]) {
	const groupRowMultiple = 24
	targetGroups := (targetTaskCount*c.chunk + c.count - 1) / c.count
	maxGroupRows := max(len(r.rows)/targetGroups, c.pass, int(taskCycles/(c.Cost*float64(min(c.chunk, c.count)))))
	groups := (len(r.rows) + maxGroupRows - 1) / maxGroupRows
	r.groupRows = roundUp((len(r.rows)+groups-1)/groups, groupRowMultiple)
	r.groups = (len(r.rows) + r.groupRows - 1) / r.groupRows
	c.request = r
}

// locateTask returns a task's panel with its first column, and its rows.
func (c *tiledColumns[S, T]) locateTask(task int) (p *panel[S, T], first, lo, hi int) {
	chunk, lo := task/c.groups, task%c.groups*c.groupRows
	return c.panels[chunk], chunk * c.columns, lo, min(len(c.rows), lo+c.groupRows)
}

func (c *tiledColumns[S, T]) run(task func(int)) {
	c.lazy.require(c.rows, c.pool)
	poolIfWorthwhile(c.pool, c.Cost*float64(len(c.rows))*float64(c.count)).For(c.chunks*c.groups, task)
}

func (c *tiledColumns[S, T]) Fill(ctx context.Context, dst [][]T, rows []int32) error {
	if c.count > 0 && len(rows) > 0 {
		c.splitRequest(request[T]{rows: rows, lines: dst, done: ctx.Done()})
		c.run(c.tasks.fill)
	}
	return checkCancelled(ctx)
}

func (c *tiledColumns[S, T]) fill(task int) {
	p, first, lo, hi := c.locateTask(task)
	w := getWorkspace[T](c.done)
	if _, isDense := any(c.sampleLayout).(*denseLayout[T]); isDense && p.used == len(p.cols) {
		// The tile stores directly into a row-major destination.
		values, stride := buffer.FindStride(c.lines[lo:hi])
		for at := 0; stride > 0 && hi-lo >= TileRows && !w.cancelled(); {
			count := min(c.pass, hi-lo)
			c.sampleLayout.run(w, p, tileRequest[T]{rows: c.rows[lo : lo+count], out: values[at*stride+first:], stride: stride})
			at, lo = at+count, lo+count
		}
	}
	runPasses(w, c.sampleLayout, p, c.rows[lo:hi], c.pass, func(at int, lines [][]T) {
		for i, line := range lines {
			copy(c.lines[lo+at+i][first:], line[:p.used])
		}
	})
	w.release()
}

func (c *tiledColumns[S, T]) Accumulate(ctx context.Context, dst []float64, rows []int32, coef []float64) error {
	if c.count == 0 || len(rows) == 0 {
		return nil
	}
	c.splitRequest(request[T]{rows: rows, coef: coef, sums: dst, done: ctx.Done()})
	// The first group of rows adds straight to dst. The others' sums follow in order.
	partial := buffer.Resize(&c.partial, (c.groups-1)*c.count)
	c.run(c.tasks.accumulate)
	for ; len(partial) > 0; partial = partial[c.count:] {
		addTo(dst[:c.count], partial)
	}
	return checkCancelled(ctx)
}

func (c *tiledColumns[S, T]) accumulate(task int) {
	p, first, lo, hi := c.locateTask(task)
	w := getWorkspace[T](c.done)
	sums := buffer.Zeros(&w.sums, len(p.cols))
	accumulate(w, c.sampleLayout, p, sums, c.rows[lo:hi], c.coef[lo:hi])
	if lo == 0 {
		addTo(c.sums[first:first+p.used], sums)
	} else {
		copy(c.partial[(lo/c.groupRows-1)*c.count+first:], sums[:p.used])
	}
	w.release()
}

func addTo(dst, values []float64) {
	whole := len(dst) / simd.Pad * simd.Pad
	simd.Active.Double.Add(dst[:whole], values[:whole])
	for i := whole; i < len(dst); i++ {
		dst[i] += values[i]
	}
}

// runPasses computes the values of rows a few at a time. at is the position in rows of the first line.
func runPasses[S any, T simd.Float](w *workspace[T], f sampleLayout[S, T], p *panel[S, T], rows []int32, pass int, use func(at int, lines [][]T)) {
	out := w.push(min(len(rows), pass) * len(p.cols))
	defer w.pop()
	w.lines = w.lines[:0]
	for at := 0; at < len(out); at += len(p.cols) {
		w.lines = append(w.lines, out[at:at+len(p.cols)])
	}
	for at := 0; at < len(rows) && !w.cancelled(); at += pass {
		count := min(pass, len(rows)-at)
		f.run(w, p, tileRequest[T]{rows: rows[at : at+count], out: out[:count*len(p.cols)]})
		use(at, w.lines[:count])
	}
}

// accumulate adds the weighted rows to sums, without storing their values if the layout allows.
func accumulate[S any, T simd.Float](w *workspace[T], f sampleLayout[S, T], p *panel[S, T], sums []float64, rows []int32, coef []float64) {
	pass := f.traits().pass
	if !f.traits().fused {
		addRows := simd.For[T]().AddRows
		runPasses(w, f, p, rows, pass, func(at int, lines [][]T) { addRows(sums, lines, 0, coef[at:]) })
		return
	}
	out := w.push(min(len(rows), pass) * len(p.cols))
	defer w.pop()
	for at := 0; at < len(rows) && !w.cancelled(); at += pass {
		count := min(pass, len(rows)-at)
		for i := range buffer.Resize(&w.coef, count) {
			w.coef[i] = T(coef[at+i])
		}
		f.run(w, p, tileRequest[T]{rows: rows[at : at+count], out: out[:count*len(p.cols)], coef: w.coef, sums: sums})
	}
}
