package kernel

import (
	"cmp"
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// Periodic is exp(−2·Σ sin²(π·(xⱼ−zⱼ)/Period) / Length²), which repeats along every feature (MacKay, 1998). Period must
// be positive. Automatic scaling leaves this kernel's features alone, so Period is in their own unit. A fit chooses a
// zero Length from the data; elsewhere it counts as 1.
type Periodic struct{ Period, Length float64 }

// Eval returns k(a, b).
func (k Periodic) Eval(a, b data.Vector) float64 {
	var sum float64
	for x, z := range data.Zip(a, b) {
		sine := math.Sin((k.angle(x) - k.angle(z)) / 2)
		sum += sine * sine
	}
	return math.Exp(-4 * k.rate() * sum)
}

// angle reduces x first, so that a value many periods from zero loses no digits.
func (k Periodic) angle(x float64) float64 {
	return 2 * math.Pi * math.Remainder(x, k.Period) / k.Period
}

func (k Periodic) rate() float64 { return 0.5 / math.Pow(cmp.Or(k.Length, 1), 2) }

// formula is a Gaussian kernel on the point of the unit circle that each feature maps to.
func (k Periodic) formula() kernelspec.Formula {
	return kernelspec.Formula{
		Metric: kernelspec.SquaredEuclidean, Rate: k.rate(), PositiveDefinite: true,
		FeatureMaps: []func(float64) float64{
			func(x float64) float64 { return math.Sin(k.angle(x)) },
			func(x float64) float64 { return math.Cos(k.angle(x)) - 1 },
		},
		// The mean of Σ sin² over pairs, if the features span many periods or a small part of one.
		DefaultWidth: func(s kernelspec.Spread) float64 {
			return math.Sqrt(min(float64(s.FeatureCount)/2, 2*s.Variance*((math.Pi/k.Period)*(math.Pi/k.Period))))
		},
	}
}

func init() {
	register[Periodic](kernelspec.Descriptor{
		Name: "periodic", InputUnits: true,
		Parameters: []kernelspec.Parameter{{Name: "period", Kind: kernelspec.Positive, Default: 1}, lengthParameter("length")},
	})
}
