// Package svm trains support vector machines exactly. Each formulation (svc.go, svr.go, oneclass.go) states its dual as
// an smo.Problem, once for each pair of classes, and reads the solution.
package svm

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/progress"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
	"github.com/mercer-ml/mercer/internal/solver/dcd"
	"github.com/mercer-ml/mercer/internal/solver/smo"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// formulation is the dual problem of one support vector machine. Its exported fields are sent to workers.
type formulation interface {
	solve(ctx context.Context, p binaryProblem) (binarySolution, error)
}

// formulations lists every implementation, for a worker to decode.
var formulations = []formulation{cSVC{}, nuSVC{}, epsilonSVR{}, nuSVR{}, oneClass{}}

// binaryProblem is the samples of one quadratic program.
type binaryProblem struct {
	dataset.WeightedSamples
	// y is the target. In a classification it is −1 for the earlier of the classes, and 1 for the later.
	y           []float64
	classes     [2]int
	totalWeight float64
	tolerance   float64
	matrix      gram.Source // of the samples
	// minimize runs the solver. Its first call applies any warm start.
	minimize func(ctx context.Context, program smo.Problem, tolerance float64) (smo.Solution, error)
}

// binarySolution is a fitted function, with a coefficient and its bound for each sample of a binaryProblem.
type binarySolution struct {
	smo.Solution
	bounds  []float64
	bias    float64
	implied float64 // as in modelspec.ProblemSummary
}

// pairJob solves for one pair of classes, or for all samples if there are no classes.
type pairJob struct{ Classes [2]int }

// pairResult is the serializable result of a pairJob.
type pairResult struct {
	Function    modelspec.Function
	Bounds      []float64
	Calibration modelspec.Calibration
	Summary     modelspec.Summary
}

// trainer holds what the jobs of a fit share.
type trainer struct {
	*dataset.Problem
	pairSource  gram.Source // has the values of Matrix, and may share some between pairs of classes
	formulation formulation
	tolerance   float64
	progress    *progress.Tracker
	folds       dataset.CalibrationFolds // or nil, without cross-validated calibration
}

func newTrainer(p *dataset.Problem, f formulation, tolerance float64, jobCount int, report func(progress.Report)) trainer {
	t := trainer{Problem: p, pairSource: p.Matrix, formulation: f, tolerance: tolerance}
	if p.Probability && p.Task != modelspec.Novelty {
		t.folds, jobCount = p.AssignStratifiedFolds(), (1+dataset.CalibrationFoldCount)*jobCount
	}
	t.progress = progress.NewTracker(report, jobCount)
	return t
}

// fit solves a formulation once for each pair of classes, or once if there are no classes.
func fit(ctx context.Context, env exec.Env, p *dataset.Problem, f formulation, tolerance float64) (dataset.Solution, error) {
	jobs, maxSamples := []pairJob{{}}, len(p.Y)
	if p.Members != nil {
		jobs, maxSamples = nil, 0
		for a, b := range calibrate.Pairs(len(p.Members)) {
			jobs, maxSamples = append(jobs, pairJob{[2]int{a, b}}), max(maxSamples, len(p.Members[a])+len(p.Members[b]))
		}
	}
	t := newTrainer(p, f, tolerance, len(jobs), p.Progress)
	batch := exec.Batch[trainer, pairResult, pairJob]{Shared: t, Jobs: jobs, RequiredBytes: p.SolverBytes(maxSamples),
		OnRestored: func(pairJob) { t.progress.AddFraction(1 / float64(len(jobs))) }, Remote: t.describeRemoteJobs(maxSamples)}
	if env.IsDistributed() { // Workers have their own memory limits.
		batch.RequiredBytes = (&dataset.Problem{Matrix: p.Matrix}).SolverBytes(maxSamples)
	} else {
		p.Matrix.Single() // Prepares the samples with all threads.
		source, sharedBytes := gram.ShareClassBlocks(p.Matrix, p.Members, (env.MemoryBudget-batch.RequiredBytes)/4)
		batch.Shared.pairSource, env.MemoryBudget = source, env.MemoryBudget-sharedBytes
	}
	results, err := batch.Run(ctx, env)
	if err != nil {
		return dataset.Solution{}, err
	}
	s := dataset.Solution{Functions: make([]modelspec.Function, len(results)), Bounds: make([][]float64, len(results)),
		Summary: modelspec.Summary{Converged: true, Tolerance: tolerance, Problems: make([]modelspec.ProblemSummary, 0, len(results))}}
	calibrations := make([]modelspec.Calibration, len(results))
	for i, r := range results {
		s.Functions[i], s.Bounds[i] = r.Function, r.Bounds
		modelspec.MergeSummary(&s.Summary, r.Summary)
		calibrations[i] = r.Calibration
	}
	if p.Probability {
		s.Calibration = modelspec.JoinCalibrations(calibrations)
	}
	return s, nil
}

