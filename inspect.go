package mercer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/feature"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/inference"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
)

// SupportVectors returns [Definition.Vectors] in the units of the training samples, with the scaling undone.
func (m *Model[S]) SupportVectors() data.Samples[S] {
	d := &m.predictor.Definition
	if d.Scaling == nil {
		return d.Vectors
	}
	var (
		builder data.Builder
		buf     data.Vector
	)
	for i := range d.Vectors.Len() {
		builder.Append(d.Scaling.Invert(any(d.Vectors.At(i)).(data.Vector), &buf))
	}
	return any(builder.Matrix()).(data.Samples[S])
}

// Margins returns how far each sample lies on the right side. With two classes that is y·f(x), for y = ∓1: an SVC's
// support vectors have at most 1, and its errors less than 0. With more it is the least such value against any other
// class. In a regression it is the residual y − f(x), and in a one-class model, which ignores y, it is f(x).
func (m *Model[S]) Margins(ctx context.Context, x data.Samples[S], y data.Target) ([]float64, error) {
	scores, err := m.Scores(ctx, x)
	task := m.predictor.Definition.Method.Task()
	if task == Projection {
		return nil, modelspec.ErrProjection
	}
	if err == nil && task != Novelty {
		err = samples.CheckRows(len(scores), y, nil)
	}
	if err == nil && task == Regression && y.Names != nil {
		err = errors.New("a regression needs a numeric target, but this one has text")
	}
	if err != nil {
		return nil, err
	}
	classOf := map[string]int{}
	for class := range m.predictor.Definition.Classes.Len() {
		classOf[m.predictor.Definition.Classes.Label(class)] = class
	}
	margins := make([]float64, len(scores))
	for row, f := range scores {
		switch task {
		case Novelty, Projection:
			margins[row] = f[0]
		case Regression:
			margins[row] = y.Values[row] - m.predictor.Decide(f, nil)
		case Classification:
			class, known := classOf[y.Label(row)]
			if !known {
				return nil, &RowError{Row: row, Err: fmt.Errorf("the model has no class %s", y.Label(row))}
			}
			margins[row] = m.predictor.Margin(f, class)
		}
	}
	return margins, nil
}

// Hyperplane is the function f(x) = ⟨W,x⟩ + B.
type Hyperplane struct {
	W data.Vector
	B float64
}

// Quadric is the function f(x) = ⟨x,Qx⟩ + √2·⟨x,P⟩ + B.
type Quadric struct {
	// Features numbers the entries of P, and the rows and columns of Q. No other feature affects f.
	Features []int
	Q        [][]float64
	P        []float64
	B        float64
}

// ErrDegree is wrapped by the error of asking for a hyperplane or a quadric where the kernel gives none.
var ErrDegree = errors.New("the kernel is not a polynomial in ⟨x,z⟩ of low enough degree")

// Hyperplanes writes out each function of a model with a linear kernel, in the units of the training samples.
func (m *Model[S]) Hyperplanes() ([]Hyperplane, error) {
	c, ok := kerneltree.PowerSeries(m.predictor.Definition.Kernel)
	if !ok || c[2] != 0 {
		return nil, fmt.Errorf("%w: a hyperplane needs degree 1", ErrDegree)
	}
	if err := m.predictor.Definition.Scaling.CheckAffine(); err != nil {
		return nil, err
	}
	vectors, offsets := m.unscaledFactors()
	planes := make([]Hyperplane, len(m.predictor.Definition.Functions))
	for i, f := range m.predictor.Definition.Functions {
		w, b := map[int]float64{}, f.Bias
		for k, vector := range f.Vectors {
			b += f.Coef[k] * (c[0] + c[1]*offsets[vector])
			for j, value := range vectors.At(vector).NonZeros() {
				w[j] += f.Coef[k] * c[1] * value
			}
		}
		planes[i] = Hyperplane{data.Vector{Index: slices.Sorted(maps.Keys(w))}, b}
		for _, j := range planes[i].W.Index {
			planes[i].W.Value = append(planes[i].W.Value, w[j])
		}
	}
	return planes, nil
}

// maxQuadricValues limits the entries of all of a model's Q together.
const maxQuadricValues = 1 << 27

// Quadrics writes out each function of a model with a quadratic or linear kernel, in the units of the training samples.
// It refuses to return more than 1 GiB.
func (m *Model[S]) Quadrics() ([]Quadric, error) {
	c, ok := kerneltree.PowerSeries(m.predictor.Definition.Kernel)
	if !ok {
		return nil, fmt.Errorf("%w: a quadric needs degree 2", ErrDegree)
	}
	if err := m.predictor.Definition.Scaling.CheckAffine(); err != nil {
		return nil, err
	}
	vectors, offsets := m.unscaledFactors()
	features, quadrics := feature.Inputs(vectors), make([]Quadric, len(m.predictor.Definition.Functions))
	if values := float64(len(quadrics)) * math.Pow(float64(len(features)), 2); values > maxQuadricValues {
		return nil, fmt.Errorf("the quadrics would have %.0f entries for %d features, and the limit is %d", values, len(features), maxQuadricValues)
	} else if err := memlimit.CheckAllocation("computing the quadrics", 8*int64(values)); err != nil {
		return nil, err
	}
	var indices []int
	var values []float64
	for i, f := range m.predictor.Definition.Functions {
		q := Quadric{slices.Clone(features), make([][]float64, len(features)), make([]float64, len(features)), f.Bias}
		for a := range q.Q {
			q.Q[a] = make([]float64, len(features))
		}
		for k, vector := range f.Vectors {
			indices, values = indices[:0], values[:0]
			for j, value := range vectors.At(vector).NonZeros() {
				index, _ := slices.BinarySearch(features, j)
				indices, values = append(indices, index), append(values, value)
			}
			coef, offset := f.Coef[k], offsets[vector]
			q.B += coef * (c[0] + offset*(c[1]+offset*c[2]))
			for a, value := range values {
				q.P[indices[a]] += coef * (c[1] + 2*c[2]*offset) * value / math.Sqrt2
				for b, index := range indices {
					q.Q[indices[a]][index] += coef * c[2] * (value * values[b])
				}
			}
		}
		quadrics[i] = q
	}
	return quadrics, nil
}

// unscaledFactors returns, for each support vector s, the t and the offset for which ⟨s, scaled x⟩ = ⟨t,x⟩ + offset.
func (m *Model[S]) unscaledFactors() (data.Samples[data.Vector], []float64) {
	vectors, scaling := inference.ShiftedVectors(&m.predictor.Definition), m.predictor.Definition.Scaling
	offsets := make([]float64, vectors.Len())
	if scaling == nil {
		return vectors, offsets
	}
	origin := scaling.Apply(data.Vector{}, nil)
	for i := range offsets {
		offsets[i] = kernel.Linear{}.Eval(vectors.At(i), origin)
	}
	factors := data.Scaling{Scaled: slices.Concat(scaling.Scaled, scaling.Shifted)}
	for i := range factors.Scaled {
		factors.Scaled[i].Center = 0
	}
	slices.SortFunc(factors.Scaled, func(a, b data.FeatureMap) int { return a.Feature - b.Feature })
	return factors.ApplyAll(vectors, m.threads), offsets
}
