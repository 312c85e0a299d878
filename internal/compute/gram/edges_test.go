package gram

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/kernel"
)

// Full samples have their slots in the order of their features, which a dense one fills without a table.
func TestDenseSamplesOfAnyLengthMatchEval(t *testing.T) {
	defer func(active *simd.Set) { simd.Active = active }(simd.Active)
	const features = 100
	for _, simd.Active = range simd.Available() {
		for _, step := range []float64{1, 0.37} { // Whole numbers get the integer layout.
			r := rand.New(rand.NewPCG(1, 2))
			draw := func(length int) data.Vector {
				v := data.Vector{Value: make([]float64, length)}
				for k := range v.Value {
					v.Value[k] = step * float64(r.IntN(20)-5)
				}
				return v
			}
			var x data.Slice[data.Vector]
			for i := range 40 {
				x = append(x, draw(features-i%3))
				x[i].Value[8] = 0
			}
			queries := data.Slice[data.Vector]{draw(0), draw(1), draw(features - 1), draw(features), draw(features + 20),
				{Index: []int{0, 9, features, features + 1}, Value: []float64{3, 2, 1, 4}}}
			// ComputeStats sees these both in its vector loop and in the scalar remainder.
			for _, odd := range []float64{-1e-300, 5e-324, -0.5, -6, 250, 251, 1 << 32, -1e18} {
				for _, k := range []int{3, features - 1} {
					queries = append(queries, draw(features))
					queries[len(queries)-1].Value[k] = odd
				}
			}
			for _, k := range []kernel.Numeric{kernel.RBF{Gamma: 1e-4}, kernel.Linear{}, kernel.Resolve(kernel.Manhattan{}, x, nil)} {
				checkPlainSum(t, k, x, queries)
			}
		}
	}
}

func checkPlainSum(t *testing.T, k kernel.Numeric, x, queries data.Slice[data.Vector]) {
	sum := Sum{Vectors: Range(len(x)), Coef: slices.Repeat([]float64{1}, len(x))}
	e := NewExpansion(k, x, []Sum{sum}, []int{len(x)})
	for i, query := range queries {
		var want, size float64
		for _, v := range x {
			want, size = want+k.Eval(v, query), size+math.Abs(k.Eval(v, query))
		}
		check := func(_ int, got []float64) {
			if !(math.Abs(got[0]-want) <= 1e-12*(1+size)) {
				t.Errorf("%s, %#v: sample %d has %v, want %v", simd.Active.Name, k, i, got[0], want)
			}
		}
		one := []float64{0}
		checkNoError(t, e.One(one, query))
		check(0, one)
		if err := e.Exact(t.Context(), slices.Repeat(queries[i:i+1], 20), nil, check); err != nil {
			t.Fatal(err)
		}
	}
}

// A model's file may have vectors that no function uses, and classes that have none.
func TestTablesTakeRunsThatServeNoSum(t *testing.T) {
	r, k := rand.New(rand.NewPCG(1, 2)), kernel.RBF{Gamma: 1}
	x, sums := shapes[0].draw(r, 30, 3), make([]Sum, 40)
	for i := range sums {
		sums[i].Vectors, sums[i].Coef = pick(r, 20, 10)
	}
	e, got := NewExpansion(k, x, sums, []int{0, 10, 10, 30, 30}), make([]float64, len(sums))
	if checkNoError(t, e.One(got, x[29])); e.double(nil).tables() == nil {
		t.Fatal("the sums have no tables")
	}
	for n, sum := range sums {
		var want float64
		for i, vector := range sum.Vectors {
			want += sum.Coef[i] * k.Eval(x[vector], x[29])
		}
		if !(math.Abs(got[n]-want) < 1e-12) {
			t.Errorf("sum %d is %v, want %v", n, got[n], want)
		}
	}
}

func TestTheWidthOfPanelsChangesNoResult(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(7))
	for _, s := range shapes {
		r := rand.New(rand.NewPCG(1, 2))
		x := s.draw(r, 700, s.features)
		rows, coef := pick(r, 400, len(x))
		source := func(threads int) Source {
			return NewTiledSource(kernel.Resolve(kernel.RBF{}, x, nil), x, parallel.New(threads))
		}
		product := func(source Source) []float64 {
			sums := make([]float64, 2*len(x))
			if checkNoError(t, AddProduct(t.Context(), sums, source.Double(), Range(len(x)), rows, coef)); source.Single() != nil {
				checkNoError(t, AddProduct(t.Context(), sums[len(x):], source.Single(), Range(len(x)), rows, coef))
			}
			return sums
		}
		if !slices.Equal(product(source(1)), product(source(7))) {
			t.Errorf("threads change a product of %s samples", s.name)
		}
	}
}

func TestBoundsHoldForCoefficientsThatUnderflow(t *testing.T) {
	x, k := shapes[0].draw(rand.New(rand.NewPCG(1, 2)), 30, 3), kernel.RBF{Gamma: 1}
	e := NewExpansion(k, x, []Sum{{Range(len(x)), slices.Repeat([]float64{1e-50}, len(x))}}, []int{len(x)})
	got, want := []float64{0}, []float64{0}
	checkNoError(t, e.One(want, x[0]))
	if bounds := e.EstimateOne(got, x[0]); !(math.Abs(got[0]-want[0]) <= bounds[0]) {
		t.Errorf("the estimate is %v ± %v, want %v", got, bounds, want)
	}
}

// A rare feature that one of two near samples has must not put their other features out of step.
func TestNearSparseSamplesThatDifferInARareFeature(t *testing.T) {
	r, k := rand.New(rand.NewPCG(1, 2)), kernel.Laplace{Sigma: 1}
	var x data.Slice[data.Vector]
	for range 200 {
		v := data.Vector{}
		for feature := 2; feature < 200; feature++ {
			if r.IntN(9) == 0 {
				v.Index, v.Value = append(v.Index, feature), append(v.Value, r.Float64())
			}
		}
		x = append(x, v)
	}
	x[1] = data.Vector{Index: append([]int{1}, x[0].Index...), Value: append([]float64{0.01}, x[0].Value...)}
	f := newSparse[float64](newVectors(x, nil), leaf{sum: simd.SquaredDifference, root: true, decay: true, rate: 1})
	got := []float64{0}
	checkNoError(t, newTiled[data.Vector](f, x, nil).Block(t.Context(), got, 1, []int32{0}, []int32{1}))
	if want := k.Eval(x[0], x[1]); f.tails > 0 || math.Abs(got[0]-want) > 1e-12 {
		t.Errorf("got %v, want %v, with %d tail features", got[0], want, f.tails)
	}
}
