package svm

import (
	"math"

	"github.com/mercer-ml/mercer/internal/solver/smo"
)

// newBlock returns variables that have no linear term, and are fixed at zero.
func newBlock(sampleCount int) smo.VariableBlock {
	return smo.VariableBlock{Linear: make([]float64, sampleCount), Lower: make([]float64, sampleCount), Upper: make([]float64, sampleCount)}
}

// setBound lets variable i range from zero to bound, which may be negative.
func setBound(b smo.VariableBlock, i int, bound float64) {
	b.Lower[i], b.Upper[i] = min(0, bound), max(0, bound)
}

// startAtBounds starts a block's variables at their bounds, in order, until their magnitudes sum to total.
func startAtBounds(b *smo.VariableBlock, total float64) {
	b.Start = make([]float64, len(b.Linear))
	// A remainder that is only rounding error would be a free variable, and determine the bias.
	roundoffThreshold := 0x1p-46 * total
	for i := 0; i < len(b.Start) && total > roundoffThreshold; i++ {
		bound := b.Lower[i] + b.Upper[i]
		if b.Start[i] = bound; total < math.Abs(bound)-roundoffThreshold {
			b.Start[i] = math.Copysign(total, bound)
		}
		total -= math.Abs(b.Start[i])
	}
}

// biasConstraint returns the equality constraint of the dual, which a model without a bias lacks.
func biasConstraint(noBias bool) smo.Constraint {
	if noBias {
		return smo.FixNothing
	}
	return smo.FixTotal
}
