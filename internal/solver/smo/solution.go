package smo

import (
	"math"

	"github.com/mercer-ml/mercer/internal/solver"
)

// solution returns the result. Every sample must be active.
func (s *state) solution(status solver.Status) Solution {
	s.saveOutputs()
	s.snapToBounds()
	r, groups := s.stats, s.groups()
	r.Status, r.Objective, r.Values, r.Coef = status, s.objective(), s.values, make([]float64, s.samples)
	scores, free := make([]float64, groups), make([]float64, groups)
	for l, block := range s.Blocks {
		for i, value := range s.values[l] {
			r.Coef[i] += value
			if value > block.Lower[i] && value < block.Upper[i] {
				scores[s.groupOf(l)] -= s.outputs[i] + block.Linear[i]
				free[s.groupOf(l)]++
			}
		}
	}
	if s.hasFloat32Error == nil {
		r.WarmStart = &WarmStart{r.Coef, s.outputs, s.sumSquaredSteps}
	}
	bounds, gap := s.computeViolationBounds()
	r.Gap, r.Bias, r.BiasUpperBound = gap+2*s.outputError, scores, free
	for g := range r.Bias {
		switch {
		case s.Constraint == FixNothing:
			r.Bias[g] = 0
		case free[g] > 0:
			r.Bias[g] = scores[g] / free[g]
		default:
			r.Bias[g] = bounds[g].middle()
		}
		r.BiasUpperBound[g] = bounds[g].high + s.outputError
	}
	return r
}

// snapToBounds puts a variable on its bound if only rounding keeps it off, since a free one would decide the bias alone.
func (s *state) snapToBounds() {
	var largest, size float64
	for _, values := range s.values {
		for i, value := range values {
			largest, size = max(largest, math.Abs(value)), max(size, math.Abs(s.diagonal[i]))
		}
	}
	threshold := min(0x1p-42*largest, 1e-4*s.Tolerance/size)
	for l, block := range s.Blocks {
		for i, value := range s.values[l] {
			if near := min(value-block.Lower[i], block.Upper[i]-value); near > 0 && near < threshold {
				if s.values[l][i] = block.Upper[i]; value-block.Lower[i] == near {
					s.values[l][i] = block.Lower[i]
				}
				s.updateBoundStatus(l, i)
			}
		}
	}
}
