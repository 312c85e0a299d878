package kernel_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

type rows = data.Slice[data.Vector]

var open = sum{
	kernel.RBF{}, kernel.Laplace{}, kernel.Matern{Nu: 1.5}, kernel.Manhattan{}, kernel.ChiSquared{},
	kernel.Polynomial{Degree: 2}, kernel.Sigmoid{},
}

func chosen(k kernel.Numeric, x rows, weights []float64) []float64 {
	return kernel.Gammas(kernel.Resolve(k, x, weights))
}

func checkClose(t *testing.T, what string, got, want []float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-10*math.Abs(b) }) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestResolveByHand(t *testing.T) {
	// The mean is (1, 4), and each row lies (1, 2) from it.
	x := rows{data.Point(0, 2), data.Point(2, 6)}
	length := math.Sqrt(2.5)
	want := []float64{1.0 / 5, 1 / length, 1 / length, 1.0 / 3, 2 / (1 + 4.0/6 + 1.0/3 + 4.0/10), 1.0 / 22, 1.0 / 22}
	checkClose(t, "dense", chosen(open, x, nil), want)

	sparse := rows{{Index: []int{1 << 30}, Value: []float64{2}}, {Index: []int{0, 1 << 30}, Value: []float64{2, 6}}}
	checkClose(t, "sparse", chosen(open, sparse, nil), want)

	inner := kernel.Columns{Kernel: &kernel.RBF{}, Features: []int{2, 3}}
	subsets := product{&kernel.Columns{Kernel: sum{kernel.RBF{}, inner}, Features: []int{1, 2}}, kernel.RBF{Gamma: 7}}
	checkClose(t, "subsets", chosen(subsets, x, nil), []float64{1.0 / 5, 1.0 / 4, 7})
}

func TestResolveTreatsWeightsAsRepeats(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	x, weights := rows{data.Point(1e300, 1e300)}, []float64{0}
	var repeated rows
	for range 200 {
		v, copies := data.Vector{Index: []int{1 + r.IntN(3), 9}, Value: []float64{r.Float64(), r.ExpFloat64()}}, r.IntN(3)
		x, weights = append(x, v), append(weights, float64(copies))
		repeated = append(repeated, slices.Repeat(rows{v}, copies)...)
	}
	slices.Reverse(repeated)
	checkClose(t, "weighted", chosen(open, x, weights), chosen(open, repeated, nil))
}

// So many rows are measured in parts, which start on different values and meet their features in different orders.
func TestResolveIsTheSameOnManyCopies(t *testing.T) {
	x := rows{data.Point(1e6, 2), {Index: []int{1, 5}, Value: []float64{1e6 + 1, 3}}, data.Point(1e6+5, 0, 1)}
	var many rows
	for _, v := range x {
		many = append(many, slices.Repeat(rows{v}, 60_000)...)
	}
	checkClose(t, "many", chosen(open, many, nil), chosen(open, x, nil))
	if !reflect.DeepEqual(kernel.ResolveOn[data.Vector](open, many, nil, 1), kernel.Resolve[data.Vector](open, many, nil)) {
		t.Error("threads change the choice")
	}
}

func TestResolveOnHardData(t *testing.T) {
	distances := open[:4]
	near := rows{data.Point(0), data.Point(1), data.Point(5)}
	far := rows{data.Point(1e12, 0.1), data.Point(1e12+1, 0.1), data.Point(1e12+5, 0.1)}
	checkClose(t, "offset", chosen(distances, far, nil), chosen(distances, near, nil))
	for name, x := range map[string]rows{
		"constant": slices.Repeat(rows{data.Point(0.1, 1e9/3)}, 7), "empty": nil, "zero": {{}, {}},
	} {
		checkClose(t, name, chosen(distances, x, nil), []float64{1, 1, 1, 1})
	}
	if err := kernel.Validate(kernel.Resolve(open, rows{data.Point(1e308), data.Point(-1e308)}, nil)); err != nil {
		t.Errorf("overflow: %v", err)
	}
}

func TestResolveLeavesSettledKernelsAndReadsNothing(t *testing.T) {
	k := &sum{&kernel.Laplace{Sigma: 49}, &normalized{Kernel: &kernel.RBF{Gamma: 2}}, &embedding{}}
	want := sum{kernel.Laplace{Sigma: 49}, normalized{Kernel: kernel.RBF{Gamma: 2}}, &embedding{}}
	if got := kernel.Resolve[data.Vector](k, nil, nil); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestMapGammas(t *testing.T) {
	k := sum{kernel.RBF{Gamma: 3}, power{Kernel: kernel.Laplace{Sigma: 8}, Exponent: 2}, linear}
	want := sum{kernel.RBF{Gamma: 6}, power{Kernel: kernel.Laplace{Sigma: 4}, Exponent: 2}, linear}
	if got := kernel.MapGammas(k, func(gamma float64) float64 { return 2 * gamma }); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
	checkClose(t, "the original", kernel.Gammas(k), []float64{3, 0.125})
}

func BenchmarkResolve(b *testing.B) {
	r := rand.New(rand.NewPCG(5, 6))
	x := make(rows, 5000)
	for i := range x {
		for range 200 {
			x[i].Value = append(x[i].Value, r.NormFloat64())
		}
	}
	for b.Loop() {
		kernel.Resolve(kernel.RBF{}, x, nil)
	}
}
