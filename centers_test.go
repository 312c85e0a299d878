package mercer_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/kernel"
)

func centeredMethods() []mercer.Method {
	return []mercer.Method{mercer.Logistic{C: 3}, mercer.Ridge{C: 3}, mercer.SVC{C: 3}, mercer.SVR{C: 3}}
}

func TestEveryRowAsACenterIsTheExactFit(t *testing.T) {
	kernels := []kernel.Numeric{kernel.RBF{}, kernel.RBF{Gamma: 1e-3}, kernel.Linear{}, kernel.Laplace{}, kernel.Polynomial{Degree: 2, Coef0: 1}}
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		c, noBias := math.Pow(10, 4*r.Float64()-2), r.IntN(3) == 0
		method := []mercer.Method{mercer.Logistic{C: c, NoBias: noBias}, mercer.Ridge{C: c, NoBias: noBias}}[r.IntN(3)/2]
		x, y := cloudsFor(method, seed, 20+r.IntN(100), 2+r.IntN(2)*r.IntN(5))
		copy(x[len(x)-10:], x) // Repeated rows make the centers' matrix singular.
		s, k := mercer.Settings{Tolerance: 1e-6, Weights: make([]float64, len(x))}, kernels[r.IntN(len(kernels))]
		for i := range x {
			s.Weights[i] = math.Exp(r.NormFloat64())
		}
		exact := fitWith(t, s, method, k, x, y)
		s.Centers = len(x)
		wantTablesNear(t, fmt.Sprintf("seed %d, %#v, %#v", seed, method, k), scoresByEval(fitWith(t, s, method, k, x, y), x), scoresByEval(exact, x), 2e-4)
	}
}

// centeredSlopes returns the derivatives of a row's loss in the model's scores.
func centeredSlopes(m *mercer.Model[data.Vector], y float64, scores []float64) (slopes []float64) {
	switch method := m.Definition().Method.(type) {
	case mercer.SVC:
		for a, b := range m.Pairs() {
			sign := map[float64]float64{float64(a): -1, float64(b): 1}[y]
			slopes = append(slopes, -2*sign*max(0, 1-sign*scores[len(slopes)]))
		}
		return slopes
	case mercer.SVR:
		unit := 10 * *method.Epsilon // The squared loss is divided by the target's unit, of which the default epsilon is a tenth.
		return []float64{2 / unit * math.Copysign(max(0, math.Abs(scores[0]-y)-*method.Epsilon), scores[0]-y)}
	default:
		return lossSlopes(method, y, scores)
	}
}

// wantStationary checks that the objective, with C = 3, is level along the bias and each of a function's vectors.
func wantStationary(t *testing.T, m *mercer.Model[data.Vector], x data.Slice[data.Vector], y data.Target) {
	t.Helper()
	d, slopes := m.Definition(), make([][]float64, len(x))
	for row, scores := range scoresByEval(m, x) {
		slopes[row] = centeredSlopes(m, y.Values[row], scores)
	}
	for i, f := range d.Functions {
		for _, vector := range f.Vectors[:min(5, len(f.Vectors))] {
			var along, bias float64
			for k, other := range f.Vectors {
				along += f.Coef[k] * d.Kernel.Eval(d.Vectors.At(vector), d.Vectors.At(other))
			}
			for row, v := range x {
				along += 3 * slopes[row][i] * d.Kernel.Eval(d.Vectors.At(vector), d.Scaling.Apply(v, nil))
				bias += 3 * slopes[row][i]
			}
			if !(math.Hypot(along, bias) < 1e-5*float64(len(x))) {
				t.Fatalf("%s, %#v: function %d has slopes %g and %g", d.Method.Name(), d.Kernel, i, along, bias)
			}
		}
	}
}

