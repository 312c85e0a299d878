package mercer_test

import (
	"encoding/json/v2"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/tune"
)

// modelKind is a small model that exercises some part of the file format.
type modelKind struct {
	name     string
	method   mercer.Method
	kernel   string
	shape    generate.Shape
	settings mercer.Settings
}

var modelKinds = []modelKind{
	{name: "svc", method: mercer.SVC{C: 10}, kernel: "rbf", shape: generate.Moons},
	{"calibrated", mercer.SVC{ClassWeights: mercer.ClassWeights{ByLabel: map[string]float64{"1": 2, "3": 0.5}}},
		"2*laplace[1] + (linear+1)^2", generate.Blobs, mercer.Settings{Probability: true, Scale: data.ScaleStandard}},
	{name: "sparse", method: mercer.NuSVC{Nu: 0.6}, kernel: "rbf", shape: generate.Moons},
	{name: "precomputed", method: mercer.SVC{}, kernel: "precomputed", shape: generate.Moons},
	{name: "table", method: mercer.SVC{NoBias: true}, kernel: "linear", shape: generate.Moons},
	{"svr", mercer.SVR{Epsilon: new(0.0)}, "matern", generate.Surface, mercer.Settings{Probability: true, Scale: data.ScaleMinMax}},
	{name: "tuned", method: mercer.SVR{}, kernel: "rbf", shape: generate.Surface},
	{name: "nu-svr", method: mercer.NuSVR{}, kernel: "poly", shape: generate.Surface},
	{name: "logistic", method: mercer.Logistic{C: 5}, kernel: "rbf", shape: generate.Blobs},
	{"ridge", mercer.Ridge{Lambda: 0.01}, "poly(degree=2)", generate.Surface, mercer.Settings{Space: mercer.SpaceLifted}},
	{"one-class", mercer.OneClass{Nu: 0.4}, "rbf", generate.Circles, mercer.Settings{Probability: true}},
	{"nu-svc", mercer.NuSVC{Nu: 0.3}, "manhattan", generate.Blobs, mercer.Settings{Probability: true}},
	{name: "expression", method: mercer.SVC{}, kernel: "normalize(poly(degree=2))*matern(nu=2.5)[2] + 0.5*cosine + 1", shape: generate.Moons},
	{name: "sigmoid", method: mercer.SVC{}, kernel: "sigmoid(gamma=0.1)", shape: generate.Moons},
	{name: "chi2", method: mercer.SVC{}, kernel: "chi2", shape: generate.Moons},
	{"lifted", mercer.SVC{}, "(linear+1)^3", generate.Moons, mercer.Settings{Space: mercer.SpaceLifted}},
	{name: "binary-logistic", method: mercer.Logistic{}, kernel: "laplace", shape: generate.Moons},
	{"centers-svc", mercer.SVC{}, "rbf", generate.Blobs, mercer.Settings{Centers: 10}},
	{"centers-svr", mercer.SVR{}, "rbf", generate.Surface, mercer.Settings{Centers: 10}},
	{"centers-logistic", mercer.Logistic{}, "rbf", generate.Blobs, mercer.Settings{Centers: 10}},
	{"centers-ridge", mercer.Ridge{}, "rbf", generate.Surface, mercer.Settings{Centers: 10}},
	{name: "shrunk", method: mercer.SVC{}, kernel: "rbf", shape: generate.Moons},
	{"learned-weights", mercer.SVR{}, "manhattan", generate.Surface, mercer.Settings{LearnWeights: true}},
	{name: "learned-kernel", method: mercer.Ridge{}, kernel: "rbf", shape: generate.Surface},
	{"threshold", mercer.Logistic{}, "rbf", generate.Moons, mercer.Settings{Threshold: mercer.ThresholdGoal{Recall: 0.9}}},
	{"positive-class", mercer.SVC{}, "rbf", generate.Moons, mercer.Settings{Threshold: mercer.ThresholdGoal{Positive: "-1"}}},
	{"intervals", mercer.Ridge{}, "rbf", generate.Surface, mercer.Settings{Probability: true}},
	{name: "text", method: mercer.SVC{}, kernel: "rbf", shape: generate.Moons},
}

