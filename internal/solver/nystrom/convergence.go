package nystrom

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/solver"
)

const (
	maxPasses = 3000
	// maxRelativeExcess limits the duality gap as a fraction of the objective, whatever the tolerance.
	maxRelativeExcess = 1e-3
)

// run takes Newton steps from point. It continues in float64 once the errors of float32 could reach the tolerance.
func (s *optimizer) run(ctx context.Context, point vector) (vector, error) {
	detector := newStallDetector()
	at, err := s.runPass(ctx, point, nil)
	for err == nil {
		if s.stats.Objective = at.Loss; math.IsNaN(at.Loss) || math.IsInf(at.Loss, 0) {
			s.stats.Status = solver.Overflow
			break
		}
		s.saveCheckpoint(point)
		step, tolerance := s.newStep(ctx, point, at)
		if s.Progress != nil {
			s.Progress(s.stats.Gap)
		}
		estimate := toScoreUnit(step.residualNorm, at)
		roundingError, moved := s.estimateRoundingError(point, at), false
		switch {
		case roundingError > max(tolerance/2, estimate/10):
		case s.stats.Gap+roundingError <= tolerance:
			return point, nil
		case s.stats.Passes >= maxPasses:
			s.stats.Status = solver.IterationLimit
			return point, nil
		case !detector.isStalled(at.Loss, s.stats.Gap, s.stats.Double):
			if err = s.computeDirection(ctx, step, point, at, estimate*max(tolerance/2, tolerance-roundingError)/s.stats.Gap); err == nil {
				moved, err = s.searchLine(ctx, &point, &at, step.direction)
			}
		}
		if moved || err != nil {
			continue
		}
		if s.stats.Double {
			return point, s.finishStalled(ctx, point, at, tolerance)
		}
		s.stats.Double, detector = true, newStallDetector()
		at, err = s.runPass(ctx, point, nil)
	}
	return point, err
}

// measureGap sets the gap of the point that has the sums at, and returns the value that it must not exceed.
func (s *optimizer) measureGap(at sums) (tolerance float64) {
	s.stats.Gap = toScoreUnit(2*s.computeDualityGap(at), at)
	return min(s.Tolerance, toScoreUnit(2*maxRelativeExcess*at.Loss, at))
}

// computeDualityGap bounds how far the objective is above its minimum. The objective is 1-strongly convex in whitened
// coordinates, so the bound is half the squared norm of the gradient in them. It does not involve the loss's curvature,
// so neither a kink nor a poor preconditioner can make it too small.
//
// The dual variables are the loss's negative gradients. With a bias they must sum to zero. Shifting them by the bias's
// gradient in total moves the whitened gradient by at most that times the largest norm of a row, and adds a term that
// is quadratic in the shift.
func (s *optimizer) computeDualityGap(at sums) float64 {
	m, squares := s.basis.size(), make([]float64, len(at.Vector))
	s.Pool.For(len(squares), func(c int) {
		gradient := slices.Clone(at.Vector[c])
		s.basis.solveLower(gradient)
		bias := math.Abs(gradient[m])
		norm := floats.Norm(gradient[:m], 2) + bias*s.maxRowNorm
		squares[c] = norm*norm + bias*bias*float64(len(squares))/max(at.Curvature, 1e-300)
	})
	return floats.Sum(squares) / 2
}

// finishStalled sets the status where float64 can reduce neither the objective nor the duality gap. That gap magnifies
// the gradient's rounding errors by the Hessian's norm, so with very large features or weights it stays above the
// tolerance even at the optimum. The Newton decrement then decides, if the Hessian is well enough conditioned to give it.
func (s *optimizer) finishStalled(ctx context.Context, point vector, at sums, tolerance float64) error {
	if s.stats.Gap <= s.Tolerance {
		return nil
	}
	s.stats.Status = solver.Stalled
	s.buildPreconditioner(ctx, point)
	step := s.startStep(at)
	estimate := toScoreUnit(step.residualNorm, at)
	if s.preconditioner.isSingular() || !(estimate <= tolerance/10) {
		return nil
	}
	err := s.runConjugateGradients(ctx, step, point, at, estimate/100)
	if decrement := max(estimate, toScoreUnit(-dot(at.Vector, step.direction), at)); decrement <= tolerance/10 {
		s.stats.Status, s.stats.Gap = solver.Converged, decrement
	}
	return err
}

// toScoreUnit converts twice an excess of the objective into the root mean square error of the scores that causes it.
func toScoreUnit(twiceExcess float64, at sums) float64 {
	return math.Sqrt(max(0, twiceExcess)) / math.Sqrt(max(at.Curvature, 1e-300))
}

// estimateRoundingError returns how far rounding in float32 moves a score, directly or through the gradient.
func (s *optimizer) estimateRoundingError(point vector, at sums) float64 {
	if s.stats.Double {
		return 0
	}
	norm := math.Sqrt(dot(point, point) / float64(len(point)))
	return s.Sample.Matrix.Single().Traits().RoundingError * max(norm, toScoreUnit(s.preconditioner.inverseTrace*at.SquaredGradient, at))
}

// stallDetector counts the consecutive steps that reduce neither the objective nor the gap by more than rounding error.
type stallDetector struct {
	minObjective, minGap float64
	stalledSteps         int
}

func newStallDetector() stallDetector { return stallDetector{math.Inf(1), math.Inf(1), 0} }

func (d *stallDetector) isStalled(objective, gap float64, double bool) bool {
	minDecrease, maxStalledSteps := 1e-6, 3
	if double {
		minDecrease, maxStalledSteps = 1e-13, 5
	}
	if d.stalledSteps++; objective < d.minObjective*(1-minDecrease) {
		d.minObjective, d.stalledSteps = objective, 0
	}
	if gap < 0.8*d.minGap {
		d.minGap, d.stalledSteps = gap, 0
	}
	return d.stalledSteps >= maxStalledSteps
}
