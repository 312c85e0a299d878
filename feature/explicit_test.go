package feature_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/feature"
	"github.com/mercer-ml/mercer/kernel"
)

type rows = data.Slice[data.Vector]

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(expression string) kernel.Numeric { return must(kernel.Parse(expression)) }

var dot = kernel.Linear{}.Eval

func denseRows(r *rand.Rand, n, features int) rows {
	x := make(rows, n)
	for i := range x {
		for range features {
			x[i].Value = append(x[i].Value, r.NormFloat64())
		}
	}
	return x
}

// sparseRows lists each of the given features with probability density.
func sparseRows(r *rand.Rand, n int, density float64, features ...int) rows {
	x := make(rows, n)
	for i := range x {
		for _, f := range features {
			if r.Float64() < density {
				x[i].Index, x[i].Value = append(x[i].Index, f), append(x[i].Value, r.NormFloat64())
			}
		}
	}
	return x
}

func count(n int) (features []int) {
	for i := range n {
		features = append(features, i+1)
	}
	return features
}

// worstError returns the largest |⟨φ(a), φ(b)⟩ − k(a, b)| for a in x and b in z, relative to √(k(a,a)·k(b,b)).
func worstError[S any](m feature.Map[S], k kernel.Kernel[S], x, z data.Slice[S]) (worst float64) {
	left := must(m.Lift(context.Background(), x, feature.Options{}))
	right := must(m.Lift(context.Background(), z, feature.Options{}))
	for i, a := range x {
		for j, b := range z {
			scale := math.Sqrt(k.Eval(a, a)*k.Eval(b, b)) + 1e-300
			worst = max(worst, math.Abs(dot(left.At(i), right.At(j))-k.Eval(a, b))/scale)
		}
	}
	return worst
}

func randomFiniteKernel(r *rand.Rand, depth int) string {
	if depth == 0 {
		return []string{"linear", "cosine", "poly(degree=2,gamma=0.3,coef0=2)", "poly(degree=2,coef0=0)"}[r.IntN(4)]
	}
	form := []string{"(A+B)", "(A*B)", "(0.7*A)", "(A+0.4)", "(A^2)", "((2*A+3)^2)", "normalize(A)", "A[0,2-4,9]", "A[77]"}
	return strings.NewReplacer("A", randomFiniteKernel(r, depth-1), "B", randomFiniteKernel(r, r.IntN(depth))).
		Replace(form[r.IntN(len(form))])
}

func TestExactMapsGiveTheKernel(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		expression, x := randomFiniteKernel(r, r.IntN(4)), denseRows(r, 3, 3)
		if r.IntN(2) == 0 {
			x = sparseRows(r, 4, 0.4, 0, 2, 3, 7, 1<<30)
		}
		m := must(feature.Exact(parse(expression), feature.Inputs(x)))
		if m.Dimension() > 20_000 {
			continue
		}
		// These have features that the map has not seen, and one is zero.
		z := slices.Concat(x, sparseRows(r, 2, 0.7, 1, 2, 4, 9, 77), rows{{}})
		if worst := worstError(m, parse(expression), x, z); !(worst < 1e-13) {
			t.Fatalf("%s: error %g", expression, worst)
		}
		for _, v := range z {
			lifted := m.Apply(v, nil)
			if err := lifted.Check(); err != nil || len(lifted.Value) != m.NonZeros(v) ||
				len(lifted.Index) > 0 && slices.Max(lifted.Index) > m.Dimension() {
				t.Fatalf("%s: %v, with %d non-zeros of %d: %v", expression, err, m.NonZeros(v), m.Dimension(), lifted)
			}
		}
	}
}

func TestPolynomialMapsOfAnyDegree(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct{ degree, features, compact, full int }{
		{1, 4, 5, 5}, {2, 2, 6, 7}, {2, 5, 21, 31}, {3, 3, 20, 40}, {7, 3, 120, 3280}, {60, 1, 61, 61}, {30, 3, 5456, 0},
	} {
		k, x := kernel.Polynomial{Degree: c.degree, Gamma: 0.4, Coef0: 1.5}, denseRows(r, 4, c.features)
		maps := map[int]*feature.Explicit{c.compact: must(feature.Exact(&k, count(c.features)))}
		if c.full > 0 {
			maps[c.full] = must(feature.Full(k, count(c.features)))
		}
		for dimension, m := range maps {
			if worst := worstError(m, k, x, x); m.Dimension() != dimension || !(worst < 1e-13) {
				t.Errorf("%+v: dimension %d, error %g", c, m.Dimension(), worst)
			}
		}
	}
}

