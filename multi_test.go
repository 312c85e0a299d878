package mercer_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

// generateTargets returns three quantities of very different scales. The last two rows repeat the first one's features.
func generateTargets(rowCount int) (x data.Slice[data.Vector], y data.Targets) {
	random := rand.New(rand.NewPCG(1, 2))
	y = data.Targets{Names: []string{"a", "b", "c"}, Columns: make([]data.Target, 3)}
	for row := range rowCount {
		v := []float64{random.NormFloat64(), random.NormFloat64()}
		if row >= rowCount-2 {
			v = x[0].Value
		}
		x = append(x, data.Vector{Value: v})
		for i, value := range []float64{math.Sin(v[0]), 1e6 + 1e4*v[0]*v[1], 1e-3 * (v[1] + random.NormFloat64()/10)} {
			y.Columns[i].Values = append(y.Columns[i].Values, value)
		}
	}
	return x, y
}

// generateLabels returns two-class targets with numeric and text labels, and one of three classes.
func generateLabels(x data.Slice[data.Vector]) data.Targets {
	var inside, sector []float64
	var side []string
	for _, v := range x {
		inside, sector = append(inside, min(1, math.Floor(floats.Norm(v.Value, 2)))), append(sector, math.Floor(1.5+math.Atan2(v.Value[0], v.Value[1])/2.1))
		side = append(side, map[bool]string{false: "no", true: "yes"}[v.Value[0] > 0])
	}
	return data.Targets{Names: []string{"inside", "side", "sector"}, Columns: []data.Target{data.Numbers(inside...), data.Labels(side...), data.Numbers(sector...)}}
}

func TestMultiRidgeMatchesTheClosedForm(t *testing.T) {
	const rowCount, c = 120, 4.0
	x, y := generateTargets(rowCount)
	for row := 0; row < rowCount; row += 7 {
		y.Columns[1].Values[row] = math.NaN()
	}
	k := kernel.RBF{Gamma: 0.5}
	m := succeeded(mercer.Settings{Scale: data.ScaleNone}.FitMulti(t.Context(), []mercer.Method{mercer.Ridge{C: c, NoBias: true}}, k, x, y))
	predictions := succeeded(m.Predict(t.Context(), x))
	for i, column := range y.Columns {
		rows := column.KnownRows()
		system := mat.NewDense(len(rows), len(rows), nil)
		system.Apply(func(a, b int, _ float64) float64 { return k.Eval(x[rows[a]], x[rows[b]]) }, system)
		for a := range rows {
			system.Set(a, a, system.At(a, a)+1/(2*c))
		}
		var alpha mat.VecDense
		known := column.Subset(rows).Values
		if err := alpha.SolveVec(system, mat.NewVecDense(len(rows), known)); err != nil {
			t.Fatal(err)
		}
		for row, v := range x {
			var expected float64
			for a, vector := range rows {
				expected += alpha.AtVec(a) * k.Eval(x[vector], v)
			}
			if actual := predictions.Columns[i].Values[row]; math.Abs(actual-expected) > 1e-3*(slices.Max(known)-slices.Min(known)) {
				t.Fatalf("target %d, row %d: got %v, expected %v", i, row, actual, expected)
			}
		}
	}
	if counts := m.VectorCounts(); !slices.Equal(counts, []int{rowCount}) {
		t.Errorf("the vector counts are %v, expected one basis of %d", counts, rowCount)
	}
}

