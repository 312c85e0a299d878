package mercer_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

// problem is everything that a fit takes.
type problem struct {
	method   mercer.Method
	kernel   kernel.Numeric
	x        data.Slice[data.Vector]
	y        data.Target
	settings mercer.Settings
	scaled   bool // by default. Otherwise the features are left alone.
}

func (c problem) fit(t *testing.T) (*mercer.Model[data.Vector], error) {
	if !c.scaled {
		c.settings.Scale = data.ScaleNone
	}
	return c.settings.Fit(t.Context(), c.method, c.kernel, c.x, c.y)
}

func (c problem) mustFit(t *testing.T) *mercer.Model[data.Vector] {
	t.Helper()
	model, err := c.fit(t)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// ownScores returns those of the problem's own rows, under its fit.
func (c problem) ownScores(t *testing.T) [][]float64 {
	t.Helper()
	return succeeded(c.mustFit(t).Scores(t.Context(), c.x))
}

func (c problem) weight(row int) float64 {
	if c.settings.Weights == nil {
		return 1
	}
	return c.settings.Weights[row]
}

// subset has the given rows, which may repeat.
func (c problem) subset(rows []int) problem {
	whole := c
	c.x, c.y, c.settings.Weights = nil, c.y.Subset(rows), nil
	for _, row := range rows {
		if c.x = append(c.x, whole.x[row]); whole.settings.Weights != nil {
			c.settings.Weights = append(c.settings.Weights, whole.weight(row))
		}
	}
	return c
}

// ringCase has classes in noisy rings around the origin.
func ringCase(rows, classes, features int) problem {
	r := rand.New(rand.NewPCG(7, 7))
	c := problem{method: mercer.SVC{C: 10}, kernel: kernel.RBF{Gamma: 0.5}}
	for i := range rows {
		angle, radius := 7*r.Float64(), float64(1+i%classes)+0.35*r.NormFloat64()
		values := []float64{radius * math.Cos(angle), radius * math.Sin(angle)}
		for range features - 2 {
			values = append(values, 0.05*r.NormFloat64())
		}
		c.x, c.y.Values = append(c.x, data.Point(values...)), append(c.y.Values, float64(i%classes))
	}
	return c
}

func (c problem) mapped(f func(row, feature int, value float64) float64) problem {
	c.x = slices.Clone(c.x)
	for i, v := range c.x {
		c.x[i].Value = slices.Clone(v.Value)
		for j, value := range v.Value {
			c.x[i].Value[j] = f(i, j, value)
		}
	}
	return c
}

// clouds returns overlapping normal classes in four features, or with no classes a noisy smooth function of them.
func clouds(seed uint64, rows, classes int) (data.Slice[data.Vector], data.Target) {
	r := rand.New(rand.NewPCG(seed, 7))
	x, y := make(data.Slice[data.Vector], rows), make([]float64, rows)
	for i := range x {
		v := []float64{r.NormFloat64(), r.NormFloat64(), r.NormFloat64(), r.NormFloat64()}
		if y[i] = 3 + math.Sin(v[0]) + v[1]*v[2] + r.NormFloat64()/5; classes > 0 {
			y[i] = float64(i % classes)
			sin, cos := math.Sincos(2 * math.Pi * y[i] / float64(classes))
			v[0], v[1] = v[0]+cos, v[1]+sin
		}
		x[i] = data.Point(v...)
	}
	return x, data.Numbers(y...)
}

// cloudsFor returns clouds with the kind of target that a method takes.
func cloudsFor(method mercer.Method, seed uint64, rows, classes int) (data.Slice[data.Vector], data.Target) {
	if method.Task() == mercer.Regression {
		classes = 0
	}
	return clouds(seed, rows, classes)
}

func fitWith(tb testing.TB, s mercer.Settings, method mercer.Method, k kernel.Numeric, x data.Slice[data.Vector], y data.Target) *mercer.Model[data.Vector] {
	tb.Helper()
	model, err := s.Fit(tb.Context(), method, k, x, y)
	if err != nil {
		tb.Fatalf("%#v: %v", method, err)
	}
	return model
}

// succeeded returns a value whose error the test doesn't expect.
func succeeded[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func wantTablesNear(t *testing.T, what string, got, want [][]float64, tolerance float64) {
	t.Helper()
	a, b := slices.Concat(got...), slices.Concat(want...)
	if len(a) != len(b) || len(a) == 0 {
		t.Fatalf("%s: %d values, want %d", what, len(a), len(b))
	}
	for i := range a {
		if !(math.Abs(a[i]-b[i]) <= tolerance) {
			t.Fatalf("%s: value %d is %v, want %v", what, i, a[i], b[i])
		}
	}
}

// scoresByEval computes a model's functions from its definition alone.
func scoresByEval(model *mercer.Model[data.Vector], x data.Slice[data.Vector]) (scores [][]float64) {
	d := model.Definition()
	for _, v := range x {
		v = d.Scaling.Apply(v, nil)
		row, values := make([]float64, len(d.Functions)), make([]float64, d.Vectors.Len())
		for i := range values {
			values[i] = d.Kernel.Eval(d.Vectors.At(i), v)
		}
		for i, f := range d.Functions {
			row[i] = f.Bias
			for k, vector := range f.Vectors {
				row[i] += f.Coef[k] * values[vector]
			}
		}
		scores = append(scores, row)
	}
	return scores
}
