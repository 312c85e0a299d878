package modelspec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/metric"
)

// Threshold replaces the decision rule of a two-class or one-class model. It changes no score or probability.
type Threshold struct {
	// Class is the index of the positive class: 0 for the earlier class or outliers, 1 for the later class or inliers.
	Class int `json:"class"`
	// Value is the minimum probability of the positive class, if [UsesProbabilityThreshold] holds. Otherwise it is the
	// minimum score of class 1, or the maximum score of class 0.
	Value float64 `json:"value"`
	// Goal, such as "recall=0.8" or "best f1", is empty if Value was given. Recall and Precision are those of the
	// positive class on the out-of-fold scores that Value was selected on.
	Goal      string  `json:"goal,omitzero"`
	Recall    float64 `json:"recall,omitzero"`
	Precision float64 `json:"precision,omitzero"`
}

// UsesProbabilityThreshold reports whether the threshold of d is a probability, as it is for a classifier that has them.
func UsesProbabilityThreshold[S any](d *Definition[S]) bool {
	return d.Method.Task() == Classification && (d.Calibration != nil || HasLogOdds(d.Method))
}

// ListOutcomes returns the classes that d predicts, which for a one-class model are −1 and 1.
func ListOutcomes[S any](d *Definition[S]) data.Target {
	if d.Method.Task() == Novelty {
		return data.Numbers(-1, 1)
	}
	return d.Classes
}

// CheckThresholdClasses returns an error unless a model of the task, with that many outcomes, can have a threshold.
func CheckThresholdClasses(task Task, outcomeCount int) error {
	return checkTwoClasses("a threshold", task, outcomeCount)
}

// CheckThresholdValue returns an error unless value is a valid [Threshold.Value].
func CheckThresholdValue(value float64, isProbability bool) error {
	if !number.IsFinite(value) {
		return fmt.Errorf("the threshold is %v, but must be finite", value)
	} else if isProbability && (value < 0 || value > 1) {
		return fmt.Errorf("the threshold is %v, but must be from 0 to 1, since the model has probabilities", value)
	}
	return nil
}

// CheckThreshold returns an error unless d.Threshold is nil or suits d.
func CheckThreshold[S any](d *Definition[S]) error {
	t := d.Threshold
	if t == nil {
		return nil
	} else if err := CheckThresholdClasses(d.Method.Task(), ListOutcomes(d).Len()); err != nil {
		return err
	} else if len(d.Functions) != 1 {
		return fmt.Errorf("a threshold needs a model with one function, not %d", len(d.Functions))
	} else if t.Class != 0 && t.Class != 1 {
		return fmt.Errorf("the threshold's class is %d, but must be 0 or 1", t.Class)
	}
	return CheckThresholdValue(t.Value, UsesProbabilityThreshold(d))
}

// DescribeThreshold returns the decision rule of d, which must have a threshold, as in "yes if its probability >= 0.2".
func DescribeThreshold[S any](d *Definition[S]) string {
	t, comparison := d.Threshold, "its probability >="
	if !UsesProbabilityThreshold(d) {
		comparison = [...]string{"the score <=", "the score >="}[t.Class]
	}
	text := fmt.Sprintf("%s if %s %.6g", ListOutcomes(d).Label(t.Class), comparison, t.Value)
	if t.Goal != "" {
		text += fmt.Sprintf(", for %s (out of fold: recall %.3g, precision %.3g)", t.Goal, t.Recall, t.Precision)
	}
	return text
}

// ThresholdGoal says how a fit sets its model's [Threshold]. At most one of Value, Best, Recall and Precision may be set.
// The zero value sets no threshold.
type ThresholdGoal struct {
	// Value is a fixed [Threshold.Value].
	Value *float64 `json:",omitzero"`
	// Best maximizes Metric, which must depend on the predicted classes. By default that is the F1 of the positive class
	// if one class has 60% of the weight, and otherwise accuracy.
	Best   bool          `json:",omitzero"`
	Metric metric.Metric `json:",omitzero"`
	// Recall selects the strictest threshold that reaches this recall, and Precision the one with the highest recall
	// that reaches this precision.
	Recall    float64 `json:",omitzero"`
	Precision float64 `json:",omitzero"`
	// Positive is the label of the model's positive class, and may be set without a threshold. By default that is −1 in a
	// one-class model, and the later class unless the labels are words and the earlier class has at most 40% of the weight.
	// For a one-class model it is "outlier" or "inlier".
	Positive string `json:",omitzero"`
}

// ParseThreshold reads a number, "best", "recall=R" or "precision=P".
func ParseThreshold(text string) (goal ThresholdGoal, err error) {
	name, valueText, hasName := strings.Cut(text, "=")
	if !hasName {
		name, valueText = "", text
	}
	switch value, isNumber := number.Parse(strings.TrimSpace(valueText)); {
	case text == "best":
		goal.Best = true
	case !isNumber || hasName && name != "recall" && name != "precision":
		return goal, errors.New("a threshold must be a number, best, recall=R or precision=P")
	case !hasName:
		goal.Value = &value
	case value == 0:
		return goal, fmt.Errorf("the %s is 0, but must be above 0 and at most 1", name)
	case name == "recall":
		goal.Recall = value
	default:
		goal.Precision = value
	}
	return goal, goal.Check()
}

// IsSet reports whether the goal sets a threshold.
func (g ThresholdGoal) IsSet() bool { return g.Value != nil || g.NeedsScores() }

// NeedsScores reports whether the threshold is selected on out-of-fold scores.
func (g ThresholdGoal) NeedsScores() bool { return g.Best || g.Recall != 0 || g.Precision != 0 }

// Check returns an error if the fields are out of range or contradict each other.
func (g ThresholdGoal) Check() error {
	kinds := slices.DeleteFunc([]bool{g.Value != nil, g.Best, g.Recall != 0, g.Precision != 0}, func(isSet bool) bool { return !isSet })
	switch {
	case len(kinds) > 1:
		return errors.New("a threshold's Value, Best, Recall and Precision are mutually exclusive")
	case g.Metric != 0 && !g.Best:
		return fmt.Errorf("the metric %v applies only to the threshold best", g.Metric)
	case g.Metric != 0 && !g.Metric.ScoresClasses():
		return fmt.Errorf("no threshold changes the metric %v: use accuracy, balanced_accuracy, f1 or macro_f1", g.Metric)
	case !(g.Recall >= 0 && g.Recall <= 1):
		return fmt.Errorf("the recall is %v, but must be above 0 and at most 1", g.Recall)
	case !(g.Precision >= 0 && g.Precision <= 1):
		return fmt.Errorf("the precision is %v, but must be above 0 and at most 1", g.Precision)
	case g.Value != nil:
		return CheckThresholdValue(*g.Value, false)
	}
	return nil
}
