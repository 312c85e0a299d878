package onnx

import (
	"errors"
	"fmt"
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

// pairing is what kernels are made of: samples paired with the model's vectors, or each sample with itself.
type pairing interface {
	inner() value
	// squaredDistance may cancel, as long as no vector is further than reach from the others' center.
	squaredDistance(reach float64) value
	manhattan() value
	chiSquared() value
	// sumOverDifferences returns Σⱼ term(xⱼ − zⱼ), for a term that is zero at zero.
	sumOverDifferences(term func(difference value) value) value
	// normalized divides the values of k by the lengths that k gives to both sides.
	normalized(k kernel.Numeric) value
	restricted(features []int) pairing
}

// In ‖x‖² + ‖z‖² − 2⟨x,z⟩ rounding errs by about 1e-15·‖z‖². These many kernel widths keep the error of a kernel's value
// near 1e-9, or 1e-6 at the cusp of one that takes the square root.
const smoothReach, cuspReach = 1000, 30

// kernel returns the values of k, which must be resolved.
func (g *graph) kernel(k kernel.Numeric, p pairing) value {
	switch k := k.(type) {
	case kernel.Linear:
		return p.inner()
	case kernel.Polynomial:
		return g.power(g.affine(k.Gamma, p.inner(), k.Coef0), k.Degree)
	case kernel.Sigmoid:
		return g.op("Tanh", g.affine(k.Gamma, p.inner(), k.Coef0))
	case kernel.Cosine:
		return p.normalized(kernel.Linear{})
	case kernel.RBF:
		return g.decay(k.Gamma, p.squaredDistance(smoothReach/math.Sqrt(k.Gamma)))
	case kernel.Laplace:
		return g.matern(kernel.Matern{Nu: 0.5, Length: k.Sigma}, p)
	case kernel.Matern:
		return g.matern(k, p)
	case kernel.Manhattan:
		return g.decay(k.Gamma, p.manhattan())
	case kernel.ChiSquared:
		return g.decay(k.Gamma, p.chiSquared())
	case kernel.RationalQuadratic:
		base := g.affine(0.5/(k.Alpha*k.Length*k.Length), g.atLeast(p.squaredDistance(smoothReach*k.Length), 0), 1)
		return g.op("Pow", base, g.scalar(-k.Alpha))
	case kernel.Periodic:
		squaredSine := func(difference value) value {
			return g.power(g.op("Sin", g.affine(math.Pi/k.Period, difference, 0)), 2)
		}
		return g.decay(2/(k.Length*k.Length), p.sumOverDifferences(squaredSine))
	case kernel.Sum[data.Vector]:
		return g.combine("Add", k, p)
	case kernel.Product[data.Vector]:
		return g.combine("Mul", k, p)
	case kernel.Affine[data.Vector]:
		return g.affine(k.Factor, g.kernel(k.Kernel, p), k.Offset)
	case kernel.Power[data.Vector]:
		return g.power(g.kernel(k.Kernel, p), k.Exponent)
	case kernel.Normalized[data.Vector]:
		return p.normalized(k.Kernel)
	case kernel.Columns:
		return g.kernel(k.Kernel, p.restricted(k.Features))
	}
	g.fail(fmt.Errorf("%w (%T)", errOwnKernel, k))
	return ""
}

var errOwnKernel = errors.New("its kernel is Go code, not one of the built-in kernels")

func (g *graph) decay(rate float64, x value) value { return g.op("Exp", g.affine(-rate, x, 0)) }

func (g *graph) matern(k kernel.Matern, p pairing) value {
	reach := smoothReach * k.Length
	if k.Nu == 0.5 {
		reach = cuspReach * k.Length
	}
	distance := g.op("Sqrt", g.atLeast(p.squaredDistance(reach), 0))
	rate := math.Sqrt(2*k.Nu) / k.Length
	switch decay := g.decay(rate, distance); k.Nu {
	case 0.5:
		return decay
	case 1.5:
		return g.mul(decay, g.affine(rate, distance, 1))
	default:
		r := g.affine(rate, distance, 0)
		return g.mul(decay, g.affine(1, g.mul(r, g.affine(1.0/3, r, 1)), 1))
	}
}

// power squares and multiplies, which is several times as fast as Pow.
func (g *graph) power(x value, exponent int) value {
	switch {
	case exponent == 1:
		return x
	case exponent%2 == 1:
		return g.mul(x, g.power(x, exponent-1))
	}
	return g.power(g.mul(x, x), exponent/2)
}

func (g *graph) combine(operator string, kernels []kernel.Numeric, p pairing) value {
	result := g.kernel(kernels[0], p)
	for _, k := range kernels[1:] {
		result = g.op(operator, result, g.kernel(k, p))
	}
	return result
}
