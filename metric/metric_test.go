package metric_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/metric"
)

func score(t *testing.T, m metric.Metric, r metric.Results) float64 {
	t.Helper()
	value, err := m.Score(r)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-12*max(1, math.Abs(b)) }

func pair(truth, predicted data.Target) metric.Results {
	return metric.Results{Truth: truth, Predicted: predicted}
}

// randomResults has k classes, whole weights from 0 to 3, and few distinct probabilities, so that ties are common.
func randomResults(seed uint64, k int) metric.Results {
	random := rand.New(rand.NewPCG(seed, 0))
	var r metric.Results
	for class := range k {
		r.Classes.Values = append(r.Classes.Values, float64(class))
	}
	for range 200 {
		truth := random.IntN(k)
		p := make([]float64, k)
		for range 6 {
			p[random.IntN(k)] += 1.0 / 8
		}
		p[truth] += 1.0 / 8
		p[random.IntN(k)] += 1.0 / 8
		r.Truth.Values = append(r.Truth.Values, float64(truth))
		r.Predicted.Values = append(r.Predicted.Values, float64(slices.Index(p, slices.Max(p))))
		r.Probabilities = append(r.Probabilities, p)
		r.Weights = append(r.Weights, float64(random.IntN(4)))
	}
	return r
}

func TestClosedForms(t *testing.T) {
	numbers, labels := data.Numbers, data.Labels
	uneven := pair(labels("a", "a", "a", "b", "c"), labels("a", "a", "b", "b", "d"))
	line := pair(numbers(1, 2, 3, 6), numbers(1, 3, 1, 6))
	tied := pair(numbers(0, 0, 1, 1), numbers(0, 0, 0, 1))
	tied.Classes, tied.Scores = numbers(0, 1), [][]float64{{-1}, {0}, {0}, {2}}
	unseen := pair(numbers(0, 7), numbers(0, 0))
	unseen.Classes, unseen.Probabilities = numbers(0, 1), [][]float64{{0.5, 0.5}, {0.5, 0.5}}

	for _, test := range []struct {
		name    string
		metric  metric.Metric
		results metric.Results
		want    float64
	}{
		{"different names", metric.Accuracy, uneven, 3.0 / 5},
		{"a class that is only predicted", metric.BalancedAccuracy, uneven, (2.0/3 + 1 + 0) / 3},
		{"four classes", metric.F1, uneven, (4.0/5 + 2.0/3 + 0 + 0) / 4},
		{"two classes", metric.F1, tied, 2.0 / 3},
		{"two classes", metric.MacroF1, tied, (4.0/5 + 2.0/3) / 2},
		{"10 is later than 9", metric.F1, pair(labels("9", "10", "10"), numbers(9, 9, 9)), 0},
		{"a tie", metric.AUC, tied, 3.5 / 4},
		{"an unseen class", metric.LogLoss, unseen, (1 + 52) * math.Ln2 / 2},
		{"spellings of a number", metric.Accuracy, pair(labels("+1", "2.0", "-0"), numbers(1, 2, 0)), 1},
		{"fractions stay apart", metric.Accuracy, pair(numbers(0.2, 0.7), numbers(0.7, 0.7)), 0.5},
		{"versions stay apart", metric.Accuracy, pair(labels("1.1", "1.10"), labels("1.1", "1.1")), 0.5},
		{"nan as text", metric.Accuracy, pair(labels("nan", "x"), labels("nan", "nan")), 0.5},
		{"line", metric.RMSE, line, math.Sqrt(5.0 / 4)},
		{"line", metric.MAE, line, 3.0 / 4},
		{"line", metric.R2, line, 1 - 5.0/14},
		{"numbers as text", metric.MAE, pair(labels("10", "9"), numbers(10, 10)), 0.5},
		{"huge errors", metric.RMSE, pair(numbers(1e200, -1e200), numbers(0, 0)), 1e200},
		{"constant, missed", metric.R2, pair(numbers(0.1, 0.1, 0.1), numbers(0.1, 0.1, 0.2)), 0},
		{"constant, hit", metric.R2, pair(numbers(0.1, 0.1, 0.1), numbers(0.1, 0.1, 0.1)), 1},
	} {
		if got := score(t, test.metric, test.results); !near(got, test.want) {
			t.Errorf("%v, %s: got %v, want %v", test.metric, test.name, got, test.want)
		}
	}
}

