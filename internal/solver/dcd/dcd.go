// Package dcd computes a warm start for a quadratic program on explicit features, by dual coordinate descent.
//
// While most variables are far from their optimum, updating them one at a time through w is far less expensive than any
// working set (Hsieh et al., 2008). The result is never used as a solution: package smo finishes, and checks the gap.
package dcd

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/solver/smo"
)

const (
	// maxEpochs limits the mean number of updates of a variable.
	maxEpochs = 40
	// blockSize is the number of adjacent variables that are updated together, which keeps memory access nearly in order.
	blockSize = 16
)

// Cost estimates the cycles that Guess takes for each variable. Most need only a few updates.
func Cost(f gram.Features) float64 { return maxEpochs * f.PassCost() / 2 }

// equalityConstraint is a sum that the program fixes. An augmented Lagrangian enforces it approximately.
type equalityConstraint struct{ multiplier, residual float64 }

type variable struct {
	value                           *float64
	linear, lower, upper, curvature float64
	sample                          int32
	constraint                      uint8
	shrunk                          bool
}

type solver struct {
	*gram.Factor
	w             []float64
	constraints   []equalityConstraint
	penaltyWeight float64 // of the augmented Lagrangian
}

// Guess returns values for each variable block, which are within their bounds but keep the fixed sums only roughly.
// The program is over the given samples of f. The result is nil if the features overflow or the context ends.
func Guess(ctx context.Context, p smo.Problem, f *gram.Factor, samples []int32, tolerance float64) [][]float64 {
	s, diagonal := solver{Factor: f, w: make([]float64, f.Dimension()+1), constraints: make([]equalityConstraint, 1)}, f.Diagonal()
	if p.Constraint == smo.FixEachBlock {
		s.constraints = make([]equalityConstraint, len(p.Blocks))
	}
	if p.Constraint != smo.FixNothing {
		for _, sample := range samples {
			s.penaltyWeight += diagonal[sample] / float64(10*len(samples))
		}
	}
	active, values := make([]variable, 0, len(p.Blocks)*len(samples)), make([][]float64, len(p.Blocks))
	for l, block := range p.Blocks {
		values[l] = make([]float64, len(samples))
		copy(values[l], block.Start)
		for i, sample := range samples {
			if values[l][i] != 0 {
				f.AddTo(s.w, sample, values[l][i])
			}
			if curvature := diagonal[sample] + s.penaltyWeight; curvature > 0 && block.Lower[i] < block.Upper[i] {
				active = append(active, variable{&values[l][i], block.Linear[i], block.Lower[i], block.Upper[i], curvature, sample, uint8(l % len(s.constraints)), false})
			}
		}
	}
	// A program that fits the processor's caches gains nothing from blocks.
	random, length := rand.New(rand.NewPCG(1, 1)), min(blockSize, 1+len(active)/1000)
	for remainingUpdates, gap := maxEpochs*len(active), math.Inf(1); remainingUpdates > 0 && gap > tolerance/4; {
		shrinkThreshold := gap / 5
		gap = 0
		for _, first := range random.Perm((len(active) + length - 1) / length) {
			if gap = max(gap, s.updateCoordinates(active[first*length:min(len(active), (first+1)*length)], shrinkThreshold)); math.IsNaN(gap) || ctx.Err() != nil {
				return nil
			}
		}
		for g := range s.constraints {
			s.constraints[g].multiplier += s.penaltyWeight * s.constraints[g].residual
		}
		remainingUpdates, active = remainingUpdates-len(active), slices.DeleteFunc(active, func(v variable) bool { return v.shrunk })
	}
	return values
}

// updateCoordinates optimizes each variable in turn, and returns the largest KKT violation. A variable at a bound
// whose gradient points outward by more than shrinkThreshold is marked as shrunk.
func (s *solver) updateCoordinates(variables []variable, shrinkThreshold float64) (gap float64) {
	for i := range variables {
		v := &variables[i]
		constraint := &s.constraints[v.constraint]
		negativeGradient := -(s.Dot(s.w, v.sample) + v.linear + constraint.multiplier + s.penaltyWeight*constraint.residual)
		value := min(max(*v.value+negativeGradient/v.curvature, v.lower), v.upper)
		if delta := value - *v.value; delta != 0 {
			s.AddTo(s.w, v.sample, delta)
			*v.value, constraint.residual, gap = value, constraint.residual+delta, max(gap, math.Abs(negativeGradient))
		} else {
			v.shrunk = math.Abs(negativeGradient) > shrinkThreshold
		}
	}
	return gap
}
