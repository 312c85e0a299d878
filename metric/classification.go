package metric

import (
	"fmt"
	"math"
	"slices"
)

// MaxConfusionClasses is the most classes that a confusion matrix may have.
const MaxConfusionClasses = 4096

// Confusion tells how often each class was taken for each other.
type Confusion struct {
	// Labels names the rows and the columns, in sorted order.
	Labels []string `json:"labels"`
	// Counts[t][p] is the weight of the rows whose true class is t and whose predicted class is p.
	Counts [][]float64 `json:"counts"`
}

// Confusion returns the confusion matrix of the classes in Truth, Predicted and Classes.
func (r Results) Confusion() (Confusion, error) {
	if err := r.validate(); err != nil {
		return Confusion{}, err
	}
	c := r.classes()
	k := len(c.labels)
	if k > MaxConfusionClasses {
		return Confusion{}, fmt.Errorf("a confusion matrix has at most %d classes, not %d: is this regression?",
			MaxConfusionClasses, k)
	}
	counts := slices.Collect(slices.Chunk(make([]float64, k*k), k))
	for i, weight := range r.rows() {
		counts[c.truth[i]][c.predicted[i]] += weight
	}
	return Confusion{Labels: c.labels, Counts: counts}, nil
}

// tally holds the weight of the rows that are in a class, that were predicted to be, and that are both.
type tally struct{ actual, predicted, hit float64 }

func (t tally) occurs() bool { return t.actual+t.predicted > 0 }

func (t tally) f1() float64 {
	if !t.occurs() {
		return 0
	}
	return 2 * t.hit / (t.actual + t.predicted)
}

func (r Results) tallies(c classes) []tally {
	tallies := make([]tally, len(c.labels))
	for i, weight := range r.rows() {
		tallies[c.truth[i]].actual += weight
		tallies[c.predicted[i]].predicted += weight
		if c.truth[i] == c.predicted[i] {
			tallies[c.truth[i]].hit += weight
		}
	}
	return tallies
}

func accuracy(r Results) (float64, error) {
	c := r.classes()
	return r.mean(func(i int) float64 { return indicator(c.truth[i] == c.predicted[i]) }), nil
}

func balancedAccuracy(r Results) (float64, error) {
	var recalls []float64
	for _, t := range r.tallies(r.classes()) {
		if t.actual > 0 {
			recalls = append(recalls, t.hit/t.actual)
		}
	}
	return average(recalls), nil
}

func f1(r Results) (float64, error) {
	c := r.classes()
	tallies := r.tallies(c)
	var known []tally // by the model if it lists its classes, else by the rows that count
	for _, class := range c.columns {
		known = append(known, tallies[class])
	}
	if known == nil {
		known = slices.DeleteFunc(tallies, func(t tally) bool { return !t.occurs() })
	}
	if len(known) != 2 {
		return macroF1(r)
	}
	return known[r.getPositiveColumn()].f1(), nil
}

func macroF1(r Results) (float64, error) {
	var scores []float64
	for _, t := range r.tallies(r.classes()) {
		if t.occurs() {
			scores = append(scores, t.f1())
		}
	}
	return average(scores), nil
}

func logLoss(r Results) (float64, error) {
	if r.Probabilities == nil {
		return 0, errNoProbabilities
	}
	c := r.classes()
	return r.mean(func(i int) float64 {
		p := 0.0 // for a class that the model has never seen
		if column := slices.Index(c.columns, c.truth[i]); column >= 0 {
			p = r.Probabilities[i][column]
		}
		return -math.Log(min(max(p, 0x1p-52), 1))
	}), nil
}

var errNoProbabilities = fmt.Errorf("%w without probabilities", ErrUndefined)

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func average(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}
