package kernel

import (
	"cmp"
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// ChiSquared is exp(−Gamma·Σ (xⱼ−zⱼ)²/(xⱼ+zⱼ)), for histograms and other features that are never negative. A fit
// chooses a zero Gamma from the data; elsewhere it counts as 1.
type ChiSquared struct{ Gamma float64 }

// Eval returns k(a, b).
func (k ChiSquared) Eval(a, b data.Vector) float64 {
	var sum float64
	for x, z := range data.Zip(a, b) {
		if x+z > 0 {
			sum += (x - z) * (x - z) / (x + z)
		}
	}
	return math.Exp(-cmp.Or(k.Gamma, 1) * sum)
}

func (k ChiSquared) formula() kernelspec.Formula {
	return kernelspec.Formula{
		Metric: kernelspec.ChiSquared, Rate: cmp.Or(k.Gamma, 1), PositiveDefinite: true,
		DefaultWidth: func(s kernelspec.Spread) float64 { return 1 / s.ChiSquared },
	}
}

func init() {
	register[ChiSquared](kernelspec.Descriptor{Name: "chi2", Parameters: []kernelspec.Parameter{gammaParameter}, NonNegativeFeatures: true})
}
