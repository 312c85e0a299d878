package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/progress"
	"github.com/mercer-ml/mercer/internal/inference"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
	"github.com/mercer-ml/mercer/internal/train/crossval"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/internal/train/threshold"
	"github.com/mercer-ml/mercer/kernel"
)

// OutOfFold has, for each held-out row, the prediction of a fit that did not see that row.
type OutOfFold struct {
	// Rows has the index of each row, in ascending order, and Folds the fold that held it out.
	Rows, Folds []int
	// Truth is the rows' target, and Weights their weights.
	Truth, Predicted data.Target
	Weights          []float64
	// Groups has the group of each row, or is nil.
	Groups []int
	// Classes names the columns of ClassScores and Probabilities, which are what a model's methods of those names return.
	// A class that a fold's fit lacked has the score −∞ and the probability 0. A regression has none of the three.
	Classes                    data.Target
	ClassScores, Probabilities [][]float64
}

// JoinFolds takes the predictions of each fold, for its rows in ascending order. rowWeights may be nil.
func JoinFolds(task modelspec.Task, folds crossval.Folds, predictions []TrialPredictions, y data.Target, rowWeights []float64) *OutOfFold {
	o := &OutOfFold{Rows: folds.ListHeldOutRows()}
	o.Truth, o.Predicted.Names = y.Subset(o.Rows), predictions[0].Predicted.Names
	if task != modelspec.Regression {
		o.Classes, _ = samples.SumClassWeights(y, rowWeights)
	}
	predictions = slices.Clone(predictions)
	for i := 0; i < len(predictions) && task == modelspec.Classification; i++ {
		p := &predictions[i]
		p.ClassScores, p.Probabilities = AlignColumns(p.ClassScores, p.Classes, o.Classes, math.Inf(-1)), AlignColumns(p.Probabilities, p.Classes, o.Classes, 0)
	}
	nextIndex := make([]int, len(predictions))
	for _, row := range o.Rows {
		fold := folds.Of[row]
		p, index := &predictions[fold], nextIndex[fold]
		nextIndex[fold]++
		o.Folds, o.Weights = append(o.Folds, fold), append(o.Weights, samples.RowWeight(rowWeights, row))
		if o.Predicted.Values = append(o.Predicted.Values, p.Predicted.Values[index]); p.ClassScores != nil {
			o.ClassScores = append(o.ClassScores, p.ClassScores[index])
		}
		if p.Probabilities != nil {
			o.Probabilities = append(o.Probabilities, p.Probabilities[index])
		}
	}
	return o
}

// AlignColumns returns a table that has a column for each of own, with one for each of classes instead. A class that own
// lacks gets the value absent. Both come from one target.
func AlignColumns(table [][]float64, own, classes data.Target, absent float64) [][]float64 {
	if table == nil || own.Len() == classes.Len() {
		return table
	}
	aligned := slices.Collect(slices.Chunk(slices.Repeat([]float64{absent}, len(table)*classes.Len()), classes.Len()))
	for column, class := range own.Values {
		index, _ := slices.BinarySearch(classes.Values, class)
		for row, values := range table {
			aligned[row][index] = values[column]
		}
	}
	return aligned
}

// NeedsOutOfFold reports whether a fit with these settings must cross-validate itself for [ApplyOutOfFold].
func NeedsOutOfFold(s dataset.Settings, task modelspec.Task) bool {
	return s.Threshold.NeedsScores() || needsIntervals(s, task)
}

// WithoutOutOfFold returns s without the settings that [ApplyOutOfFold] serves, for the fit that precedes it.
func WithoutOutOfFold(s dataset.Settings, task modelspec.Task) dataset.Settings {
	if s.Threshold.NeedsScores() {
		s.Threshold = modelspec.ThresholdGoal{Positive: s.Threshold.Positive}
	}
	s.Probability = s.Probability && task != modelspec.Regression
	return s
}

