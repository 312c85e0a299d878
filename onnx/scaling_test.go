package onnx_test

import (
	"math"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/kernel"
)

func TestLogarithmsAndWeightedProbabilities(t *testing.T) {
	t.Parallel()
	blobs, y := sample(generate.Set{Shape: generate.Blobs, Classes: 3, Rows: 300, Noise: 0.3})
	x := make(data.Slice[data.Vector], blobs.Len())
	for i := range x {
		x[i] = data.Point(blobs.At(i).Value[0], math.Sinh(12*math.Sin(float64(i))), 1/float64(1+i*i), blobs.At(i).Value[1])
	}
	method := mercer.SVC{ClassWeights: mercer.ClassWeights{ByLabel: map[string]float64{y.Label(0): 5}}}
	m := must(mercer.Settings{Probability: true}.Fit(t.Context(), method, kernel.RBF{}, x, y))
	if m.Definition().Scaling.CheckAffine() == nil {
		t.Fatal("the scaling has no logarithm")
	}
	run(t, trial{name: "logarithms", model: m, x: x})
}