func TestWeightsRepeatAndDropRows(t *testing.T) {
	for seed := range uint64(8) {
		weighted := randomResults(seed, 2+int(seed)%4)
		var rows []int
		repeated := metric.Results{Classes: weighted.Classes}
		for i, weight := range weighted.Weights {
			for range int(weight) {
				rows = append(rows, i)
				repeated.Probabilities = append(repeated.Probabilities, weighted.Probabilities[i])
			}
		}
		repeated.Truth, repeated.Predicted = weighted.Truth.Subset(rows), weighted.Predicted.Subset(rows)
		for _, m := range metric.All() {
			if got, want := score(t, m, weighted), score(t, m, repeated); !near(got, want) {
				t.Errorf("seed %d, %v: %v with weights, %v with repeated rows", seed, m, got, want)
			}
		}
	}
}

func TestBadResults(t *testing.T) {
	for want, spoil := range map[string]func(*metric.Results){
		"no rows":                   func(r *metric.Results) { *r = metric.Results{} },
		"3 predictions for 200":     func(r *metric.Results) { r.Predicted.Values = r.Predicted.Values[:3] },
		"true value 2 is NaN":       func(r *metric.Results) { r.Truth.Values[1] = math.NaN() },
		"not a position among 1":    func(r *metric.Results) { r.Truth.Names = []string{"a"} },
		"1 weights for 200":         func(r *metric.Results) { r.Weights = []float64{1} },
		"row 1 has weight -1":       func(r *metric.Results) { r.Weights[0] = -1 },
		"weights add up to 0":       func(r *metric.Results) { clear(r.Weights) },
		"row 3 has 1 probabilities": func(r *metric.Results) { r.Probabilities[2] = []float64{1} },
		"2 among its probabilities": func(r *metric.Results) { r.Probabilities[0][0] = 2 },
		"1 rows of scores":          func(r *metric.Results) { r.Scores = [][]float64{{1}} },
	} {
		r := randomResults(1, 2)
		spoil(&r)
		_, err := r.Confusion()
		failures := []error{err}
		for _, m := range metric.All() {
			_, err := m.Score(r)
			failures = append(failures, err)
		}
		for _, err := range failures {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got error %v, want %q", err, want)
			}
		}
	}
}

func TestUndefinedScores(t *testing.T) {
	bare := pair(data.Numbers(0, 1), data.Numbers(0, 1))
	undefined := func(m metric.Metric, r metric.Results) {
		if _, err := m.Score(r); !errors.Is(err, metric.ErrUndefined) {
			t.Errorf("%v on %v: got error %v", m, r.Truth, err)
		}
	}
	undefined(metric.AUC, bare)
	undefined(metric.LogLoss, bare)
	for class := range 2 {
		r := randomResults(1, 2)
		r.Truth.Values = slices.Repeat([]float64{float64(class)}, r.Truth.Len())
		undefined(metric.AUC, r)
	}
}

func TestConfusionRefusesRegression(t *testing.T) {
	values := make([]float64, metric.MaxConfusionClasses+1)
	for i := range values {
		values[i] = float64(i)
	}
	if _, err := pair(data.Numbers(values...), data.Numbers(values...)).Confusion(); err == nil {
		t.Error("got no error")
	}
}

func TestNames(t *testing.T) {
	for _, m := range metric.All() {
		text, err := m.MarshalText()
		if err != nil {
			t.Fatal(err)
		}
		var got metric.Metric
		typed := strings.ToUpper(strings.ReplaceAll(string(text), "_", "-"))
		if err := got.UnmarshalText([]byte(typed)); err != nil || got != m {
			t.Errorf("%s read as %v, %v", typed, got, err)
		}
	}
	if err := new(metric.Metric).UnmarshalText([]byte("speed")); err == nil || !strings.Contains(err.Error(), "rmse") {
		t.Errorf("got error %v, want the choices", err)
	}
}

func TestPerfectPredictionsAreBetter(t *testing.T) {
	noisy, perfect := randomResults(3, 3), randomResults(3, 3)
	perfect.Predicted = perfect.Truth
	for i, p := range perfect.Probabilities {
		clear(p)
		p[int(perfect.Truth.Values[i])] = 1
	}
	for _, m := range metric.All() {
		if best, other := score(t, m, perfect), score(t, m, noisy); !m.Better(best, other) || m.Better(other, best) {
			t.Errorf("%v does not prefer %v to %v", m, best, other)
		}
	}
}
