package mercer_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/tune"
)

// generateHeteroscedastic returns a positive target whose noise is proportional to its mean, and three times as large where the
// third feature, which has no effect on the mean, is 1.
func generateHeteroscedastic(seed uint64, rowCount int) (x data.Slice[data.Vector], y data.Target) {
	random := rand.New(rand.NewPCG(seed, 7))
	for range rowCount {
		sample := data.Point(random.Float64(), random.Float64(), float64(random.IntN(2)))
		target := getTargetDistribution(sample)
		x, y.Values = append(x, sample), append(y.Values, math.Exp(target.Mu+target.Sigma*random.NormFloat64()))
	}
	return x, y
}

func getTargetDistribution(x data.Vector) distuv.LogNormal {
	return distuv.LogNormal{Mu: 2*x.Value[0] + 0.3*math.Sin(6*x.Value[1]), Sigma: 0.08 + 0.16*x.Value[2]}
}

// checkCoverage integrates the target's distribution over each interval. It requires the level overall, and nearly so
// in the subsets where a constant width fails.
func checkCoverage(t *testing.T, m *mercer.Model[data.Vector]) {
	t.Helper()
	x, y := generateHeteroscedastic(0, 2500)
	intervals, predicted := requireValue(m.Intervals(t.Context(), x, 0.9)), requireValue(m.Predict(t.Context(), x))
	var width float64
	var residuals []float64
	for row, interval := range intervals {
		if interval.Lower < min(0, predicted.Values[row]) || interval.Lower > predicted.Values[row] || interval.Upper < predicted.Values[row] {
			t.Fatalf("row %d has the interval %v around %v", row, interval, predicted.Values[row])
		}
		width, residuals = width+(interval.Upper-interval.Lower)/float64(len(x)), append(residuals, math.Abs(y.Values[row]-predicted.Values[row]))
	}
	if slices.Sort(residuals); width > 2*residuals[len(x)*9/10] {
		t.Errorf("the mean width is %.3f, but a constant width needs only %.3f", width, 2*residuals[len(x)*9/10])
	}
	for _, subset := range []struct {
		name      string
		contains  func(features []float64) bool
		tolerance float64
	}{
		{"all rows", func([]float64) bool { return true }, 0.03},
		{"the top fifth", func(features []float64) bool { return features[0] > 0.8 }, 0.07},
		{"the noisy rows", func(features []float64) bool { return features[2] == 1 }, 0.05},
	} {
		var coveredCount, count float64
		for row, interval := range intervals {
			if subset.contains(x[row].Value) {
				target := getTargetDistribution(x[row])
				count, coveredCount = count+1, coveredCount+target.CDF(interval.Upper)-target.CDF(max(interval.Lower, 0))
			}
		}
		if math.Abs(coveredCount/count-0.9) > subset.tolerance {
			t.Errorf("the coverage of %s is %.3f, expected 0.9", subset.name, coveredCount/count)
		}
	}
}

func TestIntervalsCoverTheirLevel(t *testing.T) {
	t.Parallel()
	type model = mercer.Model[data.Vector]
	x, y := generateHeteroscedastic(1, 700)
	fit := func(s mercer.Settings, method mercer.Method) func() (*model, error) {
		s.Probability = true
		return func() (*model, error) { return s.Fit(t.Context(), method, kernel.RBF{}, x, y) }
	}
	fitStream := func(rowCount int) func() (*model, error) {
		return func() (*model, error) {
			x, y := generateHeteroscedastic(2, rowCount)
			s := mercer.Settings{Probability: true, Centers: 30}
			stream := requireValue(s.ReadStream(t.Context(), func(yield func(data.Batch, error) bool) { yield(data.Batch{X: data.Collect(x), Y: y}, nil) }))
			defer stream.Close()
			return s.FitStream(t.Context(), mercer.Ridge{C: 10}, kernel.RBF{}, stream)
		}
	}
	for name, fit := range map[string]func() (*model, error){
		"svr":             fit(mercer.Settings{}, mercer.SVR{}),
		"nu-svr":          fit(mercer.Settings{}, mercer.NuSVR{}),
		"ridge":           fit(mercer.Settings{}, mercer.Ridge{}),
		"centers":         fit(mercer.Settings{Centers: 40}, mercer.SVR{}),
		"stream of folds": fitStream(800),
		"long stream":     fitStream(3000),
		"grid search": func() (*model, error) {
			return tune.Settings{Grid: &tune.Grid{C: []float64{1, 8}}}.Fit(t.Context(), mercer.Ridge{}, kernel.RBF{Gamma: 0.3}, x, y)
		},
		"automatic search": func() (*model, error) { return tune.Settings{Folds: 2}.FitAuto(t.Context(), x, y) },
	} {
		t.Run(name, func(t *testing.T) {
			var file bytes.Buffer
			requireValue(requireValue(fit()).WriteTo(&file))
			checkCoverage(t, requireValue(mercer.Read(&file)))
		})
	}
}

