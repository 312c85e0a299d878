package nystrom

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/solver/loss"
)

// newtonStep is the state of conjugate gradients on a Newton system.
type newtonStep struct {
	direction                 vector // the solution so far
	residual, searchDirection vector
	residualNorm              float64 // squared, under the preconditioner's inverse
}

func (s *optimizer) startStep(at sums) *newtonStep {
	t := &newtonStep{direction: s.newVector(), residual: s.newVector()}
	addScaled(t.residual, -1, at.Vector)
	t.searchDirection = s.applyPreconditioner(t.residual)
	t.residualNorm = dot(t.residual, t.searchDirection)
	return t
}

// newStep sets the gap, and returns the step with the value that the gap must not exceed. It first rebuilds the
// preconditioner if the passes since the last build have cost three times as much as one, unless the fit is about to end.
func (s *optimizer) newStep(ctx context.Context, point vector, at sums) (t *newtonStep, tolerance float64) {
	p := &s.preconditioner
	if p.factors == nil {
		s.buildPreconditioner(ctx, point)
	}
	t, tolerance = s.startStep(at), s.Tolerance
	if s.stats.Gap = toScoreUnit(t.residualNorm, at); !s.Approximate {
		tolerance = s.measureGap(at)
	}
	if !s.isQuadratic() && float64(s.stats.Passes-p.builtAtPass) > 3*p.buildCost && s.stats.Gap > 3*tolerance {
		s.buildPreconditioner(ctx, point)
		t = s.startStep(at)
	}
	return t, tolerance
}

func (s *optimizer) isQuadratic() bool { return s.Loss == loss.Squared{} }

// computeDirection solves the Newton system until the residual is below the likely error of the quadratic model, or
// below half of targetGap. A preconditioner from many rows replaces the Hessian for as long as its steps halve the gap.
func (s *optimizer) computeDirection(ctx context.Context, t *newtonStep, point vector, at sums, targetGap float64) error {
	const minRowsPerCenter = 30
	gap := toScoreUnit(t.residualNorm, at)
	s.needsHessian = s.needsHessian || gap > s.gapBeforeSubsampledStep/2
	if !s.needsHessian && s.Loss.Width() == 1 && s.preconditioner.rowCount >= minRowsPerCenter*s.basis.size() && gap < 0.5 {
		t.direction, s.gapBeforeSubsampledStep = t.searchDirection, gap
		return nil
	}
	forcing := min(0.5, max(gap, 0.3))
	if s.isQuadratic() {
		forcing = 1e-4
	} else if gap < 0.03 {
		forcing = 0.1
	}
	return s.runConjugateGradients(ctx, t, point, at, max(targetGap/2, gap*forcing))
}

// runConjugateGradients iterates until the residual, in the unit of a score, is at most target.
func (s *optimizer) runConjugateGradients(ctx context.Context, t *newtonStep, point vector, at sums, target float64) error {
	const maxIterations = 50
	for i := 0; i < maxIterations && toScoreUnit(t.residualNorm, at) > target; i++ {
		product, err := s.runPass(ctx, point, t.searchDirection)
		if err != nil {
			return err
		}
		curvature := dot(t.searchDirection, product.Vector)
		if !(curvature > 0) {
			if i == 0 { // Only the bias can have zero curvature.
				t.direction = t.searchDirection
			}
			break
		}
		addScaled(t.direction, t.residualNorm/curvature, t.searchDirection)
		if s.isQuadratic() { // One step is nearly the whole fit, and each of its iterates lowers the objective.
			s.saveCheckpoint(point, t.direction)
		}
		addScaled(t.residual, -t.residualNorm/curvature, product.Vector)
		next := s.applyPreconditioner(t.residual)
		residualNorm := dot(t.residual, next)
		addScaled(next, residualNorm/t.residualNorm, t.searchDirection)
		t.searchDirection, t.residualNorm = next, residualNorm
	}
	return nil
}

// searchLine backtracks until the objective decreases. Near the optimum, rounding hides the decrease from the objective
// but not from its slope.
func (s *optimizer) searchLine(ctx context.Context, point *vector, at *sums, direction vector) (moved bool, err error) {
	slope := dot(at.Vector, direction)
	for length := 1.0; length > 1e-12 && slope < 0; {
		trial := s.newVector()
		addScaled(trial, 1, *point)
		addScaled(trial, length, direction)
		atTrial, err := s.runPass(ctx, trial, nil)
		if err != nil {
			return false, err
		}
		increase, trialSlope := atTrial.Loss-at.Loss, dot(atTrial.Vector, direction)
		if increase < 1e-4*length*slope || math.Abs(trialSlope) < -slope/2 && increase <= 1e-6*at.Loss {
			*point, *at = trial, atTrial
			return true, nil
		}
		// The factor is the minimizer of the interpolating parabola, clamped to [0.1, 0.5].
		if factor := -length * slope / (2 * (increase - length*slope)); factor > 0.1 {
			length *= min(factor, 0.5)
		} else {
			length *= 0.1
		}
	}
	return false, nil
}

func addScaled(dst vector, factor float64, v vector) {
	for c, row := range dst {
		floats.AddScaled(row, factor, v[c])
	}
}

func dot(a, b vector) (sum float64) {
	for c := range a {
		sum += floats.Dot(a[c], b[c])
	}
	return sum
}
