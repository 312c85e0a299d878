package newton

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/solver"
)

// surrogate is an approximation of K whose products cost far less. It only proposes steps, so it does not affect the optimum.
type surrogate interface {
	multiply(dst, v linalg.Matrix)
}

// maxSurrogateIterations limits the products with a surrogate in one step.
const maxSurrogateIterations = 200

// takeSurrogateSteps moves towards the optimum with one exact product for each step, if the kernel has a good surrogate.
//
// If the preconditioner's approximation is close, its optimum replaces the first Newton steps; conjugate gradients make
// better use of the later products. If it is poor because the kernel is narrow, the large entries of K are a close one, and steps
// on them go on while each cuts the violation by more than conjugate gradients would.
func (s *optimizer) takeSurrogateSteps(ctx context.Context) {
	const maxLowRankEigenvalue, minSparseIterations, maxSparseContraction = 3, 15, 0.5
	eigenvalue := s.preconditioner.eigenvalue / s.weightScale
	switch {
	case s.weightScale == 1 && s.at.gap <= s.Tolerance:
	case eigenvalue <= maxLowRankEigenvalue && !s.isQuadratic() && s.productCycles > 2*float64(s.preconditioner.bytes):
		s.surrogate = s.preconditioner
		s.takeSurrogateStep(ctx)
		s.surrogate = nil
	case estimateIterations(eigenvalue) >= minSparseIterations && !s.stats.Double:
		sparse := s.sparsify(ctx)
		if sparse == nil {
			return
		}
		s.surrogate, s.preconditioner = sparse, nil // The best rank depends on the cost of a product.
		for previous := math.Inf(1); s.takeSurrogateStep(ctx) && s.at.gap > s.getTargetGap() && s.at.violationNorm < maxSparseContraction*previous; {
			previous = s.at.violationNorm
		}
		s.surrogate, s.preconditioner = nil, nil
	}
}

// takeSurrogateStep minimizes the objective roughly, with the surrogate in place of K for the change of α. It then searches
// along that change with its exact outputs, and reports whether that succeeded.
func (s *optimizer) takeSurrogateStep(ctx context.Context) bool {
	const maxSteps, reduction, maxGap = 12, 0.15, 1
	origin, weightScale, outputError := s.copyPoint(), s.weightScale, s.squaredOutputError
	s.isApproximating, s.surrogateIterations = true, 0
	s.followRegularizationPath(ctx)
	targetGap, status := max(s.getTargetGap()/2, min(reduction*s.at.gap, maxGap)), solver.Converged
	s.minViolationNorm = s.at.violationNorm
	targetNorm := reduction * s.at.violationNorm
	for steps := 0; steps < maxSteps && status == solver.Converged && s.at.gap > targetGap && (s.at.gap > maxGap || s.at.violationNorm > targetNorm); steps++ {
		status = s.takeStep(ctx, max(reduction, min(0.3, s.at.gap/10)))
	}
	s.isApproximating, s.squaredOutputError = false, outputError
	for c, row := range s.cg.coef {
		floats.SubTo(row, s.at.coef[c], origin.coef[c])
	}
	floats.SubTo(s.cg.bias, s.at.bias, origin.bias)
	s.at.coef, s.at.outputs, s.at.bias = origin.coef, origin.outputs, origin.bias
	s.evaluate(&s.at)
	s.multiply(ctx, s.cg.outputs, s.cg.coef)
	if s.minViolationNorm = s.at.violationNorm; s.searchLine(0.2) {
		return ctx.Err() == nil
	}
	s.setWeightScale(weightScale)
	return false
}
