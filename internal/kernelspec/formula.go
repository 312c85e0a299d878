package kernelspec

import (
	"math/rand/v2"

	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// Metric is the sum over the features that a kernel is a scalar function of.
type Metric int

// The metrics.
const (
	InnerProduct     Metric = iota + 1 // ⟨x,z⟩
	SquaredEuclidean                   // ‖x−z‖₂²
	Euclidean                          // ‖x−z‖₂
	Manhattan                          // ‖x−z‖₁
	ChiSquared                         // Σ (xⱼ−zⱼ)²/(xⱼ+zⱼ)
	Precomputed                        // none: the samples hold the kernel values
)

// IsDistance reports whether the kernel falls from 1 towards 0 as the metric grows from 0.
func (m Metric) IsDistance() bool { return m >= SquaredEuclidean && m <= ChiSquared }

// Formula states a kernel, with its parameters, as a scalar function of a metric t.
//
// Without a Transform, that function is t itself for an inner product, and exp(−Rate·t) for a distance.
type Formula struct {
	Metric Metric
	// Rate bounds the magnitude of the function's slope.
	Rate      float64
	Transform *Transform
	// FeatureMaps, if set, make the kernel a product with one factor for each map, which is applied to every feature
	// before the metric. A map must keep zero, so that sparse samples stay sparse.
	FeatureMaps []func(float64) float64
	// Equivalent, if set, is the same kernel as a combination of others, and replaces the three fields above.
	Equivalent any

	// PositiveDefinite is set if the kernel satisfies Mercer's condition on any samples.
	PositiveDefinite bool
	// DefaultWidth chooses the width from the training samples. Every kernel with a width has one.
	DefaultWidth func(Spread) float64
	// SampleFrequency, if set, draws from the distribution whose characteristic function is the kernel.
	SampleFrequency func(dst []float64, random *rand.Rand)
}

// FormulaOf returns the zero Formula unless kernel is built in.
func FormulaOf(kernel any) Formula {
	if d := Lookup(kernel); d != nil {
		return d.Formula(kernel)
	}
	return Formula{}
}

// Transform is a scalar function with values from −1 to 1, in vector instructions. Its argument is a distance t, or
// Rate·t + Offset for an inner product t.
type Transform struct {
	Offset float64
	// Instructions estimates the cost of one vector of values.
	Instructions float64
	// Single and Double overwrite values. scratch has the same length, which is a multiple of simd.Pad.
	Single func(values, scratch []float32)
	Double func(values, scratch []float64)
}

// For returns the function of precision T.
func (t *Transform) For[T simd.Float]() func(values, scratch []T) {
	if apply, ok := any(t.Single).(func(values, scratch []T)); ok {
		return apply
	}
	return any(t.Double).(func(values, scratch []T))
}

// Spread holds weighted means over the training samples x, whose mean is m, on the features that a kernel sees.
type Spread struct {
	Variance    float64 // ‖x−m‖₂²
	Manhattan   float64 // ‖x−m‖₁
	ChiSquared  float64 // Σ (xⱼ−mⱼ)²/(xⱼ+mⱼ)
	SquaredNorm float64 // ‖x‖₂²
	// FeatureCount is the number of features that are not constant.
	FeatureCount int
}