// ApplyOutOfFold completes d, which was fitted to all the unscaled samples x and their target y, with what the settings
// derive from out-of-fold predictions. It updates o.Predicted to the threshold.
func ApplyOutOfFold[S any](s dataset.Settings, d *modelspec.Definition[S], x data.Samples[S], y data.Target, o *OutOfFold) error {
	task := d.Method.Task()
	if task == modelspec.Regression {
		d.Intervals = calibrateIntervals(s, d, x, y, o)
	}
	if needsIntervals(s, task) && modelspec.Describe(d.Method).Probabilities == modelspec.Calibrated {
		observations := make([]calibrate.Observation, len(o.Rows))
		for i, weight := range o.Weights {
			observations[i] = calibrate.Observation{Score: o.Predicted.Values[i], Truth: o.Truth.Values[i], Weight: weight}
		}
		d.Calibration = new(modelspec.FitCalibration(task, observations))
	}
	selector, err := threshold.NewSelector(s.Threshold, task, y, s.Weights)
	if selector == nil || err != nil {
		return err
	}
	return selectThreshold(selector, d, o)
}

func selectThreshold[S any](selector *threshold.Selector, d *modelspec.Definition[S], o *OutOfFold) error {
	var probabilities [][]float64
	isProbability, classScores := modelspec.UsesProbabilityThreshold(d), o.ClassScores
	if selector.Goal.NeedsScores() {
		classScores = snapToMargin(d, classScores)
	}
	if isProbability {
		probabilities = o.Probabilities
	}
	if isProbability && probabilities == nil { // The folds were not calibrated, so their scores take the sigmoid of d.
		rule := inference.NewRule(d)
		probabilities = slices.Collect(slices.Chunk(make([]float64, 2*len(o.Rows)), 2))
		for i, scores := range classScores {
			rule.FillProbabilities(probabilities[i], scores[1:])
		}
	}
	ranks := selector.ListRanks(classScores, probabilities)
	if selector.Goal.NeedsScores() {
		point, err := selector.Select(o.Truth, o.Weights, ranks)
		if err != nil {
			return err
		}
		if point.Threshold == slices.Min(ranks) { // Every row is positive, and must stay so if the final fit scores it a little lower.
			if point.Threshold--; isProbability {
				point.Threshold = 0
			}
		}
		d.Threshold = &modelspec.Threshold{Class: selector.Positive, Value: selector.ConvertScale(point.Threshold, isProbability),
			Goal: selector.DescribeGoal(), Recall: point.Recall, Precision: point.Precision}
	}
	o.Predicted = selector.Predict(ranks, selector.ConvertScale(d.Threshold.Value, isProbability))
	return nil
}

// foldSamples returns a sample for every row, prepared by what is learned from the rows that have a weight in s.
type foldSamples[S any] func(ctx context.Context, s dataset.Settings) (data.Samples[S], error)

// reuseSamples gives every fold the same samples.
func reuseSamples[S any](x data.Samples[S]) foldSamples[S] {
	return func(context.Context, dataset.Settings) (data.Samples[S], error) { return x, nil }
}

// fitWithOutOfFold is [Fit] for settings that need out-of-fold predictions. x has the samples of the final fit. The fits
// run one after another, so that each has all the threads and the whole memory limit.
func fitWithOutOfFold[S any](ctx context.Context, env exec.Env, s dataset.Settings, method modelspec.Method, k kernel.Kernel[S], x data.Samples[S], y data.Target, prepareFold foldSamples[S]) (d *modelspec.Definition[S], err error) {
	task := method.Task()
	if task == modelspec.Novelty {
		y = modelspec.ToNoveltyLabels(y)
	}
	p, err := prepare(ctx, env, s, method, k, x, y)
	if err != nil {
		return nil, err
	} else if y.Len() != x.Len() {
		return nil, fmt.Errorf("there are %d rows, but %d targets to score against", x.Len(), y.Len())
	}
	if needsIntervals(s, task) && len(p.Dataset.Y) == 1 { // One distinct row leaves none to hold out.
		return Fit(ctx, env, WithoutOutOfFold(s, task), method, k, x, y)
	}
	folds, err := assignFolds(s, task, x, y)
	if err != nil {
		return nil, err
	}
	identity, err := p.computeIdentity(ctx, s.Checkpoint, nil)
	if err != nil {
		return nil, err
	}
	err = runWithCheckpoint(ctx, env, s.Checkpoint, identity, func(ctx context.Context, env exec.Env) (err error) {
		o, err := predictFolds(ctx, env, s, method, k, prepareFold, y, folds)
		if err != nil {
			return err
		}
		if d, err = Fit(ctx, env.Child("all rows"), selectFitSettings(s, task, folds, folds.Count()), method, k, x, y); d == nil {
			return err
		}
		if err := ApplyOutOfFold(s, d, x, y, o); err != nil {
			d = nil
			return err
		}
		return err
	})
	return d, err
}

