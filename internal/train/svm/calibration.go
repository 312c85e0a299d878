package svm

import (
	"context"
	"errors"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// calibrator fits the probabilities of a solved binary problem to its cross-validated scores.
type calibrator struct {
	trainer
	problem  binaryProblem
	solution binarySolution
}

// calibrate returns the part of the model's calibration that belongs to the problem.
func (c calibrator) calibrate(ctx context.Context, env exec.Env) (modelspec.Calibration, error) {
	if c.Task == modelspec.Novelty {
		observations := make([]calibrate.Observation, len(c.problem.Samples))
		for i, weight := range c.problem.Weights {
			observations[i].Weight = weight
		}
		if err := c.setScores(ctx, observations, c.problem.Samples, c.problem.Samples, c.solution); err != nil {
			return modelspec.Calibration{}, err
		}
		return modelspec.Calibration{Marks: calibrate.Marks(observations)}, nil
	}
	batch := exec.Batch[calibrator, []calibrate.Observation, foldJob]{Shared: c, RequiredBytes: c.SolverBytes(len(c.problem.Samples)),
		OnRestored: func(foldJob) { c.progress.TrackJob(c.tolerance)(0) }}
	for fold := range dataset.CalibrationFoldCount {
		batch.Jobs = append(batch.Jobs, foldJob{fold})
	}
	env.MemoryBudget += batch.RequiredBytes // This job's own solver has finished.
	results, err := batch.Run(ctx, env)
	if err != nil {
		return modelspec.Calibration{}, err
	}
	return modelspec.FitCalibration(c.Task, slices.Concat(results...)), nil
}

// foldJob fits a binary problem without one fold, and scores that fold.
type foldJob struct{ Fold int }

// Run implements exec.Job.
func (j foldJob) Run(ctx context.Context, env exec.Env, c calibrator) ([]calibrate.Observation, error) {
	trainingSamples, heldOutSamples := c.SplitFold(c.problem.WeightedSamples, c.folds, j.Fold)
	training, heldOut := c.newBinaryProblem(c.problem.classes, trainingSamples), c.newBinaryProblem(c.problem.classes, heldOutSamples)
	guess := make([][]float64, len(c.solution.Values))
	for i, sample := range c.problem.Samples {
		if fraction := c.TrainingFraction(c.folds, sample, j.Fold); fraction > 0 {
			for b, values := range c.solution.Values {
				guess[b] = append(guess[b], fraction*values[i])
			}
		}
	}
	// If the training part can't be fitted, the scores of the whole fit are the best available.
	samples, solution := c.problem.Samples, c.solution
	if len(heldOut.y) == 0 || len(training.y) == 0 || c.Members != nil && slices.Min(training.y) == slices.Max(training.y) {
		c.progress.TrackJob(c.tolerance)(0)
	} else if s, err := c.solve(ctx, env, training, guess, nil); err == nil {
		samples, solution = training.Samples, s
	} else if !errors.Is(err, ErrNoMargin) {
		return nil, err
	}
	observations := make([]calibrate.Observation, len(heldOut.y))
	for i, y := range heldOut.y {
		observations[i] = calibrate.Observation{Truth: y, Weight: heldOut.Weights[i] / c.WeightUnit}
	}
	return observations, c.setScores(ctx, observations, heldOut.Samples, samples, solution)
}

// setScores sets each observation's score to that of the corresponding sample in scored, under a solution for samples.
func (c calibrator) setScores(ctx context.Context, observations []calibrate.Observation, scored, samples []int32, s binarySolution) (err error) {
	f, sums := s.toResult(samples).Function, make([]float64, len(scored))
	if single := c.Matrix.Single(); single != nil && !s.Double {
		err = gram.AddProduct(ctx, sums, single, scored, dataset.VectorIndices(f), f.Coef)
	} else {
		err = gram.AddProduct(ctx, sums, c.Matrix.Double(), scored, dataset.VectorIndices(f), f.Coef)
	}
	for i, sum := range sums {
		observations[i].Score = sum + f.Bias
	}
	return err
}
