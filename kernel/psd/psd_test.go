package psd_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/kernel/psd"
)

type rows = data.Slice[data.Vector]

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func generate(n, features int, value func(r *rand.Rand, row int) float64) rows {
	r, x := rand.New(rand.NewPCG(1, 2)), make(rows, n)
	for i := range x {
		for range features {
			x[i].Value = append(x[i].Value, value(r, i))
		}
	}
	return x
}

func normal(r *rand.Rand, _ int) float64 { return r.NormFloat64() }

var samples = map[string]rows{
	"plane":    generate(150, 2, normal),
	"wide":     generate(60, 100, normal),
	"tiny":     generate(100, 3, func(r *rand.Rand, _ int) float64 { return 0.05 * r.NormFloat64() }),
	"repeats":  generate(100, 4, func(r *rand.Rand, _ int) float64 { return float64(r.IntN(2)) }),
	"clusters": generate(100, 2, func(r *rand.Rand, i int) float64 { return 1e8*float64(i%2) + r.Float64() }),
	"scales":   generate(100, 3, func(r *rand.Rand, i int) float64 { return math.Pow10(i%25-12) * r.NormFloat64() }),
}

// checkWitness recomputes αᵀKα without rounding.
func checkWitness[S any](t *testing.T, k kernel.Kernel[S], x data.Samples[S], result psd.Result) {
	t.Helper()
	d := result.Indefinite
	if d == nil {
		t.Fatalf("not refuted: %v", result)
	}
	exactly := func(value float64) *big.Rat { return new(big.Rat).SetFloat64(value) }
	var sum big.Rat
	for i, a := range d.Rows {
		for j, b := range d.Rows {
			term := exactly(k.Eval(x.At(a), x.At(b)))
			sum.Add(&sum, term.Mul(term.Mul(term, exactly(d.Alpha[i])), exactly(d.Alpha[j])))
		}
	}
	if value, _ := sum.Float64(); !(value < 0) || math.Abs(value/d.Value-1) > 1e-3 || !slices.IsSorted(d.Rows) {
		t.Errorf("%v, but it is %v", result, value)
	}
}

func TestKernelsPass(t *testing.T) {
	for _, expression := range []string{
		"rbf", "rbf(gamma=1e-9)", "laplace", "(linear+1)^5", "linear", "cosine", "manhattan", "matern(nu=2.5)",
		"normalize(poly(degree=9))*rbf[1] + 3", "linear[500]",
	} {
		for name, x := range samples {
			result, err := psd.Check(t.Context(), must(kernel.Parse(expression)), x, psd.Options{})
			if err != nil || result.Refuted() || result.Tested != len(x) || result.Tolerance > 1e-10 {
				t.Errorf("%s on %s: %v, %v", expression, name, result, err)
			}
		}
	}
}

// (x−c)·(z−c), multiplied out, leaves rounding noise of either sign where x is near c.
func TestCancellationInAUsersKernelIsNoRefutation(t *testing.T) {
	const c = 0.7
	k := kernel.Func[float64](func(x, z float64) float64 { return x*z - c*x - c*z + c*c })
	x := data.Slice[float64]{-1, 2, c}
	for i := range 50 {
		x = append(x, c+1e-9*float64(i))
	}
	if result := must(psd.Check(t.Context(), k, x, psd.Options{})); result.Refuted() {
		t.Error(result)
	}
}

func TestNonKernelsAreRefuted(t *testing.T) {
	for _, expression := range []string{"tanh(linear-1)", "(linear-1)^2"} {
		for _, name := range []string{"plane", "tiny", "repeats", "scales"} {
			t.Run(expression+" on "+name, func(t *testing.T) {
				k := must(kernel.Parse(expression))
				result := must(psd.Check(t.Context(), k, samples[name], psd.Options{}))
				checkWitness(t, k, samples[name], result)
				if len(result.Indefinite.Rows) > 2 {
					t.Errorf("two rows are enough, but %v", result)
				}
			})
		}
	}
}

// exp(−‖x−z‖ᵖ) is a kernel up to p = 2 (Schoenberg), and no pair of rows shows that it fails beyond.
func TestSubtleFailuresGetMinimalWitnesses(t *testing.T) {
	x := samples["plane"]
	for _, p := range []float64{2, 2.00001, 2.01, 3} {
		k := kernel.Func[data.Vector](func(a, b data.Vector) float64 {
			return math.Exp(-math.Pow(math.Hypot(a.Value[0]-b.Value[0], a.Value[1]-b.Value[1]), p))
		})
		result := must(psd.Check(t.Context(), k, x, psd.Options{}))
		if p == 2 {
			if result.Refuted() {
				t.Error(result)
			}
			continue
		}
		checkWitness(t, k, x, result)
		witness := result.Indefinite.Rows
		if p >= 2.01 && len(witness) > 4 {
			t.Errorf("p = %v: a few close rows are enough, but %v", p, result)
		}
		for i := range witness {
			fewer := slices.Delete(slices.Clone(witness), i, i+1)
			if lowest := lowestEigenvalue(k, data.Subset(x, fewer)); lowest < -2*result.Tolerance {
				t.Errorf("p = %v: without row %d, %v still has the eigenvalue %g", p, witness[i], witness, lowest)
			}
		}
	}
}

