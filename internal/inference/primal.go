package inference

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
)

// primal evaluates each function as ⟨w, φ(x)⟩.
type primal struct {
	*kerneltree.Lift
	functions int
	w         []float64 // by feature, and then by function
}

// maxPrimalWeights limits the memory of a primal.
const maxPrimalWeights = 1 << 25

// newPrimal returns nil if the kernel has no explicit map, or if kernel values are quicker and as accurate.
func newPrimal[S any](d *modelspec.Definition[S]) gram.Evaluator[S] {
	l, err := kerneltree.NewLift(d.Kernel, d.Vectors)
	if err != nil || float64(l.Dimension+1)*float64(len(d.Functions)) > maxPrimalWeights {
		return nil
	}
	var terms float64
	for _, f := range d.Functions {
		terms += float64(len(f.Coef))
	}
	functions, vectors := len(d.Functions), d.Vectors
	// Cycles for a sample, with a share of those for adding up w. With few features there is nothing to lose.
	const expectedSamples = 1000
	lifted := l.MeanNonZeros * (kerneltree.LiftCost + float64(functions)/2 + (kerneltree.LiftCost*float64(vectors.Len())+2*terms)/expectedSamples)
	if kernel := float64(vectors.Len())*(1+l.MeanInputNonZeros/12) + terms/4; lifted > kernel && (l.MeanNonZeros > l.MeanInputNonZeros+1 || functions > 1) && findOriginShift(d) == nil {
		return nil
	}
	p := &primal{l, functions, make([]float64, (l.Dimension+1)*functions)}
	p.add(d.Functions, ShiftedVectors(d))
	return any(p).(gram.Evaluator[S])
}

// add lifts each vector once.
func (p *primal) add(functions []modelspec.Function, vectors data.Samples[data.Vector]) {
	type use struct {
		function int
		coef     float64
	}
	uses := make([][]use, vectors.Len())
	for i, f := range functions {
		for k, vector := range f.Vectors {
			uses[vector] = append(uses[vector], use{i, f.Coef[k]})
		}
	}
	var buf data.Vector
	for vector, uses := range uses {
		for feature, value := range p.Apply(vectors.At(vector), &buf).NonZeros() {
			for _, u := range uses {
				p.w[feature*p.functions+u.function] += u.coef * value
			}
		}
	}
}

type primalScratch struct {
	lifted data.Vector
	sums   []float64
}

func (p *primal) One(dst []float64, sample data.Vector) error {
	s := buffer.Get[primalScratch]()
	p.sum(dst, p.Apply(sample, &s.lifted))
	buffer.Put(s)
	return nil
}

func (p *primal) EstimateOne([]float64, data.Vector) []float64 { return nil }

func (p *primal) sum(dst []float64, v data.Vector) {
	clear(dst)
	for k, value := range v.Value {
		switch feature := v.Feature(k); {
		case feature > p.Dimension:
			return
		case p.functions == 1:
			dst[0] += value * p.w[feature]
		default:
			floats.AddScaled(dst, value, p.w[feature*p.functions:][:p.functions])
		}
	}
}

func (p *primal) Exact(ctx context.Context, x data.Samples[data.Vector], pool *parallel.Pool, visit gram.Visit) error {
	const valuesPerTask = 1 << 15
	pool.Ranges(x.Len(), 1+valuesPerTask/((1+int(p.MeanNonZeros))*max(1, p.functions)), func(lo, hi int) {
		if ctx.Err() != nil {
			return
		}
		s := buffer.Get[primalScratch]()
		defer buffer.Put(s)
		// The padding keeps other threads' sums off this cache line.
		sums := buffer.Resize(&s.sums, p.functions+8)[:p.functions]
		for i := lo; i < hi; i++ {
			p.sum(sums, p.Apply(x.At(i), &s.lifted))
			visit(i, sums)
		}
	})
	return context.Cause(ctx)
}

func (p *primal) Estimate(int, *parallel.Pool) ([]float64, func(context.Context, data.Samples[data.Vector], *parallel.Pool, gram.Visit) error) {
	return nil, p.Exact
}

// findOriginShift returns a shift of the vectors that leaves each w unchanged, or nil if none is needed.
func findOriginShift[S any](d *modelspec.Definition[S]) *data.Scaling {
	hasNonZeroSum := func(f modelspec.Function) bool { return math.Abs(floats.Sum(f.Coef)) > 1e-9*floats.Norm(f.Coef, 1) }
	if !kerneltree.IsLinear(d.Kernel) || !modelspec.HasFreeBias(d.Method) || slices.ContainsFunc(d.Functions, hasNonZeroSum) {
		return nil
	}
	return samples.FindOriginShift(any(d.Vectors).(data.Samples[data.Vector]))
}

// ShiftedVectors returns vectors that give the same w as those of a numeric model, with less cancellation.
func ShiftedVectors[S any](d *modelspec.Definition[S]) data.Samples[data.Vector] {
	return findOriginShift(d).ApplyAll(any(d.Vectors).(data.Samples[data.Vector]), 1)
}
