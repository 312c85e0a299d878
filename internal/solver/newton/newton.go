// Package newton fits kernel machines whose loss is smooth, to their exact optimum.
//
// Each Newton step is solved by conjugate gradients with a Nyström preconditioner, so the kernel matrix is only ever
// multiplied by vectors. Those products are in float32 where that is enough. The gap then includes a bound on their
// rounding error, or is checked in float64.
package newton

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/matvec"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/exec/checkpoint"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/loss"
)

// Problem is to minimize ½·Σ αᵀKα + Σᵢ Weights[i]·Loss(yᵢ, fᵢ), where each of a sample's scores f is Kα + b.
type Problem struct {
	Loss loss.Loss
	// Y has a row for each target. Several targets are independent problems that share each kernel value. Their Loss
	// must have one score.
	Y       [][]float64
	Weights []float64
	NoBias  bool
	// Start, if set, comes from a problem that differs only in its weights.
	Start *Start
}

// Start is a solution, as a start for another problem.
type Start struct {
	coef, outputs      linalg.Matrix
	bias               []float64
	weight             float64 // in total
	squaredOutputError float64
}

// width returns the number of scores of a sample.
func (p Problem) width() int { return len(p.Y) * p.Loss.Width() }

// Settings say how far to solve a problem, and with what.
type Settings struct {
	// Tolerance is the gap at which the problem counts as solved.
	Tolerance float64
	// ExtraBytes limits the bytes for the preconditioner and for kernel values.
	ExtraBytes int
	Pool       *parallel.Pool
	// Progress gets an estimate of the gap after each product.
	Progress func(gap float64)
	// Checkpoint, if set, stores the current point periodically. One that it has from an earlier run replaces the start.
	Checkpoint *checkpoint.Node
}

// BytesPerScore is the memory that the solver needs for each score of each sample.
const BytesPerScore = 8 * 28

// Solution is where the solver stopped.
type Solution struct {
	Status solver.Status
	// Coef has each score's α, and Bias its b.
	Coef [][]float64
	Bias []float64
	// Objectives has one for each target.
	Objectives []float64
	// Gap is the largest violation of the optimality conditions, α + weight·gradient = 0, in the unit of a score: it is
	// divided by the sample's curvature, or by the average one if that is more. It includes the bound on its rounding error.
	Gap float64
	// Iterations counts products with the kernel matrix.
	Iterations int
	// Double reports that float32 was too coarse for them.
	Double bool
	// End is nil unless the solver converged.
	End *Start `json:"-"`
}

const maxSteps = 200

// isAtIterationLimit reports that the iteration limit is reached. Without rounding, a step takes an iteration for each unknown at most.
func (s *optimizer) isAtIterationLimit() bool {
	if s.isApproximating {
		return s.surrogateIterations >= maxSurrogateIterations
	}
	return s.stats.Iterations >= min(20_000, 500+50*len(s.Weights)*s.width())
}

// optimizer has a row for each score in its matrices, and a column for each sample.
type optimizer struct {
	Problem
	Settings
	source         gram.Source
	ranges         sampleRanges
	preconditioner *preconditioner
	cg             cgState
	product        matvec.Product
	productCycles  float64
	roundingError  float64 // of a kernel value in the product, or zero in float64

	// surrogate takes the place of the product while isApproximating is set.
	surrogate           surrogate
	isApproximating     bool
	surrogateIterations int

	// weightScale multiplies Weights. It is below 1 on the regularization path.
	weightScale float64
	// The current point, and the line search's trial point.
	at, trial point
	// squaredOutputError estimates the variance of the current outputs' rounding errors.
	squaredOutputError float64
	// minViolationNorm is the minimum violation norm since the outputs were last recomputed.
	minViolationNorm float64
	// preparedCurvature is the total curvature when the preconditioner got its pivots.
	preparedCurvature float64
	stats             Solution
	save              func(checkpointState) // or nil
	abortOnError      func(error)
}

// Solve solves p on the given matrix. Its error is that of the matrix or the context.
func Solve(ctx context.Context, p Problem, k gram.Source, settings Settings) (Solution, error) {
	ctx, abortOnError, release := solver.WithAbort(ctx)
	defer release()
	s := &optimizer{abortOnError: abortOnError, Problem: p, Settings: settings, source: k, ranges: p.splitSamples(settings.Pool),
		at: newPoint(p), trial: newPoint(p), cg: newCGState(p)}
	if p.Start != nil && p.Start.weight > 2*floats.Sum(p.Weights) { // Scores from a much larger C are a worse start than zero.
		s.Start = nil
	}
	if s.loadCheckpoint(ctx); s.Start != nil {
		s.at.coef, s.at.outputs, s.at.bias = clone(s.Start.coef), clone(s.Start.outputs), slices.Clone(s.Start.bias)
		s.squaredOutputError = s.Start.squaredOutputError
	}
	s.setWeightScale(s.getInitialWeightScale())
	s.prepare(ctx)
	s.takeSurrogateSteps(ctx)
	s.followRegularizationPath(ctx)
	status := s.run(ctx)
	s.product.Release()
	if ctx.Err() != nil {
		return Solution{}, context.Cause(ctx)
	}
	r := s.stats
	r.Status, r.Coef, r.Bias, r.Gap = status, s.at.coef.Columns(0, len(p.Weights)), s.at.bias, s.at.gap+s.boundGapError()
	if status == solver.Converged {
		r.End = &Start{s.at.coef, s.at.outputs, r.Bias, floats.Sum(p.Weights), s.squaredOutputError}
	}
	for target, objective := range s.at.losses {
		lo, hi := target*p.Loss.Width(), (target+1)*p.Loss.Width()
		penalty := dot(s.at.coef[lo:hi], s.at.outputs[lo:hi]) / 2
		if status != solver.Converged {
			penalty = math.Abs(penalty) // A negative penalty must not make a diverged point look better than it is.
		}
		r.Objectives = append(r.Objectives, objective+penalty)
	}
	if p.Loss.Width() > 1 {
		floats.AddConst(-floats.Sum(r.Bias)/float64(len(r.Bias)), r.Bias)
	}
	return r, nil
}

