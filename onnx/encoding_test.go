package onnx_test

import (
	"fmt"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/tune"
)

func TestLearnedKernels(t *testing.T) {
	t.Parallel()
	var trials []trial
	for _, shape := range []generate.Shape{generate.Moons, generate.Surface} {
		x, y := sample(generate.Set{Shape: shape, Rows: 100, Extra: 1, Noise: 0.2})
		test, _ := sample(generate.Set{Shape: shape, Rows: 300, Extra: 1, Noise: 0.6, Seed: 1}) // partly beyond the knots
		learned := must(tune.Settings{Folds: 2}.FitAuto(t.Context(), x, y))
		if d := learned.Definition(); d.Scaling == nil || len(d.Scaling.Encoding) < 2 {
			t.Fatalf("%v: the search chose no learned kernel: %+v", shape, d.Search.Candidates)
		}
		weighted := must(mercer.Settings{LearnWeights: true, Scale: data.ScaleStandard}.Fit(t.Context(), nil, kernel.Manhattan{}, x, y))
		trials = append(trials, trial{name: fmt.Sprint("learned ", shape), model: learned, x: test, tolerance: 1e-6},
			trial{name: fmt.Sprint("weighted ", shape), model: weighted, x: test})
		for _, power := range []float64{0, 0.5} {
			if d := learned.Definition(); d.Method.Task() == mercer.Regression {
				d.TargetTransform = &mercer.TargetTransform{Power: power, Shift: 0.25, Factor: 1.1}
				trials = append(trials, trial{name: fmt.Sprint("power ", power), model: must(mercer.NewModel(d)), x: test, tolerance: 1e-6})
			}
		}
	}
	run(t, trials...)
}
