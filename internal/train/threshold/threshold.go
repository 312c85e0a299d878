// Package threshold selects the decision threshold of a two-class or one-class model on held-out scores.
package threshold

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/metric"
)

// Selector is a goal whose defaults are filled in for one target.
type Selector struct {
	Goal modelspec.ThresholdGoal
	// Classes has the two classes, and Positive is an index in them.
	Classes  data.Target
	Positive int
}

// NewSelector returns nil if the goal sets no threshold. The rows must be valid, but a one-class model needs y, as 1 and −1,
// only if the goal needs scores. rowWeights may be nil.
func NewSelector(goal modelspec.ThresholdGoal, task modelspec.Task, y data.Target, rowWeights []float64) (_ *Selector, err error) {
	if err := goal.Check(); err != nil || !goal.IsSet() {
		return nil, err
	}
	if task == modelspec.Novelty && !goal.NeedsScores() {
		y = data.Target{}
	} else if rowWeights != nil && len(rowWeights) != y.Len() {
		return nil, fmt.Errorf("there are %d weights, but %d targets to score against", len(rowWeights), y.Len())
	}
	classes, totals := samples.SumClassWeights(y, rowWeights)
	if task == modelspec.Novelty {
		if goal.NeedsScores() && (y.Names != nil || !slices.Equal(classes.Values, []float64{-1, 1})) {
			return nil, errors.New("to select its threshold, a one-class model needs a target with both inliers (1) and outliers (-1), or with 0 and 1 (outlier)")
		}
		classes = data.Numbers(-1, 1)
	}
	if err := modelspec.CheckThresholdClasses(task, classes.Len()); err != nil {
		return nil, err
	}
	if goal.Best && samples.IsImbalanced(totals) {
		goal.Metric = cmp.Or(goal.Metric, metric.F1)
	} else if goal.Best {
		goal.Metric = cmp.Or(goal.Metric, metric.Accuracy)
	}
	positive, err := SelectPositiveClass(goal.Positive, task, y, rowWeights)
	return &Selector{goal, classes, positive}, err
}

// SelectPositiveClass returns the index of the class with the given label, among those of a model fitted to y. For an empty
// label it selects outliers, or the earlier of two words if that is rare, or else 1. The rows must be valid, and
// rowWeights may be nil.
func SelectPositiveClass(label string, task modelspec.Task, y data.Target, rowWeights []float64) (int, error) {
	var classes data.Target
	var totals []float64
	if task == modelspec.Novelty {
		classes = data.Numbers(-1, 1)
	} else if task == modelspec.Classification && (label != "" || y.Names != nil) {
		classes, totals = samples.SumClassWeights(y, rowWeights)
	}
	switch {
	case label != "":
		return modelspec.FindPositiveClass(task, classes, label)
	case task == modelspec.Novelty:
		return 0, nil
	case classes.Names == nil || classes.Len() != 2 || isNumber(classes.Label(0)) && isNumber(classes.Label(1)):
		return 1, nil
	case samples.IsImbalanced(totals) && totals[0] < totals[1] && !isAffirmative(classes.Label(1)):
		return 0, nil
	}
	return 1, nil
}

// isNumber reports whether a text label spells a number, as "01" does.
func isNumber(label string) bool {
	value, isParsed := number.Parse(label)
	return isParsed && number.IsFinite(value)
}

// isAffirmative reports whether a label is a word such as "yes", "true" or "positive". Each sorts after its opposite.
func isAffirmative(label string) bool {
	isTrue, _ := modelspec.ParseBooleanLabel(label)
	return isTrue || slices.Contains([]string{"pos", "positive"}, strings.ToLower(label))
}

// ListRanks returns, for each row, the number that is compared with a cutoff: the probability of the positive class if
// probabilities is not nil, and otherwise its class score.
func (s *Selector) ListRanks(classScores, probabilities [][]float64) []float64 {
	if probabilities != nil {
		classScores = probabilities
	}
	ranks := make([]float64, len(classScores))
	for row, values := range classScores {
		ranks[row] = values[s.Positive]
	}
	return ranks
}

// ConvertScale converts a [modelspec.Threshold.Value] to a cutoff, or the reverse.
func (s *Selector) ConvertScale(value float64, isProbability bool) float64 {
	if s.Positive == 0 && !isProbability {
		return 0 - value
	}
	return value
}

