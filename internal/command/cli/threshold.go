package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/evaluate"
	"github.com/mercer-ml/mercer/metric"
)

// addPositive declares --positive for a saved model.
func addPositive(cmd *cobra.Command, label *string, purpose string) {
	cmd.Flags().StringVar(label, "positive", "", "the `LABEL` of the class that "+purpose+" (default: the model's positive class)")
}

// describePositiveClass returns a clause that names the class which m scores, if m scores one. label may be empty.
func describePositiveClass(m metric.Metric, label string) string {
	if label == "" || !evaluate.ScoresPositiveClass(m) {
		return ""
	}
	return ", of class " + escapeControlCodes(label)
}

// thresholdFlags replace the threshold of a saved model.
type thresholdFlags struct {
	value    *float64
	positive string
}

func (t *thresholdFlags) add(cmd *cobra.Command) {
	cmd.Flags().Var(value(&t.value, "X", func(text string) (*float64, error) {
		goal, err := mercer.ParseThreshold(text)
		if goal.NeedsScores() {
			return nil, errors.New("it must be a number here: only train and tune have the rows to select a threshold on")
		}
		return goal.Value, err
	}), "threshold", "predict the positive class from this probability on, or from this score if the model has none")
	addPositive(cmd, &t.positive, "--threshold detects")
}

// apply returns m with the threshold of the flags, if they have one.
func (t *thresholdFlags) apply(m *model) (*model, error) {
	if t.value != nil {
		return m.WithThreshold(*t.value, t.positive)
	} else if t.positive != "" {
		return nil, errors.New("--positive needs --threshold")
	}
	return m, nil
}

// addDecisions declares the flags that train and tune have for thresholds and time order.
func (t *trainFlags) addDecisions(cmd *cobra.Command) {
	flags, goal := cmd.Flags(), &t.fit.settings.Threshold
	flags.Var(value(goal, "GOAL", func(text string) (mercer.ThresholdGoal, error) {
		parsed, err := mercer.ParseThreshold(text)
		parsed.Positive, parsed.Metric = goal.Positive, goal.Metric
		return parsed, err
	}), "threshold", "X|best|recall=R|precision=P: a probability (a score without them), or a goal for the out-of-fold scores")
	registerCompletions(cmd, "threshold", "best", "recall=", "precision=")
	flags.StringVar(&goal.Positive, "positive", "", "the `LABEL` of the class that --threshold detects and f1 scores (default: the rare one of words such as fraud and ok, else the later)")
	addColumnFlag(flags, &t.timeColumn, "time-column", "the `COLUMN` of dates or numbers by which each fold is scored on later rows only")
}

// addMetricFlag declares --metric, with the metrics that accept returns true for.
func addMetricFlag(cmd *cobra.Command, target *metric.Metric, accept func(metric.Metric) bool, usage string) {
	var names []string
	for _, m := range metric.All() {
		if accept(m) {
			names = append(names, m.String())
		}
	}
	cmd.Flags().Var(value(target, "NAME", func(name string) (m metric.Metric, err error) {
		err = m.UnmarshalText([]byte(name))
		return m, err
	}), "metric", strings.Join(names, "|")+usage)
	registerCompletions(cmd, "metric", names...)
}

// checkDecisions validates those flags, before any data is read.
func (t *trainFlags) checkDecisions() error {
	s := &t.fit.settings
	if t.timeColumn != "" && !t.fit.scored && !s.Probability && !s.Threshold.NeedsScores() {
		return errors.New("--time-column orders the folds of --probability or of a --threshold goal, and this fit has neither: for a score, use 'mercer tune'")
	}
	return s.Threshold.Check()
}