func lowestEigenvalue[S any](k kernel.Kernel[S], x data.Samples[S]) float64 {
	m := mat.NewSymDense(x.Len(), nil)
	for i := range x.Len() {
		for j := range i + 1 {
			m.SetSym(i, j, k.Eval(x.At(i), x.At(j)))
		}
	}
	var eigen mat.EigenSym
	eigen.Factorize(m, false)
	return eigen.Values(nil)[0]
}

// I − (1+ε)·11ᵀ/n has the lowest eigenvalue −ε, and is positive definite on any fewer rows.
func TestTheThresholdIsAtZero(t *testing.T) {
	const n = 250
	x := make(data.Slice[int], n)
	for i := range x {
		x[i] = i
	}
	for _, epsilon := range []float64{0, 1e-9} {
		k := kernel.Func[int](func(a, b int) float64 {
			if a == b {
				return 1 - (1+epsilon)/n
			}
			return -(1 + epsilon) / n
		})
		result := must(psd.Check(t.Context(), k, x, psd.Options{}))
		if epsilon > 0 {
			checkWitness(t, k, x, result)
		} else if result.Refuted() {
			t.Error(result)
		}
	}
}

func TestAsymmetry(t *testing.T) {
	x := rows{
		{Index: []int{0, 1, 2, 3}, Value: []float64{1, 2, 0, 0.5}},
		{Index: []int{0, 1, 2, 3}, Value: []float64{2, 0, 2, 0}},
		{Index: []int{0, 1, 2, 3}, Value: []float64{3, 0.500001, 0, 2}},
	}
	result := must(psd.Check(t.Context(), kernel.Precomputed{}, x, psd.Options{}))
	if want := "not a kernel: k(row 1, row 3) = 0.500001, but k(row 3, row 1) = 0.5"; result.String() != want {
		t.Error(result)
	}
	if result := must(psd.Check(t.Context(), kernel.Precomputed{}, x, psd.Options{Roundoff: 1e-5})); result.Refuted() {
		t.Error(result)
	}
}

func TestLargeInputsAreSampled(t *testing.T) {
	x := generate(20_000, 2, func(r *rand.Rand, _ int) float64 { return 2 + r.Float64() })
	k := must(kernel.Parse("(linear-1)^2"))
	one := must(psd.Check(t.Context(), k, x, psd.Options{Rows: 200, Threads: 1}))
	checkWitness(t, k, x, one)
	if all := must(psd.Check(t.Context(), k, x, psd.Options{Rows: 200})); !reflect.DeepEqual(one, all) {
		t.Errorf("the threads matter: %v; %v", one, all)
	}
	x[12_345] = data.Point(0, 0)
	result := must(psd.Check(t.Context(), must(kernel.Parse("linear-1")), x, psd.Options{Rows: 50}))
	if result.Tested != 50 || result.Total != len(x) || !slices.Equal(result.Indefinite.Rows, []int{12_345}) {
		t.Errorf("the one bad row was missed: %+v", result)
	}
}

func TestErrors(t *testing.T) {
	for says, c := range map[string]struct {
		k       kernel.Numeric
		x       rows
		options psd.Options
	}{
		"no samples":       {k: kernel.RBF{}},
		"positive":         {k: kernel.RBF{Gamma: -1}, x: rows{{}}},
		"rows to test":     {k: kernel.RBF{}, x: rows{{}}, options: psd.Options{Rows: psd.MaxRows + 1}},
		"row 2: feature 1": {k: kernel.ChiSquared{}, x: rows{{}, data.Point(-1)}},
		"serial":           {k: kernel.Precomputed{}, x: rows{data.Point(1)}},
		"overflows":        {k: kernel.Polynomial{Degree: 30}, x: rows{data.Point(1e6)}},
	} {
		if _, err := psd.Check(t.Context(), c.k, c.x, c.options); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", says, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := psd.Check(ctx, kernel.RBF{}, samples["plane"], psd.Options{}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func ExampleCheck() {
	x := data.Slice[data.Vector]{data.Point(1, 0), data.Point(0, 1), data.Point(1, 1)}
	for _, expression := range []string{"(linear+1)^5", "(linear-1)^2", "tanh(linear-1)"} {
		k, _ := kernel.Parse(expression)
		result, _ := psd.Check(context.Background(), k, x, psd.Options{})
		fmt.Println(result)
	}
	// Output:
	// symmetric and positive semi-definite on 3 of 3 rows, to within 4.0e-14; this is not a proof for other samples
	// not a kernel: on rows 1, 2, α = (1, -1) gives αᵀKα = -2, which is negative
	// not a kernel: on rows 1, 2, α = (1, 1) gives αᵀKα = -1.52319, which is negative
}

func BenchmarkCheck(b *testing.B) {
	x := generate(100_000, 50, normal)
	for b.Loop() {
		must(psd.Check(b.Context(), kernel.RBF{Gamma: 0.02}, x, psd.Options{}))
	}
}
