package tune_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
	"github.com/mercer-ml/mercer/tune"
)

type samples = data.Samples[data.Vector]

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func generateSet(shape generate.Shape, rows int, noise float64) (samples, data.Target) {
	x, y, err := generate.Set{Shape: shape, Rows: rows, Noise: noise, Seed: 1}.Generate()
	return must(x, err), y
}

func getBestTrial[S any](t *testing.T, m *mercer.Model[S]) mercer.Trial {
	t.Helper()
	best, found := m.Definition().Search.Winner()
	if !found {
		t.Fatal("no trial won")
	}
	return best
}

func assignRoundRobin(rows, folds int) (foldOf []int) {
	for row := range rows {
		foldOf = append(foldOf, row%folds)
	}
	return foldOf
}

func splitRows(foldOf []int, fold int) (kept, held []int) {
	for row, f := range foldOf {
		if f == fold {
			held = append(held, row)
		} else {
			kept = append(kept, row)
		}
	}
	return kept, held
}

// Every cell of a grid must score as a separate fit to a copy of the fold's rows does.
func TestTrialsAgreeWithPlainFits(t *testing.T) {
	costs := []float64{0.1, 1, 30, 1000, 3000}
	for _, c := range []struct {
		shape  generate.Shape
		metric metric.Metric
		grid   tune.Grid
		at     func(mercer.Point) mercer.Method
	}{
		{generate.Blobs, metric.MacroF1, tune.Grid{C: costs}, func(p mercer.Point) mercer.Method { return mercer.SVC{C: p.C} }},
		{generate.Moons, metric.AUC, tune.Grid{C: costs}, func(p mercer.Point) mercer.Method { return mercer.SVC{C: p.C, NoBias: true} }},
		{generate.Moons, metric.LogLoss, tune.Grid{C: costs[:3]}, func(p mercer.Point) mercer.Method { return mercer.SVC{C: p.C} }},
		{generate.Blobs, metric.LogLoss, tune.Grid{C: costs[:3]}, func(p mercer.Point) mercer.Method { return mercer.Logistic{C: p.C} }},
		{generate.Moons, metric.Accuracy, tune.Grid{Nu: []float64{0.4, 0.6}}, func(p mercer.Point) mercer.Method { return mercer.NuSVC{Nu: p.Nu} }},
		{generate.Circles, metric.AUC, tune.Grid{Nu: []float64{0.1, 0.5}}, func(p mercer.Point) mercer.Method { return mercer.OneClass{Nu: p.Nu} }},
		{generate.Surface, metric.RMSE, tune.Grid{C: costs, Epsilon: []float64{0, 0.3}},
			func(p mercer.Point) mercer.Method { return mercer.SVR{C: p.C, Epsilon: p.Epsilon} }},
		{generate.Surface, metric.MAE, tune.Grid{C: costs[:3], Nu: []float64{0.3, 0.6}},
			func(p mercer.Point) mercer.Method { return mercer.NuSVR{C: p.C, Nu: p.Nu} }},
		{generate.Surface, metric.R2, tune.Grid{C: costs}, func(p mercer.Point) mercer.Method { return mercer.Ridge{C: p.C} }},
	} {
		x, y := generateSet(c.shape, 90, 0.2)
		c.grid.Gamma = []float64{0.3, 4}
		s := tune.Settings{Scale: data.ScaleStandard, Tolerance: 1e-7, Metric: c.metric, FoldOf: assignRoundRobin(90, 3), Grid: &c.grid}
		m := must(s.Fit(t.Context(), c.at(mercer.Point{}), kernel.RBF{}, x, y))
		s.Probability = c.metric == metric.LogLoss
		best := getBestTrial(t, m)
		for _, trial := range m.Definition().Search.Trials {
			if trial.Score == nil || c.metric.Better(*trial.Score, *best.Score) && math.Abs(*trial.Score-*best.Score) > 1e-9 {
				t.Fatalf("%T at %v failed (%q), or beats the winner %v", c.at(trial.Point), trial, trial.Fault, best)
			}
			for fold, got := range trial.Scores {
				kept, held := splitRows(s.FoldOf, fold)
				plain := must(s.Settings.Fit(t.Context(), c.at(trial.Point), kernel.RBF{Gamma: trial.Gamma}, data.Subset(x, kept), y.Subset(kept)))
				r := metric.Results{Truth: y.Subset(held), Predicted: must(plain.Predict(t.Context(), data.Subset(x, held))), Classes: plain.Definition().Classes}
				if c.metric == metric.AUC {
					r.Classes, r.Scores = data.Numbers(-1, 1), must(plain.Scores(t.Context(), data.Subset(x, held)))
				} else if s.Probability {
					r.Probabilities = must(plain.Probabilities(t.Context(), data.Subset(x, held)))
				}
				if expected := must(c.metric.Score(r)); math.Abs(got-expected) > 1e-4 {
					t.Errorf("%T at %v, fold %d: %v is %v, expected %v", c.at(trial.Point), trial.Point, fold, c.metric, got, expected)
				}
			}
		}
		if got, expected := m.Definition().Kernel, (kernel.RBF{Gamma: best.Gamma}); got != expected || m.Summary().Rows != 90 {
			t.Errorf("the model has %v and %d rows, but %v won", got, m.Summary().Rows, expected)
		}
	}
}

