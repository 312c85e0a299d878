package tune_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
	"github.com/mercer-ml/mercer/tune"
)

func TestPredictionsAreThoseOfFitsWithoutTheirRows(t *testing.T) {
	x, y := generateSet(generate.Surface, 90, 0.1)
	var p tune.Predictions
	m := must(tune.Settings{Grid: &tune.Grid{C: []float64{1, 10}}, Predictions: &p}.Fit(t.Context(), mercer.Ridge{}, kernel.RBF{Gamma: 1}, x, y))
	best := getBestTrial(t, m)
	if len(p.Rows) != y.Len() || !reflect.DeepEqual(p.Truth, y) {
		t.Fatalf("the predictions are of the rows %v", p.Rows)
	}
	for fold := range 5 {
		kept, held := splitRows(p.Folds, fold)
		plain := must(mercer.Fit(t.Context(), mercer.Ridge{C: best.C}, kernel.RBF{Gamma: 1}, data.Subset(x, kept), y.Subset(kept)))
		if expected := must(plain.Predict(t.Context(), data.Subset(x, held))); !floats.EqualApprox(p.Predicted.Subset(held).Values, expected.Values, 1e-3) {
			t.Errorf("fold %d has the predictions %v, expected %v", fold, p.Predicted.Subset(held).Values, expected.Values)
		}
	}
}

func TestAutoPredictionsCoverEveryRowAndKeepTheModel(t *testing.T) {
	t.Parallel()
	x, y := generateRareClass(1, 400, -1.5, 2)
	var p tune.Predictions
	m, plain := must(tune.Settings{Predictions: &p}.FitAuto(t.Context(), x, y)), must(tune.Settings{}.FitAuto(t.Context(), x, y))
	if !reflect.DeepEqual(m.Definition().Functions, plain.Definition().Functions) || m.Definition().Search.Folds == 5 || len(p.Rows) != y.Len() {
		t.Fatalf("there are %d predictions after a search on %d folds, or they changed the model", len(p.Rows), m.Definition().Search.Folds)
	}
	loss := must(metric.LogLoss.Score(metric.Results{Truth: p.Truth, Predicted: p.Predicted, Classes: p.Classes, Probabilities: p.Probabilities}))
	if score := *getBestTrial(t, m).Score; math.Abs(loss-score) > 0.15*score {
		t.Errorf("the predictions have the log loss %v, and the search %v", loss, score)
	}
}

func TestRecallGoalHoldsOnNewRows(t *testing.T) {
	t.Parallel()
	x, y := generateRareClass(1, 600, -2, 2)
	testX, testY := generateRareClass(2, 3000, -2, 2)
	s := tune.Settings{Threshold: mercer.ThresholdGoal{Recall: 0.8}}
	calibrated := s
	calibrated.Probability, calibrated.Grid = true, &tune.Grid{C: []float64{0.3, 3}}
	for name, m := range map[string]*mercer.Model[data.Vector]{
		"automatic":  must(s.FitAuto(t.Context(), x, y)),
		"calibrated": must(calibrated.Fit(t.Context(), mercer.SVC{}, kernel.RBF{}, x, y)),
		"plain fit":  must(s.Settings.Fit(t.Context(), mercer.Logistic{}, kernel.RBF{}, x, y)),
	} {
		recall := floats.Dot(must(m.Predict(t.Context(), testX)).Values, testY.Values) / floats.Sum(testY.Values)
		standardError := math.Sqrt(0.8 * 0.2 * (1/floats.Sum(y.Values) + 1/floats.Sum(testY.Values)))
		if stored := m.Definition().Threshold.Recall; math.Abs(recall-0.8) > 2.5*standardError || stored < 0.8 || stored > 0.81 {
			t.Errorf("%s: the recall is %.3f on new rows (standard error %.3f), and %.3f out of fold", name, recall, standardError, stored)
		}
	}
}

func TestTrialsAreScoredAtTheirThreshold(t *testing.T) {
	x, y := generateRareClass(1, 300, -2.5, 1.5)
	for _, goal := range []mercer.ThresholdGoal{{Best: true}, {Recall: 0.7}, {Value: new(0.2)}} {
		var p tune.Predictions
		s := tune.Settings{Threshold: goal, Metric: metric.F1, Grid: &tune.Grid{C: []float64{0.5}}, Predictions: &p}
		score := *getBestTrial(t, must(s.Fit(t.Context(), mercer.Logistic{}, kernel.RBF{}, x, y))).Score
		if expected := must(metric.F1.Score(metric.Results{Truth: p.Truth, Predicted: p.Predicted})); math.Abs(score-expected) > 1e-12 || score < 0.3 {
			t.Errorf("%+v: the trial has the F1 %v, and its predictions %v", goal, score, expected)
		}
	}
}

