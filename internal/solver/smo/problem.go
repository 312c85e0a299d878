// Package smo solves the quadratic program that every support vector machine is an instance of, by sequential minimal
// optimization (Platt, 1998) inside a decomposition method (Joachims, 1999).
//
// Each round selects a working set of the variables that most violate the KKT conditions (workingset.go), computes its
// block of the kernel matrix (block.go), optimizes it one pair at a time with the second-order selection of Fan, Chen
// and Lin (2005) (subproblem.go), and updates the gradient of the active samples (run.go). Shrinking and gradient
// reconstruction are in shrinking.go, and the warm start in warmstart.go. The kernel cache is [gram.Cache].
package smo

import (
	"cmp"
	"context"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/exec/checkpoint"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/solver"
)

// Problem is to minimize ½·βᵀKβ + Σ Linear·v over variables v with Lower ≤ v ≤ Upper, keeping the sums that Constraint
// names at their values at the start. Each sample has one variable in each variable block, and its β is their sum.
type Problem struct {
	Blocks     []VariableBlock
	Constraint Constraint
	// WarmStart, if set, comes from a solution on the same matrix. It saves computing the start's outputs.
	WarmStart *WarmStart
}

// VariableBlock has one variable for each sample. A sample that needs none gets equal bounds.
type VariableBlock struct {
	Linear, Lower, Upper []float64
	// Start is a feasible point. Nil stands for zeros.
	Start []float64
}

// Constraint says which sums of variables are fixed.
type Constraint int

// The constraints.
const (
	FixTotal     Constraint = iota // the sum of all variables
	FixEachBlock                   // the sum of each variable block
	FixNothing
)

// Settings say how far to solve a problem, and with what.
type Settings struct {
	// Tolerance is the gap at which the problem counts as solved.
	Tolerance float64
	// MaxIterations, if positive, replaces the default limit on the steps.
	MaxIterations int
	// CacheBytes limits the memory for kernel rows. It changes the speed, never the result.
	CacheBytes int
	// BlockBytes limits the memory for a working set's block, which is by default MaxBlockBytes.
	BlockBytes int
	Pool       *parallel.Pool
	// Progress, if set, gets the gap after each round.
	Progress func(gap float64)
	// Checkpoint, if set, stores the variables periodically. Those that it has from an earlier run replace the start.
	Checkpoint *checkpoint.Node
}

// A block of these sizes holds the smallest and the largest working set.
const (
	MinBlockBytes = 1 << 20
	MaxBlockBytes = 64 << 20
)

func (s Settings) blockBytes() int {
	return max(MinBlockBytes, min(cmp.Or(s.BlockBytes, MaxBlockBytes), MaxBlockBytes))
}

// Bytes returns the most memory that the solver needs, beside the matrix and its cache, for up to two variable blocks.
func (s Settings) Bytes(samples int) int {
	slots := 2*samples + 3*simd.Pad
	return 1<<20 + min(s.blockBytes()*5/4, 8*slots*min(slots, simd.TagLimit)) + 250*samples
}

// Solution is where the solver stopped.
type Solution struct {
	Status solver.Status
	// Values holds each variable block's variables, and Coef each sample's β.
	Values [][]float64
	Coef   []float64
	// Bias has the multiplier b of each fixed sum: a free variable has (Kβ)ᵢ + Linear + b = 0.
	Bias []float64
	// BiasUpperBound is the minimum bias that guarantees (Kβ)ᵢ + Linear + b ≥ 0 for every variable below its upper bound.
	BiasUpperBound []float64
	Objective      float64
	// Gap bounds the violation of the optimality conditions by any pair of variables, over all samples: it includes
	// the rounding error.
	Gap float64
	// WarmStart is the solution as a start for another problem. It is nil if its outputs are of mixed precision.
	WarmStart *WarmStart

	Iterations int
	// KernelValues counts those that the solver asked for, cached or not.
	KernelValues int64
	// Double reports that the solver went to float64.
	Double bool
}

// Solve solves p on the given matrix. Its error is solver.ErrOverflow, or that of the matrix or the context.
func Solve(ctx context.Context, p Problem, k gram.Source, settings Settings) (Solution, error) {
	diagonal := k.Diagonal()
	if !number.AllFinite(diagonal) {
		return Solution{}, solver.ErrOverflow
	}
	w := buffer.Get[workspace]()
	defer buffer.Put(w)
	if saved, found := settings.Checkpoint.TakeState[[][]float64](); found {
		for b, values := range saved {
			p.Blocks[b].Start = values
		}
	}
	s := newState(p, diagonal, settings, w)
	s.source = k
	s.saveState = settings.Checkpoint.Saver[[][]float64](ctx)
	var (
		status  solver.Status
		isFinal bool
		err     error
	)
	if m := k.Single(); m != nil {
		status, isFinal, err = run(ctx, s, m)
	}
	if !isFinal && err == nil {
		s.markFloat32Errors(k.Double().Traits())
		status, _, err = run(ctx, s, k.Double())
	}
	if err != nil {
		return Solution{}, err
	}
	solution := s.solution(status)
	if s.overflowed || !number.AllFinite([]float64{solution.Objective, s.outputError}) {
		return Solution{}, solver.ErrOverflow
	}
	return solution, nil
}