// Predict returns the positive class for each rank that reaches the cutoff, and otherwise the other class.
func (s *Selector) Predict(ranks []float64, cutoff float64) data.Target {
	classes := make([]int, len(ranks))
	for row, rank := range ranks {
		if classes[row] = s.Positive; rank < cutoff {
			classes[row] = 1 - s.Positive
		}
	}
	return s.Classes.Subset(classes)
}

// ErrUnreachable is wrapped by the error for a precision that no threshold reaches.
var ErrUnreachable = errors.New("no threshold reaches the precision")

// Select returns the point that meets the goal, whose Threshold is a cutoff halfway between two ranks. With
// [ErrUnreachable], it returns the point of the highest precision. weights may be nil.
func (s *Selector) Select(truth data.Target, weights, ranks []float64) (point metric.PrecisionRecallPoint, err error) {
	classes, totals := samples.SumClassWeights(truth, weights)
	if classes.Len() < 2 {
		return point, fmt.Errorf("a threshold can't be selected, since every held-out row has class %s", truth.Label(0))
	}
	// A single column of scores is that of the later class.
	scores := floats.ScaleTo(make([]float64, len(ranks)), float64(2*s.Positive-1), ranks)
	r := metric.Results{Truth: truth, Predicted: truth, Weights: weights, Classes: s.Classes, Scores: slices.Collect(slices.Chunk(scores, 1))}
	points, err := r.PrecisionRecall(s.Positive)
	if err != nil {
		return point, err
	}
	index, err := s.selectPoint(points, totals[s.Positive]/floats.Sum(totals))
	if point = points[index]; index+1 < len(points) {
		next := points[index+1].Threshold
		point.Threshold = max(point.Threshold/2+next/2, math.Nextafter(next, math.Inf(1)))
	}
	return point, err
}

// selectPoint returns an index in points, which are in order of falling threshold.
func (s *Selector) selectPoint(points []metric.PrecisionRecallPoint, prevalence float64) (int, error) {
	const roundoff = 1e-12
	if s.Goal.Recall != 0 {
		return slices.IndexFunc(points, func(p metric.PrecisionRecallPoint) bool { return p.Recall >= s.Goal.Recall-roundoff }), nil
	}
	objectives := make([]float64, len(points))
	for i, p := range points {
		if s.Goal.Best {
			objectives[i] = computeMetric(s.Goal.Metric, p, prevalence)
		} else if objectives[i] = p.Precision; p.Precision >= s.Goal.Precision-roundoff {
			objectives[i] = 1 + p.Recall // which exceeds every precision that falls short
		}
	}
	best := floats.MaxIdx(objectives)
	if p := points[best]; p.Precision < s.Goal.Precision-roundoff {
		return best, fmt.Errorf("%w %v for class %s on held-out rows: the highest is %.3g, at a recall of %.3g",
			ErrUnreachable, s.Goal.Precision, s.Classes.Label(s.Positive), p.Precision, p.Recall)
	}
	return best, nil
}

// computeMetric returns the value of m at a point. F1 is that of the positive class, whose share of the weight is prevalence.
func computeMetric(m metric.Metric, p metric.PrecisionRecallPoint, prevalence float64) float64 {
	truePositives, trueNegatives := prevalence*p.Recall, (1-prevalence)*(1-p.FalsePositiveRate)
	errorRate := 1 - truePositives - trueNegatives
	f1 := func(correct float64) float64 { return 2 * correct / (2*correct + errorRate) }
	switch m {
	case metric.Accuracy:
		return 1 - errorRate
	case metric.BalancedAccuracy:
		return (p.Recall + 1 - p.FalsePositiveRate) / 2
	case metric.MacroF1:
		return (f1(truePositives) + f1(trueNegatives)) / 2
	default:
		return f1(truePositives)
	}
}

// DescribeGoal returns a [modelspec.Threshold.Goal].
func (s *Selector) DescribeGoal() string {
	switch g := s.Goal; {
	case g.Best:
		return "best " + g.Metric.String()
	case g.Recall != 0:
		return fmt.Sprint("recall=", g.Recall)
	default:
		return fmt.Sprint("precision=", g.Precision)
	}
}