func TestMultiFitMatchesSingleFits(t *testing.T) {
	x, quantities := generateTargets(150)
	labels := generateLabels(x)
	for name, c := range map[string]struct {
		settings mercer.Settings
		method   mercer.Method
		kernel   kernel.Numeric
		y        data.Targets
	}{
		"default classes":    {mercer.Settings{Probability: true}, nil, kernel.RBF{Gamma: 1}, labels},
		"logistic":           {mercer.Settings{}, mercer.Logistic{}, kernel.RBF{Gamma: 1}, labels},
		"default quantities": {mercer.Settings{}, nil, kernel.RBF{Gamma: 1}, quantities},
		"linear ridge":       {mercer.Settings{}, mercer.Ridge{}, kernel.Linear{}, quantities},
		"ridge on centers":   {mercer.Settings{Centers: 100}, mercer.Ridge{}, kernel.RBF{Gamma: 0.1}, quantities},
		"linear on centers":  {mercer.Settings{Centers: 10}, mercer.Ridge{}, kernel.Linear{}, quantities},
		"learned weights":    {mercer.Settings{LearnWeights: true}, mercer.Ridge{}, kernel.RBF{}, quantities},
	} {
		t.Run(name, func(t *testing.T) {
			c.settings.Scale = data.ScaleStandard
			m := succeeded(c.settings.FitMulti(t.Context(), []mercer.Method{c.method}, c.kernel, x, c.y))
			batch := succeeded(m.Precompute(t.Context(), x))
			for i, y := range c.y.Columns {
				expected := succeeded(fitWith(t, c.settings, c.method, c.kernel, x, y).Scores(t.Context(), x))
				all := slices.Concat(expected...)
				wantTablesNear(t, c.y.Names[i], succeeded(m.Target(i).Scores(t.Context(), batch)), expected, 0.005*(slices.Max(all)-slices.Min(all)))
			}
			var file, again bytes.Buffer
			succeeded(m.WriteTo(&file))
			loaded := succeeded(mercer.ReadMulti(bytes.NewReader(file.Bytes())))
			if succeeded(loaded.WriteTo(&again)); !bytes.Equal(file.Bytes(), again.Bytes()) {
				t.Error("the loaded model gives another file")
			}
			if !reflect.DeepEqual(succeeded(loaded.Predict(t.Context(), x)), succeeded(m.Predict(t.Context(), x))) {
				t.Error("the loaded model gives other predictions")
			}
		})
	}
}

func TestMultiRidgeIntervalsCoverNewRows(t *testing.T) {
	const trainingCount, level = 500, 0.8
	x, y := generateTargets(2000)
	rows := make([]int, trainingCount)
	for i := range rows {
		rows[i] = i
	}
	m := succeeded(mercer.Settings{Probability: true}.FitMulti(t.Context(), []mercer.Method{mercer.Ridge{}}, kernel.RBF{}, x[:trainingCount], y.Subset(rows)))
	batch := succeeded(m.Precompute(t.Context(), x[trainingCount:]))
	for i, column := range y.Columns {
		measureCoverage := func(model *mercer.Model[data.Vector]) (coverage float64) {
			for row, interval := range succeeded(model.Intervals(t.Context(), batch, level)) {
				if value := column.Values[trainingCount+row]; interval.Lower <= value && value <= interval.Upper {
					coverage += 1 / float64(batch.Len())
				}
			}
			return coverage
		}
		// Without noise, the folds' errors exceed the final fit's, so a single model's intervals are conservative too.
		single := measureCoverage(fitWith(t, mercer.Settings{Probability: true}, mercer.Ridge{}, kernel.RBF{}, x[:trainingCount], column.Subset(rows)))
		coverage := measureCoverage(m.Target(i))
		if coverage < level-0.05 || math.Abs(coverage-single) > 0.05 {
			t.Errorf("target %d has the coverage %v, expected at least about %v, and near the %v of a single model", i, coverage, level, single)
		}
	}
}

// countingKernel counts its evaluations.
type countingKernel struct{ count *atomic.Int64 }

func (k countingKernel) Eval(a, b string) float64 {
	k.count.Add(1)
	return kernel.Spectrum{Length: 1}.Eval(a, b)
}

func TestMultiModelEvaluatesEachKernelValueOnce(t *testing.T) {
	x := data.Slice[string]{"aab", "abc", "bbc", "cca", "aaa", "bcb"}
	y := data.Targets{Names: []string{"a", "b"}, Columns: []data.Target{data.Numbers(1, 1, 0, 1, 1, 0), data.Numbers(1, 1, 1, 0, 0, 1)}}
	k := countingKernel{new(atomic.Int64)}
	var file bytes.Buffer
	succeeded(succeeded(mercer.Settings{}.FitMulti(t.Context(), []mercer.Method{mercer.Logistic{C: 100}}, kernel.Kernel[string](k), x, y)).WriteTo(&file))
	m := succeeded(mercer.ReadMultiWith(&file, kernel.Kernel[string](k)))
	succeeded(m.Predict(t.Context(), x)) // The first prediction also computes the diagonal.
	k.count.Store(0)
	batch := succeeded(m.Precompute(t.Context(), x))
	for i, expected := range y.Columns {
		succeeded(m.Target(i).Probabilities(t.Context(), batch))
		if actual := succeeded(m.Target(i).Predict(t.Context(), batch)); !reflect.DeepEqual(actual, expected) {
			t.Errorf("target %d: got %v, expected %v", i, actual, expected)
		}
	}
	if count := k.count.Load(); count != int64(len(x)*len(x)) {
		t.Errorf("there were %d evaluations, expected %d", count, len(x)*len(x))
	}
}

