package centers

import (
	"context"
	"slices"

	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
	"github.com/mercer-ml/mercer/internal/solver/nystrom"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// calibrate fits probabilities to the cross-validated scores of each subproblem's subsample.
func (t trainer) calibrate(ctx context.Context, subproblems []*subproblem) (*modelspec.Calibration, error) {
	folds, parts := t.AssignStratifiedFolds(), make([]modelspec.Calibration, len(subproblems))
	err := t.forEach(ctx, len(subproblems), func(ctx context.Context, i int) error {
		var observations []calibrate.Observation
		for fold := range dataset.CalibrationFoldCount {
			heldOut, err := t.scoreFold(ctx, subproblems[i], folds, fold)
			if err != nil {
				return err
			}
			observations = append(observations, heldOut...)
		}
		parts[i] = modelspec.FitCalibration(t.Task, observations)
		return nil
	})
	return modelspec.JoinCalibrations(parts), err
}

// scoreFold returns the held-out scores of one fold. Where the subsample is a small part of many rows, one row hardly
// changes the solution, so that is not fitted again.
func (t trainer) scoreFold(ctx context.Context, q *subproblem, folds dataset.CalibrationFolds, fold int) ([]calibrate.Observation, error) {
	trainingSamples, heldOutSamples := t.SplitFold(q.WeightedSamples, folds, fold)
	training, heldOut := q.newBlock(t.Problem, trainingSamples, t.env.Pool), q.newBlock(t.Problem, heldOutSamples, t.env.Pool)
	solution, hasAmpleRows := q.solution, (q.isSubsampled || t.Stream != nil) && len(q.Samples) > 50*len(q.centers)
	// A held-out row that stayed a center would be easier to score than a new one.
	isHeldOut := func(sample int32) bool { return t.Axes == nil && t.TrainingFraction(folds, sample, fold) == 0 }
	centers := slices.DeleteFunc(slices.Clone(q.centers), isHeldOut)
	canFit := len(centers) > 0 && len(training.Rows) > 0 && slices.Min(training.Y) < slices.Max(training.Y)
	if (!hasAmpleRows || t.IsTimeOrdered()) && len(heldOut.Rows) > 0 && canFit {
		training.Centers = centers
		heldOut.Centers = training.Centers
		var err error
		solution, err = t.solve(ctx, &subproblem{TargetMapping: q.TargetMapping}, nystrom.Problem{Rows: training, Sample: training},
			nystrom.Settings{Tolerance: t.tolerance / q.Unit})
		if err != nil {
			return nil, err
		}
	}
	scores, err := heldOut.Scores(ctx, solution)
	if err != nil {
		return nil, err
	}
	observations := make([]calibrate.Observation, len(heldOut.Rows))
	for i, sample := range heldOut.Rows {
		observations[i] = calibrate.Observation{Score: q.Offset + q.Unit*scores[0][i], Truth: t.Y[sample], Weight: heldOutSamples.Weights[i] / t.WeightUnit}
		if q.IsPairwise {
			observations[i].Truth = 2*heldOut.Y[i] - 1
		}
	}
	return observations, nil
}
