package report

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/evaluate"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/metric"
)

// study is a model, some rows, and how it did on them.
type study[S any] struct {
	source string
	seed   uint64
	model  *mercer.Model[S]
	x      data.Samples[S]
	// Results has the predictions for all rows. ranked also has scores or probabilities, but may be a sample.
	metric.Results
	ranked metric.Results
	// rankedRows has the row of each entry of ranked.
	rankedRows []int
	scores     []fact
}

func (s *study[S]) task() mercer.Task { return s.model.Definition().Method.Task() }
func (s *study[S]) labeled() bool     { return s.Truth.Len() > 0 }

// random returns a stream of its own for each purpose.
func (s *study[S]) random(purpose uint64) *rand.Rand { return rand.New(rand.NewPCG(s.seed, purpose)) }

// sample returns at most the given number of rows, none of weight 0.
func (s *study[S]) sample(maxCount int) []int {
	return sampleIndices(s.random(0), s.x.Len(), maxCount, func(row int) bool { return s.Weights == nil || s.Weights[row] > 0 })
}

// sampleIndices returns, in order, a uniform sample of the included indices among 0 … count−1.
func sampleIndices(random *rand.Rand, count, maxCount int, include func(int) bool) (chosen []int) {
	seen := 0
	for i := range count {
		if !include(i) {
			continue
		}
		if seen++; len(chosen) < maxCount {
			chosen = append(chosen, i)
		} else if index := random.IntN(seen); index < maxCount {
			chosen[index] = i
		}
	}
	slices.Sort(chosen)
	return chosen
}

// subset returns the truth and predictions of the given rows.
func (s *study[S]) subset(rows []int) metric.Results {
	r := metric.Results{Predicted: s.Predicted.Subset(rows), Classes: s.Classes, EarlierIsPositive: s.EarlierIsPositive}
	if s.labeled() {
		r.Truth = s.Truth.Subset(rows)
	}
	if s.Weights != nil {
		r.Weights = data.Numbers(s.Weights...).Subset(rows).Values
	}
	return r
}

func (s *study[S]) setTruth(y data.Target) error {
	s.EarlierIsPositive = evaluate.IsEarlierPositive(s.model)
	if s.Classes = evaluate.Classes(s.model); s.task() == mercer.Novelty {
		if y = modelspec.ToNoveltyLabels(y); y.Names != nil || !slices.Equal(slices.Compact(slices.Sorted(slices.Values(y.Values))), s.Classes.Values) {
			y = data.Target{}
		}
	}
	switch s.Truth = y; {
	case s.x == nil || s.x.Len() == 0:
		return errors.New("there are no rows to report on")
	case y.Len() != s.x.Len() && (s.labeled() || s.task() != mercer.Novelty):
		return fmt.Errorf("there are %d samples, but the target has %d entries", s.x.Len(), y.Len())
	case s.Weights != nil && len(s.Weights) != s.x.Len():
		return fmt.Errorf("there are %d samples, but %d weights", s.x.Len(), len(s.Weights))
	case y.Names != nil && s.task() == mercer.Regression:
		return errors.New("this model needs numbers for a target, but there is text")
	}
	return nil
}

func (s *study[S]) evaluateModel(ctx context.Context, y data.Target) (err error) {
	if err := s.setTruth(y); err != nil {
		return err
	}
	if s.Predicted, err = s.model.Predict(ctx, s.x); err != nil {
		return err
	}
	if s.task() != mercer.Regression {
		if err := s.rank(ctx); err != nil {
			return err
		}
	}
	return s.score(ctx)
}

func (s *study[S]) rank(ctx context.Context) (err error) {
	const maxScoreCount = 2_000_000 // rows times classes
	rows := s.sample(maxScoreCount / s.Classes.Len())
	s.ranked, s.rankedRows = s.subset(rows), rows
	x := data.Subset(s.x, rows)
	if err = evaluate.Rank(ctx, s.model, x, &s.ranked); err == nil && s.ranked.Scores == nil && s.Classes.Len() == 2 {
		s.ranked.Scores, err = s.model.ClassScores(ctx, x) // for their figure
	}
	if rowError, ok := errors.AsType[*mercer.RowError](err); ok {
		rowError.Row = rows[rowError.Row]
	}
	return err
}

// rankedNote says if the scores are those of a sample.
func (s *study[S]) rankedNote() string {
	if rows := s.ranked.Predicted.Len(); rows < len(s.sample(rows+1)) {
		return "On a sample of " + count(rows, "row") + "."
	}
	return ""
}

var metricNames = map[metric.Metric]string{
	metric.Accuracy: "Accuracy", metric.BalancedAccuracy: "Balanced accuracy", metric.F1: "F1", metric.MacroF1: "Macro F1",
	metric.AUC: "AUC", metric.LogLoss: "Log loss", metric.RMSE: "RMSE", metric.MAE: "MAE", metric.R2: "R²",
	metric.AveragePrecision: "Average precision",
}

func (s *study[S]) score(ctx context.Context) error {
	if !s.labeled() {
		all := s.Results
		all.Truth = data.Target{Values: slices.Repeat([]float64{1}, s.x.Len())}
		inside, err := metric.Accuracy.Score(all)
		s.scores = []fact{{Name: "Inliers", Value: percent(inside)}, {Name: "Outliers", Value: percent(1 - inside)}}
		return err
	}
	scores, err := evaluate.Scores(ctx, s.task(), s.Results, s.ranked)
	for _, score := range scores {
		note, two := "", s.Classes.Len() == 2
		switch m := score.Metric; {
		case m == metric.F1 && !two, m == metric.MacroF1 && two:
			continue
		case m == metric.F1:
			note = "Of class " + s.className(s.model.PositiveClass()) + "."
		case m == metric.AveragePrecision && two:
			note = "Of class " + s.className(s.model.PositiveClass()) + ". " + s.rankedNote()
		case evaluate.NeedsRanks(m):
			note = s.rankedNote()
		}
		note = strings.TrimSpace("Constant baseline: " + formatScore(score.Metric, score.Baseline) + ". " + note)
		s.scores = append(s.scores, fact{metricNames[score.Metric], formatScore(score.Metric, score.Value), note})
	}
	return err
}
