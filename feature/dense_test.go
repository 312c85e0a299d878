package feature_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/feature"
	"github.com/mercer-ml/mercer/kernel"
)

type builder func(context.Context, kernel.Numeric, data.Samples[data.Vector], feature.Options) (feature.Map[data.Vector], error)

var projections = map[string]builder{"eigen": feature.Eigen[data.Vector], "nystrom": feature.Nystrom[data.Vector]}

func TestProjectionsAreExactOnTheirSamples(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	distinct, fresh := denseRows(r, 80, 3), denseRows(r, 10, 3)
	x := slices.Concat(distinct, distinct[:20])
	for name, build := range projections {
		for expression, rank := range map[string]int{
			"rbf": 80, "laplace*cosine + matern[1]": 80, "(linear+1)^2": 10, "linear": 3, "rbf(gamma=0.01)": 0,
		} {
			k := parse(expression)
			m := must(build(t.Context(), k, x, feature.Options{}))
			if rank > 0 && m.Dimension() != rank {
				t.Errorf("%s, %s: dimension %d, want %d", name, expression, m.Dimension(), rank)
			}
			// What is dropped as rounding enters a new sample's products by its square root.
			if own, other := worstError(m, k, x, x), worstError(m, k, x, fresh); !(own < 1e-9 && other < 1e-7) {
				t.Errorf("%s, %s: errors %g and %g", name, expression, own, other)
			}
		}
	}
}

func TestEigenFeaturesAreOrthogonalAndFalling(t *testing.T) {
	x := denseRows(rand.New(rand.NewPCG(3, 4)), 30, 2)
	lifted := must(must(feature.Eigen(t.Context(), kernel.Laplace{}, x, feature.Options{})).Lift(t.Context(), x, feature.Options{}))
	product := func(a, b int) (sum float64) {
		for i := range x {
			sum += lifted.At(i).Value[a] * lifted.At(i).Value[b]
		}
		return sum
	}
	for f := 1; f < lifted.Features(); f++ {
		if math.Abs(product(f-1, f)) > 1e-12 || product(f, f) > product(f-1, f-1) {
			t.Errorf("features %d and %d", f, f+1)
		}
	}
}

func TestProjectionsOfOtherSamples(t *testing.T) {
	words := data.Slice[string]{"banana", "bandana", "cabana", "", "banana", "nab"}
	k := kernel.Spectrum{Length: 2}
	if worst := worstError(must(feature.Eigen(t.Context(), k, words, feature.Options{})), k, words, words); !(worst < 1e-12) {
		t.Errorf("strings: error %g", worst)
	}

	x := denseRows(rand.New(rand.NewPCG(5, 6)), 20, 2)
	matrix := must(must(feature.Gram(kernel.RBF{}, x)).Lift(t.Context(), x, feature.Options{}))
	var precomputed rows
	for i := range x {
		values := append([]float64{float64(i + 1)}, matrix.At(i).Value...)
		precomputed = append(precomputed, data.Vector{Index: append([]int{0}, count(len(x))...), Value: values})
	}
	m := must(feature.Nystrom(t.Context(), kernel.Precomputed{}, precomputed[5:12], feature.Options{}))
	if worst := worstError(m, kernel.Precomputed{}, precomputed[5:12], precomputed); !(worst < 1e-12) {
		t.Errorf("precomputed: error %g", worst)
	}
}

func TestNystromImprovesWithCenters(t *testing.T) {
	x, k := denseRows(rand.New(rand.NewPCG(7, 8)), 150, 2), kernel.RBF{Gamma: 0.1}
	previous := 1.0
	for _, centers := range []int{5, 25, 1000} {
		worst := worstError(must(feature.Nystrom(t.Context(), k, feature.Draw(x, centers, 1), feature.Options{})), k, x, x)
		if !(worst < previous) {
			t.Errorf("%d centers: error %g after %g", centers, worst, previous)
		}
		previous = worst / 10
	}
}

