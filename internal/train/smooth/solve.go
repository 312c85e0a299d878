package smooth

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/newton"
	"github.com/mercer-ml/mercer/internal/solver/nystrom"
	"github.com/mercer-ml/mercer/internal/train/centers"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// trainer solves one problem exactly.
type trainer struct {
	*dataset.Problem
	env         exec.Env
	problem     newton.Problem
	firstTarget int // the index of the problem's first target among those of the fit
	tolerance   float64
	reportGap   func(gap float64)
}

// solution is a solver's, with the sample that each coefficient belongs to.
type solution struct {
	newton.Solution
	vectors []int32
}

// chooseGroupSize returns the most targets to solve at once. More would save little, and each takes memory.
func chooseGroupSize(env exec.Env, p *dataset.Problem) int {
	const maxTargets = 32
	if !p.IsMemoryLimited {
		return maxTargets
	}
	return min(max((env.MemoryBudget-estimateDualBytes(p, 0))/2/(len(p.Weights)*newton.BytesPerScore), 1), maxTargets)
}

// estimateDualBytes returns the memory that a dual solve requires for the given number of scores.
func estimateDualBytes(p *dataset.Problem, width int) int {
	const fixedBytes = 4 << 20
	_, columnBytes := p.Matrix.Bytes()
	return fixedBytes + len(p.Weights)*(2*int(columnBytes)+width*newton.BytesPerScore)
}

// needsPrimal reports whether the dual is too ill-conditioned for float64, while there are axes to solve the primal on.
func (t trainer) needsPrimal() bool {
	const maxDualCondition = 1e10 // The trace of the weighted kernel matrix bounds the condition number.
	return t.Axes != nil && floats.Dot(t.problem.Weights, t.Matrix.Diagonal()) > maxDualCondition
}

// solveTargets returns a solution for each target. It solves them together or, if that fails, one at a time.
func (t trainer) solveTargets(ctx context.Context) (solutions []solution, err error) {
	var joint solution
	isSolved := false
	if len(t.problem.Y) > 1 && !t.needsPrimal() {
		if joint, err = t.solveDual(ctx); err != nil {
			return nil, err
		}
		isSolved = joint.Status == solver.Converged
	}
	for i := range t.problem.Y {
		s, single := joint, t
		single.problem.Y, single.firstTarget = t.problem.Y[i:i+1], t.firstTarget+i
		if isSolved {
			s.Coef, s.Bias, s.Objectives = s.Coef[i:i+1], s.Bias[i:i+1], s.Objectives[i:i+1]
		} else if s, err = single.solve(ctx); err != nil {
			return nil, err
		}
		solutions = append(solutions, s)
	}
	return solutions, nil
}

// solve solves the dual problem of one target, or the primal one on the axes if the dual is too ill-conditioned for float64. Without
// axes, a dual solve that fails is replaced by a fit on a subset of the rows, if that has a lower objective.
func (t trainer) solve(ctx context.Context) (solution, error) {
	const fallbackCenters = 500
	if t.needsPrimal() {
		return t.solveOnAxes(ctx)
	}
	dual, err := t.solveDual(ctx)
	switch {
	case err != nil || dual.Status == solver.Converged || dual.Status == solver.Overflow || !t.IsPositiveDefinite:
		return dual, err
	case t.Axes != nil:
		return t.solveOnAxes(ctx)
	}
	primal, err := t.solveOnCenters(ctx, t.Matrix, centers.SubsampleEvenly(dual.vectors, fallbackCenters))
	if _, lacksMemory := errors.AsType[*nystrom.MemoryError](err); lacksMemory {
		return dual, nil
	}
	if err == nil && primal.Status != solver.Overflow && !(dual.Objectives[0] <= primal.Objectives[0]) {
		dual.Coef, dual.Bias, dual.Objectives, dual.vectors = primal.Coef, primal.Bias, primal.Objectives, primal.vectors
	}
	return dual, err
}

// warmStartKey is the key of the latest solution for some targets in dataset.Problem.WarmStarts.
type warmStartKey struct{ firstTarget, targetCount int }

func (t trainer) solveDual(ctx context.Context) (solution, error) {
	sampleCount, width := len(t.Weights), len(t.problem.Y)*t.problem.Loss.Width()
	key := warmStartKey{t.firstTarget, len(t.problem.Y)}
	// This is enough for a preconditioner and the whole matrix. It affects the iterates, so it stays below the default
	// budget, which grows with the threads.
	unknowns := float64(sampleCount * width)
	extraBytes := memlimit.ExtraBytesUpTo(64*unknowns*(unknowns+512)) / 8 * 5
	if t.IsMemoryLimited {
		requiredBytes := estimateDualBytes(t.Problem, width)
		if extraBytes = min(extraBytes, t.env.MemoryBudget-requiredBytes); extraBytes < 0 {
			return solution{}, dataset.MemoryError(requiredBytes, t.env.MemoryBudget)
		}
	}
	if t.WarmStarts != nil {
		previous, _ := t.WarmStarts.Load(key)
		t.problem.Start, _ = previous.(*newton.Start)
	}
	node := t.env.Checkpoint.Child("dual", key.firstTarget, key.targetCount)
	settings := newton.Settings{Tolerance: t.tolerance, ExtraBytes: extraBytes, Pool: t.env.Pool, Progress: t.reportGap, Checkpoint: node}
	s, _, err := node.Once(ctx, func() (newton.Solution, error) { return newton.Solve(ctx, t.problem, t.Matrix, settings) })
	if err == nil && t.WarmStarts != nil {
		t.WarmStarts.Store(key, s.End)
	}
	return solution{s, gram.Range(sampleCount)}, err
}

func (t trainer) solveOnAxes(ctx context.Context) (solution, error) {
	matrix, err := t.Axes.Matrix(ctx)
	if err != nil {
		return solution{}, err
	}
	return t.solveOnCenters(ctx, matrix, t.Axes.Samples)
}

func (t trainer) solveOnCenters(ctx context.Context, matrix gram.Source, centers []int32) (solution, error) {
	b := nystrom.Block{Matrix: matrix, Rows: gram.Range(len(t.Weights)), Centers: centers, Y: t.problem.Y[0], Weights: t.problem.Weights}
	primal := nystrom.Problem{Loss: t.problem.Loss, NoBias: t.problem.NoBias, Rows: b, Sample: b, Direct: true}
	env := t.env.Child(centers, t.firstTarget)
	if !t.IsMemoryLimited {
		env.MemoryBudget = memlimit.ExtraBytes()
	}
	s, _, err := env.Checkpoint.Once(ctx, func() (nystrom.Solution, error) {
		return nystrom.Solve(ctx, primal, nystrom.Settings{Tolerance: t.tolerance, Env: env, Strict: t.IsMemoryLimited, Progress: t.reportGap})
	})
	return solution{newton.Solution{Status: s.Status, Coef: s.Coef, Bias: s.Bias, Objectives: []float64{s.Objective}, Gap: s.Gap, Iterations: s.Passes, Double: s.Double}, centers}, err
}
