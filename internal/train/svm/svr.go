package svm

import (
	"cmp"
	"context"
	"math"

	"github.com/mercer-ml/mercer/internal/compute/robust"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/loss"
	"github.com/mercer-ml/mercer/internal/solver/smo"
	"github.com/mercer-ml/mercer/internal/train/centers"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// FitSVR trains ε-SVR (Vapnik, 1995).
func FitSVR(ctx context.Context, env exec.Env, p *dataset.Problem, h modelspec.Hyperparameters) (dataset.Solution, error) {
	if p.Centers == 0 {
		return fit(ctx, env, p, epsilonSVR{h.C, *h.Epsilon, h.NoBias}, cmp.Or(p.Tolerance, defaultRegressionTolerance(p)))
	}
	target, unit := p.Target(), p.TargetUnit()
	objective := centers.Objective{Loss: loss.Squared{Epsilon: *h.Epsilon / unit}, SubstituteLoss: "squared epsilon-insensitive", NoBias: h.NoBias,
		C: []float64{h.C / unit}, Unit: unit, DefaultTolerance: defaultRegressionTolerance(p)}
	if !h.NoBias {
		objective.Offset = target.Mean
	}
	// The squared loss would let isolated outliers determine the fit, as the method's own loss does not.
	if target.IsDominated(dataset.Moments(p.Y, p.Weights).Deviation) && !target.HasManyOutliers() {
		objective.Fences = &target.Fences
	}
	return centers.Fit(ctx, env, p, objective)
}

func defaultRegressionTolerance(p *dataset.Problem) float64 {
	return dataset.RoundDefault(dataset.DefaultTolerance * p.TargetUnit())
}

// epsilonSVR is the dual of ε-SVR.
type epsilonSVR struct {
	C, Epsilon float64
	NoBias     bool
}

func (f epsilonSVR) solve(ctx context.Context, p binaryProblem) (binarySolution, error) {
	blocks, offset := newTubeBlocks(p, f.C, f.Epsilon, !f.NoBias)
	s, err := p.minimize(ctx, smo.Problem{Blocks: blocks, Constraint: biasConstraint(f.NoBias)}, p.tolerance)
	if err != nil {
		return binarySolution{}, err
	}
	return binarySolution{Solution: s, bounds: dataset.Scale(p.Weights, f.C), bias: offset + s.Bias[0]}, nil
}

// newTubeBlocks returns a block for errors above the function and one for those below. Where the coefficients sum to
// zero, subtracting an offset from the target leaves the objective unchanged, and avoids cancellation.
func newTubeBlocks(p binaryProblem, c, epsilon float64, hasFreeBias bool) (blocks []smo.VariableBlock, offset float64) {
	target := robust.Winsorize(p.y, p.Weights)
	if hasFreeBias {
		offset = target.Mean
	}
	// The solution doesn't depend on how far a target is outside the tube, but the solver's sums would overflow float32.
	radius := cmp.Or(1e15*target.Deviation, math.Inf(1))
	limits := robust.Fences{Low: target.Mean - radius, High: target.Mean + radius}
	blocks = []smo.VariableBlock{newBlock(len(p.y)), newBlock(len(p.y))}
	for b, side := range []float64{1, -1} {
		for i, y := range p.y {
			blocks[b].Linear[i] = side*epsilon - (limits.Clip(y) - offset)
			setBound(blocks[b], i, side*c*p.Weights[i])
		}
	}
	return blocks, offset
}

// FitNuSVR trains ν-SVR (Schölkopf et al., 2000).
func FitNuSVR(ctx context.Context, env exec.Env, p *dataset.Problem, h modelspec.Hyperparameters) (dataset.Solution, error) {
	return fit(ctx, env, p, nuSVR{h.C, h.Nu}, cmp.Or(p.Tolerance, defaultRegressionTolerance(p)))
}

// nuSVR is the dual of ν-SVR.
type nuSVR struct{ C, Nu float64 }

func (f nuSVR) solve(ctx context.Context, p binaryProblem) (binarySolution, error) {
	blocks, offset := newTubeBlocks(p, f.C, 0, true)
	for b := range blocks {
		startAtBounds(&blocks[b], f.C*f.Nu*p.totalWeight/2)
	}
	s, err := p.minimize(ctx, smo.Problem{Blocks: blocks, Constraint: smo.FixEachBlock}, p.tolerance)
	if err != nil {
		return binarySolution{}, err
	}
	return binarySolution{s, dataset.Scale(p.Weights, f.C), offset + (s.Bias[0]+s.Bias[1])/2, (s.Bias[0] - s.Bias[1]) / 2}, nil
}
