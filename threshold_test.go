package mercer_test

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
)

func requireValue[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func generateNoisyMoons(rowCount int) (*data.Matrix, data.Target) {
	x, y, err := generate.Set{Shape: generate.Moons, Rows: rowCount, Noise: 0.4, Seed: 3}.Generate()
	return requireValue(x, err), y
}

// The threshold is exactly one row's probability or score, which tests the comparison and the float32 screen.
func TestThresholdDecidesAsItsDefinitionSays(t *testing.T) {
	x, y := generateNoisyMoons(150)
	for _, c := range []struct {
		method      mercer.Method
		probability bool
	}{{mercer.SVC{}, false}, {mercer.SVC{}, true}, {mercer.Logistic{}, false}, {mercer.OneClass{Nu: 0.3}, true}} {
		m := requireValue(mercer.Settings{Probability: c.probability}.Fit(t.Context(), c.method, kernel.RBF{}, x, y))
		classes, scores := m.Definition().Classes, requireValue(m.Scores(t.Context(), x))
		getLabel := classes.Label
		if c.method.Task() == mercer.Novelty {
			classes, getLabel = data.Numbers(-1, 1), func(class int) string { return []string{"outlier", "inlier"}[class] }
		}
		for positive := range 2 {
			values, sign := make([]float64, len(scores)), float64(2*positive-1)
			for row := range values {
				if values[row] = scores[row][0]; m.HasProbabilities() && c.method.Task() == mercer.Classification {
					values[row], sign = requireValue(m.ComputeProbabilities(scores[row]))[positive], 1
				}
			}
			var file bytes.Buffer
			requireValue(requireValue(m.WithThreshold(values[7], getLabel(positive))).WriteTo(&file))
			loaded := requireValue(mercer.Read(&file))
			for row, predicted := range requireValue(loaded.Predict(t.Context(), x)).Values {
				isPositive := sign*values[row] >= sign*values[7]
				if decided := requireValue(loaded.Decide(scores[row])); (decided == classes.Values[positive]) != isPositive ||
					row != 7 && (predicted != decided || requireValue(loaded.PredictOne(x.At(row))) != decided) {
					t.Fatalf("%+v, class %d: %v against the threshold %v gives %v and %v", c, positive, values[row], values[7], decided, predicted)
				}
			}
		}
	}
}

func TestDefaultPositiveClass(t *testing.T) {
	x, y := generateNoisyMoons(150)
	weights := make([]float64, y.Len()) // The earlier class is rare.
	for row, value := range y.Values {
		if weights[row] = 3; value == slices.Min(y.Values) {
			weights[row] = 1
		}
	}
	for _, c := range []struct {
		names    []string
		goal     mercer.ThresholdGoal
		expected int
	}{
		{[]string{"fraud", "ok"}, mercer.ThresholdGoal{Recall: 0.9}, 0},
		{[]string{"fraud", "ok"}, mercer.ThresholdGoal{Recall: 0.9, Positive: "ok"}, 1},
		{[]string{"fraud", "ok"}, mercer.ThresholdGoal{Value: new(0.1)}, 0},
		{[]string{"Negative", "Positive"}, mercer.ThresholdGoal{Recall: 0.9}, 1},
		{[]string{"No", "Yes"}, mercer.ThresholdGoal{Best: true}, 1},
		{nil, mercer.ThresholdGoal{Precision: 0.9}, 1},
	} {
		target := data.Target{Names: c.names}
		for _, weight := range weights {
			target.Values = append(target.Values, (weight-1)/2)
		}
		s := mercer.Settings{Weights: weights, Threshold: c.goal}
		m := requireValue(s.Fit(t.Context(), mercer.SVC{}, kernel.RBF{}, x, target))
		if got := m.Definition().Threshold; got.Class != c.expected || got.Recall < c.goal.Recall || got.Precision < c.goal.Precision {
			t.Errorf("%v with %+v: got %+v, expected the class %d", c.names, c.goal, got, c.expected)
		}
		if s.Threshold = (mercer.ThresholdGoal{}); !reflect.DeepEqual(m.Definition().Functions, requireValue(s.Fit(t.Context(), mercer.SVC{}, kernel.RBF{}, x, target)).Definition().Functions) {
			t.Errorf("%+v changed the model's function", c.goal)
		}
	}
}

func TestThresholdErrors(t *testing.T) {
	x, y := generateNoisyMoons(60)
	threeClasses := data.Numbers(slices.Repeat([]float64{0, 1, 2}, 20)...)
	same := slices.Repeat(data.Slice[data.Vector]{data.Point(1)}, 60)
	for _, c := range []struct {
		goal     mercer.ThresholdGoal
		method   mercer.Method
		x        data.Samples[data.Vector]
		y        data.Target
		expected string
	}{
		{mercer.ThresholdGoal{Best: true}, mercer.SVR{}, x, y, "this is a regression"},
		{mercer.ThresholdGoal{Value: new(0.0)}, mercer.SVC{}, x, threeClasses, "but there are 3"},
		{mercer.ThresholdGoal{Value: new(30.0)}, mercer.Logistic{}, x, y, "from 0 to 1"},
		{mercer.ThresholdGoal{Recall: 80}, mercer.SVC{}, x, y, "at most 1"},
		{mercer.ThresholdGoal{Recall: 0.5, Best: true}, mercer.SVC{}, x, y, "mutually exclusive"},
		{mercer.ThresholdGoal{Best: true, Metric: metric.AUC}, mercer.SVC{}, x, y, "no threshold changes"},
		{mercer.ThresholdGoal{Best: true, Positive: "maybe"}, mercer.SVC{}, x, y, "but the classes are"},
		{mercer.ThresholdGoal{Recall: 0.5}, mercer.OneClass{}, x, data.Target{}, "needs a target"},
		{mercer.ThresholdGoal{Precision: 0.9}, mercer.Logistic{}, same, y, "the highest is 0.5"},
	} {
		if _, err := (mercer.Settings{Threshold: c.goal}).Fit(t.Context(), c.method, kernel.RBF{}, c.x, c.y); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("got the error %v, expected %q", err, c.expected)
		}
	}
	for _, text := range []string{"", "recall", "recall=0", "recall=1.5", "f1=0.5", "=0.5", "NaN", "Inf"} {
		if goal, err := mercer.ParseThreshold(text); err == nil {
			t.Errorf("%q gave %+v", text, goal)
		}
	}
}
