package data

import (
	"maps"
	"math"
	"math/rand/v2"
	"testing"
)

// randomRows returns dense and sparse vectors in turn.
func randomRows(random *rand.Rand, rows, features int, density float64) Slice[Vector] {
	x := make(Slice[Vector], rows)
	for i := range x {
		for feature := 1; feature <= features; feature++ {
			value := 0.0
			if random.Float64() < density {
				value = math.Round(random.NormFloat64()*1e6+1e6) / 1e6 * float64(feature)
			}
			if i%2 == 0 {
				x[i].Value = append(x[i].Value, value)
			} else if value != 0 {
				x[i].Index, x[i].Value = append(x[i].Index, feature), append(x[i].Value, value)
			}
		}
	}
	return x
}

func sameRows(t *testing.T, got, want Samples[Vector]) {
	t.Helper()
	if got.Len() != want.Len() {
		t.Fatalf("%d rows, want %d", got.Len(), want.Len())
	}
	for i := range want.Len() {
		if got.At(i).Check() != nil || !maps.Equal(maps.Collect(got.At(i).NonZeros()), maps.Collect(want.At(i).NonZeros())) {
			t.Fatalf("row %d is %v, want %v", i, got.At(i), want.At(i))
		}
	}
}

func TestMatricesKeepTheirRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, density := range []float64{0, 0.1, 0.9} {
		x := append(randomRows(random, 3000, 28, density), randomRows(random, 3000, 30, density)...)
		var builder Builder
		for _, v := range x {
			builder.Append(v)
		}
		for _, m := range []*Matrix{Collect(x), CollectOn(x, 0), builder.Matrix(), Stack(Collect(x[:7]), &Matrix{}, Collect(x[7:]))} {
			sameRows(t, m, x)
			if m.Sparse() != (density < 0.5) || m.Features() != 30 || !m.Sparse() && len(m.At(0).Value) != 30 {
				t.Errorf("density %v: sparse %v, %d features", density, m.Sparse(), m.Features())
			}
			if testing.AllocsPerRun(5, func() { m.At(5999) }) > 0 {
				t.Error("At allocates")
			}
		}
	}
}

func TestConstructors(t *testing.T) {
	want := Slice[Vector]{Point(1, 0), Point(0, 2)}
	for _, result := range []func() (*Matrix, error){
		func() (*Matrix, error) { return Dense([][]float64{{1, 0}, {0, 2}}) },
		func() (*Matrix, error) { return RowMajor(2, 2, []float64{1, 0, 0, 2}) },
		func() (*Matrix, error) { return CSR([]int{0, 1, 2}, []int{1, 2}, []float64{1, 2}) },
	} {
		m, err := result()
		if err != nil {
			t.Fatal(err)
		}
		sameRows(t, m, want)
	}
	fault := func(_ *Matrix, err error) error { return err }
	for name, err := range map[string]error{
		"ragged":     fault(Dense([][]float64{{1}, {1, 2}})),
		"NaN":        fault(Dense([][]float64{{math.NaN()}})),
		"short":      fault(RowMajor(2, 2, []float64{1})),
		"overflow":   fault(RowMajor(4, math.MaxInt/2+1, nil)),
		"no starts":  fault(CSR(nil, nil, nil)),
		"bad starts": fault(CSR([]int{0, 2, 1}, []int{1}, []float64{1})),
		"repeat":     fault(CSR([]int{0, 2}, []int{1, 1}, []float64{1, 1})),
		"negative":   fault(CSR([]int{0, 1}, []int{-1}, []float64{1})),
		"lengths":    Vector{Index: []int{1}}.Check(),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