// assignFolds returns the folds that a fit holds out. Intervals need only the first few of a large dataset.
func assignFolds[S any](s dataset.Settings, task modelspec.Task, x data.Samples[S], y data.Target) (crossval.Folds, error) {
	folds, err := crossval.Assign(crossval.Options{Weights: s.Weights, Times: s.Times, Seed: s.Seed}, task, x, y)
	if err == nil && task == modelspec.Regression && s.Times == nil {
		folds.Of = crossval.LimitFolds(folds.Of, intervalRowCount)
	}
	return folds, err
}

// selectFitSettings returns the settings of a fold's fit, or of the final fit, which comes last.
func selectFitSettings(s dataset.Settings, task modelspec.Task, folds crossval.Folds, fold int) dataset.Settings {
	own, foldCount := WithoutOutOfFold(s, task), folds.Count()
	if own.Checkpoint = ""; fold < foldCount {
		own.Weights, own.Probability, own.Threshold = folds.ListTrainingWeights(fold, s.Weights), false, modelspec.ThresholdGoal{}
	}
	if s.Progress != nil {
		own.Progress = func(r progress.Report) {
			if r.Fraction = (float64(fold) + r.Fraction) / float64(foldCount+1); r.Long == 0 || fold == 0 {
				s.Progress(r)
			}
		}
	}
	return own
}

// predictFolds fits and predicts each fold in turn.
func predictFolds[S any](ctx context.Context, env exec.Env, s dataset.Settings, method modelspec.Method, k kernel.Kernel[S], prepareFold foldSamples[S], y data.Target, folds crossval.Folds) (_ *OutOfFold, err error) {
	predictions := make([]TrialPredictions, folds.Count())
	for fold := range predictions {
		foldEnv := env.Child("fold", fold)
		predictions[fold], _, err = foldEnv.Checkpoint.Once(ctx, func() (TrialPredictions, error) {
			return predictFold(ctx, foldEnv, selectFitSettings(s, method.Task(), folds, fold), method, k, prepareFold, y, folds.ListRows(fold))
		})
		if err != nil {
			return nil, err
		}
	}
	return JoinFolds(method.Task(), folds, predictions, y, s.Weights), nil
}

// predictFold fits the rows that have a weight in s, and predicts heldOutRows. A fit that did not converge still predicts,
// since the final fit reports that.
func predictFold[S any](ctx context.Context, env exec.Env, s dataset.Settings, method modelspec.Method, k kernel.Kernel[S], prepareFold foldSamples[S], y data.Target, heldOutRows []int) (TrialPredictions, error) {
	x, err := prepareFold(ctx, s)
	if err != nil {
		return TrialPredictions{}, err
	}
	p, err := prepare(ctx, env, s, method, k, x, y)
	if err != nil {
		return TrialPredictions{}, err
	}
	resolved, solution, err := p.solve(ctx, method)
	if err != nil {
		return TrialPredictions{}, err
	}
	p.trials = append(p.trials, p.Dataset.BuildSampleDefinition(resolved, solution))
	trials, err := p.PredictTrials(ctx, data.Subset(x, heldOutRows), true)
	if rowError, ok := errors.AsType[*data.RowError](err); ok {
		rowError.Row = heldOutRows[rowError.Row]
	}
	if err != nil {
		return TrialPredictions{}, err
	}
	return trials[0], trials[0].Err
}
