package tune_test

import (
	"math"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
	"github.com/mercer-ml/mercer/tune"
)

func TestTargetOutliersDoNotDetermineTheSearch(t *testing.T) {
	x, y := generateSteps(1, 200, 0)
	y.Values[3], y.Values[50] = 99999, -999
	testX, testY := generateSteps(2, 500, 0)
	for name, m := range map[string]*mercer.Model[data.Vector]{
		"automatic": must(tune.Settings{}.FitAuto(t.Context(), x, y)),
		"rbf":       must(tune.Fit(t.Context(), nil, kernel.RBF{}, x, y)),
	} {
		r2 := must(metric.R2.Score(metric.Results{Truth: testY, Predicted: must(m.Predict(t.Context(), testX))}))
		if count := m.Definition().Search.ClippedTargets; r2 < 0.6 || count != 2 {
			t.Errorf("%s: r2 = %v with %d clipped targets, expected at least 0.6 with 2", name, r2, count)
		}
	}
}

func TestHeavyTailedTargetIsNotClipped(t *testing.T) {
	x, y := generateSteps(1, 200, 0)
	m := must(tune.Fit(t.Context(), mercer.Ridge{}, kernel.RBF{}, x, mapTarget(y, func(value float64) float64 { return math.Exp(1.5 * value) })))
	if count := m.Definition().Search.ClippedTargets; count != 0 {
		t.Errorf("%d targets were clipped, expected 0", count)
	}
}