// generateNoiseTable has a target that nothing predicts, and columns that would let a model remember its rows.
func generateNoiseTable(t *testing.T, rows, copies int) *table.Dataset {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for range rows {
		row := fmt.Sprintf("%v,%v,town%d,%s\n", random.NormFloat64(), 1e3*random.ExpFloat64(), random.IntN(30), []string{"no", "yes"}[random.IntN(2)])
		text.WriteString(strings.Repeat(row, copies))
	}
	read := must(table.Read(t.Context(), strings.NewReader("a,b,town,label\n"+text.String()), "noise", table.Options{}))
	return must(read.Assign(table.Roles{Target: "label"}))
}

func TestShuffledLabelsScoreNearChance(t *testing.T) {
	for _, copies := range []int{1, 3} {
		m := must(tune.Settings{Folds: 3}.FitTable(t.Context(), nil, kernel.RBF{}, generateNoiseTable(t, 300, copies)))
		// Chance is 0.5, with a standard error of 0.029.
		if score := *getBestTrial(t, m).Score; score < 0.45 || score > 0.6 {
			t.Errorf("with %d of each row, the accuracy is %v", copies, score)
		}
	}
}

func TestTablesArePreparedInsideEachFold(t *testing.T) {
	d := generateNoiseTable(t, 90, 1)
	s := tune.Settings{Metric: metric.LogLoss, Folds: 3}
	v := must(s.CrossValidateTable(t.Context(), mercer.Logistic{}, kernel.RBF{}, d))
	for fold, got := range v.Scores {
		kept, held := splitRows(v.FoldOf, fold)
		m := must(mercer.FitTable(t.Context(), mercer.Logistic{}, kernel.RBF{}, d.Subset(kept)))
		x := must(m.Definition().Preparation.Apply(t.Context(), d.Table.Subset(held), 0))
		expected := must(metric.LogLoss.Score(metric.Results{Truth: d.Y.Subset(held), Predicted: must(m.Predict(t.Context(), x)),
			Classes: m.Definition().Classes, Probabilities: must(m.Probabilities(t.Context(), x))}))
		if math.Abs(got-expected) > 1e-9 {
			t.Errorf("fold %d: the log loss is %v, but %v if the fit never sees the fold", fold, got, expected)
		}
	}
}

func TestChanceDuplicatesAreSplitAcrossFolds(t *testing.T) {
	var x data.Slice[data.Vector]
	var y data.Target
	for i := range 80 {
		x, y.Values = append(x, data.Point(float64(i&1), float64(i>>1&1))), append(y.Values, float64((i^i>>1)&1))
	}
	if score := *getBestTrial(t, must(tune.Fit(t.Context(), nil, kernel.RBF{}, x, y))).Score; score != 1 {
		t.Errorf("the accuracy on a repeated truth table is %v", score)
	}
}

func TestFoldsAreStratifiedAndKeepGroups(t *testing.T) {
	x, y := generateSet(generate.Moons, 200, 0.1)
	groups := make([]int, 200)
	for row := range groups {
		if groups[row], y.Values[row] = row/2, 0; row < 20 {
			y.Values[row] = 1
		}
	}
	v := must(tune.Settings{Groups: groups}.CrossValidate(t.Context(), nil, kernel.RBF{}, x, y))
	var counts [5][2]int
	for row, fold := range v.FoldOf {
		if counts[fold][int(y.Values[row])]++; fold != v.FoldOf[row^1] {
			t.Errorf("group %d is split", groups[row])
		}
	}
	if slices.ContainsFunc(counts[:], func(c [2]int) bool { return c != [2]int{36, 4} }) {
		t.Errorf("the folds have %v rows of each class", counts)
	}
}

