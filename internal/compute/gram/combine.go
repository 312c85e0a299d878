package gram

import (
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/kernel"
)

// mappedLayout applies a function to each value of another layout.
type mappedLayout[S any, T simd.Float] struct {
	sampleLayout[S, T]
	ownTraits layoutTraits
	apply     func(w *workspace[T], values []T)
}

// newMapped is given the function's largest magnitude and slope on the inner layout's values, and its instructions.
func newMapped[S any, T simd.Float](inner sampleLayout[S, T], size, slope, instructions float64, apply func(*workspace[T], []T)) sampleLayout[S, T] {
	t := inner.traits()
	if simd.IsSingle[T]() && !t.isFloat32Accurate() {
		t.RoundingError = math.Inf(1)
	}
	t.MaxAbsValue, t.RoundingError, t.fused = size, slope*t.RoundingError+2*simd.Roundoff[T]()*size, false
	t.Cost += (instructions + 3) / float64(2*simd.For[T]().Lanes)
	return &mappedLayout[S, T]{inner, t, apply}
}

func (m *mappedLayout[S, T]) traits() layoutTraits { return m.ownTraits }
func (m *mappedLayout[S, T]) newQueryLayout() sampleLayout[S, T] {
	return &mappedLayout[S, T]{m.sampleLayout.newQueryLayout(), m.ownTraits, m.apply}
}

func (m *mappedLayout[S, T]) run(w *workspace[T], p *panel[S, T], j tileRequest[T]) {
	m.sampleLayout.run(w, p, j)
	m.apply(w, j.out)
}

func affine[S any, T simd.Float](inner sampleLayout[S, T], factor, offset float64) sampleLayout[S, T] {
	r, size := simd.For[T](), math.Abs(factor)*inner.traits().MaxAbsValue+math.Abs(offset)
	return newMapped(inner, size, math.Abs(factor), 2, func(_ *workspace[T], values []T) { r.Affine(values, T(factor), T(offset)) })
}

func power[S any, T simd.Float](inner sampleLayout[S, T], exponent int) sampleLayout[S, T] {
	r, size, e := simd.For[T](), inner.traits().MaxAbsValue, float64(exponent)
	var raise func(w *workspace[T], values []T, exponent int)
	raise = func(w *workspace[T], values []T, exponent int) {
		for ; exponent%2 == 0; exponent /= 2 {
			r.Mul(values, values)
		}
		if exponent > 1 {
			rest := w.push(len(values))
			copy(rest, values)
			raise(w, rest, exponent-1)
			r.Mul(values, rest)
			w.pop()
		}
	}
	return newMapped(inner, math.Pow(size, e), e*math.Pow(size, e-1), 4*math.Log2(e), func(w *workspace[T], values []T) {
		raise(w, values, exponent)
	})
}

// joinedLayout adds or multiplies the values of several layouts.
type joinedLayout[S any, T simd.Float] struct {
	ownTraits layoutTraits
	parts     []sampleLayout[S, T]
	join      func(x, y []T)
}

func newJoined[S any, T simd.Float](parts []sampleLayout[S, T], multiply bool) sampleLayout[S, T] {
	j := &joinedLayout[S, T]{parts[0].traits(), parts, simd.For[T]().Add}
	t := &j.ownTraits
	for _, part := range parts[1:] {
		other := part.traits()
		t.Cost, t.bytes, t.Batched = t.Cost+other.Cost, t.bytes+other.bytes, t.Batched || other.Batched
		t.lines += other.lines
		t.width, t.pass, t.chunk = max(t.width, other.width), max(t.pass, other.pass), max(t.chunk, other.chunk)
		if multiply {
			t.MaxAbsValue, t.RoundingError, j.join = t.MaxAbsValue*other.MaxAbsValue, t.MaxAbsValue*other.RoundingError+other.MaxAbsValue*t.RoundingError, simd.For[T]().Mul
		} else {
			t.MaxAbsValue, t.RoundingError = t.MaxAbsValue+other.MaxAbsValue, t.RoundingError+other.RoundingError
		}
	}
	t.chunk, t.fused = roundUp(t.chunk, t.width), false
	return j
}