func TestThresholdAndTimeOrderIgnoreClusterAndResumption(t *testing.T) {
	t.Parallel()
	x, y := generateRareClass(1, 100, -1, 2)
	base := tune.Settings{Threshold: mercer.ThresholdGoal{Best: true}, Probability: true, Times: floats.Span(make([]float64, y.Len()), 0, 1)}
	for name, fit := range map[string]func(context.Context, tune.Settings) (*mercer.Model[data.Vector], error){
		"automatic": func(ctx context.Context, s tune.Settings) (*mercer.Model[data.Vector], error) {
			return s.FitAuto(ctx, x, y)
		},
		"grid": func(ctx context.Context, s tune.Settings) (*mercer.Model[data.Vector], error) {
			s.Grid = &tune.Grid{C: []float64{1, 4}}
			return s.Fit(ctx, mercer.SVC{}, kernel.RBF{}, x, y)
		},
		"plain fit": func(ctx context.Context, s tune.Settings) (*mercer.Model[data.Vector], error) {
			return s.Settings.Fit(ctx, mercer.SVC{}, kernel.RBF{}, x, y)
		},
	} {
		serialize := func(ctx context.Context, s tune.Settings) []byte {
			var file bytes.Buffer
			must(must(fit(ctx, s)).WriteTo(&file))
			return file.Bytes()
		}
		expected := serialize(t.Context(), base)
		if !bytes.Equal(serialize(exec.Attach(t.Context(), exec.Distributed{Remote: instantRemote{serialRemote{}}}), base), expected) {
			t.Errorf("%s: a cluster gives another model", name)
		}
		s := base
		s.Checkpoint = filepath.Join(t.TempDir(), "checkpoint")
		cancelHalfway(t, s, fit)
		// A solver that resumes from a saved state reaches the optimum within the tolerance, but counts other iterations.
		resumed, uninterrupted := must(fit(t.Context(), s)), must(mercer.Read(bytes.NewReader(expected)))
		actualThreshold, expectedThreshold := resumed.Definition().Threshold, uninterrupted.Definition().Threshold
		if actualThreshold.Class != expectedThreshold.Class || math.Abs(actualThreshold.Value-expectedThreshold.Value) > 0.005 {
			t.Errorf("%s: a resumed fit has the threshold %+v, expected %+v", name, actualThreshold, expectedThreshold)
		}
		if !floats.EqualApprox(slices.Concat(must(resumed.Probabilities(t.Context(), x))...), slices.Concat(must(uninterrupted.Probabilities(t.Context(), x))...), 0.005) {
			t.Errorf("%s: a resumed fit gives other probabilities", name)
		}
	}
}

// generateDriftingSeries returns two rows a day, in random order within each part. The target's level rises steadily.
func generateDriftingSeries(trainingDays, testDays int) (training, test *table.Dataset) {
	random := rand.New(rand.NewPCG(1, 2))
	build := func(firstDay, dayCount int) *table.Dataset {
		text := "day,load,demand\n"
		for _, i := range random.Perm(2 * dayCount) {
			day, load := firstDay+i/2, random.NormFloat64()
			text += fmt.Sprintf("%s,%.4f,%.4f\n", time.Date(2024, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), load,
				math.Sin(load)+0.04*float64(day)+0.1*random.NormFloat64())
		}
		return must(must(table.Read(context.Background(), strings.NewReader(text), "series.csv", table.Options{})).Assign(table.Roles{Target: "demand"}))
	}
	return build(0, trainingDays), build(trainingDays, testDays)
}

