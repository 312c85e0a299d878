package tune

import (
	"cmp"
	"errors"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/threshold"
)

// resolveThreshold fills in the defaults of s.Threshold, so that a search on a subsample has the same ones. It also returns
// the index of the positive class. The selector is nil if there is no threshold.
func (s *Settings) resolveThreshold(task mercer.Task, y data.Target) (selector *threshold.Selector, positiveClass int, err error) {
	if s.Threshold.Best && s.Metric.ScoresClasses() {
		s.Threshold.Metric = cmp.Or(s.Threshold.Metric, s.Metric)
	}
	if selector, err = threshold.NewSelector(s.Threshold, task, y, s.Weights); err != nil {
		return nil, 0, err
	} else if selector != nil {
		s.Threshold.Metric = selector.Goal.Metric
	}
	if positiveClass, err = threshold.SelectPositiveClass(s.Threshold.Positive, task, y, s.Weights); err == nil && task == mercer.Classification {
		if classes, _ := samples.SumClassWeights(y, s.Weights); classes.Len() == 2 {
			s.Threshold.Positive = classes.Label(positiveClass)
		}
	}
	return selector, positiveClass, err
}

// applyThreshold turns the Ranks of a trial's folds into scores, at the threshold that the model would get from them. It
// returns other results as they are.
func (s *study[S]) applyThreshold(results []foldResult) []foldResult {
	var ranks []float64
	for _, r := range results {
		if r.Ranks == nil {
			return results
		}
		ranks = append(ranks, r.Ranks...)
	}
	selector := s.scoring.Threshold
	var cutoff float64
	if value := selector.Goal.Value; value != nil {
		cutoff = selector.ConvertScale(*value, results[0].RanksAreProbabilities)
	} else {
		rows := s.listRowsByFold()
		point, err := selector.Select(s.y.Subset(rows), selectValues(s.settings.Weights, rows), ranks)
		if err != nil && !errors.Is(err, threshold.ErrUnreachable) { // Another trial may reach the precision.
			return []foldResult{{Error: err.Error()}}
		}
		cutoff = point.Threshold
	}
	plain, scored := *s, make([]foldResult, len(results))
	plain.scoring.Threshold = nil
	for fold, r := range results {
		scored[fold] = plain.scoreFold(train.TrialPredictions{Classes: selector.Classes, Predicted: selector.Predict(r.Ranks, cutoff)}, s.selectTruth(s.folds().ListRows(fold)))
	}
	return scored
}
