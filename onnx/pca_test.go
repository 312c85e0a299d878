package onnx_test

import (
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/kernel"
)

func TestKernelPCA(t *testing.T) {
	t.Parallel()
	x, _ := sample(generate.Set{Shape: generate.Moons, Rows: 100, Extra: 1, Noise: 0.3})
	test, _ := sample(generate.Set{Shape: generate.Moons, Rows: 1100, Extra: 1, Noise: 0.3, Seed: 1})
	fit := func(name string, centers, componentCount int, k kernel.Numeric) trial {
		s := mercer.Settings{Scale: data.ScaleStandard, Centers: centers}
		return trial{name: name, model: must(s.Fit(t.Context(), mercer.KernelPCA{Components: componentCount}, k, x, data.Target{})), x: test}
	}
	run(t, fit("exact", 0, 4, kernel.RBF{}), fit("one component", 0, 1, kernel.Laplace{}), fit("centers", 20, 3, kernel.RBF{}), fit("past the rank", 0, 5, kernel.Linear{}))
}