// Run implements exec.Job.
func (j pairJob) Run(ctx context.Context, env exec.Env, t trainer) (pairResult, error) {
	samples := t.PairSamples(j.Classes)
	p := t.newBinaryProblem(j.Classes, dataset.WeightedSamples{Samples: samples, Weights: t.WeightsOf(samples)})
	s, err := t.solve(ctx, env, p, nil, t.getWarmStart(j.Classes))
	if errors.Is(err, ErrNoMargin) {
		err = fmt.Errorf("class %s against %s: %w", t.Classes.Label(j.Classes[0]), t.Classes.Label(j.Classes[1]), err)
	}
	if err != nil {
		return pairResult{}, err
	}
	result := s.toResult(samples)
	if t.Probability {
		env.Checkpoint.SaveState(s.Values)
		result.Calibration, err = calibrator{t, p, s}.calibrate(ctx, env)
	}
	return result, err
}

func (t trainer) newBinaryProblem(classes [2]int, samples dataset.WeightedSamples) binaryProblem {
	p := binaryProblem{WeightedSamples: samples, y: make([]float64, len(samples.Samples)), classes: classes, tolerance: t.tolerance, matrix: t.Matrix}
	for i, sample := range p.Samples {
		if p.y[i], p.totalWeight = t.Y[sample], p.totalWeight+p.Weights[i]; t.Members != nil {
			p.y[i] = math.Copysign(1, p.y[i]-float64(classes[1]))
		}
	}
	if len(p.Samples) < len(t.Y) {
		p.matrix = gram.Subset(t.pairSource, p.Samples)
	}
	return p
}

// solve starts from the first that is available of: the checkpoint, previous, the guess of each block's variables, and
// dual coordinate descent on explicit features. It records its solution in previous, which may be nil.
func (t trainer) solve(ctx context.Context, env exec.Env, p binaryProblem, guess [][]float64, previous *warmStart) (binarySolution, error) {
	settings := smo.Settings{CacheBytes: env.MemoryBudget, BlockBytes: t.BlockBytes, Pool: env.Pool, MaxIterations: t.MaxIterations,
		Progress: t.progress.TrackJob(t.tolerance), Checkpoint: env.Checkpoint}
	needsStart := !env.Checkpoint.HasState()
	p.minimize = func(ctx context.Context, program smo.Problem, tolerance float64) (smo.Solution, error) {
		if needsStart {
			if previous.isOptimalFor(program, tolerance) {
				return previous.solution, nil
			} else if !previous.isEmpty() {
				guess = previous.rescale(&program)
			}
			if factor, isLifted := t.Matrix.(*gram.Factor); isLifted && guess == nil {
				guess = dcd.Guess(ctx, program, factor, p.Samples, tolerance)
			}
			if guess != nil {
				setFeasibleStart(program, guess)
			}
		}
		needsStart, settings.Tolerance = false, tolerance
		s, err := smo.Solve(ctx, program, p.matrix, settings)
		if previous != nil {
			*previous = warmStart{program, s}
		}
		return s, err
	}
	s, err := t.formulation.solve(ctx, p)
	if ctx.Err() == nil {
		settings.Progress(0)
	}
	return s, err
}

func (s binarySolution) toResult(samples []int32) pairResult {
	r := pairResult{Function: modelspec.Function{Bias: s.bias}, Summary: modelspec.Summarize(s.Status, s.Objective, s.Gap, s.Iterations)}
	r.Summary.KernelValues, r.Summary.Double, r.Summary.Problems[0].Implied = s.KernelValues, s.Double, s.implied
	if count := floats.Count(func(coef float64) bool { return coef != 0 }, s.Coef); count > 0 {
		r.Function.Vectors, r.Function.Coef, r.Bounds = make([]int, 0, count), make([]float64, 0, count), make([]float64, 0, count)
	}
	for i, coef := range s.Coef {
		if coef != 0 {
			r.Function.Vectors, r.Function.Coef = append(r.Function.Vectors, int(samples[i])), append(r.Function.Coef, coef)
			r.Bounds = append(r.Bounds, s.bounds[i])
		}
	}
	return r
}