func TestFitsOnCentersAreStationaryOnAnyThreads(t *testing.T) {
	for _, method := range centeredMethods() {
		for i, k := range []kernel.Numeric{kernel.RBF{}, kernel.Linear{}, kernel.Sigmoid{Gamma: 0.2}} {
			x, y := cloudsFor(method, 1, 2500, 4-i)
			s := mercer.Settings{Centers: 24, Tolerance: 1e-7}
			m := fitWith(t, s, method, k, x, y)
			wantStationary(t, m, x, y)
			if s.Threads = 1; !bytes.Equal(fileBytes(t, m), fileBytes(t, fitWith(t, s, method, k, x, y))) || m.Definition().Vectors.Len() > 24 {
				t.Errorf("%s, %#v: one thread gives another model, or there are too many vectors", method.Name(), k)
			}
		}
	}
}

// Many scores, or wide rows, take another way through the products, on which kernel values may be kept.
func TestCentersInFloat32(t *testing.T) {
	for _, classes := range []int{2, 70} {
		x, y := clouds(1, 1100, classes)
		for i, v := range x {
			x[i] = data.Point(slices.Repeat(v.Value, 40)...)
		}
		s := mercer.Settings{Centers: 9 + 600/classes, Tolerance: 1e-3}
		m := fitWith(t, s, mercer.Logistic{C: 0.1}, kernel.Laplace{}, x, y)
		if s.Tolerance = 1e-9; m.Summary().Double {
			t.Errorf("%d classes needed float64", classes)
		}
		precise := fitWith(t, s, mercer.Logistic{C: 0.1}, kernel.Laplace{}, x, y)
		wantTablesNear(t, "scores", scoresByEval(m, x[:50]), scoresByEval(precise, x[:50]), 0.02)
	}
}

func TestCentersAreCalibrated(t *testing.T) {
	x, y := clouds(1, 1500, 2)
	probe, _ := clouds(2, 100, 2)
	got := succeeded(fitWith(t, mercer.Settings{Centers: 40, Probability: true}, mercer.SVC{}, kernel.RBF{Gamma: 0.02}, x, y).Probabilities(t.Context(), probe))
	var want [][]float64
	for _, v := range probe { // The classes are normal, around 1 and −1 in the first feature.
		want = append(want, []float64{1 / (1 + math.Exp(-2*v.Value[0])), 1 / (1 + math.Exp(2*v.Value[0]))})
	}
	wantTablesNear(t, "probabilities", got, want, 0.15)
	x, y = clouds(1, 1500, 0)
	m := fitWith(t, mercer.Settings{Centers: 100, Probability: true}, mercer.SVR{C: 10}, kernel.RBF{Gamma: 0.1}, x, y)
	if scale := m.Definition().Calibration.LaplaceScale; scale < 0.15 || scale > 0.2 { // The noise has a mean magnitude of 0.16.
		t.Errorf("the errors have scale %v", scale)
	}
}

func TestCentersRefuse(t *testing.T) {
	x, y := clouds(1, 3000, 2)
	for cause, c := range map[string]struct {
		mercer.Settings
		mercer.Method
	}{
		"must be from 1":      {mercer.Settings{Centers: -1}, mercer.SVC{}},
		"can't be fitted":     {mercer.Settings{Centers: 5}, mercer.NuSVC{}},
		"memory limit leaves": {mercer.Settings{Centers: 3000, Memory: 30 << 20}, mercer.Logistic{}},
	} {
		if _, err := c.Fit(t.Context(), c.Method, kernel.RBF{}, x, y); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := (mercer.Settings{Centers: 50}).Fit(ctx, mercer.SVC{}, tripwire(50_000, cancel), x, y); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled fit returned %v", err)
	}
}

func TestALongFitSaysSoFirst(t *testing.T) {
	x, y := clouds(1, 120_000, 2)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var first mercer.Progress
	s := mercer.Settings{Threads: 1, Progress: func(p mercer.Progress) {
		if ctx.Err() == nil {
			first = p
		}
		cancel()
	}}
	if _, err := s.Fit(ctx, mercer.Logistic{}, kernel.Func[data.Vector](kernel.RBF{Gamma: 1}.Eval), x, y); err == nil || first.Long == 0 {
		t.Errorf("the fit reported %+v, and returned %v", first, err)
	}
}