func TestRareClass(t *testing.T) {
	x, y := generateSet(generate.Moons, 60, 0.1)
	y.Values[0] = 7
	method := mercer.SVC{ClassWeights: mercer.ClassWeights{ByLabel: map[string]float64{"7": 3}}}
	// The class of one row has a recall of 0, so balanced accuracy is at most 2/3.
	for m, maxScore := range map[metric.Metric]float64{metric.Accuracy: 1, metric.AUC: 1, metric.BalancedAccuracy: 2.0 / 3} {
		model := must(tune.Settings{Metric: m}.Fit(t.Context(), method, kernel.RBF{}, x, y))
		if score := *getBestTrial(t, model).Score; score < 0.85*maxScore || score > maxScore || model.Definition().Classes.Len() != 3 {
			t.Errorf("%v is %v, with classes %v", m, score, model.Definition().Classes)
		}
	}
}

func TestAdaptiveSearchMatchesTheGrid(t *testing.T) {
	for _, shape := range []generate.Shape{generate.Checkerboard, generate.Spirals} {
		x, y := generateSet(shape, 300, 0.02)
		s := tune.Settings{Folds: 3, Scale: data.ScaleMinMax}
		adaptive := must(s.Fit(t.Context(), nil, kernel.RBF{}, x, y))
		s.Grid = tune.LIBSVMGrid()
		grid := must(s.Fit(t.Context(), nil, kernel.RBF{}, x, y))
		if got, expected := getBestTrial(t, adaptive), getBestTrial(t, grid); *got.Score < *expected.Score-0.02 || len(grid.Definition().Search.Trials) != 110 {
			t.Errorf("%v: %v at %v, but the grid has %v at %v", shape, *got.Score, got.Point, *expected.Score, expected.Point)
		}
	}
}

func TestOnlyFreeParametersAreSearched(t *testing.T) {
	for _, c := range []struct {
		method           mercer.Method
		kernel, expected string
	}{
		{mercer.SVC{C: 3}, "laplace", "gamma"},
		{&mercer.Logistic{}, "linear", "C"},
		{mercer.SVC{Lambda: 0.1}, "rbf(gamma=2)", ""},
		{mercer.NuSVC{}, "rbf(gamma=2) + poly", "nu gamma"},
		{mercer.OneClass{}, "rbf", "nu gamma"},
		{mercer.SVR{}, "rbf", "C gamma epsilon"},
		{mercer.NuSVR{}, "matern", "C nu gamma"},
		{mercer.Ridge{}, "poly", "C gamma"},
	} {
		x, y := generateSet(generate.Moons, 40, 0.1)
		k := must(kernel.Parse(c.kernel))
		d := must(tune.Settings{Folds: 2}.Fit(t.Context(), c.method, k, x, y)).Definition()
		if got := strings.Join(d.Search.Parameters(), " "); got != c.expected {
			t.Errorf("%T, %s: searched %q, expected %q", c.method, c.kernel, got, c.expected)
		}
		for i, given := range kernel.Gammas(k) {
			if given != 0 && kernel.Gammas(d.Kernel)[i] != given {
				t.Errorf("%s became %v", c.kernel, d.Kernel)
			}
		}
	}
}

func TestPrecomputedAndOwnKernels(t *testing.T) {
	x, y := generateSet(generate.Moons, 60, 0.2)
	rbf := kernel.RBF{Gamma: 2}
	var matrix data.Slice[data.Vector]
	var numbers data.Slice[int]
	for i := range 60 {
		row := make([]float64, 60)
		for j := range row {
			row[j] = rbf.Eval(x.At(i), x.At(j))
		}
		matrix, numbers = append(matrix, data.Point(row...)), append(numbers, i)
	}
	s := tune.Settings{Scale: data.ScaleNone, Grid: tune.LIBSVMGrid()}
	expected := must(s.Fit(t.Context(), nil, rbf, x, y)).Definition().Search
	own := kernel.Func[int](func(a, b int) float64 { return matrix[a].Value[b] })
	for _, got := range []*mercer.Search{
		must(s.Fit(t.Context(), nil, kernel.Precomputed{}, matrix, y)).Definition().Search,
		must(s.Fit(t.Context(), nil, own, numbers, y)).Definition().Search,
	} {
		if !reflect.DeepEqual(got, expected) {
			t.Errorf("got %+v, expected %+v", got, expected)
		}
	}
}

