package kernel

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// Matern is the Matérn kernel of smoothness Nu, which is 0.5, 1.5 or 2.5. With r = √(2·Nu)·‖x−z‖₂/Length these are
// e⁻ʳ, (1+r)·e⁻ʳ and (1+r+r²/3)·e⁻ʳ. A fit chooses a zero Length from the data; elsewhere it counts as 1.
type Matern struct{ Nu, Length float64 }

// Eval returns k(a, b).
func (k Matern) Eval(a, b data.Vector) float64 {
	r := math.Sqrt(2*k.Nu*squaredDistance(a, b)) / cmp.Or(k.Length, 1)
	r = min(r, 1e3) // The value is zero from here on, and ∞·0 would not be.
	factor := 1.0
	if k.Nu > 1 {
		factor += r
	}
	if k.Nu > 2 {
		factor += r * r / 3
	}
	return factor * math.Exp(-r)
}

func (k Matern) rate() float64 { return math.Sqrt(2*k.Nu) / cmp.Or(k.Length, 1) }

func (k Matern) formula() kernelspec.Formula {
	f := kernelspec.Formula{
		Metric: kernelspec.Euclidean, Rate: k.rate(), PositiveDefinite: true,
		DefaultWidth: defaultLength, SampleFrequency: k.sampleFrequency,
	}
	if k.Nu > 1 {
		f.Transform = &kernelspec.Transform{Instructions: 24, Single: k.transform[float32], Double: k.transform[float64]}
	}
	return f
}

func (k Matern) transform[T simd.Float](distances, decay []T) {
	routines, rate := simd.For[T](), k.rate()
	// The vector exponential has a positive floor, which a large polynomial factor would magnify.
	maxDistance := T(700 / rate)
	for i, distance := range distances {
		if inRange := distance < maxDistance; !inRange { // NaN is out of range too.
			distances[i] = maxDistance
		}
	}
	copy(decay, distances)
	routines.Exp2(decay, T(-rate*math.Log2E))
	if k.Nu > 2 { // (r + 3/2)²/3 + 1/4
		routines.Affine(distances, T(rate), 1.5)
		routines.Mul(distances, distances)
		routines.Affine(distances, 1.0/3, 0.25)
	} else {
		routines.Affine(distances, T(rate), 1)
	}
	routines.Mul(distances, decay)
}

// sampleFrequency draws from Student's t distribution with 2·Nu degrees of freedom.
func (k Matern) sampleFrequency(dst []float64, random *rand.Rand) {
	var chiSquared float64
	for range int(2 * k.Nu) {
		normal := random.NormFloat64()
		chiSquared += normal * normal
	}
	sampleNormal(dst, math.Sqrt(2*k.Nu/chiSquared)/cmp.Or(k.Length, 1), random)
}

func init() {
	register[Matern](kernelspec.Descriptor{Name: "matern", Parameters: []kernelspec.Parameter{
		{Name: "nu", Kind: kernelspec.Positive, Default: 1.5, Choices: []float64{0.5, 1.5, 2.5}}, lengthParameter("length"),
	}})
}
