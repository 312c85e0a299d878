package feature_test

import (
	"math"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/feature"
	"github.com/mercer-ml/mercer/kernel"
)

// The map looks up its own samples and computes the others, so one batch takes both paths.
func TestEigenLiftsOwnAndNewSamplesInOneBatch(t *testing.T) {
	var training, mixed data.Slice[data.Vector]
	for i := range 40 {
		training = append(training, data.Point(math.Sin(float64(i*i)), float64(i%5)))
	}
	training = append(training, training[3])
	for i := range 30 {
		mixed = append(mixed, training[7*i%len(training)], data.Point(0.1*float64(i), 1), training[3])
	}
	k := kernel.RBF{Gamma: 5}
	m := must(feature.Eigen(t.Context(), k, training, feature.Options{}))
	own, lifted := must(m.Lift(t.Context(), training, feature.Options{})), must(m.Lift(t.Context(), mixed, feature.Options{}))
	for i, v := range mixed {
		for j, z := range training {
			if actual, expected := (kernel.Linear{}).Eval(lifted.At(i), own.At(j)), k.Eval(v, z); math.Abs(actual-expected) > 1e-9 {
				t.Fatalf("the product of sample %d and training sample %d is %v, expected %v", i, j, actual, expected)
			}
		}
	}
}
