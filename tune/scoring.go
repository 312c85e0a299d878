package tune

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/evaluate"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/crossval"
	"github.com/mercer-ml/mercer/internal/train/threshold"
	"github.com/mercer-ml/mercer/metric"
)

// scoring defines the score of a trial.
type scoring struct {
	Metric metric.Metric
	// Classes has every class of the target. It is empty in a regression.
	Classes data.Target
	// Weights has one for each row, or is nil. They include the class weights if ClassWeighted is set.
	Weights       []float64
	ClassWeighted bool
	// PoolsClassScores is set if Metric is AUC or average precision, and some fold has only one class. Otherwise those are the mean over the
	// folds, since the scores of different models are not on one scale.
	PoolsClassScores bool
	// Threshold, if not nil, replaces the predicted classes of a trial.
	Threshold *threshold.Selector
	// EarlierIsPositive is as in [metric.Results].
	EarlierIsPositive bool
}

// isImbalanced reports whether one class has at least 60% of the weight.
func isImbalanced(y data.Target, rowWeights []float64) bool {
	_, weights := samples.SumClassWeights(y, rowWeights)
	return samples.IsImbalanced(weights)
}

// selectScoring validates s.Metric, or selects the default for the method and the target.
func (s Settings) selectScoring(method mercer.Method, y data.Target, foldOf []int, selector *threshold.Selector) (scoring, error) {
	sc, defaultMetric := scoring{Weights: s.Weights, Threshold: selector}, metric.RMSE
	if method.Task() != mercer.Regression {
		sc.Classes, _ = samples.SumClassWeights(y, s.Weights)
	}
	switch classWeights := modelspec.HyperparametersOf(method).ClassWeights; {
	case method.Task() == mercer.Regression:
	case method.Task() == mercer.Novelty:
		if defaultMetric = metric.BalancedAccuracy; y.Names != nil || !slices.Equal(sc.Classes.Values, []float64{-1, 1}) {
			return sc, errors.New("to be scored, a one-class model needs a target with both inliers (1) and outliers (-1)")
		}
	case len(classWeights.ByLabel) > 0:
		if defaultMetric = metric.Accuracy; s.Metric == 0 {
			sc.Weights, sc.ClassWeighted = applyClassWeights(classWeights, y, s.Weights), true
		}
	case classWeights.Balanced:
		defaultMetric = metric.BalancedAccuracy
	case s.Grid != nil && s.Grid.isLIBSVM || !isImbalanced(y, s.Weights):
		defaultMetric = metric.Accuracy
	case s.Probability || modelspec.HasLogOdds(method):
		defaultMetric = metric.LogLoss
	default:
		defaultMetric = metric.BalancedAccuracy
	}
	if selector != nil && selector.Goal.Best && defaultMetric.ScoresClasses() && !sc.ClassWeighted {
		defaultMetric = selector.Goal.Metric
	}
	sc.Metric = cmp.Or(s.Metric, defaultMetric)
	if _, err := sc.Metric.MarshalText(); err != nil {
		return sc, err
	} else if sc.Metric.ForRegression() != defaultMetric.ForRegression() {
		return sc, fmt.Errorf("the metric %v doesn't suit this method: use one such as %v", sc.Metric, defaultMetric)
	}
	sc.PoolsClassScores = evaluate.NeedsRanking(sc.Metric) && hasSingleClassFold(y, foldOf)
	return sc, nil
}

func hasSingleClassFold(y data.Target, foldOf []int) bool {
	return slices.ContainsFunc(crossval.GroupBy(listHeldOutRows(foldOf), func(row int) int { return foldOf[row] }),
		func(rows []int) bool { return isConstant(y.Subset(rows).Values) })
}

// calibratesTrials reports whether calibration affects the score. It can change a classifier's predictions, but a
// single sigmoid keeps the ranking.
func (s Settings) calibratesTrials(task mercer.Task, sc scoring) bool {
	if s.Threshold.NeedsScores() {
		return sc.Metric == metric.LogLoss
	}
	return sc.Metric == metric.LogLoss || s.Probability && task == mercer.Classification && (!evaluate.NeedsRanking(sc.Metric) || sc.Classes.Len() > 2)
}

func isConstant(values []float64) bool { return slices.Min(values) == slices.Max(values) }

func listHeldOutRows(foldOf []int) []int { return crossval.Folds{Of: foldOf}.ListHeldOutRows() }

// selectTruth returns the results of the rows, without predictions.
func (s *study[S]) selectTruth(rows []int) metric.Results {
	r := metric.Results{Truth: s.y.Subset(rows), Classes: s.scoring.Classes, Weights: make([]float64, len(rows)), EarlierIsPositive: s.scoring.EarlierIsPositive}
	for i, row := range rows {
		r.Weights[i] = samples.RowWeight(s.scoring.Weights, row)
	}
	return r
}