const kindRows = 30

// rows returns the training rows for seed 1, and others for another seed.
func (k modelKind) rows(tb testing.TB, seed uint64) (data.Samples[data.Vector], data.Target) {
	tb.Helper()
	x, y, err := generate.Set{Shape: k.shape, Rows: kindRows, Noise: 0.1, Seed: seed}.Generate()
	if err != nil {
		tb.Fatal(err)
	}
	var rows data.Builder
	for i := range kindRows {
		v := x.At(i)
		switch k.name {
		case "sparse":
			v.Index = []int{i % 3, 1<<30 + i%2}
		case "chi2":
			v = data.Point(math.Abs(v.Value[0]), math.Abs(v.Value[1]))
		case "precomputed":
			training, _ := modelKind{shape: k.shape}.rows(tb, 1)
			v = data.Vector{Index: []int{0}, Value: []float64{float64(i + 1)}}
			for j := range kindRows {
				v.Index, v.Value = append(v.Index, j+1), append(v.Value, kernel.RBF{}.Eval(x.At(i), training.At(j)))
			}
		}
		rows.Append(v)
	}
	return rows.Matrix(), y
}

func (k modelKind) table(tb testing.TB, x data.Samples[data.Vector], y data.Target) *table.Table {
	tb.Helper()
	text := "width,height,town,day,side\n"
	for i := range x.Len() {
		v, town := x.At(i).Value, []string{"Oslo", "Lima", ""}[i%3]
		if k.name == "text" {
			town = fmt.Sprintf("near stop%d on line%d of side%v", i%7, i%5, y.Values[i])
		}
		text += fmt.Sprintf("%v,%v,%s,2024-%02d-15,side%v\n", 1000*v[0], v[1], town, 1+i%12, y.Values[i])
	}
	read, err := table.Read(tb.Context(), strings.NewReader(text), "table", table.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return read
}

func (k modelKind) fit(tb testing.TB, threads int) (m *mercer.Model[data.Vector]) {
	tb.Helper()
	x, y := k.rows(tb, 1)
	parsed, err := kernel.Parse(k.kernel)
	switch k.settings.Threads = threads; {
	case err != nil:
	case k.name == "table" || k.name == "text":
		d, _ := k.table(tb, x, y).Assign(table.Roles{Target: "side"})
		m, err = k.settings.FitTable(tb.Context(), k.method, parsed, d)
	case k.name == "tuned":
		grid := &tune.Grid{C: []float64{1, 8}, Epsilon: []float64{0, 0.5}}
		m, err = tune.Settings{Settings: k.settings, Grid: grid}.Fit(tb.Context(), k.method, parsed, x, y)
	case k.name == "learned-kernel":
		m, err = fitLearnedKernel(tb, k.settings)
	default:
		m, err = k.settings.Fit(tb.Context(), k.method, parsed, x, y)
	}
	if err == nil && k.name == "shrunk" {
		m, _, err = m.Shrink(tb.Context(), 6, x)
	}
	if err != nil {
		tb.Fatalf("%s: %v", k.name, err)
	}
	return m
}

// fitLearnedKernel fits a log-normal target, on enough rows to learn a kernel.
func fitLearnedKernel(tb testing.TB, s mercer.Settings) (*mercer.Model[data.Vector], error) {
	tb.Helper()
	x, y, err := generate.Set{Shape: generate.Surface, Rows: 80, Noise: 0.1, Seed: 1}.Generate()
	if err != nil {
		return nil, err
	}
	for i := range y.Values {
		y.Values[i] = math.Exp(2*math.Sin(x.At(i).Value[0]) + x.At(i).Value[1])
	}
	return tune.Settings{Settings: s, Folds: 2}.FitAuto(tb.Context(), x, y)
}

// storedAnswers are some samples, and what a stored model said of them when it was written.
type storedAnswers struct {
	Samples       data.Slice[data.Vector] `json:"samples"`
	Predictions   data.Target             `json:"predictions"`
	Scores        [][]float64             `json:"scores"`
	Probabilities [][]float64             `json:"probabilities,omitempty"`
}

func answersOf(t *testing.T, m *mercer.Model[data.Vector], x data.Slice[data.Vector]) (a storedAnswers) {
	var errs [3]error
	a.Samples = x
	a.Predictions, errs[0] = m.Predict(t.Context(), x)
	if a.Scores, errs[1] = m.Scores(t.Context(), x); m.HasProbabilities() {
		a.Probabilities, errs[2] = m.Probabilities(t.Context(), x)
	}
	if err := errors.Join(errs[:]...); err != nil {
		t.Fatal(err)
	}
	return a
}

func (a storedAnswers) numbers() []float64 {
	return slices.Concat(a.Predictions.Values, slices.Concat(a.Scores...), slices.Concat(a.Probabilities...))
}

var storeModels = flag.Bool("store-models", false, "write the stored models that are missing from testdata")

func (k modelKind) store(t *testing.T, path string) {
	m := k.fit(t, 1)
	x, y := k.rows(t, 2)
	if p := m.Definition().Preparation; p != nil {
		x, _ = p.Apply(t.Context(), k.table(t, x, y), 1)
	}
	text, err := json.Marshal(answersOf(t, m, data.Slice[data.Vector]{x.At(0), x.At(1), x.At(2), x.At(3)}), json.FormatNilSliceAsNull(true))
	if err := errors.Join(err, m.Save(path+".model"), os.WriteFile(path+".json", append(text, '\n'), 0o666)); err != nil {
		t.Fatal(err)
	}
}

// TestStoredModels keeps the promise that every version opens older files. Add to them, but never replace one.
func TestStoredModels(t *testing.T) {
	for _, kind := range modelKinds {
		t.Run(kind.name, func(t *testing.T) {
			path := filepath.Join("testdata", "models", kind.name)
			if _, err := os.Stat(path + ".model"); err != nil && *storeModels {
				kind.store(t, path)
			}
			m, errModel := mercer.Load(path + ".model")
			text, errAnswers := os.ReadFile(path + ".json")
			var want storedAnswers
			if err := errors.Join(errModel, errAnswers, json.Unmarshal(text, &want)); err != nil {
				t.Fatal(err)
			}
			got := answersOf(t, m, want.Samples)
			near := func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }
			if !slices.EqualFunc(got.numbers(), want.numbers(), near) || !slices.Equal(got.Predictions.Names, want.Predictions.Names) {
				t.Errorf("got %+v, want %+v", got, want)
			}
			if m.Definition().Preparation != nil {
				x, y := kind.rows(t, 2)
				predicted, err := m.PredictTable(t.Context(), kind.table(t, x, y))
				if err != nil || !slices.Equal(predicted.Values[:len(want.Samples)], want.Predictions.Values) {
					t.Errorf("PredictTable = %v, %v, want %v first", predicted, err, want.Predictions)
				}
			}
		})
	}
}

func TestStoredModelOfStrings(t *testing.T) {
	path, k := filepath.Join("testdata", "models", "strings.model"), kernel.Spectrum{Length: 2}
	if _, err := os.Stat(path); err != nil && *storeModels {
		m, err := mercer.Fit(t.Context(), mercer.SVC{C: 100}, k, data.Slice[string]{"abab", "cdc"}, data.Labels("a", "c"))
		if err != nil || m.Save(path) != nil {
			t.Fatal(err)
		}
	}
	m, err := mercer.LoadWith(path, k)
	if err != nil {
		t.Fatal(err)
	}
	// The words share no pair of letters and have squared lengths 5 and 2, so f(x) = (2k(cdc, x) − 2k(abab, x) + 3)/7.
	scores, err := m.Scores(t.Context(), data.Slice[string]{"ab", "cd"})
	if err != nil || math.Abs(scores[0][0]+1.0/7) > 1e-3 || math.Abs(scores[1][0]-5.0/7) > 1e-3 {
		t.Errorf("the scores are %v (%v)", scores, err)
	}
}
