package newton

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/solver"
)

// cgState is the state of conjugate gradients on the Newton system (K + W⁻¹)·δ + δb = −W⁻¹·violation, in which δ adds
// up to zero if there is a bias. Each vector that W⁻¹ would be applied to is kept as W times another.
type cgState struct {
	// The solution so far: δ, Kδ and δb.
	coef, outputs linalg.Matrix
	bias          []float64

	// W times the residual is the violation that a whole step would leave.
	residual linalg.Matrix
	// direction is the search direction, which is W times unweightedDirection.
	direction, unweightedDirection, scratch linalg.Matrix
	// gap is that of the violation that a whole step would leave.
	gap float64
	// The last iteration's step length, and the factor by which it reduced gap.
	length, contraction float64
	// isLimitedByRounding reports that one more iteration would reach the rounding error of float32.
	isLimitedByRounding bool
	// The residual's squared norm under the preconditioner, under W, and under W at the start.
	residualNorm, weightedNorm, initialNorm float64
}

func newCGState(p Problem) cgState {
	return cgState{coef: p.newMatrix(), outputs: p.newMatrix(), bias: make([]float64, p.width()),
		residual: p.newMatrix(), direction: p.newMatrix(), unweightedDirection: p.newMatrix(), scratch: p.newMatrix()}
}

func (s *optimizer) startDirection() {
	g, w := &s.cg, s.at.curvature
	clear(g.bias)
	g.length, g.contraction, g.isLimitedByRounding = 0, 1, false
	g.residualNorm, g.initialNorm = math.Inf(1), s.ranges.sum(func(lo, hi int) float64 {
		for c, row := range g.residual {
			for i := lo; i < hi; i++ {
				row[i] = -s.at.violation[c][i] / w.d[c][i]
			}
			clear(g.coef[c][lo:hi])
			clear(g.outputs[c][lo:hi])
			clear(g.unweightedDirection[c][lo:hi])
		}
		w.apply(g.scratch, g.residual, lo, hi)
		return dotRange(g.scratch, g.residual, lo, hi)
	})
	s.updateSearchDirection()
}

// updateSearchDirection finds the next search direction, and measures the residual.
func (s *optimizer) updateSearchDirection() {
	g, w := &s.cg, s.at.curvature
	residualNorm := s.preconditioner.solve(g.direction, g.residual, g.scratch, g.bias)
	momentum, gaps := residualNorm/g.residualNorm, make([]float64, 1+s.ranges.count/s.ranges.size)
	g.weightedNorm = s.ranges.sum(func(lo, hi int) float64 {
		for c, row := range g.unweightedDirection {
			row := row[lo:hi]
			solved, d := g.direction[c][lo:][:len(row)], w.d[c][lo:][:len(row)]
			for i := range row {
				row[i] = solved[i]/d[i] + momentum*row[i]
			}
		}
		w.apply(g.direction, g.unweightedDirection, lo, hi)
		w.apply(g.scratch, g.residual, lo, hi)
		gaps[lo/s.ranges.size] = s.at.computeGap(g.scratch, lo, hi)
		return dotRange(g.scratch, g.residual, lo, hi)
	})
	g.residualNorm, g.gap = residualNorm, slices.Max(gaps)
}

// improveDirection iterates until the residual has shrunk by the factor forcing, or a whole step would leave
// targetGap, or as far as is of any use.
func (s *optimizer) improveDirection(ctx context.Context, forcing, targetGap float64) solver.Status {
	g, kernelProduct := &s.cg, s.cg.scratch
	for {
		s.Progress(max(g.gap, forcing*s.at.gap))
		// Iterating below the error of float32 is of no use if the outputs will be recomputed.
		stepError := 4 * s.roundingError * computeMaxNorm(g.coef)
		g.isLimitedByRounding = s.isQuadratic() && !s.isApproximating && g.contraction < maxExtrapolatedContraction &&
			stepError > targetGap && g.contraction*g.gap <= stepError
		switch {
		case g.isLimitedByRounding, g.gap <= max(targetGap, stepError), g.weightedNorm <= max(forcing*forcing, 1e-30)*g.initialNorm, g.residualNorm == 0:
			return solver.Converged
		case s.isAtIterationLimit() || ctx.Err() != nil:
			return solver.IterationLimit
		}
		s.multiply(ctx, kernelProduct, g.direction)
		directionCurvature := s.ranges.sum(func(lo, hi int) float64 {
			return dotRange(g.direction, kernelProduct, lo, hi) + dotRange(g.direction, g.unweightedDirection, lo, hi)
		})
		switch {
		case math.IsNaN(directionCurvature) || math.IsInf(directionCurvature, 0):
			return solver.Overflow
		case directionCurvature <= 0:
			return solver.Indefinite
		}
		length := g.residualNorm / directionCurvature
		s.ranges.forEach(func(lo, hi int) {
			for c, row := range g.residual {
				floats.AddScaled(g.coef[c][lo:hi], length, g.direction[c][lo:hi])
				floats.AddScaled(g.outputs[c][lo:hi], length, kernelProduct[c][lo:hi])
				floats.AddScaled(row[lo:hi], -length, kernelProduct[c][lo:hi])
				floats.AddScaled(row[lo:hi], -length, g.unweightedDirection[c][lo:hi])
			}
		})
		previousGap := g.gap
		s.updateSearchDirection()
		g.length, g.contraction = length, g.gap/previousGap
		s.saveStepCheckpoint()
	}
}

// maxExtrapolatedContraction limits extrapolation to iterations that converge fast, whose step lengths vary little.
const maxExtrapolatedContraction = 0.5

// extrapolateStep does the last iteration of a step that rounding has limited, and reports whether there was one. It reuses
// the previous step length and invalidates the outputs, so the product that recomputes them serves this iteration too.
func (s *optimizer) extrapolateStep(status solver.Status) bool {
	if status != solver.Converged || !s.cg.isLimitedByRounding {
		return false
	}
	for c, row := range s.at.coef {
		floats.AddScaled(row, s.cg.length, s.cg.direction[c])
	}
	s.cg.isLimitedByRounding, s.squaredOutputError = false, math.Inf(1)
	return true
}

// multiply sets dst to K·v or, during a surrogate step, to the surrogate's product.
func (s *optimizer) multiply(ctx context.Context, dst, v linalg.Matrix) {
	if s.isApproximating {
		s.surrogate.multiply(dst, v)
		s.surrogateIterations++
		return
	}
	s.abortOnError(s.product.Multiply(ctx, dst, v))
	s.stats.Iterations++
}