func TestResultsIgnoreThreads(t *testing.T) {
	x, y := generateSet(generate.Surface, 100, 0.1)
	for _, memory := range []int64{0, 8 << 20} {
		fit := func(threads int) mercer.Definition[data.Vector] {
			return must(tune.Settings{Threads: threads, Memory: memory}.Fit(t.Context(), nil, kernel.RBF{}, x, y)).Definition()
		}
		if !reflect.DeepEqual(fit(1), fit(4)) {
			t.Errorf("with a memory limit of %d, the threads changed the model", memory)
		}
	}
}

func TestTiesGoToTheSimplerModelAndFailedTrialsLose(t *testing.T) {
	x, y := generateSet(generate.Circles, 60, 0.01)
	m := must(tune.Settings{Grid: &tune.Grid{C: []float64{100, 10}, Gamma: []float64{2, 1}}}.Fit(t.Context(), nil, kernel.RBF{}, x, y))
	if best := getBestTrial(t, m); best.Point != (mercer.Point{C: 10, Gamma: 1}) || *best.Score != 1 {
		t.Errorf("%+v won", best)
	}
	copy(y.Values, slices.Repeat([]float64{1}, 30))
	m = must(tune.Settings{Grid: &tune.Grid{Nu: []float64{0.45, 0.99}}}.Fit(t.Context(), mercer.NuSVC{}, kernel.RBF{Gamma: 20}, x, y))
	if lost := m.Definition().Search.Trials[1]; lost.Score != nil || !strings.Contains(lost.Fault, "infeasible") || getBestTrial(t, m).Nu != 0.45 {
		t.Errorf("%+v", m.Definition().Search)
	}
	_, err := tune.Settings{Tolerance: 1e-300, Grid: &tune.Grid{C: []float64{10, 100}}}.Fit(t.Context(), nil, kernel.RBF{}, x, y)
	if err == nil || !strings.Contains(err.Error(), "did not converge") {
		t.Errorf("with no fit that converges: %v", err)
	}
}

func TestTimeoutKeepsTheBestSoFar(t *testing.T) {
	x, y := generateSet(generate.Moons, 60, 0.2)
	for _, fits := range []int32{1, 20} {
		synctest.Test(t, func(t *testing.T) {
			var done atomic.Int32
			s := tune.Settings{Threads: 1, Timeout: time.Hour, Progress: func(mercer.Progress) {
				if done.Add(1) == fits {
					time.Sleep(2 * time.Hour)
				}
			}}
			m := must(s.Fit(t.Context(), nil, kernel.RBF{}, x, y))
			if search := m.Definition().Search; !search.TimedOut || (search.Best >= 0) != (fits > 5) || len(search.Trials) > 4 || !m.Summary().Converged {
				t.Errorf("after %d fits: %+v", fits, search)
			}
		})
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := (tune.Settings{Timeout: time.Hour, Progress: func(mercer.Progress) { cancel() }}).Fit(ctx, nil, kernel.RBF{}, x, y); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled search returned %v", err)
	}
}

func TestInvalidSettings(t *testing.T) {
	x, y := generateSet(generate.Moons, 20, 0.1)
	byClass := make([]int, 20)
	for row, class := range y.Values {
		byClass[row] = int(max(0, class))
	}
	for cause, s := range map[string]tune.Settings{
		"at least 2 folds":   {Folds: 1},
		"there are only 20":  {Folds: 21},
		"groups for 1":       {Groups: []int{1}},
		"there are only 1":   {Groups: make([]int, 20)},
		"only one class":     {Groups: byClass},
		"holds out 20 of":    {FoldOf: make([]int, 20)},
		"can't be a fold -2": {FoldOf: slices.Repeat([]int{-2}, 20)},
		"doesn't suit":       {Metric: metric.RMSE},
		"values of nu":       {Grid: &tune.Grid{Nu: []float64{0.5}}},
		"C = NaN":            {Grid: &tune.Grid{C: []float64{math.NaN()}}},
		"memory limit":       {Memory: 1000},
	} {
		if _, err := s.Fit(t.Context(), nil, kernel.RBF{}, x, y); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, expected an error with %q", err, cause)
		}
	}
}
