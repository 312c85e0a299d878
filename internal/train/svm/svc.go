package svm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/loss"
	"github.com/mercer-ml/mercer/internal/solver/smo"
	"github.com/mercer-ml/mercer/internal/train/centers"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// FitSVC trains C-SVC (Cortes and Vapnik, 1995).
func FitSVC(ctx context.Context, env exec.Env, p *dataset.Problem, h modelspec.Hyperparameters) (s dataset.Solution, err error) {
	factors, err := p.ClassFactors(h.ClassWeights)
	if err != nil {
		return s, err
	}
	if classC := dataset.Scale(factors, h.C); p.Centers > 0 {
		s, err = centers.Fit(ctx, env, p, centers.Objective{Loss: loss.SquaredHinge{}, SubstituteLoss: "squared hinge", NoBias: h.NoBias,
			C: classC, Unit: 1, IsPairwise: true, DefaultTolerance: dataset.DefaultTolerance})
	} else {
		s, err = fit(ctx, env, p, cSVC{classC, h.NoBias}, cmp.Or(p.Tolerance, dataset.DefaultTolerance))
	}
	if err == nil {
		modelspec.WeightClasses(s.Calibration, factors)
	}
	return s, err
}

// cSVC is the dual of C-SVC, in which a variable is yᵢ·αᵢ.
type cSVC struct {
	C      []float64 // of each class
	NoBias bool
}

func (f cSVC) solve(ctx context.Context, p binaryProblem) (binarySolution, error) {
	block, bounds := newBlock(len(p.y)), make([]float64, len(p.y))
	for i, y := range p.y {
		bounds[i], block.Linear[i] = f.C[p.classes[int(y+1)/2]]*p.Weights[i], -y
		setBound(block, i, y*bounds[i])
	}
	s, err := p.minimize(ctx, smo.Problem{Blocks: []smo.VariableBlock{block}, Constraint: biasConstraint(f.NoBias)}, p.tolerance)
	if err != nil {
		return binarySolution{}, err
	}
	return binarySolution{Solution: s, bounds: bounds, bias: s.Bias[0]}, nil
}

// FitNuSVC trains ν-SVC (Schölkopf et al., 2000).
func FitNuSVC(ctx context.Context, env exec.Env, p *dataset.Problem, h modelspec.Hyperparameters) (dataset.Solution, error) {
	totals := p.ClassTotals()
	minTotal, maxTotal := slices.Min(totals), slices.Max(totals)
	if maxNu := 2 * minTotal / (minTotal + maxTotal); h.Nu > maxNu {
		unit := math.Pow(10, math.Floor(math.Log10(maxNu))-3)
		return dataset.Solution{}, fmt.Errorf("nu = %v is infeasible, because class %s has only %v rows against %v of class %s: the largest feasible nu is %.4g",
			h.Nu, p.Classes.Label(slices.Index(totals, minTotal)), minTotal, maxTotal, p.Classes.Label(slices.Index(totals, maxTotal)), math.Floor(maxNu/unit+1e-9)*unit)
	}
	return fit(ctx, env, p, nuSVC{h.Nu}, cmp.Or(p.Tolerance, dataset.DefaultTolerance))
}

// ErrNoMargin is wrapped by the error of a ν-SVC whose ν is so small that the reduced convex hulls of two classes meet.
var ErrNoMargin = errors.New("the classes overlap so much that this nu leaves no margin that float64 can resolve: raise nu, or use svc")

// nuSVC is the dual of ν-SVC, with a block for each class. Its solution over the margin is that of C-SVC with C = 1/margin.
type nuSVC struct{ Nu float64 }

func (f nuSVC) solve(ctx context.Context, p binaryProblem) (binarySolution, error) {
	program := smo.Problem{Blocks: []smo.VariableBlock{newBlock(len(p.y)), newBlock(len(p.y))}, Constraint: smo.FixEachBlock}
	for i, y := range p.y {
		setBound(program.Blocks[int(y+1)/2], i, y*p.Weights[i])
	}
	// A fold may have too little of a class for a Nu that is feasible on all the rows.
	classSum := min(f.Nu*p.totalWeight/2, -floats.Sum(program.Blocks[0].Lower), floats.Sum(program.Blocks[1].Upper))
	startAtBounds(&program.Blocks[0], classSum)
	startAtBounds(&program.Blocks[1], classSum)

	// A margin below this is within a few digits of the gradient's rounding error. The solver would use up its
	// iteration limit on it.
	minMargin := 1000 * 0x1p-52 * 2 * classSum * floats.Norm(p.matrix.Diagonal(), math.Inf(1))
	// The gap is divided by the margin too, so a narrow margin needs a tighter tolerance.
	var previous smo.Solution
	for tolerance := p.tolerance; ; {
		s, err := p.minimize(ctx, program, tolerance)
		if err != nil {
			return binarySolution{}, err
		}
		s.Iterations, s.KernelValues = s.Iterations+previous.Iterations, s.KernelValues+previous.KernelValues
		margin := (s.Bias[0] - s.Bias[1]) / 2
		switch converged := s.Status == solver.Converged; {
		case margin > 0 && s.Gap <= p.tolerance*margin, margin > 10*s.Gap && !converged:
			if s.Gap <= p.tolerance*margin { // A wide margin needs less than the solver was asked for.
				s.Status = solver.Converged
			}
			s.Coef, s.Objective, s.Gap = dataset.Scale(s.Coef, 1/margin), s.Objective/(margin*margin), s.Gap/margin
			return binarySolution{s, dataset.Scale(p.Weights, 1/margin), (s.Bias[0] + s.Bias[1]) / (2 * margin), 1 / margin}, nil
		case !converged || s.Gap == 0 || max(margin, s.Gap) <= minMargin:
			return binarySolution{}, ErrNoMargin
		}
		previous, tolerance = s, max(0.9*p.tolerance*margin, s.Gap/100)
		program.Blocks[0].Start, program.Blocks[1].Start = s.Values[0], s.Values[1]
	}
}
