package mercer_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

func ExampleModel_Probabilities() {
	x := data.Slice[data.Vector]{data.Point(1), data.Point(2), data.Point(3), data.Point(4)}
	model, err := mercer.Fit(context.Background(), mercer.Logistic{}, kernel.Linear{}, x, data.Labels("low", "low", "high", "high"))
	if err != nil {
		panic(err)
	}
	p, err := model.Probabilities(context.Background(), data.Slice[data.Vector]{data.Point(2.5)})
	fmt.Printf("%v %.2f %v\n", model.Definition().Classes.Names, p[0], err)
	// Output: [high low] [0.50 0.50] <nil>
}

func TestHardCaseTheLabelIsTheMostProbableClass(t *testing.T) {
	for _, method := range []mercer.Method{mercer.SVC{}, mercer.NuSVC{Nu: 0.6}, mercer.Logistic{}} {
		for _, size := range [][2]int{{2, 2}, {3, 2}, {3, 3}, {7, 3}, {151, 2}, {150, 5}} {
			x, y := clouds(1, size[0], size[1])
			fresh, _ := clouds(2, 300, size[1])
			for _, probability := range []bool{true, false} {
				model := fitWith(t, mercer.Settings{Probability: probability}, method, kernel.RBF{}, x, y)
				scores, ranks := succeeded(model.Scores(t.Context(), fresh)), succeeded(model.ClassScores(t.Context(), fresh))
				p, err := model.Probabilities(t.Context(), fresh)
				if has := probability || method.Name() == "logistic"; has != (err == nil) || has != model.HasProbabilities() {
					t.Fatalf("%s: %v", method.Name(), err)
				}
				for row, class := range succeeded(model.Predict(t.Context(), fresh)).Values {
					if class != succeeded(model.PredictOne(fresh[row])) || class != succeeded(model.Decide(scores[row])) || int(class) != floats.MaxIdx(ranks[row]) ||
						p != nil && (int(class) != floats.MaxIdx(p[row]) || math.Abs(floats.Sum(p[row])-1) > 1e-12 || slices.Min(p[row]) < 0) {
						t.Fatalf("%s on %v: row %d is of class %v, with class scores %v", method.Name(), size, row, class, ranks[row])
					}
				}
			}
		}
	}
}

func TestCalibrationFindsTheTrueProbabilities(t *testing.T) {
	x, y := clouds(1, 2000, 2) // The classes are centerd at x₁ = ±1, so the log-odds are −2·x₁.
	fresh, _ := clouds(2, 200, 2)
	for _, method := range []mercer.Method{mercer.SVC{}, mercer.NuSVC{}} {
		model := fitWith(t, mercer.Settings{Probability: true}, method, kernel.Linear{}, x, y)
		var total float64
		for row, p := range succeeded(model.Probabilities(t.Context(), fresh)) {
			total += math.Abs(p[1] - 1/(1+math.Exp(2*fresh[row].Value[0])))
		}
		if total/200 > 0.025 {
			t.Errorf("%s: the mean error is %v", method.Name(), total/200)
		}
	}
}

func TestHardCaseCalibrationOnNoiseKeepsItsSlope(t *testing.T) {
	for seed := range uint64(10) {
		x, _ := clouds(seed, 200, 0)
		_, y := clouds(seed, 200, 2)
		model := fitWith(t, mercer.Settings{Probability: true, Seed: seed}, mercer.SVC{C: 100}, kernel.RBF{Gamma: 3}, x, y)
		// The training rows are all fitted, so only held-out scores show that there is nothing to know.
		if s := model.Definition().Calibration.Sigmoids[0]; s.Slope <= 0 || s.Slope > 1.5 {
			t.Errorf("seed %d: %+v", seed, s)
		}
	}
}

func TestCalibrationOfFewDistinctRows(t *testing.T) {
	x := slices.Repeat(data.Slice[data.Vector]{data.Point(0, 0), data.Point(0, 1), data.Point(1, 0), data.Point(1, 1)}, 30)
	y := data.Numbers(slices.Repeat([]float64{0, 1, 1, 0}, 30)...)
	for row, p := range succeeded(fitWith(t, mercer.Settings{Probability: true}, mercer.SVC{}, kernel.RBF{}, x, y).Probabilities(t.Context(), x)) {
		if p[int(y.Values[row])] < 0.95 {
			t.Fatalf("row %d: %v", row, p)
		}
	}
}

func TestCalibrationOfRegressionAndNovelty(t *testing.T) {
	x, y := clouds(1, 500, 0)
	fresh, truth := clouds(2, 2000, 0)
	s := mercer.Settings{Probability: true}
	model := fitWith(t, s, mercer.SVR{C: 10}, kernel.Polynomial{Degree: 3, Coef0: 1}, x, y)
	want := floats.Norm(succeeded(model.Margins(t.Context(), fresh, truth)), 1) / 2000
	if got := model.Definition().Calibration.LaplaceScale; math.Abs(got/want-1) > 0.15 {
		t.Errorf("the Laplace scale is %v, and the mean error on new rows %v", got, want)
	}
	model = fitWith(t, s, mercer.OneClass{Nu: 0.5}, kernel.RBF{}, x, y)
	predicted, counts := succeeded(model.Predict(t.Context(), x)), map[float64]int{}
	for row, p := range succeeded(model.Probabilities(t.Context(), x)) {
		if counts[p[1]]++; predicted.Values[row]*(p[1]-0.5) < 0 {
			t.Fatalf("row %d is %v, with probabilities %v", row, predicted.Values[row], p)
		}
	}
	if len(counts) != 11 {
		t.Errorf("the rows have the probabilities %v", counts)
	}
}
