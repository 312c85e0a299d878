package metric

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
)

// Results holds what a model said about some rows, and what was true. Truth and Predicted are required.
//
// The targets need not share their Names. Classes are matched by label, and labels that are numbers by value, so that
// "+1", "1.0" and 1 are one class. The exception is when one target spells a number in two ways: then the text decides.
type Results struct {
	Truth, Predicted data.Target
	// Weights, if not nil, has a weight for each row. Weight 2 is the same as repeating the row, and 0 as dropping it.
	Weights []float64

	// Classes has one entry for each of the model's classes, in the order of the columns of Scores and Probabilities.
	// It is required with either of them.
	Classes data.Target
	// Scores, if not nil, has for each row a value for each class, higher for a likelier class. For two classes it may
	// have one value instead, which is higher for the later class.
	Scores [][]float64
	// Probabilities, if not nil, has for each row the probability of each class.
	Probabilities [][]float64
	// EarlierIsPositive makes [F1] and [AveragePrecision] those of the earlier of two classes, instead of the later.
	EarlierIsPositive bool
}

// getPositiveColumn returns the index of the positive class among two.
func (r Results) getPositiveColumn() int {
	if r.EarlierIsPositive {
		return 0
	}
	return 1
}

// rows yields the number and weight of each row that counts.
func (r Results) rows() iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		for i := range r.Truth.Len() {
			weight := 1.0
			if r.Weights != nil {
				weight = r.Weights[i]
			}
			if weight > 0 && !yield(i, weight) {
				return
			}
		}
	}
}

// mean returns the weighted mean of a value of each row.
func (r Results) mean(value func(row int) float64) float64 {
	var sum, total float64
	for i, weight := range r.rows() {
		sum += weight * value(i)
		total += weight
	}
	return sum / total
}

func (r Results) validate() error {
	n, classes := r.Truth.Len(), r.Classes.Len()
	if n == 0 {
		return errors.New("no rows to score")
	}
	if r.Predicted.Len() != n {
		return fmt.Errorf("%d predictions for %d rows", r.Predicted.Len(), n)
	}
	scoreColumns := classes
	if classes == 2 && r.oneScore() {
		scoreColumns = 1
	}
	return errors.Join(
		validateTarget("true value", r.Truth),
		validateTarget("prediction", r.Predicted),
		validateTarget("class", r.Classes),
		validateWeights(r.Weights, n),
		validateTable("scores", r.Scores, n, scoreColumns, math.Inf(-1), math.Inf(1)),
		validateTable("probabilities", r.Probabilities, n, classes, 0, 1+1e-9), // a sum of parts may round past 1
	)
}

func (r Results) oneScore() bool { return len(r.Scores) > 0 && len(r.Scores[0]) == 1 }

func validateTarget(what string, t data.Target) error {
	for i, value := range t.Values {
		if !finite(value) {
			return fmt.Errorf("%s %d is %v", what, i+1, value)
		}
		if t.Names != nil && (value < 0 || value >= float64(len(t.Names)) || value != math.Trunc(value)) {
			return fmt.Errorf("%s %d is %v, which is not a position among %d names", what, i+1, value, len(t.Names))
		}
	}
	return nil
}

func validateWeights(weights []float64, rows int) error {
	if weights == nil {
		return nil
	}
	if len(weights) != rows {
		return fmt.Errorf("%d weights for %d rows", len(weights), rows)
	}
	var total float64
	for i, weight := range weights {
		if !finite(weight) || weight < 0 {
			return fmt.Errorf("row %d has weight %v", i+1, weight)
		}
		total += weight
	}
	if total == 0 || !finite(total) {
		return fmt.Errorf("the weights add up to %v", total)
	}
	return nil
}

func validateTable(what string, table [][]float64, rows, columns int, low, high float64) error {
	if table == nil {
		return nil
	}
	if len(table) != rows {
		return fmt.Errorf("%d rows of %s for %d rows", len(table), what, rows)
	}
	for i, row := range table {
		if len(row) != columns {
			return fmt.Errorf("row %d has %d %s where Classes calls for %d", i+1, len(row), what, columns)
		}
		if j := slices.IndexFunc(row, func(v float64) bool { return math.IsNaN(v) || v < low || v > high }); j >= 0 {
			return fmt.Errorf("row %d has %v among its %s", i+1, row[j], what)
		}
	}
	return nil
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