func (f *joinedLayout[S, T]) traits() layoutTraits { return f.ownTraits }

func (f *joinedLayout[S, T]) newQueryLayout() sampleLayout[S, T] {
	query := &joinedLayout[S, T]{ownTraits: f.ownTraits, join: f.join}
	for _, part := range f.parts {
		query.parts = append(query.parts, part.newQueryLayout())
	}
	return query
}

func (f *joinedLayout[S, T]) load(x data.Samples[S], pool *parallel.Pool) bool {
	for _, part := range f.parts {
		if !part.load(x, pool) {
			return false
		}
	}
	return true
}

func (f *joinedLayout[S, T]) pack(p *panel[S, T]) {
	for i, part := range f.parts {
		part.pack(p.part(i))
	}
}

func (f *joinedLayout[S, T]) run(w *workspace[T], p *panel[S, T], j tileRequest[T]) {
	f.parts[0].run(w, &p.parts[0], j)
	next := w.push(len(j.out))
	for i, part := range f.parts[1:] {
		part.run(w, &p.parts[i+1], tileRequest[T]{rows: j.rows, out: next})
		f.join(j.out, next)
	}
	w.pop()
}

// normalizedLayout divides another layout's values by √(k(x,x)·k(z,z)).
type normalizedLayout[S any, T simd.Float] struct {
	sampleLayout[S, T]
	ownTraits layoutTraits
	kernel    kernel.Kernel[S]
	factors   []T
}

func newNormalized[S any, T simd.Float](inner sampleLayout[S, T], k kernel.Kernel[S]) sampleLayout[S, T] {
	// A value's error goes with its samples' size, which is divided out.
	t := inner.traits()
	if simd.IsSingle[T]() && !t.isFloat32Accurate() {
		t.RoundingError = math.Inf(1)
	} else if t.MaxAbsValue > 0 {
		t.RoundingError /= t.MaxAbsValue
	}
	t.MaxAbsValue, t.RoundingError, t.fused = 1, t.RoundingError+2*simd.Roundoff[T](), false
	return &normalizedLayout[S, T]{sampleLayout: inner, ownTraits: t, kernel: k}
}

func (f *normalizedLayout[S, T]) traits() layoutTraits { return f.ownTraits }

func (f *normalizedLayout[S, T]) newQueryLayout() sampleLayout[S, T] {
	return &normalizedLayout[S, T]{sampleLayout: f.sampleLayout.newQueryLayout(), ownTraits: f.ownTraits, kernel: f.kernel}
}

func (f *normalizedLayout[S, T]) load(x data.Samples[S], pool *parallel.Pool) bool {
	buffer.Zeros(&f.factors, x.Len())
	return loadRows(f, x, evalCost, pool) && f.sampleLayout.load(x, pool)
}

func (f *normalizedLayout[S, T]) loadRow(i int, sample S) bool {
	if diagonal := f.kernel.Eval(sample, sample); diagonal > 0 {
		f.factors[i] = T(1 / math.Sqrt(diagonal))
	}
	return true
}

func (f *normalizedLayout[S, T]) pack(p *panel[S, T]) {
	gather(&p.terms, f.factors, p.cols)
	f.sampleLayout.pack(p.part(0))
}

func (f *normalizedLayout[S, T]) run(w *workspace[T], p *panel[S, T], j tileRequest[T]) {
	f.sampleLayout.run(w, &p.parts[0], j)
	r := simd.For[T]()
	for i, row := range j.rows {
		line := j.out[i*len(p.cols):][:len(p.cols)]
		r.Mul(line, p.terms)
		r.Affine(line, f.factors[row], 0)
	}
}
