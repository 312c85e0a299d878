package kernel

import (
	"cmp"
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// Polynomial is (Gamma·⟨x,z⟩ + Coef0)^Degree. A fit chooses a zero Gamma from the data; elsewhere it counts as 1.
type Polynomial struct {
	Degree       int
	Gamma, Coef0 float64
}

// Eval returns k(a, b).
func (k Polynomial) Eval(a, b data.Vector) float64 {
	return math.Pow(cmp.Or(k.Gamma, 1)*dot(a, b)+k.Coef0, float64(k.Degree))
}

func (k Polynomial) formula() kernelspec.Formula {
	return kernelspec.Formula{
		Metric: kernelspec.InnerProduct, PositiveDefinite: k.Coef0 >= 0, DefaultWidth: defaultProductGamma,
		Equivalent: Power[data.Vector]{Affine[data.Vector]{Linear{}, cmp.Or(k.Gamma, 1), k.Coef0}, k.Degree},
	}
}

func init() {
	register[Polynomial](kernelspec.Descriptor{
		Name: "poly", Aliases: []string{"polynomial"}, GrowsWithNorm: true,
		Parameters: []kernelspec.Parameter{
			{Name: "degree", Kind: kernelspec.Degree, Default: 3}, gammaParameter, {Name: "coef0", Kind: kernelspec.Coef0, Default: 1},
		},
	})
}
