package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-ml/mercer/internal/compute/simd"
)

func TestSymmetricInverseMatchesGonum(t *testing.T) {
	defer func(active *simd.Set) { simd.Active = active }(simd.Active)
	for _, simd.Active = range simd.Available() {
		checkSymmetricInverse[float32](t, 1e-4)
		checkSymmetricInverse[float64](t, 1e-12)
	}
}

func checkSymmetricInverse[T simd.Float](t *testing.T, tolerance float64) {
	t.Helper()
	const order, depth = 3 * SymmetricPad, 20
	random, factor := rand.New(rand.NewPCG(1, 1)), mat.NewDense(order, depth, nil)
	tile, panels := simd.Tile[T]{Values: make([]T, order*depth), Depth: depth}, make([]T, order*depth)
	for k := range tile.Values {
		tile.Values[k] = T(random.NormFloat64() / 4)
		factor.Set(k/depth, k%depth, float64(tile.Values[k]))
	}
	m, reference := NewSymmetric[T](order), new(mat.SymDense)
	m.PackPanels(panels, tile.Values, order, depth, depth)
	m.Fill(&tile, simd.Product, panels, depth)
	reference.SymOuterK(1, factor)
	for i := range order {
		*m.Diagonal(i)++
		reference.SetSym(i, i, reference.At(i, i)+1)
	}
	var cholesky mat.Cholesky
	var inverse mat.SymDense
	if !cholesky.Factorize(reference) || cholesky.InverseTo(&inverse) != nil {
		t.Fatal("the reference is not positive definite")
	}
	logDeterminant, ok := m.NegateInverse()
	if !ok || math.Abs(logDeterminant-cholesky.LogDet()) > order*tolerance || math.Abs(m.Sum()+mat.Sum(&inverse)) > order*tolerance {
		t.Errorf("%s: the log determinant and the sum are %v and %v, expected %v and %v", simd.Active.Name, logDeterminant, m.Sum(), cholesky.LogDet(), -mat.Sum(&inverse))
	}
	rows := slices.Collect(slices.Chunk(make([]T, order*order), order))
	m.Unpack(rows)
	for i, row := range rows {
		for j, value := range row {
			if !(math.Abs(float64(value)+inverse.At(i, j)) < tolerance) {
				t.Fatalf("%s: entry (%d, %d) is %v, expected %v", simd.Active.Name, i, j, value, -inverse.At(i, j))
			}
		}
	}
	if _, ok := m.NegateInverse(); ok {
		t.Errorf("%s: a negative definite matrix was inverted", simd.Active.Name)
	}
}