func TestManyRowsAreFittedOnAll(t *testing.T) {
	x, y := clouds(1, 210_000, 0)
	wantStationary(t, fitWith(t, mercer.Settings{Centers: 2, Tolerance: 1e-7, Scale: data.ScaleNone}, mercer.Ridge{C: 3}, kernel.RBF{Gamma: 0.2}, x, y), x, y)
}

func TestStreamsReachTheOptimumOfAllRows(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	for _, method := range centeredMethods() {
		x, y := cloudsFor(method, 1, 6000, 3)
		if method.Task() == mercer.Classification {
			y.Values[5000] = 3 // A sample would miss it.
		}
		for i := range x {
			x[i].Value[3] *= 1000
		}
		batches := func(yield func(data.Batch, error) bool) {
			for lo := 0; lo < len(x) && yield(data.Batch{X: data.Collect(x[lo : lo+1000]), Y: data.Numbers(y.Values[lo : lo+1000]...)}, nil); {
				lo += 1000
			}
		}
		stream := succeeded(mercer.Settings{Memory: 2 << 20}.ReadStream(t.Context(), batches))
		s := mercer.Settings{Centers: 16, Tolerance: 1e-7}
		m := succeeded(s.FitStream(t.Context(), method, kernel.RBF{}, stream))
		wantStationary(t, m, x, y)
		d := m.Definition()
		if stream.Target().Len() > 2000 || d.Summary.Rows != len(x) || !slices.Equal(d.Vectors.At(3).Value, d.Scaling.Apply(x[d.Rows[3]], nil).Value) {
			t.Errorf("the sample has %d of %d rows, and the centers are rows %v", stream.Target().Len(), d.Summary.Rows, d.Rows)
		}
		if s.Threads = 1; !bytes.Equal(fileBytes(t, m), fileBytes(t, succeeded(s.FitStream(t.Context(), method, kernel.RBF{}, stream)))) {
			t.Errorf("%s: one thread gives another model", method.Name())
		}
		if err := stream.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestShrink(t *testing.T) {
	for _, method := range append(centeredMethods(), mercer.OneClass{}) {
		x, y := cloudsFor(method, 1, 500, 3)
		m := fitWith(t, mercer.Settings{}, method, kernel.RBF{Gamma: 0.1}, x, y)
		small, change, err := m.Shrink(t.Context(), 120, x)
		if err != nil {
			t.Fatal(err)
		}
		before, after := slices.Concat(scoresByEval(m, x)...), slices.Concat(scoresByEval(succeeded(mercer.NewModel(small.Definition())), x)...)
		var squares float64
		for i := range before {
			squares += (before[i] - after[i]) * (before[i] - after[i])
		}
		rms := math.Sqrt(squares / float64(len(before)))
		if small.Definition().Vectors.Len() > 120 || math.Abs(rms-change.RMS) > 1e-8 || rms > 0.02*change.Spread || change.Predictions > 10 {
			t.Errorf("%s: %d vectors moved the scores by %v, reported as %+v", method.Name(), small.Definition().Vectors.Len(), rms, change)
		}
		if _, _, err := m.Shrink(t.Context(), 1, nil); err != nil {
			t.Errorf("%s: %v", method.Name(), err)
		}
	}
}

func ExampleSettings_Fit_centers() {
	x, y, _ := generate.Set{Shape: generate.Moons, Rows: 5000, Noise: 0.05}.Generate()
	model, err := mercer.Settings{Centers: 12}.Fit(context.Background(), mercer.SVC{}, kernel.RBF{Gamma: 2}, x, y)
	if err != nil {
		panic(err)
	}
	fmt.Println(model.Definition().Vectors.Len(), "vectors for", model.Summary().Rows, "rows, with the", model.Summary().Loss)
	// Output: 12 vectors for 5000 rows, with the squared hinge
}