func TestMultiModelFiles(t *testing.T) {
	x, y := generateTargets(40)
	m := succeeded(mercer.Settings{}.FitMulti(t.Context(), nil, kernel.RBF{}, x, y))
	path := filepath.Join(t.TempDir(), "model")
	if err := m.Save(path); err != nil {
		t.Fatal(err)
	} else if _, err := mercer.Load(path); !errors.Is(err, mercer.ErrSeveralTargets) {
		t.Errorf("Load returned %v, expected ErrSeveralTargets", err)
	} else if err := m.Target(1).Save(path); err != nil {
		t.Fatal(err)
	}
	single := succeeded(succeeded(mercer.LoadMulti(path)).Predict(t.Context(), x))
	if expected := succeeded(m.Predict(t.Context(), x)).Columns[1]; len(single.Columns) != 1 || !floats.EqualApprox(single.Columns[0].Values, expected.Values, 1e-12) {
		t.Errorf("the target that was saved by itself predicts %v, expected %v", single, expected)
	}
}

func TestMultiFitResumesOnlyItsOwnCheckpoint(t *testing.T) {
	x, y := generateTargets(60)
	s := mercer.Settings{Checkpoint: filepath.Join(t.TempDir(), "checkpoint")}
	methods := []mercer.Method{mercer.Ridge{}, mercer.SVR{}, mercer.Ridge{}}
	expected := succeeded(succeeded(mercer.Settings{}.FitMulti(t.Context(), methods, kernel.RBF{}, x, y)).Predict(t.Context(), x))
	for range 2 {
		if actual := succeeded(succeeded(s.FitMulti(t.Context(), methods, kernel.RBF{}, x, y)).Predict(t.Context(), x)); !reflect.DeepEqual(actual, expected) {
			t.Error("the checkpoint changed the predictions")
		}
	}
	if _, err := s.FitMulti(t.Context(), nil, kernel.RBF{}, x, y); err == nil {
		t.Error("a fit with other methods resumed from the checkpoint")
	}
}

func TestMultiFitPredictsAConstantLabel(t *testing.T) {
	x, _ := generateTargets(40)
	y := generateLabels(x)
	clear(y.Columns[0].Values)
	m := succeeded(mercer.Settings{}.FitMulti(t.Context(), []mercer.Method{mercer.Logistic{}}, kernel.RBF{}, x, y))
	batch := succeeded(m.Precompute(t.Context(), x))
	if actual := succeeded(m.Target(0).Predict(t.Context(), batch)); !reflect.DeepEqual(actual, y.Columns[0]) {
		t.Errorf("got %v, expected zeros", actual)
	}
	wantTablesNear(t, "probabilities", succeeded(m.Target(0).Probabilities(t.Context(), batch))[:1], [][]float64{{1}}, 0)
}

func TestMultiFitRejectsInvalidTargets(t *testing.T) {
	x, nan := data.Slice[data.Vector]{{Value: []float64{1}}, {Value: []float64{2}}}, math.NaN()
	valid := data.Numbers(0, 1)
	for cause, c := range map[string]struct {
		names   []string
		second  data.Target
		methods []mercer.Method
	}{
		"2 targets, but 1 names":          {[]string{"a"}, valid, nil},
		`two targets have the name "a"`:   {[]string{"a", "a"}, valid, nil},
		`target "b" has 1 values`:         {[]string{"a", "b"}, data.Numbers(1), nil},
		`"b" is missing in every row`:     {[]string{"a", "b"}, data.Numbers(nan, nan), nil},
		`target "b": the target is +Inf`:  {[]string{"a", "b"}, data.Numbers(1, math.Inf(1)), nil},
		`target "b": a regression needs`:  {[]string{"a", "b"}, data.Labels("u", "v"), []mercer.Method{mercer.Ridge{}}},
		"2 targets, but 3 methods":        {[]string{"a", "b"}, valid, make([]mercer.Method, 3)},
		"one-class ignores the target, s": {[]string{"a", "b"}, valid, []mercer.Method{mercer.OneClass{}}},
	} {
		_, err := mercer.Settings{}.FitMulti(t.Context(), c.methods, kernel.RBF{}, x, data.Targets{Names: c.names, Columns: []data.Target{valid, c.second}})
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, expected an error with %q", err, cause)
		}
	}
}
