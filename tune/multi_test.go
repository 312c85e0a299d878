package tune_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
	"github.com/mercer-ml/mercer/tune"
)

func TestEachTargetGetsItsOwnSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var x data.Slice[data.Vector]
	y := data.Targets{Names: []string{"smooth", "rough"}, Columns: make([]data.Target, 2)}
	for range 80 {
		u := random.Float64()
		x = append(x, data.Point(u))
		y.Columns[0].Values, y.Columns[1].Values = append(y.Columns[0].Values, u+random.NormFloat64()/5), append(y.Columns[1].Values, math.Sin(25*u))
	}
	m, err := tune.Settings{}.FitMulti(t.Context(), []mercer.Method{mercer.Ridge{C: 10}}, kernel.RBF{}, x, y)
	if err != nil {
		t.Fatal(err)
	}
	for i, column := range y.Columns {
		single, err := tune.Fit(t.Context(), mercer.Ridge{C: 10}, kernel.RBF{}, x, column)
		if err != nil {
			t.Fatal(err)
		}
		if actual, expected := m.Target(i).Definition(), single.Definition(); actual.Kernel != expected.Kernel || !reflect.DeepEqual(actual.Functions, expected.Functions) {
			t.Errorf("target %q has the kernel %v, expected %v and the same function", y.Names[i], actual.Kernel, expected.Kernel)
		}
	}
	if counts := m.VectorCounts(); len(counts) != 2 {
		t.Errorf("the vector counts are %v, expected two kernels", counts)
	}
}

// generateNoiseTargets returns two random targets, one partly missing, beside columns that nearly identify a row. If
// invertsEvenRows is set, those rows have the opposite classes.
func generateNoiseTargets(t *testing.T, rowCount int, invertsEvenRows bool) *table.Dataset {
	random, text := rand.New(rand.NewPCG(7, 8)), "amount,shop,note,complete,partial\n"
	for row := range rowCount {
		text += fmt.Sprintf("%.3f,shop%d,word%d and term%d", random.NormFloat64(), random.IntN(40), random.IntN(30), random.IntN(30))
		for target := range 2 {
			if isYes := random.IntN(2) == 0; target == 1 && row%7 == 0 {
				text += ","
			} else {
				text += fmt.Sprint(",", isYes != (invertsEvenRows && row%2 == 0))
			}
		}
		text += "\n"
	}
	rows, err := table.Read(t.Context(), strings.NewReader(text), "noise", table.Options{})
	if err != nil {
		t.Fatal(err)
	}
	d, err := rows.Assign(table.Roles{Target: "complete,partial", Categories: []string{"shop"}, Text: []string{"note"}})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// If no held-out target reaches a fit, inverting those targets leaves the predictions equal, so the accuracies sum to 1.
func TestHeldOutTargetsDoNotLeakIntoScores(t *testing.T) {
	const rowCount = 120
	for _, learnsWeights := range []bool{false, true} {
		s := tune.Settings{FoldOf: slices.Repeat([]int{0, -1}, rowCount/2), Metric: metric.Accuracy, Grid: new(tune.Grid), LearnWeights: learnsWeights}
		var sums [2]float64
		for _, isInverted := range []bool{false, true} {
			m, err := s.FitMultiTable(t.Context(), []mercer.Method{mercer.SVC{C: 10}}, kernel.RBF{}, generateNoiseTargets(t, rowCount, isInverted))
			if err != nil {
				t.Fatal(err)
			}
			for target := range sums {
				sums[target] += *m.Target(target).Definition().Search.Trials[0].Score
			}
		}
		if math.Abs(sums[0]-1) > 1e-9 || math.Abs(sums[1]-1) > 1e-9 {
			t.Errorf("with LearnWeights=%v the accuracies sum to %v, expected 1 for each target", learnsWeights, sums)
		}
	}
}

func TestTargetsWithEqualKernelsShareVectors(t *testing.T) {
	const rowCount = 60
	d := generateNoiseTargets(t, rowCount, false)
	for _, centers := range []int{0, 40} {
		s := tune.Settings{Folds: 2, Grid: &tune.Grid{C: []float64{1, 8}}, Centers: centers, Scale: data.ScaleNone}
		m, err := s.FitMultiTable(t.Context(), []mercer.Method{mercer.Logistic{}}, kernel.RBF{Gamma: 0.1}, d)
		if err != nil {
			t.Fatal(err)
		} else if counts := m.VectorCounts(); len(counts) != 1 || counts[0] > rowCount {
			t.Errorf("with Centers=%d the vector counts are %v, expected one of at most %d", centers, counts, rowCount)
		}
	}
}

func TestLaterTargetsAreValidatedBeforeAnySearch(t *testing.T) {
	x := data.Slice[data.Vector]{data.Point(1), data.Point(2), data.Point(3), data.Point(4)}
	y := data.Targets{Names: []string{"first", "second"}, Columns: []data.Target{data.Labels("a", "b", "a", "b"), data.Labels("c", "d", "c", "d")}}
	quantities := data.Targets{Names: y.Names, Columns: []data.Target{y.Columns[0], data.Numbers(0.5, 1.25, 2.5, 7.75)}}
	for cause, c := range map[string]struct {
		settings tune.Settings
		method   mercer.Method
		y        data.Targets
	}{
		"positive class":     {tune.Settings{Threshold: mercer.ThresholdGoal{Recall: 0.8, Positive: "a"}}, nil, y},
		"weight for class a": {tune.Settings{}, mercer.SVC{ClassWeights: mercer.ClassWeights{ByLabel: map[string]float64{"a": 2}}}, y},
		"metric auc":         {tune.Settings{Metric: metric.AUC}, nil, quantities},
	} {
		c.settings.Progress = func(mercer.Progress) { t.Errorf("a search ran before the error about the %s", cause) }
		_, err := c.settings.FitMulti(t.Context(), []mercer.Method{c.method}, kernel.RBF{}, x, c.y)
		if err == nil || !strings.Contains(err.Error(), `target "second"`) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, expected an error about the %s of the second target", err, cause)
		}
	}
}