// A fold that trained on a copy of its own rows would measure nearly no error.
func TestIntervalsAreNotNarrowedByCopies(t *testing.T) {
	x, y := generateHeteroscedastic(3, 120)
	fresh, _ := generateHeteroscedastic(4, 100)
	computeWidth := func(s mercer.Settings, x data.Slice[data.Vector], y []float64) (width float64) {
		s.Probability = true
		m := requireValue(s.Fit(t.Context(), mercer.Ridge{C: 1000}, kernel.RBF{Gamma: 20}, x, data.Numbers(y...)))
		if err := m.CheckIntervalLevel(0.995); err == nil {
			t.Error("120 distinct rows support the level 0.995")
		}
		for _, interval := range requireValue(m.Intervals(t.Context(), fresh, 0.9)) {
			width += interval.Upper - interval.Lower
		}
		return width
	}
	expected := computeWidth(mercer.Settings{}, x, y.Values)
	for name, width := range map[string]float64{
		"copies":  computeWidth(mercer.Settings{}, slices.Repeat(x, 5), slices.Repeat(y.Values, 5)),
		"weights": computeWidth(mercer.Settings{Weights: slices.Repeat([]float64{50}, len(x))}, x, y.Values),
	} {
		if width < 0.7*expected {
			t.Errorf("with %s the total width is %.1f, and without %.1f", name, width, expected)
		}
	}
}

func TestIntervalErrors(t *testing.T) {
	x, y := generateHeteroscedastic(5, 12)
	m := requireValue(mercer.Settings{Probability: true}.Fit(t.Context(), mercer.Ridge{}, kernel.RBF{}, x, y))
	for level, expected := range map[float64]string{0.95: "needs 19 calibration rows, but the model has 12", 0: "between 0 and 1", 90: "between 0 and 1", math.NaN(): "between 0 and 1"} {
		if _, err := m.Intervals(t.Context(), x, level); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("level %v gives the error %v, expected %q", level, err, expected)
		}
	}
	shrunk, _, err := m.Shrink(t.Context(), 3, nil)
	for name, m := range map[string]*mercer.Model[data.Vector]{
		"shrunk":       requireValue(shrunk, err),
		"uncalibrated": requireValue(mercer.Fit(t.Context(), mercer.Ridge{}, kernel.RBF{}, x, y)),
		"one row":      requireValue(mercer.Settings{Probability: true}.Fit(t.Context(), mercer.SVR{}, kernel.RBF{}, x[:1], data.Numbers(1))),
	} {
		if _, err := m.Intervals(t.Context(), x, 0.5); !errors.Is(err, mercer.ErrNoIntervals) {
			t.Errorf("the %s model gives the error %v", name, err)
		}
	}
	for name, corrupt := range map[string]func(c *mercer.Intervals){
		"no levels":           func(c *mercer.Intervals) { c.Levels, c.Multipliers = nil, nil },
		"too few multipliers": func(c *mercer.Intervals) { c.Multipliers = c.Multipliers[1:] },
		"one knot":            func(c *mercer.Intervals) { c.Scale = []mercer.ScaleTerm{{Knots: []float64{0}, Values: []float64{0}}} },
		"an infinite scale": func(c *mercer.Intervals) {
			c.Scale = []mercer.ScaleTerm{{Knots: []float64{0, 1}, Values: []float64{0, 1e3}}}
		},
		"a NaN scale": func(c *mercer.Intervals) {
			c.Scale = []mercer.ScaleTerm{{Knots: []float64{0, 1}, Values: []float64{0, math.NaN()}}}
		},
	} {
		d := m.Definition()
		d.Intervals = new(*d.Intervals)
		corrupt(d.Intervals)
		if _, err := mercer.NewModel(d); err == nil {
			t.Errorf("intervals with %s are accepted", name)
		}
	}
}
