package linalg_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// newSymmetric fills only the upper triangle, and leaves NaN in the rest.
func newSymmetric(order int, entry func(i, j int) float64) linalg.Matrix {
	a := linalg.NewSquare(order)
	for i, row := range a {
		for j := range row {
			if row[j] = math.NaN(); i <= j && j < order {
				row[j] = entry(i, j)
			}
		}
	}
	return a
}

func getNoise(i, j int) float64 { return rand.New(rand.NewPCG(uint64(i), uint64(j))).NormFloat64() }

func newTridiagonalEntry(diagonal, offDiagonal func(i int) float64) func(i, j int) float64 {
	return func(i, j int) float64 {
		switch j - i {
		case 0:
			return diagonal(i)
		case 1:
			return offDiagonal(i)
		}
		return 0
	}
}

func newGaussianEntry(gamma float64) func(i, j int) float64 {
	return func(i, j int) float64 {
		return math.Exp(-gamma * (math.Pow(getNoise(i, 0)-getNoise(j, 0), 2) + math.Pow(getNoise(i, 1)-getNoise(j, 1), 2)))
	}
}

var eigenCases = map[string]func(i, j int) float64{
	"random":        getNoise,
	"zero":          func(int, int) float64 { return 0 },
	"ones":          func(int, int) float64 { return 1 },
	"huge":          func(i, j int) float64 { return 1e290 * getNoise(i, j) },
	"tiny":          func(i, j int) float64 { return 1e-290 * getNoise(i, j) },
	"graded":        func(i, j int) float64 { return getNoise(i, j) * math.Pow(0.3, float64(i+j)) },
	"wide kernel":   newGaussianEntry(0.01),
	"narrow kernel": newGaussianEntry(300),
	"repeated":      func(i, j int) float64 { return newGaussianEntry(1)(i%7, j%7) },
	"identity":      newTridiagonalEntry(func(int) float64 { return 1 }, func(int) float64 { return 0 }),
	"clustered":     newTridiagonalEntry(func(int) float64 { return 1 }, func(i int) float64 { return 1e-14 * getNoise(i, 0) }),
	"Laplacian":     newTridiagonalEntry(func(int) float64 { return 2 }, func(int) float64 { return -1 }),
	"glued Wilkinson": newTridiagonalEntry(func(i int) float64 { return math.Abs(float64(i%21 - 10)) },
		func(i int) float64 { return math.Pow(1e-9, float64(i%21/20)) }),
}

func TestDecomposeSymmetricIsBackwardStable(t *testing.T) {
	for name, entry := range eigenCases {
		for _, order := range []int{1, 2, 3, 32, 33, 65, 130} {
			checkDecomposition(t, name, order, entry)
		}
	}
	checkDecomposition(t, "random", 270, getNoise)
}

func checkDecomposition(t *testing.T, name string, order int, entry func(i, j int) float64) {
	t.Helper()
	a, original := newSymmetric(order, entry), mat.NewSymDense(order, nil)
	for i, row := range a {
		for j := i; j < order; j++ {
			original.SetSym(i, j, row[j])
		}
	}
	eigen, err := linalg.DecomposeSymmetric(t.Context(), a, order, parallel.New(2))
	var reference mat.EigenSym
	if err != nil || !reference.Factorize(original, false) {
		t.Fatalf("%s of order %d: %v", name, order, err)
	}
	expected := reference.Values(nil)
	slices.Reverse(expected)
	const tolerance = 5e-14
	norm := floats.Norm(expected, math.Inf(1))
	if distance := floats.Distance(eigen.Values, expected, math.Inf(1)); !(distance <= tolerance*norm) {
		t.Errorf("%s of order %d: the eigenvalues differ from gonum's by %g of the norm", name, order, distance/norm)
	}
	for i, vector := range eigen.Vectors {
		var residual mat.VecDense
		residual.MulVec(original, mat.NewVecDense(order, vector[:order]))
		floats.AddScaled(residual.RawVector().Data, -eigen.Values[i], vector[:order])
		if size := residual.Norm(2); !(size <= tolerance*norm) || math.Abs(floats.Norm(vector, 2)-1) > tolerance {
			t.Fatalf("%s of order %d: vector %d has the residual %g and the norm %v", name, order, i, size/norm, floats.Norm(vector, 2))
		}
		for j, other := range eigen.Vectors[:i] {
			if product := floats.Dot(vector, other); !(math.Abs(product) <= tolerance) {
				t.Fatalf("%s of order %d: vectors %d and %d have the product %g", name, order, i, j, product)
			}
		}
	}
}

func TestDecomposeSymmetricIsIndependentOfThreadsAndVectorCount(t *testing.T) {
	const order, vectorCount = 230, 20
	all, errAll := linalg.DecomposeSymmetric(t.Context(), newSymmetric(order, getNoise), order, nil)
	first, errFirst := linalg.DecomposeSymmetric(t.Context(), newSymmetric(order, getNoise), vectorCount, parallel.New(4))
	if err := errors.Join(errAll, errFirst); err != nil {
		t.Fatal(err)
	}
	if all.Vectors = all.Vectors[:vectorCount]; !reflect.DeepEqual(all, first) {
		t.Error("the decompositions differ")
	}
}

func TestDecomposeSymmetricReturnsErrors(t *testing.T) {
	for _, value := range []float64{math.NaN(), math.Inf(-1)} {
		a := newSymmetric(40, getNoise)
		a[3][17] = value
		if _, err := linalg.DecomposeSymmetric(t.Context(), a, 1, nil); !errors.Is(err, linalg.ErrNotFinite) {
			t.Errorf("an entry of %v gave the error %v", value, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := linalg.DecomposeSymmetric(ctx, newSymmetric(40, getNoise), 1, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context gave the error %v", err)
	}
}

func BenchmarkDecomposeSymmetric(b *testing.B) {
	const order = 1000
	original, a := newSymmetric(order, getNoise), linalg.NewSquare(order)
	for b.Loop() {
		for i, row := range original {
			copy(a[i], row)
		}
		if _, err := linalg.DecomposeSymmetric(b.Context(), a, order, parallel.New(0)); err != nil {
			b.Fatal(err)
		}
	}
}
