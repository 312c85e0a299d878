package kernel_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/kernel/kerneltest"
)

func TestValuesAndConformance(t *testing.T) {
	// ⟨a,b⟩ = 5, ‖a−b‖₂ = 5, ‖a−b‖₁ = 7.
	a, b := data.Point(1, 4, 1), data.Vector{Index: []int{1, 3}, Value: []float64{4, 1}}
	r := rand.New(rand.NewPCG(7, 8))
	x := rows{a, b, {}}
	for range 20 {
		x = append(x, data.Point(r.Float64(), r.ExpFloat64()))
	}
	root3, root5 := math.Sqrt(3), math.Sqrt(5)
	for expression, want := range map[string]float64{
		"rbf(gamma=0.1)":                   math.Exp(-2.5),
		"rbf(stddev=5)":                    math.Exp(-0.5),
		"rbf(divisor=5)":                   math.Exp(-5),
		"laplace(sigma=2)":                 math.Exp(-2.5),
		"manhattan(gamma=2)":               math.Exp(-14),
		"matern(nu=0.5,length=5)":          math.Exp(-1),
		"matern(nu=1.5,length=5)":          (1 + root3) * math.Exp(-root3),
		"matern(nu=2.5,length=5)":          (1 + root5 + 5.0/3) * math.Exp(-root5),
		"rq(length=5)":                     1 / 1.5,
		"rq(alpha=2,length=2.5)":           0.25,
		"periodic(period=6,length=2)":      math.Exp(-2 * (1 + 0.75) / 4),
		"chi2(gamma=1)":                    math.Exp(-9.0/5 - 4),
		"cosine":                           5 / math.Sqrt(18*17),
		"poly(gamma=2)":                    1331,
		"2*linear[3]*(linear+1)^2+linear":  77,
		"normalize(linear[1-2]+1)":         5 / math.Sqrt(18*17),
		"normalize(rbf(gamma=1)[3]/4 + 1)": 1,
	} {
		k, err := kernel.Parse(expression)
		if err != nil {
			t.Fatal(err)
		}
		checkClose(t, expression, []float64{k.Eval(a, b)}, []float64{want})
		if err := kerneltest.Check(k, x...); err != nil {
			t.Errorf("%s: %v", expression, err)
		}
	}
}

func randomText(r *rand.Rand, length int) string {
	var text strings.Builder
	for range length {
		text.WriteRune([]rune("acé語")[r.IntN(4)])
	}
	return text.String()
}

func TestSpectrumCountsMatchingPlaces(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	texts := []string{"", "\xff\xff\xff"}
	for range 20 {
		texts = append(texts, randomText(r, r.IntN(40)))
	}
	for _, length := range []int{1, 2, 3, 12} {
		k := kernel.Spectrum{Length: length}
		for _, a := range texts {
			for _, b := range texts {
				x, z, want := []rune(a), []rune(b), 0.0
				for i := range len(x) - length + 1 {
					for j := range len(z) - length + 1 {
						if string(x[i:i+length]) == string(z[j:j+length]) {
							want++
						}
					}
				}
				if got := k.Eval(a, b); got != want {
					t.Fatalf("length %d, %q and %q: got %v, want %v", length, a, b, got, want)
				}
			}
		}
		if err := kerneltest.Check(kernel.Normalized[string]{Kernel: k}, texts...); err != nil {
			t.Error(err)
		}
	}
	if kernel.Validate(kernel.Sum[string]{kernel.Spectrum{}}) == nil {
		t.Error("length 0 was accepted")
	}
}

func BenchmarkSpectrum(b *testing.B) {
	r := rand.New(rand.NewPCG(11, 12))
	dna := strings.NewReplacer("é", "g", "語", "t")
	x, z := dna.Replace(randomText(r, 200)), dna.Replace(randomText(r, 200))
	b.ReportAllocs()
	for b.Loop() {
		kernel.Spectrum{Length: 5}.Eval(x, z)
	}
}