// evaluate computes a feature from its name.
func evaluate(name string, v data.Vector) float64 {
	product := 1.0
	for factor := range strings.SplitSeq(name, "*") {
		if squared, ok := strings.CutPrefix(factor, "sqrt("); ok {
			product *= math.Sqrt(must(strconv.ParseFloat(strings.TrimSuffix(squared, ")"), 64)))
		} else if factor != "1" {
			input, power, _ := strings.Cut(factor+"^1", "^")
			power, _, _ = strings.Cut(power, "^")
			product *= math.Pow(v.Value[must(strconv.Atoi(input[1:]))-1], float64(must(strconv.Atoi(power))))
		}
	}
	return product
}

func TestNamesAreFormulas(t *testing.T) {
	v, inputs := data.Point(2, 3, 5, 7, 11), []int{1, 2, 4, 5}
	for _, m := range []*feature.Explicit{
		must(feature.Monomials(5, inputs)),
		must(feature.Exact(parse("poly(degree=24,gamma=0.1)"), inputs[:3])),
		must(feature.Exact(parse("poly(degree=4,gamma=0.5,coef0=3)"), inputs)),
		must(feature.Exact(parse("(linear[1,2]*linear + 2*linear[5])^3"), inputs)),
		must(feature.Full(parse("(2*linear+3)^3"), inputs)),
	} {
		lifted := m.Apply(v, nil)
		if len(lifted.Value) != m.Dimension() {
			t.Fatalf("%d of %d features", len(lifted.Value), m.Dimension())
		}
		for f, value := range lifted.NonZeros() {
			if name := m.Name(f, nil); math.Abs(evaluate(name, v)/value-1) > 1e-9 {
				t.Fatalf("feature %d is %v, but is named %s", f, value, name)
			}
		}
	}
}

func TestSparseRowsStaySparse(t *testing.T) {
	m := must(feature.Monomials(3, count(100_000)))
	x := rows{{Index: []int{7, 100_000}, Value: []float64{2, 3}}}
	lifted := must(m.Lift(t.Context(), x, feature.Options{Memory: 200})).At(0)
	var names []string
	for _, f := range lifted.Index {
		names = append(names, strings.ReplaceAll(m.Name(f, nil), "100000", "n"))
	}
	if got := strings.Join(names, " "); got != "1 x7 xn x7^2 xn^2 x7*xn x7^3 xn^3 x7^2*xn x7*xn^2" ||
		!slices.Equal(lifted.Value, []float64{1, 2, 3, 4, 9, 6, 8, 27, 12, 18}) {
		t.Errorf("%s = %v", got, lifted.Value)
	}
}

func TestExplicitMapsRefuse(t *testing.T) {
	for _, expression := range []string{"rbf", "linear*laplace", "(linear-1)^2", "normalize(sigmoid)", "precomputed"} {
		if _, err := feature.Exact(parse(expression), count(2)); !errors.Is(err, feature.ErrNoFiniteMap) {
			t.Errorf("%s: %v", expression, err)
		}
	}
	if _, err := feature.Monomials(30, count(1000)); err == nil || !strings.Contains(err.Error(), "5.97e+57 features") {
		t.Errorf("degree 30: %v", err)
	}
	if _, err := feature.Monomials(2, []int{2, 1}); err == nil {
		t.Error("inputs out of order were accepted")
	}

	x := denseRows(rand.New(rand.NewPCG(5, 6)), 100, 100)
	_, err := must(feature.Monomials(5, count(100))).Lift(t.Context(), x, feature.Options{})
	if size, ok := errors.AsType[*feature.SizeError](err); !ok || size.Bytes != 8*100*96_560_646 {
		t.Errorf("a large lift: %v", err)
	}

	cubes := must(feature.Monomials(3, count(1)))
	for _, err := range feature.Blocks(t.Context(), cubes, rows{{}, {}, data.Point(1e200)}, feature.Options{Memory: 40}) {
		if err != nil && !strings.HasPrefix(err.Error(), "row 3: a value overflows") {
			t.Errorf("overflow: %v", err)
		} else if err != nil {
			return
		}
	}
	t.Error("overflow went unnoticed")
}

func BenchmarkExactLift(b *testing.B) {
	r := rand.New(rand.NewPCG(7, 8))
	for name, x := range map[string]rows{"dense": denseRows(r, 5000, 22), "sparse": sparseRows(r, 5000, 0.11, count(123)...)} {
		m := must(feature.Exact(kernel.Polynomial{Degree: 3, Coef0: 1}, feature.Inputs(x)))
		nonZeros := 0
		for _, v := range x {
			nonZeros += m.NonZeros(v)
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(m.Lift(b.Context(), x, feature.Options{}))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*nonZeros), "ns/value")
		})
		b.Run(name+" row by row", func(b *testing.B) {
			var buf data.Vector
			for b.Loop() {
				for _, v := range x {
					m.Apply(v, &buf)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*nonZeros), "ns/value")
		})
	}
}
