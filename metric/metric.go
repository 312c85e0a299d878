// Package metric scores a model's predictions against the truth.
//
// Put both in a [Results], then ask a [Metric] for its score, or the results for a confusion matrix or a curve. The
// definitions are those of scikit-learn.
package metric

import (
	"errors"
	"fmt"
	"strings"
)

// ErrUndefined is wrapped by the error for a score that has no value on these rows, such as the AUC of one class, or
// that needs scores or probabilities which the results lack.
var ErrUndefined = errors.New("undefined")

// Metric is a way to score predictions. The zero value is no metric.
type Metric int

// The metrics. All of them honour row weights.
const (
	// Accuracy is the share of rows that got their true class.
	Accuracy Metric = iota + 1
	// BalancedAccuracy is the mean of the true classes' recalls.
	BalancedAccuracy
	// F1 is the harmonic mean of the positive class's precision and recall. That is the later class, unless
	// [Results.EarlierIsPositive] is set. With other than two classes it is MacroF1.
	F1
	// MacroF1 is the mean F1 of the classes that are true or predicted for some row.
	MacroF1
	// AUC is the area under the ROC curve: the chance that a row of a class outscores a row outside it, a tie counting
	// half. With more than two classes it is the mean over those that have rows. It needs scores or probabilities.
	AUC
	// LogLoss is the mean of −ln p, where p is the true class's probability, taken to be at least 2⁻⁵².
	LogLoss
	// RMSE is the root of the mean squared error.
	RMSE
	// MAE is the mean absolute error.
	MAE
	// R2 is the share of the truth's variance that is explained. For a constant truth it is 1 if no row is off, else 0.
	R2
	// AveragePrecision is the mean, over the positive class's rows, of the precision at each one's score. With more than two
	// classes it is the mean over those that have rows. It needs scores or probabilities.
	AveragePrecision
)

type definition struct {
	name       string
	score      func(Results) (float64, error)
	loss       bool
	regression bool
	ranks      bool // It reads scores or probabilities, and not the predictions.
}

var definitions = [...]definition{
	Accuracy:         {name: "accuracy", score: accuracy},
	BalancedAccuracy: {name: "balanced_accuracy", score: balancedAccuracy},
	F1:               {name: "f1", score: f1},
	MacroF1:          {name: "macro_f1", score: macroF1},
	AUC:              {name: "auc", score: auc, ranks: true},
	LogLoss:          {name: "log_loss", score: logLoss, loss: true, ranks: true},
	RMSE:             {name: "rmse", score: rmse, loss: true, regression: true},
	MAE:              {name: "mae", score: mae, loss: true, regression: true},
	R2:               {name: "r2", score: r2, regression: true},
	AveragePrecision: {name: "average_precision", score: averagePrecision, ranks: true},
}

// All returns every metric, those for classes first.
func All() []Metric {
	var forClasses, forRegression []Metric
	for m := Accuracy; m.valid(); m++ {
		if m.ForRegression() {
			forRegression = append(forRegression, m)
		} else {
			forClasses = append(forClasses, m)
		}
	}
	return append(forClasses, forRegression...)
}

func (m Metric) valid() bool { return m >= Accuracy && int(m) < len(definitions) }

// Score returns the metric's value on r.
func (m Metric) Score(r Results) (float64, error) {
	if !m.valid() {
		return 0, fmt.Errorf("%v is not a metric", m)
	}
	if err := r.validate(); err != nil {
		return 0, fmt.Errorf("%v: %w", m, err)
	}
	score, err := definitions[m].score(r)
	if err != nil {
		return 0, fmt.Errorf("%v: %w", m, err)
	}
	return score, nil
}

// HigherIsBetter reports whether a better model has a higher score.
func (m Metric) HigherIsBetter() bool { return m.valid() && !definitions[m].loss }

// Better reports whether score a is strictly better than score b.
func (m Metric) Better(a, b float64) bool {
	if m.HigherIsBetter() {
		return a > b
	}
	return a < b
}

// ForRegression reports whether the metric scores numbers rather than classes.
func (m Metric) ForRegression() bool { return m.valid() && definitions[m].regression }

// ScoresClasses reports whether the metric reads the predicted classes, so that a decision threshold changes it.
func (m Metric) ScoresClasses() bool {
	return m.valid() && !definitions[m].regression && !definitions[m].ranks
}

// String returns the metric's name, such as "balanced_accuracy".
func (m Metric) String() string {
	if !m.valid() {
		return fmt.Sprintf("Metric(%d)", int(m))
	}
	return definitions[m].name
}

// MarshalText returns the metric's name.
func (m Metric) MarshalText() ([]byte, error) {
	if !m.valid() {
		return nil, fmt.Errorf("%v is not a metric", m)
	}
	return []byte(m.String()), nil
}

// UnmarshalText reads a metric's name, in any letter case and with or without dashes, spaces or underscores.
func (m *Metric) UnmarshalText(text []byte) error {
	bare := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	var names []string
	for _, candidate := range All() {
		if strings.EqualFold(bare(string(text)), bare(candidate.String())) {
			*m = candidate
			return nil
		}
		names = append(names, candidate.String())
	}
	return fmt.Errorf("unknown metric %q: choose from %s", text, strings.Join(names, ", "))
}
