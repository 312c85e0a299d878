// Package smooth trains the methods whose loss is differentiable: kernel logistic and ridge regression.
package smooth

import (
	"cmp"
	"context"
	"slices"

	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/progress"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/loss"
	"github.com/mercer-ml/mercer/internal/solver/newton"
	"github.com/mercer-ml/mercer/internal/train/centers"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// FitLogistic trains kernel logistic regression.
func FitLogistic(ctx context.Context, env exec.Env, p *dataset.Problem, h modelspec.Hyperparameters) (dataset.Solution, error) {
	factors, err := p.ClassFactors(h.ClassWeights)
	if err != nil {
		return dataset.Solution{}, err
	}
	logistic := loss.Logistic{Classes: len(factors)}
	if p.Centers > 0 {
		return centers.Fit(ctx, env, p, centers.Objective{Loss: logistic, NoBias: h.NoBias, C: dataset.Scale(factors, h.C), Unit: 1,
			DefaultTolerance: dataset.DefaultTolerance})
	}
	problem := newton.Problem{Loss: logistic, Y: [][]float64{p.Y}, Weights: dataset.Scale(p.Weights, h.C), NoBias: h.NoBias}
	for i, class := range p.Y {
		problem.Weights[i] *= factors[int(class)]
	}
	return getFirst(fitExactly(ctx, env, p, problem, []targetScale{{unit: 1, tolerance: cmp.Or(p.Tolerance, dataset.DefaultTolerance)}}))
}

// FitLogisticTargets trains an exact logistic regression without class weights for each of several binary targets, which
// share each kernel value. targets[t][sample] is 0 or 1, and both must occur. p.Centers must be zero.
func FitLogisticTargets(ctx context.Context, env exec.Env, p *dataset.Problem, h modelspec.Hyperparameters, targets [][]float64) ([]dataset.Solution, error) {
	problem := newton.Problem{Loss: loss.Logistic{Classes: 2}, Y: targets, Weights: dataset.Scale(p.Weights, h.C), NoBias: h.NoBias}
	return fitExactly(ctx, env, p, problem, slices.Repeat([]targetScale{{unit: 1, tolerance: cmp.Or(p.Tolerance, dataset.DefaultTolerance)}}, len(targets)))
}

// FitRidge trains kernel ridge regression.
func FitRidge(ctx context.Context, env exec.Env, p *dataset.Problem, h modelspec.Hyperparameters) (dataset.Solution, error) {
	if p.Centers == 0 {
		return getFirst(FitRidgeTargets(ctx, env, p, h, [][]float64{p.Y}))
	}
	scale := newRidgeScale(p, h, p.Y)
	return centers.Fit(ctx, env, p, centers.Objective{Loss: loss.Squared{}, NoBias: h.NoBias, C: []float64{h.C}, Offset: scale.offset, Unit: scale.unit,
		DefaultTolerance: ridgeTolerance * scale.unit})
}

// FitRidgeTargets trains an exact ridge regression for each of several targets, which share the preconditioner and each
// kernel value. targets[t][sample] is target t. p.Centers must be zero.
func FitRidgeTargets(ctx context.Context, env exec.Env, p *dataset.Problem, h modelspec.Hyperparameters, targets [][]float64) ([]dataset.Solution, error) {
	problem := newton.Problem{Loss: loss.Squared{}, Weights: dataset.Scale(p.Weights, h.C), NoBias: h.NoBias}
	var scales []targetScale
	for _, target := range targets {
		scale, scaled := newRidgeScale(p, h, target), make([]float64, len(target))
		for i, y := range target {
			scaled[i] = (y - scale.offset) / scale.unit
		}
		scales, problem.Y = append(scales, scale), append(problem.Y, scaled)
	}
	return fitExactly(ctx, env, p, problem, scales)
}

// ridgeTolerance is the default, in units of the target.
const ridgeTolerance = 1e-5

// targetScale says that the solver sees a target as (y − offset)/unit. The tolerance is in the unit of y.
type targetScale struct{ offset, unit, tolerance float64 }

// newRidgeScale centers and scales a target, so that neither an offset nor a square loses digits.
func newRidgeScale(p *dataset.Problem, h modelspec.Hyperparameters, target []float64) targetScale {
	scale := targetScale{unit: dataset.DecimalUnit(target, p.Weights)}
	if scale.tolerance = cmp.Or(p.Tolerance, ridgeTolerance*scale.unit); !h.NoBias {
		scale.offset = dataset.Moments(target, p.Weights).Mean
	}
	return scale
}

func getFirst(solutions []dataset.Solution, err error) (dataset.Solution, error) {
	if err != nil {
		return dataset.Solution{}, err
	}
	return solutions[0], nil
}

// fitExactly returns a solution for each target of the problem. It solves them in groups that fit the memory.
func fitExactly(ctx context.Context, env exec.Env, p *dataset.Problem, problem newton.Problem, scales []targetScale) (solutions []dataset.Solution, err error) {
	targets, groupSize := problem.Y, chooseGroupSize(env, p)
	tracker := progress.NewTracker(p.Progress, (len(targets)+groupSize-1)/groupSize)
	for first := 0; first < len(targets); first += groupSize {
		end := min(len(targets), first+groupSize)
		strictest := slices.MinFunc(scales[first:end], func(a, b targetScale) int { return cmp.Compare(a.tolerance/a.unit, b.tolerance/b.unit) })
		reportGap := tracker.TrackJob(strictest.tolerance)
		problem.Y = targets[first:end]
		t := trainer{p, env, problem, first, strictest.tolerance / strictest.unit, func(gap float64) { reportGap(strictest.unit * gap) }}
		group, err := t.solveTargets(ctx)
		if err != nil {
			return nil, err
		}
		for i, s := range group {
			if s.Status == solver.Overflow {
				return nil, solver.ErrOverflow
			}
			solutions = append(solutions, newSolution(p, s, scales[first+i]))
		}
		reportGap(0)
	}
	return solutions, nil
}

// newSolution converts a solver's solution for one target to that target's scale.
func newSolution(p *dataset.Problem, s solution, scale targetScale) dataset.Solution {
	summary := modelspec.Summarize(s.Status, s.Objectives[0]*scale.unit*scale.unit, s.Gap*scale.unit, s.Iterations)
	summary.Tolerance, summary.Double, summary.KernelValues = scale.tolerance, s.Double, int64(s.Iterations)*int64(len(p.Weights))*int64(len(s.vectors))
	if s.Status == solver.Stalled && p.IsIndefinite || s.Status == solver.Indefinite && !p.IsPositiveDefinite {
		summary.Indefinite, summary.Obstacle = true, "the kernel is indefinite, so the objective has no optimum: lower C, or use a valid kernel"
	}
	solution := dataset.Solution{Summary: summary}
	for c, coef := range s.Coef {
		f := modelspec.Function{Vectors: make([]int, len(coef)), Coef: dataset.Scale(coef, scale.unit), Bias: scale.offset + scale.unit*s.Bias[c]}
		for i, vector := range s.vectors {
			f.Vectors[i] = int(vector)
		}
		solution.Functions = append(solution.Functions, f)
	}
	return solution
}
