package kernel

import (
	"cmp"
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// Sigmoid is tanh(Gamma·⟨x,z⟩ + Coef0). It fails Mercer's test for most parameters. A fit chooses a zero Gamma from
// the data; elsewhere it counts as 1.
type Sigmoid struct{ Gamma, Coef0 float64 }

// Eval returns k(a, b).
func (k Sigmoid) Eval(a, b data.Vector) float64 {
	return math.Tanh(cmp.Or(k.Gamma, 1)*dot(a, b) + k.Coef0)
}

func (k Sigmoid) formula() kernelspec.Formula {
	return kernelspec.Formula{
		Metric: kernelspec.InnerProduct, Rate: cmp.Or(k.Gamma, 1), DefaultWidth: defaultProductGamma,
		Transform: &kernelspec.Transform{Offset: k.Coef0, Instructions: 24, Single: applyTanh[float32], Double: applyTanh[float64]},
	}
}

// applyTanh computes 1 − 2/(e²ᵗ + 1).
func applyTanh[T simd.Float](values, _ []T) {
	routines := simd.For[T]()
	routines.Exp2(values, 2*math.Log2E)
	routines.Affine(values, 1, 1)
	routines.Invert(values)
	routines.Affine(values, -2, 1)
}

func init() {
	register[Sigmoid](kernelspec.Descriptor{
		Name: "sigmoid", GrowsWithNorm: true, Parameters: []kernelspec.Parameter{gammaParameter, {Name: "coef0", Kind: kernelspec.Coef0}},
	})
}