// computeBaseline returns the score of the best constant prediction, or nil if it is undefined.
func (s *study[S]) computeBaseline() *float64 {
	score, err := evaluate.ComputeBaseline(s.scoring.Metric, s.selectTruth(listHeldOutRows(s.foldOf)))
	if err != nil || !number.IsFinite(score) {
		return nil
	}
	return &score
}

// foldResult is the result of one point on one fold.
type foldResult struct {
	// Score is nil if the metric is undefined on the fold's rows alone.
	Score  *float64
	Totals evaluate.Totals
	// ClassScores has a column for each of scoring.Classes. It is nil unless scoring.PoolsClassScores is set.
	ClassScores [][]float64
	// Ranks replaces Score and Totals if the trial needs a threshold: see [threshold.Selector.ListRanks].
	Ranks                 []float64
	RanksAreProbabilities bool
	// Prediction replaces all of those if the job keeps its predictions.
	Prediction *train.TrialPredictions
	Error      string
	// MemoryLimited is set if Error may be due to the memory limit.
	MemoryLimited bool
}

const overflowMessage = "the score overflows"

// scoreFold compares a trial's predictions with r, which has the truth of the fold's rows.
func (s *study[S]) scoreFold(f train.TrialPredictions, r metric.Results) (result foldResult) {
	if f.Err != nil {
		return foldResult{Error: f.Err.Error()}
	}
	m, task := s.scoring.Metric, s.method.Task()
	if selector := s.scoring.Threshold; selector != nil && m.ScoresClasses() {
		if task == mercer.Novelty || selector.Goal.NeedsScores() {
			f.Probabilities = nil
		}
		return foldResult{Ranks: selector.ListRanks(f.ClassScores, f.Probabilities), RanksAreProbabilities: f.Probabilities != nil}
	}
	if r.Predicted, r.Scores = f.Predicted, f.ClassScores; task == mercer.Classification {
		r.Classes = f.Classes
	}
	if m == metric.LogLoss {
		r.Probabilities = f.Probabilities
	}
	var err error
	if s.scoring.PoolsClassScores {
		result.ClassScores = train.AlignColumns(r.Scores, r.Classes, s.scoring.Classes, math.Inf(-1))
	} else if result.Totals, err = evaluate.ComputeTotals(task, r); err != nil {
		return foldResult{Error: err.Error()}
	}
	isRowMean := m == metric.Accuracy || m == metric.LogLoss || m == metric.RMSE || m == metric.MAE
	switch score, err := m.Score(r); {
	case errors.Is(err, metric.ErrUndefined), !isRowMean && isConstant(r.Truth.Values):
	case err != nil:
		return foldResult{Error: err.Error()}
	case !number.IsFinite(score):
		return foldResult{Error: overflowMessage}
	default:
		result.Score = &score
	}
	return result
}

// combineFolds returns the trial that has the given result on each fold.
func (s *study[S]) combineFolds(point mercer.Point, results []foldResult) mercer.Trial {
	results = s.applyThreshold(results)
	var foldScores []float64
	for _, r := range results {
		if r.Error != "" {
			return mercer.Trial{Point: point, Fault: r.Error}
		} else if r.Score != nil {
			foldScores = append(foldScores, *r.Score)
		}
	}
	score, err := s.computePooledScore(results, foldScores)
	if err != nil {
		return mercer.Trial{Point: point, Fault: err.Error()}
	} else if !number.IsFinite(score) {
		return mercer.Trial{Point: point, Fault: overflowMessage}
	}
	return mercer.Trial{Point: point, Score: &score, Scores: foldScores}
}

func (s *study[S]) computePooledScore(results []foldResult, foldScores []float64) (float64, error) {
	switch {
	case s.scoring.PoolsClassScores:
		pooled := s.selectTruth(s.listRowsByFold())
		pooled.Predicted = pooled.Truth // The metric ignores the predictions, but Results requires them.
		for _, r := range results {
			pooled.Scores = append(pooled.Scores, r.ClassScores...)
		}
		return s.scoring.Metric.Score(pooled)
	case evaluate.NeedsRanking(s.scoring.Metric) && foldScores != nil:
		return stat.Mean(foldScores, nil), nil
	}
	var totals evaluate.Totals
	for _, r := range results {
		totals.Add(r.Totals)
	}
	return totals.Score(s.scoring.Metric, s.scoring.Classes, s.scoring.EarlierIsPositive)
}

// listRowsByFold returns the held-out rows of each fold in turn.
func (s *study[S]) listRowsByFold() []int {
	rows := listHeldOutRows(s.foldOf)
	slices.SortStableFunc(rows, func(a, b int) int { return s.foldOf[a] - s.foldOf[b] })
	return rows
}