func (s *optimizer) isQuadratic() bool { return s.Loss == loss.Squared{} }

// growthFactor is the factor between consecutive values of C on the regularization path.
const growthFactor = 4

// getInitialWeightScale returns the factor of C at which the regularization path starts.
func (s *optimizer) getInitialWeightScale() float64 {
	const initialScale = 2 // is the mean weight times diagonal kernel value at the first step
	if s.isQuadratic() {
		return 1
	}
	weightScale := initialScale * float64(len(s.Weights)) / floats.Dot(s.Weights, s.source.Diagonal())
	if s.Start != nil {
		weightScale = max(weightScale, growthFactor*s.Start.weight/floats.Sum(s.Weights))
	}
	return max(weightScale, 1e-12)
}

// setWeightScale moves along the regularization path, which ends once the scale is near 1.
func (s *optimizer) setWeightScale(weightScale float64) {
	if s.weightScale = 1; weightScale > 0 && weightScale < 0.7 {
		s.weightScale = weightScale
	}
	s.evaluate(&s.at)
}

// followRegularizationPath takes one inexact step for each of an increasing sequence of smaller C (after Marteau-Ferey, Bach and Rudi,
// 2019). Steps at the full C would start with every sample at its greatest curvature, where the system is worst conditioned.
func (s *optimizer) followRegularizationPath(ctx context.Context) {
	for s.weightScale < 1 {
		if s.minViolationNorm = s.at.violationNorm; ctx.Err() == nil && s.takeStep(ctx, 0.3) == solver.Converged {
			s.setWeightScale(growthFactor * s.weightScale)
		} else {
			s.setWeightScale(1)
		}
	}
}

// boundGapError bounds the error of the gap that comes from rounding in the outputs. The bound is statistical, as in package smo.
func (s *optimizer) boundGapError() float64 {
	const standardDeviations = 4
	return standardDeviations * math.Sqrt(s.squaredOutputError)
}

// hasAccurateOutputs reports whether the outputs can end the fit without being recomputed. In float64 they always are
// recomputed, since it is used where the steps cancel.
func (s *optimizer) hasAccurateOutputs() bool {
	return !s.stats.Double && s.boundGapError() < s.Tolerance/2
}

// getTargetGap returns the gap at which a descent ends.
func (s *optimizer) getTargetGap() float64 {
	if s.hasAccurateOutputs() {
		return min(0.9*s.Tolerance, s.Tolerance-s.boundGapError())
	}
	return 0.9 * s.Tolerance
}

// run descends to the tolerance. Steps update the outputs with errors, so they are recomputed after a descent that those could affect.
func (s *optimizer) run(ctx context.Context) solver.Status {
	if s.Start != nil && s.hasAccurateOutputs() && s.at.gap+s.boundGapError() <= s.Tolerance { // A descent would aim lower.
		return solver.Converged
	}
	for steps, previous := 0, math.Inf(1); ; {
		status := solver.Converged
		for s.minViolationNorm = s.at.violationNorm; status == solver.Converged && s.at.gap > s.getTargetGap(); steps++ {
			if steps >= maxSteps || s.isAtIterationLimit() || ctx.Err() != nil {
				status = solver.IterationLimit
			} else {
				status = s.takeStep(ctx, min(0.2, max(s.at.gap/3, 0.02)))
			}
			if s.extrapolateStep(status) || s.at.gap < s.boundGapError() && !s.hasAccurateOutputs() { // Further steps would only fit the errors.
				break
			}
		}
		if s.restoreZeroSum(); s.hasAccurateOutputs() && s.at.gap+s.boundGapError() <= s.Tolerance {
			return solver.Converged
		}
		s.recomputeOutputs(ctx)
		switch gap := s.at.gap; {
		case gap <= s.Tolerance:
			return solver.Converged
		case status == solver.IterationLimit:
			return status
		case status == solver.Converged && gap < previous/2:
			previous = gap
		case !s.stats.Double:
			s.switchToFloat64()
			previous = math.Inf(1)
		case math.IsNaN(gap):
			return solver.Overflow
		case status == solver.Converged:
			return solver.Stalled
		default:
			return status
		}
	}
}

// recomputeOutputs computes Kα in float64.
func (s *optimizer) recomputeOutputs(ctx context.Context) {
	exact := s.product
	if !s.stats.Double {
		exact = matvec.New(s.source.Double(), len(s.Weights), s.width(), 0, s.Pool)
		defer exact.Release()
	}
	s.abortOnError(exact.Multiply(ctx, s.at.outputs, s.at.coef))
	s.stats.Iterations++
	s.squaredOutputError = 0
	s.evaluate(&s.at)
}
