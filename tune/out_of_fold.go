package tune

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/crossval"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/metric"
)

// Predictions has, for each held-out row, the prediction of a fit that did not see that row:
//
//   - Rows has the index of each row, in ascending order, and Folds the fold that held it out.
//   - Truth, Weights and Groups are those of the rows. Groups is nil if there are none.
//   - Predicted follows the model's threshold, if it has one.
//   - Probabilities has a column for each of Classes, if the folds' models have them. Otherwise ClassScores has.
//     A regression has neither.
type Predictions = train.OutOfFold

// A regression's intervals need about minResidualCount held-out rows. A threshold needs about minRareRowCount of the rarer class.
const minResidualCount, minRareRowCount = 2000, 1500

// reverseFolds numbers foldCount folds in the opposite order.
func reverseFolds(foldOf []int, foldCount int) []int {
	foldOf = slices.Clone(foldOf)
	for row, fold := range foldOf {
		if fold >= 0 {
			foldOf[row] = foldCount - 1 - fold
		}
	}
	return foldOf
}

// selectRequiredFolds returns the folds whose predictions the settings need, or nil. They include the scored folds.
func (c *searchState[S]) selectRequiredFolds() []int {
	if c.settings.Predictions != nil {
		return c.allFolds
	} else if !c.settings.Threshold.NeedsScores() {
		return nil
	}
	rows := listHeldOutRows(c.allFolds)
	_, counts := samples.SumClassWeights(c.study.y.Subset(rows), nil)
	rowCount := int(min(minRareRowCount/slices.Min(counts), 1) * float64(len(rows)))
	return crossval.LimitFolds(c.allFolds, max(rowCount, c.Folds*(len(rows)/(slices.Max(c.allFolds)+1))))
}

// withFolds returns a copy of the search that has other folds, and no deadline.
func (c *searchState[S]) withFolds(foldOf []int) *searchState[S] {
	other := *c
	other.study, other.deadline, other.Folds = new(*c.study), time.Time{}, slices.Max(foldOf)+1
	other.study.foldOf, other.shareStudy, other.env = foldOf, codec.StoreOnce(other.serializeStudy), c.env.Child("out of fold", other.Folds)
	other.bindSamples()
	return &other
}

// predictWinner returns the out-of-fold predictions of the best point, or nil if nothing needs them.
func (c *searchState[S]) predictWinner(ctx context.Context) (*train.OutOfFold, error) {
	best, found := c.Winner()
	if foldOf := c.selectRequiredFolds(); foldOf != nil {
		return c.predictOutOfFold(ctx, best.Point, foldOf)
	} else if !found || c.study.method.Task() != mercer.Regression {
		return nil, nil
	}
	foldOf := c.study.foldOf
	if c.settings.Times == nil { // In time order the first folds are the least like the final fit.
		foldOf = crossval.LimitFolds(foldOf, minResidualCount)
	}
	o, err := c.predictOutOfFold(ctx, best.Point, foldOf)
	if _, failed := errors.AsType[foldError](err); failed { // The model then has no intervals.
		return nil, nil
	}
	return o, err
}

// foldError is the error of a fit whose out-of-fold predictions were needed.
type foldError string

func (e foldError) Error() string {
	return "a fit for the out-of-fold predictions failed: " + string(e)
}

// predictOutOfFold fits a point on each fold, with probabilities if the final model has them.
func (c *searchState[S]) predictOutOfFold(ctx context.Context, point mercer.Point, foldOf []int) (*train.OutOfFold, error) {
	other, task := c.withFolds(foldOf), c.study.method.Task()
	st := other.study
	st.settings.Probability = task == mercer.Classification && (c.settings.Probability || st.settings.Probability)
	jobs := make([]pathJob[S], other.Folds)
	for fold := range jobs {
		jobs[fold] = pathJob[S]{Fold: fold, Points: []mercer.Point{point}, KeepsPredictions: true}
	}
	var results [][]foldResult
	err := exec.RunWithLocalFallback(other.env.Child(point, st.settings.Probability), c.deadline, func(env exec.Env) (err error) {
		results, err = other.runPathJobs(ctx, env, jobs)
		return err
	})
	if err != nil {
		return nil, err
	}
	predictions := make([]train.TrialPredictions, len(results))
	for fold, r := range results {
		if r[0].Error != "" {
			return nil, foldError(r[0].Error)
		}
		predictions[fold] = *r[0].Prediction
	}
	return other.joinFolds(predictions), nil
}

