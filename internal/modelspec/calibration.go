package modelspec

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
)

// Calibration turns a support vector machine's scores into probabilities. Only the field for the model's task is set.
type Calibration struct {
	// Sigmoids has one for each function of a classifier.
	Sigmoids []Sigmoid `json:"sigmoids,omitempty"`
	// LaplaceScale is the σ of a regression's errors z, taken to have the density exp(−|z|/σ)/2σ.
	LaplaceScale float64 `json:"laplace_scale,omitzero"`
	// Marks are ten rising scores of a one-class model. A sample is an inlier with probability 0.001 if its score is
	// below them all, 0.999 if it is below none, and otherwise a tenth for each that it reaches.
	Marks []float64 `json:"marks,omitempty"`
}

// Sigmoid gives the later class of a pair the probability 1/(1 + exp(−(Slope·score + Offset))), kept 1e-7 away from 0
// and 1. A fit always gives a positive Slope. It is −A in LIBSVM's terms; Offset is −B if LIBSVM lists the later class
// first, and B if not.
type Sigmoid struct {
	Slope  float64 `json:"slope"`
	Offset float64 `json:"offset"`
}

// FitCalibration fits the calibration of one function of a classifier or a regression to its held-out scores.
func FitCalibration(task Task, observations []calibrate.Observation) Calibration {
	if task == Regression {
		return Calibration{LaplaceScale: calibrate.LaplaceScale(observations)}
	}
	slope, offset := calibrate.Sigmoid(observations)
	return Calibration{Sigmoids: []Sigmoid{{slope, offset}}}
}

// JoinCalibrations returns the calibration of a model, given that of each of its functions.
func JoinCalibrations(parts []Calibration) *Calibration {
	joined := parts[0]
	for _, part := range parts[1:] {
		joined.Sigmoids = append(joined.Sigmoids, part.Sigmoids...)
	}
	return &joined
}

// WeightClasses multiplies the odds of each class by its positive factor, as class weights do in logistic regression. It
// does nothing if c is nil. A calibration that belongs to a model must not be changed.
func WeightClasses(c *Calibration, factors []float64) {
	if c == nil {
		return
	}
	pair := 0
	for earlier, later := range calibrate.Pairs(len(factors)) {
		c.Sigmoids[pair].Offset += math.Log(factors[later]) - math.Log(factors[earlier])
		pair++
	}
}

func (c *Calibration) check(task Task, functions int) error {
	if c == nil {
		return nil
	}
	var sigmoids, marks int
	switch task {
	case Classification:
		sigmoids = functions
	case Novelty:
		marks = calibrate.MarkCount
	case Regression, Projection:
	}
	switch {
	case len(c.Sigmoids) != sigmoids || len(c.Marks) != marks:
		return fmt.Errorf("the calibration has %d sigmoids and %d marks, but needs %d and %d", len(c.Sigmoids), len(c.Marks), sigmoids, marks)
	case slices.ContainsFunc(c.Sigmoids, func(s Sigmoid) bool { return !number.IsFinite(s.Slope) || !number.IsFinite(s.Offset) }):
		return errors.New("the calibration has a sigmoid that is not finite")
	case !number.AllFinite(c.Marks) || !slices.IsSorted(c.Marks):
		return errors.New("the calibration's marks must be finite and in rising order")
	}
	return number.CheckNonNegative("the calibration's Laplace scale", c.LaplaceScale)
}
