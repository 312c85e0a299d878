package kernel

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// Manhattan is exp(−Gamma·‖x−z‖₁), which scikit-learn calls "laplacian". A fit chooses a zero Gamma from the data;
// elsewhere it counts as 1.
type Manhattan struct{ Gamma float64 }

// Eval returns k(a, b).
func (k Manhattan) Eval(a, b data.Vector) float64 {
	var sum float64
	for x, z := range data.Zip(a, b) {
		sum += math.Abs(x - z)
	}
	return math.Exp(-cmp.Or(k.Gamma, 1) * sum)
}

func (k Manhattan) formula() kernelspec.Formula {
	gamma := cmp.Or(k.Gamma, 1)
	return kernelspec.Formula{
		Metric: kernelspec.Manhattan, Rate: gamma, PositiveDefinite: true,
		DefaultWidth: func(s kernelspec.Spread) float64 { return 1 / s.Manhattan },
		SampleFrequency: func(dst []float64, random *rand.Rand) { // independent Cauchy variables
			for i := range dst {
				dst[i] = gamma * math.Tan(math.Pi*(random.Float64()-0.5))
			}
		},
	}
}

func init() {
	register[Manhattan](kernelspec.Descriptor{Name: "manhattan", Parameters: []kernelspec.Parameter{gammaParameter}})
}
