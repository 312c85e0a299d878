package tune_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
	"github.com/mercer-ml/mercer/tune"
)

const stepNoise = 0.3

// generateSteps returns a target with a threshold, an interaction and noise of deviation stepNoise. Only the first three
// features matter, and they don't depend on noiseCount.
func generateSteps(seed uint64, rowCount, noiseCount int) (x data.Slice[data.Vector], y data.Target) {
	random, noise := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
	for range rowCount {
		v := []float64{random.NormFloat64(), 100 * math.Exp(random.NormFloat64()), random.Float64()}
		target := v[0]*v[2] + stepNoise*random.NormFloat64()
		if v[1] > 100 {
			target += 1.5
		}
		for range noiseCount {
			v = append(v, noise.NormFloat64())
		}
		x, y.Values = append(x, data.Point(v...)), append(y.Values, target)
	}
	return x, y
}

func mapTarget(y data.Target, f func(float64) float64) (mapped data.Target) {
	for _, value := range y.Values {
		mapped.Values = append(mapped.Values, f(value))
	}
	return mapped
}

func computeScore(t *testing.T, m metric.Metric, model *mercer.Model[data.Vector], x samples, y data.Target) float64 {
	t.Helper()
	return must(m.Score(metric.Results{Truth: y, Predicted: must(model.Predict(t.Context(), x))}))
}

func getChosenCandidate(m *mercer.Model[data.Vector]) string {
	candidates := m.Definition().Search.Candidates
	return candidates[slices.IndexFunc(candidates, func(c mercer.Candidate) bool { return c.Chosen })].Description
}

func TestAutoToleratesNoiseColumns(t *testing.T) {
	t.Parallel()
	var errorsByCount []float64
	for _, noiseCount := range []int{0, 50} {
		x, y := generateSteps(1, 1500, noiseCount)
		testX, testY := generateSteps(2, 1500, noiseCount)
		m := must(tune.Settings{}.FitAuto(t.Context(), x, y))
		errorsByCount = append(errorsByCount, computeScore(t, metric.RMSE, m, testX, testY))
		if columns := m.ColumnWeights(); len(columns) != 3+noiseCount || columns[0].Share+columns[1].Share+columns[2].Share < 0.8 ||
			slices.ContainsFunc(columns[:3], func(c mercer.ColumnWeight) bool { return c.Name > "x3" || len(c.Name) > 2 }) {
			t.Errorf("with %d noise columns, the weights are %v", noiseCount, columns)
		}
	}
	if clean, noisy := errorsByCount[0], errorsByCount[1]; clean > 1.15*stepNoise || noisy > 1.1*clean {
		t.Errorf("the RMSE is %v, and %v with 50 noise columns; the optimum is %v", clean, noisy, stepNoise)
	}
}

func TestLearnWeightsRemovesNoiseColumns(t *testing.T) {
	t.Parallel()
	x, y := generateSteps(1, 500, 20)
	testX, testY := generateSteps(2, 500, 20)
	for _, k := range []kernel.Numeric{kernel.RBF{}, kernel.Manhattan{}} {
		plain := must(mercer.Fit(t.Context(), mercer.SVR{}, k, x, y))
		weighted := must(mercer.Settings{LearnWeights: true}.Fit(t.Context(), mercer.SVR{}, k, x, y))
		if before, after := computeScore(t, metric.RMSE, plain, testX, testY), computeScore(t, metric.RMSE, weighted, testX, testY); after > 0.85*before {
			t.Errorf("%T: the RMSE is %v with weights, and %v without", k, after, before)
		}
	}
	_, errLinear := mercer.Settings{LearnWeights: true}.Fit(t.Context(), nil, kernel.Linear{}, x, y)
	_, errOneClass := mercer.Settings{LearnWeights: true}.Fit(t.Context(), mercer.OneClass{}, kernel.RBF{}, x, y)
	if errLinear == nil || errOneClass == nil {
		t.Errorf("a linear kernel and a one-class model gave the errors %v and %v", errLinear, errOneClass)
	}
}

// Weights that had seen the held-out targets would score these labels well above chance.
func TestAutoScoresShuffledLabelsNearChance(t *testing.T) {
	t.Parallel()
	x, y := generateSteps(3, 300, 20)
	for row, other := range rand.New(rand.NewPCG(4, 4)).Perm(y.Len()) {
		y.Values[other] = float64(row % 2)
	}
	m := must(tune.Settings{Folds: 3, Metric: metric.AUC}.FitAuto(t.Context(), x, y))
	if score := *getBestTrial(t, m).Score; math.Abs(score-0.5) > 0.09 || !m.HasProbabilities() {
		t.Errorf("the AUC is %v, and HasProbabilities is %v", score, m.HasProbabilities())
	}
}

