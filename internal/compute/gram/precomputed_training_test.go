package gram

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
)

func TestPrecomputedMatchesEval(t *testing.T) {
	const rowCount = 70
	random := rand.New(rand.NewPCG(1, 1))
	dense, sparse := make(data.Slice[data.Vector], rowCount), make(data.Slice[data.Vector], rowCount)
	for i := range dense {
		for j := range rowCount {
			value := float64(random.IntN(3)) * random.Float64() / 4
			if i == j {
				value = 1
			}
			if dense[i].Value = append(dense[i].Value, value); value != 0 {
				sparse[i].Index, sparse[i].Value = append(sparse[i].Index, j+1), append(sparse[i].Value, value)
			}
		}
	}
	permutation := random.Perm(rowCount)
	for name, x := range map[string]data.Samples[data.Vector]{
		"dense": samples.NumberRows(dense), "sparse": samples.NumberRows(sparse),
		"dense with serials": data.Subset(samples.NumberRows(dense), permutation), "sparse with serials": data.Subset(samples.NumberRows(sparse), permutation),
	} {
		source := NewTiledSource(kernel.Precomputed{}, x, nil)
		rows, cols := Range(rowCount), slices.Concat(Range(rowCount)[5:45], []int32{40, 3, 69, 3, 17}) // A consecutive run has a fast path.
		double, single := make([]float64, rowCount*len(cols)), make([]float32, rowCount*len(cols))
		if source.Double().Block(t.Context(), double, len(cols), rows, cols) != nil || source.Single().Block(t.Context(), single, len(cols), rows, cols) != nil {
			t.Fatalf("%s: Block failed", name)
		}
		for k := range double {
			if expected := (kernel.Precomputed{}).Eval(x.At(int(cols[k%len(cols)])), x.At(k/len(cols))); double[k] != expected || single[k] != float32(expected) {
				t.Fatalf("%s: value %d is %v and %v, expected %v", name, k, double[k], single[k], expected)
			}
		}
		if !slices.Equal(source.Diagonal(), slices.Repeat([]float64{1}, rowCount)) {
			t.Errorf("%s: the diagonal is %v", name, source.Diagonal())
		}
	}
}

func TestPrecomputedWithLargeOffDiagonalValuesNeedsFloat64(t *testing.T) {
	x := samples.NumberRows(data.Slice[data.Vector]{data.Point(1, 1e6), data.Point(1e6, 1)})
	if NewTiledSource(kernel.Precomputed{}, x, nil).Single() != nil {
		t.Error("float32 is offered, but the diagonal does not bound its rounding error")
	}
}
