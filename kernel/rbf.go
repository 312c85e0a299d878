package kernel

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// RBF is the Gaussian kernel exp(−Gamma·‖x−z‖²). A fit chooses a zero Gamma from the data; elsewhere it counts as 1.
type RBF struct{ Gamma float64 }

// RBFFromStdDev returns the Gaussian kernel that texts write as exp(−‖x−z‖²/(2σ²)).
func RBFFromStdDev(sigma float64) RBF { return RBFFromDivisor(2 * sigma * math.Abs(sigma)) }

// RBFFromDivisor returns the Gaussian kernel that texts write as exp(−‖x−z‖²/σ).
func RBFFromDivisor(sigma float64) RBF {
	if math.IsInf(sigma, 0) {
		return RBF{math.NaN()} // Validate must reject it, and a zero Gamma would pass.
	}
	return RBF{1 / sigma}
}

// Eval returns k(a, b).
func (k RBF) Eval(a, b data.Vector) float64 {
	return math.Exp(-cmp.Or(k.Gamma, 1) * squaredDistance(a, b))
}

func (k RBF) formula() kernelspec.Formula {
	gamma := cmp.Or(k.Gamma, 1)
	return kernelspec.Formula{
		Metric: kernelspec.SquaredEuclidean, Rate: gamma, PositiveDefinite: true,
		DefaultWidth:    func(s kernelspec.Spread) float64 { return 1 / s.Variance },
		SampleFrequency: func(dst []float64, random *rand.Rand) { sampleNormal(dst, math.Sqrt(2*gamma), random) },
	}
}

func sampleNormal(dst []float64, deviation float64, random *rand.Rand) {
	for i := range dst {
		dst[i] = deviation * random.NormFloat64()
	}
}

func init() {
	register[RBF](kernelspec.Descriptor{
		Name: "rbf", Aliases: []string{"gaussian"},
		Parameters: []kernelspec.Parameter{{Name: "gamma", Kind: kernelspec.Gamma, Spellings: []kernelspec.Spelling{
			{Name: "stddev", Convert: func(sigma float64) float64 { return RBFFromStdDev(sigma).Gamma }},
			{Name: "divisor", Convert: func(sigma float64) float64 { return RBFFromDivisor(sigma).Gamma }},
		}}},
		Ambiguous: map[string]string{
			"sigma": "rbf's sigma has two meanings: write stddev=σ for exp(−d²/(2σ²)), or divisor=σ for exp(−d²/σ)",
		},
	})
}
