package tune_test

import (
	"math"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/tune"
)

func TestTaskOverridesTheInferredOne(t *testing.T) {
	x, y := generateSteps(1, 80, 0)
	ratings := mapTarget(y, math.Round)
	if mercer.MethodFor(ratings).Task() != mercer.Classification {
		t.Fatal("expected the target to look like classes")
	}
	s := tune.Settings{Task: new(mercer.Regression)}
	if method := must(s.FitAuto(t.Context(), x, ratings)).Definition().Method; method.Task() != mercer.Regression {
		t.Errorf("FitAuto selected %s", method.Name())
	}
	s.Grid = &tune.Grid{C: []float64{1}}
	if method := must(s.Fit(t.Context(), nil, kernel.RBF{}, x, ratings)).Definition().Method; method.Task() != mercer.Regression {
		t.Errorf("Fit selected %s", method.Name())
	}
	s.Task = new(mercer.Novelty)
	if _, err := s.Fit(t.Context(), nil, kernel.RBF{}, x, ratings); err == nil {
		t.Error("expected an error for the task Novelty")
	}
}
