package pca

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

// The estimate must cover the error of a product with a unit vector, also with one on a cluster of near-duplicates.
func TestMeasuredEntryErrorCoversTheErrorOfAProduct(t *testing.T) {
	const rowCount, featureCount = 520, 48
	for _, clusterSize := range []int{1, 100} {
		random, x := rand.New(rand.NewPCG(1, 1)), make(data.Slice[data.Vector], rowCount)
		for i := range x {
			values := make([]float64, featureCount)
			for j := range values {
				if values[j] = random.NormFloat64(); 0 < i && i < clusterSize {
					values[j] = x[0].Value[j] + 0.01*values[j]
				}
			}
			x[i] = data.Point(values...)
		}
		source, all, ones := gram.NewTiledSource(kernel.RBF{Gamma: 1.0 / featureCount}, x, nil), gram.Range(rowCount), slices.Repeat([]float64{1}, rowCount)
		f := &exactFit{Problem: &dataset.Problem{Matrix: source, Y: ones, Weights: ones}}
		estimate, err := f.measureEntryError(t.Context(), source.Single())
		rounded, exact := make([]float32, rowCount*rowCount), make([]float64, rowCount*rowCount)
		if err := cmp.Or(err, source.Single().Block(t.Context(), rounded, rowCount, all, all), source.Double().Block(t.Context(), exact, rowCount, all, all)); err != nil {
			t.Fatal(err)
		}
		for _, supportSize := range []int{clusterSize, rowCount} {
			v, productError := make([]float64, supportSize), make([]float64, rowCount)
			for j := range v {
				v[j] = random.NormFloat64()
				for i := range productError {
					productError[i] += v[j] * (exact[i*rowCount+j] - float64(rounded[i*rowCount+j]))
				}
			}
			if norm := floats.Norm(productError, 2) / floats.Norm(v, 2); !(norm <= estimate) {
				t.Errorf("clusterSize = %d, supportSize = %d: the error is %g, and its estimate %g", clusterSize, supportSize, norm, estimate)
			}
		}
	}
}
