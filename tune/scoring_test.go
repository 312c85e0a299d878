package tune_test

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
	"github.com/mercer-ml/mercer/tune"
)

// generateRareClass returns rows whose log-odds of class 1 are offset + slope·x₁.
func generateRareClass(seed uint64, rowCount int, offset, slope float64) (x data.Slice[data.Vector], y data.Target) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range rowCount {
		v := data.Point(random.NormFloat64(), random.NormFloat64(), random.NormFloat64())
		class := 0.0
		if random.Float64() < 1/(1+math.Exp(-offset-slope*v.Value[0])) {
			class = 1
		}
		x, y.Values = append(x, v), append(y.Values, class)
	}
	return x, y
}

func TestWeakSignalWithARareClassNearsTheOptimalAUC(t *testing.T) {
	testX, testY := generateRareClass(0, 3000, -2, 0.8)
	optimal := metric.Results{Truth: testY, Predicted: testY, Classes: data.Numbers(0, 1)}
	for _, v := range testX {
		optimal.Scores = append(optimal.Scores, v.Value[:1])
	}
	x, y := generateRareClass(1, 1000, -2, 0.8)
	m := must(tune.Settings{Folds: 3}.Fit(t.Context(), nil, kernel.RBF{}, x, y))
	fitted := optimal
	fitted.Scores = must(m.Scores(t.Context(), testX))
	if got, expected := must(metric.AUC.Score(fitted)), must(metric.AUC.Score(optimal)); got < expected-0.025 {
		t.Errorf("the AUC of %+v is %v, and the optimum is %v", m.Definition().Method, got, expected)
	}
}