func TestAutoModelIsOrdinary(t *testing.T) {
	t.Parallel()
	x, y := generateSteps(1, 300, 1)
	testX, testY := generateSteps(2, 300, 1)
	y, testY = mapTarget(y, math.Exp), mapTarget(testY, math.Exp)
	m := must(tune.Settings{}.FitAuto(t.Context(), x, y))
	if r2 := computeScore(t, metric.R2, m, testX, testY); m.Definition().TargetTransform == nil || r2 < 0.6 {
		t.Errorf("a skewed target gave R² %v with %s", r2, getChosenCandidate(m))
	}
	path := filepath.Join(t.TempDir(), "model")
	must(0, m.Save(path))
	loaded, expected := must(mercer.Load(path)), must(m.Predict(t.Context(), testX))
	if actual := must(loaded.Predict(t.Context(), testX)); !slices.Equal(actual.Values, expected.Values) || !reflect.DeepEqual(loaded.ColumnWeights(), m.ColumnWeights()) {
		t.Error("the loaded model differs from the saved one")
	}
	if one := must(loaded.PredictOne(testX[0])); math.Abs(one-expected.Values[0]) > 1e-9 {
		t.Errorf("PredictOne gives %v, expected %v", one, expected.Values[0])
	}
	for actual, expected := range data.Zip(loaded.SupportVectors().At(5), x[loaded.Definition().Rows[5]]) {
		if math.Abs(actual-expected) > 1e-6 {
			t.Errorf("a support vector has the feature %v, expected %v", actual, expected)
		}
	}
	small, _, err := loaded.Shrink(t.Context(), 100, x)
	if r2 := computeScore(t, metric.R2, must(small, err), testX, expected); r2 < 0.95 {
		t.Errorf("the shrunk model's predictions have R² %v against the whole one's", r2)
	}
}

func TestAutoIgnoresThreadsClusterAndResumption(t *testing.T) {
	t.Parallel()
	x, y := generateSteps(1, 150, 1)
	y = mapTarget(y, func(value float64) float64 { return max(0, min(math.Floor(value), 2)) })
	fit := func(ctx context.Context, s tune.Settings) []byte {
		var file bytes.Buffer
		must(must(s.FitAuto(ctx, x, y)).WriteTo(&file))
		return file.Bytes()
	}
	expected := fit(t.Context(), tune.Settings{Threads: 1})
	if !bytes.Equal(fit(exec.Attach(t.Context(), exec.Distributed{Remote: instantRemote{serialRemote{}}}), tune.Settings{}), expected) {
		t.Error("a cluster gives another model")
	}
	s := tune.Settings{Threads: 4, Checkpoint: filepath.Join(t.TempDir(), "checkpoint")}
	cancelHalfway(t, s, func(ctx context.Context, s tune.Settings) (*mercer.Model[data.Vector], error) {
		return s.FitAuto(ctx, x, y)
	})
	if !bytes.Equal(fit(t.Context(), s), expected) {
		t.Error("a resumed search on four threads gives another model")
	}
}

// cancelHalfway cancels fit once its progress exceeds 0.5. The content of s.Checkpoint is then the same on every run: one
// thread fixes the order of the jobs, and the bubble's clock does not advance, so no solver saves a periodic state.
func cancelHalfway(t *testing.T, s tune.Settings, fit func(context.Context, tune.Settings) (*mercer.Model[data.Vector], error)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		s.Threads, s.Progress = 1, func(p mercer.Progress) {
			if p.Fraction > 0.5 {
				cancel()
			}
		}
		if _, err := fit(ctx, s); !errors.Is(err, context.Canceled) {
			t.Fatalf("error = %v, expected context.Canceled", err)
		}
	})
}

// instantRemote is a serialRemote whose tasks take no added time.
type instantRemote struct{ serialRemote }

func (r instantRemote) Run(ctx context.Context, request exec.BatchRequest, _ exec.RunOptions, visit func(int, []byte) error) error {
	return r.serve(ctx, request, 0, visit)
}

func TestAutoKeepsTheRBFModelForEmbeddings(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 5))
	var x data.Slice[data.Vector]
	var y data.Target
	for row := range 200 {
		v := make([]float64, 300)
		for j := range v {
			v[j] = (random.NormFloat64() + 0.4*float64(row%2*(j%3-1))) / 17
		}
		x, y.Values = append(x, data.Point(v...)), append(y.Values, float64(row%2))
	}
	m := must(tune.Settings{}.FitAuto(t.Context(), x, y))
	if chosen := getChosenCandidate(m); chosen != "svc, rbf" || !m.HasProbabilities() || *getBestTrial(t, m).Score < 0.9 {
		t.Errorf("the search chose %s, with score %v", chosen, *getBestTrial(t, m).Score)
	}
}

func TestAutoLimits(t *testing.T) {
	t.Parallel()
	x, y := generateSet(generate.Moons, 100, 0.2)
	if search := must(tune.Settings{Timeout: time.Nanosecond}.FitAuto(t.Context(), x, y)).Definition().Search; !search.TimedOut || search.Best != -1 {
		t.Errorf("an expired timeout gave %+v", search)
	}
	if _, err := (tune.Settings{Grid: tune.LIBSVMGrid()}).FitAuto(t.Context(), x, y); err == nil || !strings.Contains(err.Error(), "Grid") {
		t.Errorf("a grid gave the error %v", err)
	}
	constant := data.Slice[data.Vector](slices.Repeat([]data.Vector{data.Point(1)}, 100))
	if m := must(tune.Settings{}.FitAuto(t.Context(), constant, y)); m.ColumnWeights() != nil {
		t.Errorf("constant features have the weights %v", m.ColumnWeights())
	}
}
