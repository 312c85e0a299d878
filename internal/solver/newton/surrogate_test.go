package newton

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/loss"
	"github.com/mercer-ml/mercer/kernel"
)

// newClusters returns small clusters that are far apart, each of which mostly has one of the classes.
func newClusters(rowCount, classCount int, weight float64) (Problem, data.Slice[data.Vector]) {
	const clusterCount, featureCount = 150, 10
	random, x, y := rand.New(rand.NewPCG(1, 1)), make(data.Slice[data.Vector], rowCount), make([]float64, rowCount)
	for i := range x {
		center, values := rand.New(rand.NewPCG(2, uint64(i%clusterCount))), make([]float64, featureCount)
		for j := range values {
			values[j] = center.NormFloat64() + 0.15*random.NormFloat64()
		}
		x[i], y[i] = data.Point(values...), float64((i%clusterCount+random.IntN(10)/9)%classCount)
	}
	return Problem{Loss: loss.Logistic{Classes: classCount}, Y: [][]float64{y}, Weights: slices.Repeat([]float64{weight}, rowCount)}, x
}

func TestSparseMatrixHasTheLargeEntries(t *testing.T) {
	const threshold, vectorCount = 0.01, 35
	_, x := newClusters(sparseBlockColumns+50, 2, 1)
	k, random := kernel.RBF{Gamma: 0.5}, rand.New(rand.NewPCG(1, 2))
	single := gram.NewTiledSource(k, x, nil).Single()
	m, err := newSparseMatrix(t.Context(), single, len(x), threshold, math.Inf(1), parallel.New(2))
	if err != nil {
		t.Fatal(err)
	}
	v, product, row := linalg.New(vectorCount, len(x)), linalg.New(vectorCount, len(x)), make([]float32, len(x))
	for _, vector := range v {
		for i := range x {
			vector[i] = random.NormFloat64()
		}
	}
	m.multiply(product, v)
	for i := 0; i < len(x); i += 29 {
		if err := single.Block(t.Context(), row, len(x), []int32{int32(i)}, gram.Range(len(x))); err != nil {
			t.Fatal(err)
		}
		kept := make([]float64, len(x))
		for j, value := range row {
			if value > threshold {
				kept[j] = k.Eval(x[i], x[j])
			}
		}
		for c, vector := range v {
			if expected := floats.Dot(kept, vector[:len(x)]); !(math.Abs(product[c][i]-expected) < 1e-4) {
				t.Fatalf("product[%d][%d] = %v, expected %v", c, i, product[c][i], expected)
			}
		}
	}
}

// A narrow kernel has a sparse surrogate, and a wide one a surrogate of low rank. With either, few exact products reach
// the tolerance, by kernel values from Eval.
func TestSurrogatesReachTheTolerance(t *testing.T) {
	const tolerance, maxProducts = 1e-3, 8
	for _, c := range []struct {
		rowCount, classCount int
		gamma, weight        float64
	}{{3200, 8, 1, 20}, {1500, 2, 0.02, 1}} {
		p, x := newClusters(c.rowCount, c.classCount, c.weight)
		k := kernel.RBF{Gamma: c.gamma}
		settings := Settings{Tolerance: tolerance, ExtraBytes: 1 << 26, Progress: func(float64) {}}
		s, err := Solve(t.Context(), p, gram.NewTiledSource(k, x, nil), settings)
		if err != nil {
			t.Fatal(err)
		}
		// The gap is the violation divided by a curvature of at most ¼.
		violation := computeMaxViolation(p, 0, s, k, x)
		// The cost model selects a surrogate at these sizes if a vector has 8 lanes.
		hasTooManyProducts := s.Iterations > maxProducts && simd.Active.Single.Lanes == 8
		if s.Status != solver.Converged || hasTooManyProducts || !(violation <= tolerance/4) {
			t.Errorf("%+v: status = %v, %d products, violation = %g", c, s.Status, s.Iterations, violation)
		}
		settings.Pool = parallel.New(3)
		if other, err := Solve(t.Context(), p, gram.NewTiledSource(k, x, settings.Pool), settings); err != nil || !slices.Equal(other.Coef[0], s.Coef[0]) {
			t.Errorf("%+v: 1 and 3 threads give different solutions; error = %v", c, err)
		}
	}
}
