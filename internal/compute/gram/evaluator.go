package gram

import (
	"context"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// evaluator is an Expansion in one layout.
type evaluator[S any, T simd.Float] struct {
	*Expansion[S]
	layoutTraits
	vectors sampleLayout[S, T]
	load    func(*parallel.Pool) bool
	all     []int32
	panels  func() []panel[S, T] // the vectors as columns, for one sample at a time
	tables  func() []table[T]
	inOrder bool // There is one sum, and it lists every vector in turn.
	queries sync.Pool
}

// query is one thread's memory for new samples.
type query[S any, T simd.Float] struct {
	sampleLayout sampleLayout[S, T]
	panel        panel[S, T]
	workspace    workspace[T] // for one sample
	singleSample[S]
	zero    [1]int32
	values  []T
	scalars []float64
	lines   [][]T
}

// singleSample is a data.Samples of one sample.
type singleSample[S any] struct{ sample S }

func (s *singleSample[S]) Len() int { return 1 }
func (s *singleSample[S]) At(int) S { return s.sample }

func newEvaluator[S any, T simd.Float](e *Expansion[S], f sampleLayout[S, T], vectors data.Samples[S]) *evaluator[S, T] {
	v := &evaluator[S, T]{Expansion: e, layoutTraits: f.traits(), vectors: f, all: Range(vectors.Len())}
	v.load = onceOnPool(func(pool *parallel.Pool) bool { return f.load(vectors, pool) })
	v.tables = sync.OnceValue(func() []table[T] { return newTables[T](e.sums, e.ends) })
	v.inOrder = len(e.sums) == 1 && slices.Equal(e.sums[0].Vectors, v.all)
	v.queries.New = func() any { return &query[S, T]{sampleLayout: f.newQueryLayout()} }
	v.panels = sync.OnceValue(func() []panel[S, T] {
		v.load(nil)
		size := max(v.chunk, 4096)
		panels := make([]panel[S, T], (len(v.all)+size-1)/size)
		for i := range panels {
			packPanel(f, &panels[i], v.all[i*size:min(len(v.all), (i+1)*size)])
		}
		return panels
	})
	return v
}

var unitCoef = []float64{1}

// evaluateOne runs the sample as a row against the vectors as columns, since a single column would leave the lanes empty.
func (v *evaluator[S, T]) evaluateOne(dst []float64, sample S) bool {
	q := v.queries.Get().(*query[S, T])
	defer v.queries.Put(q)
	if q.sample = sample; !q.sampleLayout.load(q, nil) {
		return false
	}
	values, panels, at := buffer.Resize(&q.values, roundUp(len(v.all), v.width)), v.panels(), 0
	for i := range panels {
		q.sampleLayout.run(&q.workspace, &panels[i], tileRequest[T]{rows: q.zero[:], out: values[at : at+len(panels[i].cols)]})
		at += panels[i].used
	}
	wide, addRows := buffer.Zeros(&q.workspace.sums, len(values)), simd.For[T]().AddRows
	q.lines = append(q.lines[:0], values)
	addRows(wide, q.lines, 0, unitCoef)
	if v.inOrder {
		dst[0] = floats.Dot(v.sums[0].Coef, wide[:len(v.all)])
		return true
	}
	tables := v.tables()
	if tables == nil {
		for s, sum := range v.sums {
			dst[s] = sum.of(wide)
		}
		return true
	}
	clear(dst)
	for _, t := range tables {
		parts := buffer.Zeros(&q.scalars, simd.Padded(len(t.sums)))
		addRows(parts, t.rows, 0, wide[t.first:])
		for column, s := range t.sums {
			dst[s] += parts[column]
		}
	}
	return true
}

func (v *evaluator[S, T]) evaluateAll(ctx context.Context, x data.Samples[S], pool *parallel.Pool, visit Visit) {
	v.load(pool)
	// Smaller chunks keep every thread busy, and the sums of many classes in the cache.
	size := roundUp(min(v.chunk, x.Len()/pool.Threads()+1, 1<<18/max(1, len(v.sums))+1), v.width)
	poolIfWorthwhile(pool, v.Cost*float64(x.Len())*float64(len(v.all)+evalCost)).Ranges(x.Len(), size, func(lo, hi int) {
		if part := data.Span(x, lo, hi); ctx.Err() == nil && !v.evaluateChunk(ctx, part, lo, visit) {
			v.evaluateMixedChunk(ctx, part, lo, visit)
		}
	})
}

// evaluateMixedChunk leaves only the samples that the layout can't hold to the general one. The two round differently, and a
// sample's sums must not depend on which others share its chunk.
func (v *evaluator[S, T]) evaluateMixedChunk(ctx context.Context, x data.Samples[S], lo int, visit Visit) {
	var supported, others []int
	q := v.queries.Get().(*query[S, T])
	for i := range x.Len() {
		if q.sample = x.At(i); q.sampleLayout.load(q, nil) {
			supported = append(supported, i)
		} else {
			others = append(others, i)
		}
	}
	v.queries.Put(q)
	if len(supported) > 0 {
		v.evaluateChunk(ctx, data.Subset(x, supported), 0, func(i int, sums []float64) { visit(lo+supported[i], sums) })
	}
	v.general(nil).evaluateChunk(ctx, data.Subset(x, others), 0, func(i int, sums []float64) { visit(lo+others[i], sums) })
}

// evaluateChunk reports whether the layout could hold the samples, the first of which has the number lo.
func (v *evaluator[S, T]) evaluateChunk(ctx context.Context, x data.Samples[S], lo int, visit Visit) bool {
	q := v.queries.Get().(*query[S, T])
	defer v.queries.Put(q)
	if !q.sampleLayout.load(x, nil) {
		return false
	}
	v.load(nil)
	p, w := &q.panel, getWorkspace[T](ctx.Done())
	defer w.release()
	packPanel(q.sampleLayout, p, Range(x.Len()))
	sums := buffer.Zeros(&w.sums, len(v.sums)*len(p.cols))
	if len(v.sums) == 1 {
		accumulate(w, v.vectors, p, sums, v.sums[0].Vectors, v.sums[0].Coef)
	} else {
		terms, addRows := v.terms(), simd.For[T]().AddRows
		runPasses(w, v.vectors, p, v.all, passRows, func(at int, lines [][]T) {
			for _, t := range terms[at/passRows] {
				picked := slices.Grow(q.lines[:0], len(t.lines))[:len(t.lines)]
				for i, line := range t.lines {
					picked[i] = lines[line]
				}
				q.lines = picked
				addRows(sums[t.sum*len(p.cols):][:len(p.cols)], picked, 0, t.coef)
			}
		})
	}
	// The samples that share a cache line of each sum are taken out together.
	const samplesPerCacheLine = 8
	count := len(v.sums)
	scalars := buffer.Resize(&q.scalars, samplesPerCacheLine*count)
	for first := 0; first < x.Len() && ctx.Err() == nil; first += samplesPerCacheLine {
		for s := range count {
			for i, sum := range sums[s*len(p.cols)+first:][:samplesPerCacheLine] {
				scalars[i*count+s] = sum
			}
		}
		for i := range min(samplesPerCacheLine, x.Len()-first) {
			visit(lo+first+i, scalars[i*count:][:count])
		}
	}
	return true
}
