package evaluate

import (
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/samples"
)

// LabelTotals accumulates the scores of several two-class targets taken together, as labels of a row.
type LabelTotals struct {
	labels                  []labelCounts
	rowWeight, correctTotal float64
}

// labelCounts has the weights of one label's outcomes.
type labelCounts struct {
	negative                    string
	truePositive, wrong, weight float64
}

// NewLabelTotals takes the classes of each target, of which the later is the positive one. It returns nil unless every
// target has two classes, or one because it was constant in training.
func NewLabelTotals(classes []data.Target) *LabelTotals {
	totals := new(LabelTotals)
	for _, c := range classes {
		if c.Len() < 1 || c.Len() > 2 {
			return nil
		}
		counts := labelCounts{negative: c.Label(0)}
		if c.Len() == 1 && slices.Contains([]string{"1", "true", "t", "yes", "y"}, strings.ToLower(c.Label(0))) {
			counts.negative = ""
		}
		totals.labels = append(totals.labels, counts)
	}
	return totals
}

// LabelOutcome is one target's results on some rows of a batch.
type LabelOutcome struct {
	// Rows has the index in the batch of each entry of Truth and Predicted.
	Rows             []int
	Truth, Predicted data.Target
	Weights          []float64 // or nil
}

// AddBatch adds an outcome for each target, on a batch of rowCount rows.
func (t *LabelTotals) AddBatch(rowCount int, outcomes []LabelOutcome) {
	weights, isWrong := make([]float64, rowCount), make([]bool, rowCount)
	for label, o := range outcomes {
		counts := &t.labels[label]
		for i, row := range o.Rows {
			weight, truth := samples.RowWeight(o.Weights, i), o.Truth.Label(i)
			if weights[row], counts.weight = weight, counts.weight+weight; truth != o.Predicted.Label(i) {
				counts.wrong, isWrong[row] = counts.wrong+weight, true
			} else if truth != counts.negative {
				counts.truePositive += weight
			}
		}
	}
	for row, weight := range weights {
		if t.rowWeight += weight; !isWrong[row] {
			t.correctTotal += weight
		}
	}
}

// LabelScores are defined as in scikit-learn. A label that is neither present nor predicted in any row has an F1 of 0.
type LabelScores struct {
	// SubsetAccuracy is the share of rows whose labels are all correct, and HammingLoss the share of wrong labels.
	SubsetAccuracy float64 `json:"subset_accuracy"`
	HammingLoss    float64 `json:"hamming_loss"`
	// MicroF1 pools the counts of all labels, and MacroF1 is the mean of their F1.
	MicroF1 float64 `json:"micro_f1"`
	MacroF1 float64 `json:"macro_f1"`
}

// ComputeScores needs a row with a positive weight.
func (t *LabelTotals) ComputeScores() LabelScores {
	var all labelCounts
	var sumF1 float64
	for _, c := range t.labels {
		all.truePositive, all.wrong, all.weight, sumF1 = all.truePositive+c.truePositive, all.wrong+c.wrong, all.weight+c.weight, sumF1+c.computeF1()
	}
	return LabelScores{t.correctTotal / t.rowWeight, all.wrong / all.weight, all.computeF1(), sumF1 / float64(len(t.labels))}
}

func (c labelCounts) computeF1() float64 {
	if c.truePositive == 0 {
		return 0
	}
	return 2 * c.truePositive / (2*c.truePositive + c.wrong)
}

// Slice returns the truth and the weights of the rows from lo up to hi, which it numbers from 0.
func (o LabelOutcome) Slice(lo, hi int) LabelOutcome {
	first, _ := slices.BinarySearch(o.Rows, lo)
	end, _ := slices.BinarySearch(o.Rows, hi)
	part := LabelOutcome{Rows: slices.Clone(o.Rows[first:end]), Truth: data.Target{Values: o.Truth.Values[first:end], Names: o.Truth.Names}}
	for i := range part.Rows {
		part.Rows[i] -= lo
	}
	if o.Weights != nil {
		part.Weights = o.Weights[first:end]
	}
	return part
}
