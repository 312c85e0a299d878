package onnx_test

import (
	"fmt"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/kernel"
)

func TestThresholds(t *testing.T) {
	t.Parallel()
	x, y := sample(generate.Set{Shape: generate.Moons, Rows: 150, Noise: 0.4})
	var trials []trial
	for _, method := range []mercer.Method{mercer.SVC{}, mercer.Logistic{}, mercer.OneClass{Nu: 0.3}} {
		labels := []string{"-1", "1"}
		if method.Task() == mercer.Novelty {
			labels = []string{"outlier", "inlier"}
		}
		for _, probability := range []bool{false, true} {
			for _, positive := range labels {
				s := mercer.Settings{Probability: probability, Threshold: mercer.ThresholdGoal{Recall: 0.97, Positive: positive}}
				trials = append(trials, trial{name: fmt.Sprint(method.Name(), probability, positive), model: must(s.Fit(t.Context(), method, kernel.RBF{}, x, y)), x: x})
			}
		}
	}
	run(t, trials...)
}
