package newton

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/solver"
)

// takeStep takes one Newton step, and returns solver.Converged if it succeeded. If the line search fails along an inexact
// direction, it is repeated with a more accurate one.
func (s *optimizer) takeStep(ctx context.Context, forcing float64) solver.Status {
	s.prepare(ctx)
	if s.isQuadratic() && !s.isApproximating {
		forcing = 0
	}
	s.preconditioner.update(ctx, s.at.curvature, s.isQuadratic())
	s.startDirection()
	// Near the optimum the line search needs the violation to halve, so a repeated attempt aims below the tolerance.
	targetGap := 0.9 * s.getTargetGap()
	for _, attempt := range []struct{ forcing, targetGap, minLength float64 }{
		{forcing, targetGap, 0.2}, {forcing / 30, targetGap / 10, 0.01}, {0, targetGap / 100, 1e-9},
	} {
		status := s.improveDirection(ctx, attempt.forcing, attempt.targetGap)
		if s.searchLine(attempt.minLength) || status != solver.Converged {
			return status
		}
	}
	return solver.Stalled
}

// searchLine halves the step until the objective decreases. The objective does not reflect the part of α in K's null
// space, nor changes near the optimum, so a new minimum of the violation norm is accepted too.
func (s *optimizer) searchLine(minLength float64) bool {
	for length := 1.0; length >= minLength; length /= 2 {
		decrease := s.evaluateTrial(length)
		if decrease > 1e-4 && !s.isQuadratic() { // Such a step is always accepted.
			length = s.refineStepLength(length, decrease)
		}
		if decrease > 1e-13 || s.trial.violationNorm < s.minViolationNorm/2 {
			s.at, s.trial, s.minViolationNorm = s.trial, s.at, min(s.minViolationNorm, s.trial.violationNorm)
			s.squaredOutputError += s.estimateStepError(length)
			s.saveCheckpoint()
			return true
		}
	}
	return false
}

// refineStepLength leaves the trial near the best length, and returns that. It takes no product. Newton's step overshoots where the curvature
// grows, as it does from even odds among many classes, and falls short where the classes separate.
func (s *optimizer) refineStepLength(length, decrease float64) float64 {
	const ratio, maxLength = 1.42, 3
	for _, factor := range []float64{ratio, 1 / ratio} {
		first := length
		for factor*length <= maxLength {
			nextDecrease := s.evaluateTrial(factor * length)
			if !(nextDecrease > decrease) {
				break
			}
			length, decrease = factor*length, nextDecrease
		}
		if length != first {
			break
		}
	}
	s.evaluateTrial(length)
	return length
}

// evaluateTrial moves the trial along the direction, and returns the relative decrease of the objective.
func (s *optimizer) evaluateTrial(length float64) float64 {
	from, to := &s.at, &s.trial
	for c := range to.coef {
		floats.AddScaledTo(to.coef[c], from.coef[c], length, s.cg.coef[c])
		floats.AddScaledTo(to.outputs[c], from.outputs[c], length, s.cg.outputs[c])
	}
	floats.AddScaledTo(to.bias, from.bias, length, s.cg.bias)
	s.evaluate(to)
	return (from.objective - to.objective) / math.Abs(from.objective)
}
