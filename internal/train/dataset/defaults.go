package dataset

import (
	"cmp"
	"maps"
	"math"

	"github.com/mercer-ml/mercer/internal/compute/robust"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/modelspec"
)

// RoundDefault keeps six significant digits of a default that is computed from the data.
func RoundDefault(value float64) float64 { return number.Round(value, 6) }

// TargetUnit returns the standard deviation of the winsorized target, or 1 if that is constant.
func (p *Problem) TargetUnit() float64 { return cmp.Or(p.Target().Deviation, 1) }

// ResolveDefaults returns the hyperparameters of a method with each default filled in, and Lambda converted to C.
func (p *Problem) ResolveDefaults(method modelspec.Method) modelspec.Hyperparameters {
	d, h, unit, defaultC := modelspec.Describe(method), modelspec.HyperparametersOf(method), 1.0, 1.0
	if d.UsesTargetUnit {
		const targetUnitsInC = 2
		unit, defaultC = p.TargetUnit(), targetUnitsInC*p.TargetUnit()
	}
	if h.Lambda != 0 {
		h.C, h.Lambda = 1/(2*h.Lambda*p.TotalWeight), 0
	} else if h.C == 0 {
		h.C = RoundDefault(defaultC / p.WeightUnit)
	}
	h.Nu, h.Epsilon = cmp.Or(h.Nu, d.DefaultNu), new(*cmp.Or(h.Epsilon, new(RoundDefault(unit/10))))
	h.ClassWeights.ByLabel = maps.Clone(h.ClassWeights.ByLabel)
	return h
}

// Moments returns the weighted mean and standard deviation, without overflow.
func Moments(values, weights []float64) (moments robust.Moments) {
	for i, value := range values {
		moments.Add(value, weights[i])
	}
	return moments
}

// DecimalUnit returns the power of ten nearest to the standard deviation of the values.
func DecimalUnit(values, weights []float64) float64 {
	if deviation := Moments(values, weights).Deviation; deviation > 0 {
		return math.Pow10(int(math.Round(math.Log10(deviation))))
	}
	return 1
}
