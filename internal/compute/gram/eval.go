package gram

import (
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/kernel"
)

// evalLayout calls a kernel's Eval for each value.
type evalLayout[S any, T simd.Float] struct {
	layoutTraits
	kernel kernel.Kernel[S]
	x      data.Samples[S]
	// Eval takes the training sample first, in case the kernel is not symmetric.
	isQuery bool
}

// evalCost stands in for the unknown cost of Eval. Timing it would make the solver's path, and so the model, vary.
const evalCost = 100

func newEval[S any, T simd.Float](k kernel.Kernel[S], x data.Samples[S]) *evalLayout[S, T] {
	f := &evalLayout[S, T]{kernel: k}
	f.Cost, f.bytes, f.width, f.pass, f.chunk = evalCost, 64, simd.Pad, passRows/2, 4*simd.Pad
	if simd.IsSingle[T]() {
		f.RoundingError = math.Inf(1) // It would save no time.
		return f
	}
	for i := range x.Len() {
		if diagonal := math.Abs(k.Eval(x.At(i), x.At(i))); diagonal > f.MaxAbsValue {
			f.MaxAbsValue = diagonal
		}
	}
	f.RoundingError = simd.Roundoff[T]() * f.MaxAbsValue
	return f
}

func (f *evalLayout[S, T]) traits() layoutTraits { return f.layoutTraits }

func (f *evalLayout[S, T]) newQueryLayout() sampleLayout[S, T] {
	return &evalLayout[S, T]{layoutTraits: f.layoutTraits, kernel: f.kernel, isQuery: true}
}

func (f *evalLayout[S, T]) load(x data.Samples[S], _ *parallel.Pool) bool {
	f.x = x
	return true
}

func (f *evalLayout[S, T]) pack(p *panel[S, T]) {
	p.samples, p.isQuery = p.samples[:0], f.isQuery
	for _, sample := range p.cols[:p.used] {
		p.samples = append(p.samples, f.x.At(int(sample)))
	}
}

func (f *evalLayout[S, T]) run(w *workspace[T], p *panel[S, T], j tileRequest[T]) {
	clear(j.out)
	for i, row := range j.rows {
		sample, out := f.x.At(int(row)), j.out[i*len(p.cols):]
		for c, other := range p.samples {
			switch {
			case c%16 == 0 && w.cancelled():
				return
			case p.isQuery:
				out[c] = T(f.kernel.Eval(sample, other))
			default:
				out[c] = T(f.kernel.Eval(other, sample))
			}
		}
	}
}