func TestDefaultMethodAndMetric(t *testing.T) {
	balanced, byLabel := mercer.ClassWeights{Balanced: true}, mercer.ClassWeights{ByLabel: map[string]float64{"1": 3}}
	for _, c := range []struct {
		offset, slope float64
		settings      tune.Settings
		method        mercer.Method
		expected      string
	}{
		{0, 1, tune.Settings{}, nil, "svc accuracy"},
		{-2, 0.5, tune.Settings{}, nil, "logistic log_loss"},
		{-2, 0.5, tune.Settings{Metric: metric.AUC}, nil, "logistic auc"},
		{-20, 25, tune.Settings{}, nil, "svc balanced_accuracy"},
		{-2, 0.5, tune.Settings{}, mercer.SVC{}, "svc balanced_accuracy"},
		{-2, 0.5, tune.Settings{Probability: true}, mercer.SVC{C: 1}, "svc log_loss"},
		{-2, 0.5, tune.Settings{Grid: tune.LIBSVMGrid()}, nil, "svc accuracy"},
		{0, 1, tune.Settings{}, mercer.Logistic{ClassWeights: balanced}, "logistic balanced_accuracy"},
		{-2, 0.5, tune.Settings{}, mercer.SVC{ClassWeights: byLabel}, "svc accuracy"},
	} {
		x, y := generateRareClass(1, 100, c.offset, c.slope)
		d := must(c.settings.Fit(t.Context(), c.method, kernel.RBF{Gamma: 0.3}, x, y)).Definition()
		if got := d.Method.Name() + " " + d.Search.Metric; got != c.expected {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

// predictHeldOut fits each fold separately, and returns the held-out predictions with the scores.
func predictHeldOut(t *testing.T, s tune.Settings, method mercer.Method, x samples, y data.Target) metric.Results {
	r := metric.Results{Truth: y, Predicted: data.Target{Values: make([]float64, y.Len())}, Scores: make([][]float64, y.Len())}
	for fold := range slices.Max(s.FoldOf) + 1 {
		training, heldOut := splitRows(s.FoldOf, fold)
		m := must(s.Settings.Fit(t.Context(), method, kernel.RBF{Gamma: 0.3}, data.Subset(x, training), y.Subset(training)))
		predicted, scores := must(m.Predict(t.Context(), data.Subset(x, heldOut))), must(m.Scores(t.Context(), data.Subset(x, heldOut)))
		for i, row := range heldOut {
			r.Predicted.Values[row], r.Scores[row], r.Classes = predicted.Values[i], scores[i], m.Definition().Classes
		}
	}
	if method.Task() == mercer.Regression {
		r.Scores = nil
	}
	return r
}

func TestScoresArePooledOverFolds(t *testing.T) {
	const rowCount = 30
	for _, m := range metric.All() {
		if m == metric.LogLoss {
			continue // It is a mean over rows, as accuracy is.
		}
		var x samples
		var method mercer.Method = mercer.SVC{C: 10}
		x, y := generateRareClass(1, rowCount, -2, 3)
		if m.ForRegression() {
			method = mercer.Ridge{C: 10}
			x, y = generateSet(generate.Surface, rowCount, 0.1)
		}
		for _, foldCount := range []int{rowCount - 8, rowCount} {
			s := tune.Settings{Tolerance: 1e-8, Metric: m, FoldOf: assignRoundRobin(rowCount, foldCount)}
			got := must(s.CrossValidate(t.Context(), method, kernel.RBF{Gamma: 0.3}, x, y)).Score
			if expected := must(m.Score(predictHeldOut(t, s, method, x, y))); math.Abs(got-expected) > 1e-6 {
				t.Errorf("%v over %d folds is %v, expected %v", m, foldCount, got, expected)
			}
		}
	}
}

func TestTrialsScoreTheCalibratedModelWithItsClassWeights(t *testing.T) {
	x, y := generateRareClass(1, 200, -2, 1)
	method := mercer.SVC{C: 1, ClassWeights: mercer.ClassWeights{ByLabel: map[string]float64{"1": 3}}}
	s := tune.Settings{Probability: true, Tolerance: 1e-8, FoldOf: assignRoundRobin(200, 3)}
	m := must(s.Fit(t.Context(), method, kernel.RBF{Gamma: 0.3}, x, y))
	r := predictHeldOut(t, s, method, x, y)
	var classWeights [2]float64
	for _, class := range y.Values {
		r.Weights = append(r.Weights, 1+2*class)
		classWeights[int(class)] += 1 + 2*class
	}
	if got, expected := *getBestTrial(t, m).Score, must(metric.Accuracy.Score(r)); math.Abs(got-expected) > 1e-9 {
		t.Errorf("the score is %v, expected %v", got, expected)
	}
	search, expected := m.Definition().Search, slices.Max(classWeights[:])/(classWeights[0]+classWeights[1])
	if !search.ClassWeighted || math.Abs(*search.Baseline-expected) > 1e-9 {
		t.Errorf("the baseline is %v, expected %v", *search.Baseline, expected)
	}
}

func TestRegressionSearchIgnoresTheTargetsUnit(t *testing.T) {
	x, y := generateSet(generate.Surface, 60, 0.1)
	var scores []float64
	for range 2 {
		scores = append(scores, *getBestTrial(t, must(tune.Settings{Metric: metric.R2, Folds: 3}.Fit(t.Context(), nil, kernel.RBF{}, x, y))).Score)
		for row := range y.Values {
			y.Values[row] *= 1000
		}
	}
	if math.Abs(scores[0]-scores[1]) > 1e-3 {
		t.Errorf("R² is %v", scores)
	}
}

func TestTimeoutKeepsEveryFinishedTrial(t *testing.T) {
	const foldCount, trialCount, finishedCount = 5, 11, 3
	x, y := generateSet(generate.Moons, 60, 0.2)
	s := tune.Settings{Threads: 1, Tolerance: 1e-8, Grid: tune.LIBSVMGrid()}
	fit := func() *mercer.Search {
		return must(s.Fit(t.Context(), nil, kernel.RBF{Gamma: 1}, x, y)).Definition().Search
	}
	expected := fit()
	s.Checkpoint = filepath.Join(t.TempDir(), "checkpoint")
	synctest.Test(t, func(t *testing.T) {
		var fitCount atomic.Int32
		limited := s
		limited.Timeout, limited.Progress = time.Minute, func(mercer.Progress) {
			if fitCount.Add(1) == finishedCount*foldCount+1 {
				time.Sleep(2 * time.Minute)
			}
		}
		search := must(limited.Fit(t.Context(), nil, kernel.RBF{Gamma: 1}, x, y)).Definition().Search
		if !search.TimedOut || len(search.Trials) != finishedCount {
			t.Errorf("expected %d trials, got %+v", finishedCount, search)
		}
	})
	// The restored trials report once, each other fit once, and the final fit starts again from zero.
	var fractions []float64
	s.Progress = func(p mercer.Progress) { fractions = append(fractions, p.Fraction) }
	resumed := fit()
	if math.Abs(fractions[0]-float64(finishedCount)/trialCount) > 1e-9 || resumed.TimedOut || len(resumed.Trials) != trialCount {
		t.Fatalf("resumed at %v with %+v", fractions[0], resumed)
	}
	for i, trial := range resumed.Trials {
		if *trial.Score != *expected.Trials[i].Score {
			t.Errorf("%v scores %v, expected %v", trial.Point, *trial.Score, *expected.Trials[i].Score)
		}
	}
}