func (c *searchState[S]) joinFolds(predictions []train.TrialPredictions) *train.OutOfFold {
	o := train.JoinFolds(c.study.method.Task(), c.study.folds(), predictions, c.study.y, c.settings.Weights)
	o.Groups = selectValues(c.settings.Groups, o.Rows)
	return o
}

// predictLearned returns the out-of-fold predictions of a learned kernel, or nil if nothing needs them. It learns a kernel
// for each required fold that the second round has not scored.
func (a *autoSearch) predictLearned(ctx context.Context, c *learnedCandidate) (*train.OutOfFold, error) {
	foldOf, predictions := a.selectRequiredFolds(), clonePredictions(c.predictions)
	switch {
	case foldOf == nil && a.study.method.Task() != mercer.Regression:
		return nil, nil
	case foldOf == nil:
		foldOf = crossval.KeepFirstFolds(a.allFolds, len(predictions))
	case a.candidates[c.index].Round == 1: // Those fits had a subsample.
		predictions = nil
	}
	other := *a
	other.searchState = a.withFolds(foldOf)
	var jobs []learnJob
	for fold := len(predictions); fold < other.Folds; fold++ {
		jobs = append(jobs, learnJob{Fold: fold, Recipe: c.recipe, Schedule: a.scheduleColdStart(), MaxRows: maxValidationRows, CostFactors: []float64{c.costFactor}})
	}
	var results []learnResult
	if len(jobs) > 0 {
		err := exec.RunWithLocalFallback(other.env, a.deadline, func(env exec.Env) (err error) {
			other.env = env
			results, err = other.runLearnJobs(ctx, jobs)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for _, r := range results {
		if r.Predictions[0].Error != "" {
			return nil, foldError(r.Predictions[0].Error)
		}
		predictions = append(predictions, r.Predictions[0])
	}
	return other.joinFolds(other.calibrateFolds(c, predictions)), nil
}

// calibrateFolds calibrates a regression as it was scored. Probabilities get the temperature of the final model, so that
// a threshold means the same for both.
func (a *autoSearch) calibrateFolds(c *learnedCandidate, predictions []prediction) (calibrated []train.TrialPredictions) {
	if c.Transform != nil {
		truths := make([]metric.Results, len(predictions))
		for fold := range truths {
			truths[fold] = a.study.selectTruth(a.study.folds().ListRows(fold))
		}
		a.calibrateOutOfSample(a.selectCalibrator(c.recipe), predictions, truths)
	}
	for _, p := range predictions {
		for index := range p.Probabilities {
			temperatureCalibrator{}.apply(&p, index, c.calibration)
		}
		calibrated = append(calibrated, p.TrialPredictions)
	}
	return calibrated
}

// applyOutOfFold completes the final model's definition with o, which may be nil.
func (c *searchState[S]) applyOutOfFold(ctx context.Context, d *mercer.Definition[S], o *train.OutOfFold) error {
	if o == nil {
		return nil
	}
	s := dataset.Settings(c.settings.Settings)
	x, err := c.rows.samples(ctx, s)
	if err == nil {
		err = train.ApplyOutOfFold(s, d, x, c.study.y, o)
	}
	c.publish(o)
	return err
}

// publish copies o, which may be nil, to the settings' Predictions, if they have any.
func (c *searchState[S]) publish(o *train.OutOfFold) {
	out := c.settings.Predictions
	if out == nil || o == nil {
		return
	}
	if *out = *o; out.Probabilities != nil {
		out.ClassScores = nil
	}
	if c.reversesFolds {
		out.Folds = reverseFolds(o.Folds, slices.Max(o.Folds)+1)
	}
}