func TestProjectionsRefuse(t *testing.T) {
	x := denseRows(rand.New(rand.NewPCG(9, 10)), 20, 2)
	for name, build := range projections {
		for expression, says := range map[string]string{"tanh(linear-1)": "not a kernel", "linear[9]": "zero", "chi2": "negative"} {
			if _, err := build(t.Context(), parse(expression), x, feature.Options{}); err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("%s, %s: %v", name, expression, err)
			}
		}
		if _, err := build(t.Context(), kernel.RBF{}, x, feature.Options{Memory: 1000}); !errors.As(err, new(*feature.SizeError)) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestFourierFeaturesApproachTheKernel(t *testing.T) {
	x := sparseRows(rand.New(rand.NewPCG(11, 12)), 6, 0.7, 0, 5, 1<<30)
	for _, expression := range []string{
		"rbf(gamma=0.2)", "laplace(sigma=2)", "manhattan(gamma=0.3)", "matern(length=2)", "matern(nu=2.5,length=2)",
	} {
		const dimension = 40_001
		m := must(feature.Fourier(parse(expression), feature.Inputs(x), dimension, 1, feature.Options{}))
		if worst := worstError(m, parse(expression), x, x); !(worst < 3.5/math.Sqrt(dimension)) {
			t.Errorf("%s: error %g", expression, worst)
		}
	}
	if _, err := feature.Fourier(kernel.Linear{}, count(1), 10, 1, feature.Options{}); err == nil {
		t.Error("a linear kernel was accepted")
	}
}

func TestGramInBlocks(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 14))
	x, z, k := denseRows(r, 37, 4), sparseRows(r, 301, 0.5, 1, 3, 8), parse("rbf(gamma=0.3) + poly")
	m, tight := must(feature.Gram(k, x)), feature.Options{Memory: 50_000}
	if _, err := m.Lift(t.Context(), z, tight); err == nil || !strings.Contains(err.Error(), "87.01 KiB") {
		t.Errorf("the whole matrix: %v", err)
	}
	row := 0
	for block, err := range feature.Blocks(t.Context(), m, z, tight) {
		for i := range must(block, err).Len() {
			for j, got := range block.At(i).Value {
				if want := k.Eval(x[j], z[row]); math.Abs(got-want) > 1e-12*(1+math.Abs(want)) {
					t.Fatalf("entry %d, %d is %v, want %v", row, j, got, want)
				}
			}
			row++
		}
	}
	if row != len(z) {
		t.Errorf("%d of %d rows", row, len(z))
	}
}

func TestEveryMapTakesNoRowsAndStops(t *testing.T) {
	x := denseRows(rand.New(rand.NewPCG(15, 16)), 5, 2)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for i, m := range []feature.Map[data.Vector]{
		must(feature.Monomials(2, count(2))), must(feature.Gram(kernel.RBF{}, x)),
		must(feature.Nystrom(t.Context(), kernel.RBF{}, x, feature.Options{})),
		must(feature.Fourier(kernel.RBF{}, count(2), 8, 1, feature.Options{})),
	} {
		if none, err := m.Lift(t.Context(), rows{}, feature.Options{}); err != nil || none.Len() != 0 {
			t.Errorf("map %d on no rows: %v", i, err)
		}
		if _, err := m.Lift(cancelled, x, feature.Options{}); !errors.Is(err, context.Canceled) {
			t.Errorf("map %d, cancelled: %v", i, err)
		}
		if _, err := m.Lift(t.Context(), rows{{Index: []int{1}, Value: []float64{1, 2}}}, feature.Options{}); err == nil {
			t.Errorf("map %d took a malformed vector", i)
		}
	}
}

func BenchmarkDenseMaps(b *testing.B) {
	x, k := denseRows(rand.New(rand.NewPCG(17, 18)), 10_000, 50), kernel.RBF{Gamma: 0.02}
	for name, build := range map[string]func() (feature.Map[data.Vector], error){
		"gram": func() (feature.Map[data.Vector], error) { return feature.Gram(k, x[:1000]) },
		"eigen": func() (feature.Map[data.Vector], error) {
			return feature.Eigen(b.Context(), k, x[:1000], feature.Options{})
		},
		"nystrom": func() (feature.Map[data.Vector], error) {
			return feature.Nystrom(b.Context(), k, x[:1000], feature.Options{})
		},
		"fourier": func() (feature.Map[data.Vector], error) {
			return feature.Fourier(k, count(50), 1000, 1, feature.Options{})
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(must(build()).Lift(b.Context(), x, feature.Options{}))
			}
		})
	}
}
