// Package evaluate scores a model by every metric that suits it, for the evaluate command, the report and
// cross-validation.
package evaluate

import (
	"context"
	"errors"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/metric"
)

// Classes returns those that a model predicts, which for a one-class model are −1 and 1.
func Classes[S any](m *mercer.Model[S]) data.Target {
	return modelspec.ListOutcomes(new(m.Definition()))
}

// IsEarlierPositive reports whether the model's positive class is the earlier one.
func IsEarlierPositive[S any](m *mercer.Model[S]) bool {
	return modelspec.GetPositiveClass(new(m.Definition())) == 0
}

// ScoresPositiveClass reports whether a metric of two classes is that of the positive one.
func ScoresPositiveClass(m metric.Metric) bool { return m == metric.F1 || m == metric.AveragePrecision }

// Rank gives r the model's classes, and each sample's probabilities for them, or its scores if there are none.
func Rank[S any](ctx context.Context, m *mercer.Model[S], x data.Samples[S], r *metric.Results) (err error) {
	if r.Classes = Classes(m); m.HasProbabilities() {
		r.Probabilities, err = m.Probabilities(ctx, x)
	} else {
		r.Scores, err = m.ClassScores(ctx, x)
	}
	return err
}

// NeedsRanks reports whether a metric reads what [Rank] gives.
func NeedsRanks(m metric.Metric) bool { return NeedsRanking(m) || m == metric.LogLoss }

// NeedsRanking reports whether a metric sorts the rows by their scores, so that [Totals] don't determine it.
func NeedsRanking(m metric.Metric) bool { return m == metric.AUC || m == metric.AveragePrecision }

// Score is the value of a metric. Baseline is its value for the best constant prediction.
type Score struct {
	Metric          metric.Metric
	Value, Baseline float64
}

// Scores returns each of the task's metrics that is defined on the rows, with accuracy or RMSE first. Those that need
// ranks use ranked, which may be a sample of all.
func Scores(ctx context.Context, task mercer.Task, all, ranked metric.Results) ([]Score, error) {
	return collectScores(ctx, task, func(m metric.Metric) (float64, metric.Results, error) {
		results := all
		if NeedsRanks(m) {
			results = ranked
		}
		value, err := m.Score(results)
		return value, results, err
	})
}

// collectScores calls score for each of the task's metrics. That returns the value, and the rows for the baseline.
func collectScores(ctx context.Context, task mercer.Task, score func(metric.Metric) (float64, metric.Results, error)) (scores []Score, _ error) {
	for _, m := range metric.All() {
		if m.ForRegression() != (task == mercer.Regression) {
			continue
		}
		var baseline float64
		value, rows, err := score(m)
		if err == nil {
			baseline, err = ComputeBaseline(m, rows)
		}
		if err == nil {
			scores = append(scores, Score{m, value, baseline})
		} else if !errors.Is(err, metric.ErrUndefined) || scores == nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return scores, nil
}