func TestTimeOrderedScoreIsCloseToTheLaterError(t *testing.T) {
	t.Parallel()
	training, test := generateDriftingSeries(150, 25)
	for name, fit := range map[string]func(tune.Settings) (*mercer.Model[data.Vector], error){
		"automatic": func(s tune.Settings) (*mercer.Model[data.Vector], error) {
			return s.FitAutoTable(t.Context(), training)
		},
		"adaptive": func(s tune.Settings) (*mercer.Model[data.Vector], error) {
			return s.FitTable(t.Context(), mercer.Ridge{}, kernel.RBF{}, training)
		},
	} {
		computeErrorRatio := func(s tune.Settings) float64 {
			m := must(fit(s))
			later := must(metric.RMSE.Score(metric.Results{Truth: test.Y, Predicted: must(m.PredictTable(t.Context(), test.Table))}))
			return *getBestTrial(t, m).Score / later
		}
		ordered, shuffled := computeErrorRatio(tune.Settings{Times: must(training.Table.ParseTimes("day"))}), computeErrorRatio(tune.Settings{})
		if t.Logf("%s: the score is %.2f of the later error in time order, and %.2f with shuffled folds", name, ordered, shuffled); ordered < 0.8 || ordered > 1.25 || shuffled > 0.4 {
			t.Fail()
		}
	}
}

func TestTimeFoldsSeeOnlyEarlierRows(t *testing.T) {
	t.Parallel()
	x, y := generateSet(generate.Surface, 120, 0.1)
	times := make([]float64, y.Len())
	for row := range times {
		times[row] = float64(row * 7 % 17) // with ties, and out of order
	}
	var p tune.Predictions
	s := tune.Settings{Times: times, Predictions: &p}
	must(s.CrossValidate(t.Context(), mercer.Ridge{}, kernel.RBF{}, x, y))
	previousStart := 0.0
	for fold := range 5 {
		_, indices := splitRows(p.Folds, fold)
		var held, earlier []int
		start := math.Inf(1)
		for _, i := range indices {
			held, start = append(held, p.Rows[i]), min(start, times[p.Rows[i]])
		}
		for row, own := range times {
			if own < start {
				earlier = append(earlier, row)
			}
		}
		plain := must(mercer.Fit(t.Context(), mercer.Ridge{}, kernel.RBF{}, data.Subset(x, earlier), y.Subset(earlier)))
		if expected := must(plain.Predict(t.Context(), data.Subset(x, held))); start <= previousStart || !floats.EqualApprox(p.Predicted.Subset(indices).Values, expected.Values, 1e-3) {
			t.Errorf("fold %d starts at %v after %v, or was not fitted to the earlier rows", fold, start, previousStart)
		}
		previousStart = start
	}

	// The automatic search numbers its folds in the same way.
	expected := slices.Clone(p.Folds)
	if must(s.FitAuto(t.Context(), x, y)); !slices.Equal(p.Folds, expected) {
		t.Errorf("the automatic search has the folds %v, expected %v", p.Folds, expected)
	}
}

// The classes depend on the time alone, in runs. Shuffled folds find neighbors in the same run, but the future has none.
func TestCalibrationFollowsTheTimeOrder(t *testing.T) {
	var x data.Slice[data.Vector]
	var y data.Target
	var times []float64
	for row := range 240 {
		x, y.Values, times = append(x, data.Point(float64(row))), append(y.Values, float64(row/10%2)), append(times, float64(row))
	}
	for _, centers := range []int{0, 100} {
		computeSlope := func(times []float64) float64 {
			s := mercer.Settings{Probability: true, Scale: data.ScaleNone, Centers: centers, Times: times}
			return must(s.Fit(t.Context(), mercer.SVC{}, kernel.RBF{Gamma: 0.05}, x, y)).Definition().Calibration.Sigmoids[0].Slope
		}
		if ordered, shuffled := computeSlope(times), computeSlope(nil); ordered > 0.5 || shuffled < 2 {
			t.Errorf("with %d centers, the sigmoid has the slope %v in time order, and %v with shuffled folds", centers, ordered, shuffled)
		}
	}
}

func TestTimeOrderErrors(t *testing.T) {
	x, y := generateSet(generate.Moons, 40, 0.1)
	rising := floats.Span(make([]float64, y.Len()), 0, 1)
	for expected, s := range map[string]tune.Settings{
		"but there are only 1":      {Times: make([]float64, y.Len())},
		"need 4 distinct times":     {Times: y.Values, Folds: 3},
		"no fold can be fitted":     {Times: y.Values},
		"40 rows, but 1 times":      {Times: []float64{1}},
		"the time is NaN":           {Times: slices.Repeat([]float64{math.NaN()}, y.Len())},
		"keep groups together":      {Times: rising, Groups: make([]int, y.Len())},
		"no row is earlier than fo": {Times: rising, FoldOf: assignRoundRobin(y.Len(), 4)},
	} {
		if _, err := s.Fit(t.Context(), nil, kernel.RBF{}, x, y); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got the error %v, expected %q", err, expected)
		}
	}
}
