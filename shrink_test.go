package mercer_test

import (
	"math/rand/v2"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/libsvm"
)

// generateMixtures returns 16 classes in 8 features, each a mixture of three normal clusters.
func generateMixtures(seed uint64, rowCount int) (x data.Slice[data.Vector], y data.Target) {
	const classCount, clusterCount, featureCount = 16, 48, 8
	noise := rand.New(rand.NewPCG(seed, 1))
	for row := range rowCount {
		means, values := rand.New(rand.NewPCG(uint64(row%clusterCount), 2)), make([]float64, featureCount)
		for j := range values {
			values[j] = means.NormFloat64() + 0.35*noise.NormFloat64()
		}
		x, y.Values = append(x, data.Point(values...)), append(y.Values, float64(row%classCount))
	}
	return x, y
}

func TestManyClassesKeepTheirAccuracyOnFewVectors(t *testing.T) {
	x, y := generateMixtures(1, 960)
	testX, testY := generateMixtures(2, 960)
	computeAccuracy := func(m *mercer.Model[data.Vector]) (accuracy float64) {
		for row, class := range succeeded(m.Predict(t.Context(), testX)).Values {
			accuracy += indicator(class == testY.Values[row]) / float64(len(testX))
		}
		return accuracy
	}
	method, k := mercer.SVC{C: 10}, kernel.RBF{Gamma: 0.3}
	exact := fitWith(t, mercer.Settings{Scale: data.ScaleNone}, method, k, x, y)
	shrunk, _, err := exact.Shrink(t.Context(), 64, x)
	if err != nil {
		t.Fatal(err)
	}
	onCenters := fitWith(t, mercer.Settings{Scale: data.ScaleNone, Centers: 64}, method, k, x, y)
	expected := computeAccuracy(exact)
	for name, model := range map[string]*mercer.Model[data.Vector]{"shrunk": shrunk, "on centers": onCenters} {
		if accuracy, count := computeAccuracy(model), model.Definition().Vectors.Len(); accuracy < expected-0.03 || count > 64 {
			t.Errorf("%s: accuracy = %.4f with %d vectors, expected %.4f", name, accuracy, count, expected)
		}
		if _, _, err := libsvm.Export(model); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
