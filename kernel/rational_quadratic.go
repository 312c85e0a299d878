package kernel

import (
	"cmp"
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// RationalQuadratic is (1 + ‖x−z‖²/(2·Alpha·Length²))^−Alpha, a mixture of Gaussian kernels of many widths. Alpha must
// be positive; as it grows, the kernel tends to exp(−‖x−z‖²/(2·Length²)). A fit chooses a zero Length from the data;
// elsewhere it counts as 1.
type RationalQuadratic struct{ Alpha, Length float64 }

// Eval returns k(a, b).
func (k RationalQuadratic) Eval(a, b data.Vector) float64 {
	return math.Exp(-k.Alpha * math.Log1p(k.rate()/k.Alpha*squaredDistance(a, b)))
}

func (k RationalQuadratic) rate() float64 { return 0.5 / math.Pow(cmp.Or(k.Length, 1), 2) }

func (k RationalQuadratic) formula() kernelspec.Formula {
	transform := &kernelspec.Transform{Instructions: 12, Single: k.transform[float32], Double: k.transform[float64]}
	if k.Alpha != 1 {
		transform.Instructions = 400 // The logarithm is scalar code.
	}
	return kernelspec.Formula{
		Metric: kernelspec.SquaredEuclidean, Rate: k.rate(), Transform: transform, PositiveDefinite: true, DefaultWidth: defaultLength,
	}
}

func (k RationalQuadratic) transform[T simd.Float](squaredDistances, _ []T) {
	routines, factor := simd.For[T](), k.rate()/k.Alpha
	if k.Alpha == 1 {
		routines.Affine(squaredDistances, T(factor), 1)
		routines.Invert(squaredDistances)
		return
	}
	for i, squaredDistance := range squaredDistances {
		squaredDistances[i] = T(k.Alpha * math.Log1p(factor*float64(max(0, squaredDistance))))
	}
	routines.Exp2(squaredDistances, -math.Log2E)
}

func init() {
	register[RationalQuadratic](kernelspec.Descriptor{
		Name: "rq", Aliases: []string{"rational_quadratic"},
		Parameters: []kernelspec.Parameter{{Name: "alpha", Kind: kernelspec.Positive, Default: 1}, lengthParameter("length")},
	})
}
