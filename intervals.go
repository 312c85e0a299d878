package mercer

import (
	"context"
	"errors"
	"fmt"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver"
)

// Interval is a prediction interval. It contains the prediction.
type Interval struct {
	Lower float64 `json:"lower"`
	Upper float64 `json:"upper"`
}

// Intervals is the part of a [Definition] that gives a regression its prediction intervals: the number of calibration
// Rows, the Multipliers of some Levels, the terms of the Scale of a sample's error, and whether the target is NonNegative.
type Intervals = modelspec.Intervals

// ScaleTerm is a piecewise-linear function of a Feature, or of the prediction if that is −1, through its Knots and Values.
type ScaleTerm = modelspec.ScaleTerm

// ErrNoIntervals is wrapped by the error for an interval from a regression that was not calibrated.
var ErrNoIntervals = errors.New("the model has no prediction intervals")

// HasIntervals reports whether the model is a regression that was tuned, or fitted with [Settings.Probability].
func (m *Model[S]) HasIntervals() bool { return m.predictor.Definition.Intervals != nil }

// CheckIntervalLevel returns an error unless the model has intervals at the level. With n calibration rows, the highest
// level is n/(n+1).
func (m *Model[S]) CheckIntervalLevel(level float64) error {
	_, err := m.findMultiplier(level)
	return err
}

func (m *Model[S]) findMultiplier(level float64) (float64, error) {
	switch d := &m.predictor.Definition; {
	case d.Method.Task() != Regression:
		return 0, fmt.Errorf("prediction intervals are for a regression, but the model's method is %s", d.Method.Name())
	case d.Intervals == nil:
		return 0, fmt.Errorf("%w: tune it, or fit it again with probabilities turned on", ErrNoIntervals)
	default:
		return d.Intervals.FindMultiplier(level)
	}
}

// Intervals returns a conformal prediction interval for each sample. The level, such as 0.9, is the probability that the
// interval of a new sample from the training distribution contains its target. The width adapts to the sample.
func (m *Model[S]) Intervals(ctx context.Context, x data.Samples[S], level float64) ([]Interval, error) {
	if err := m.CheckIntervalLevel(level); err != nil {
		return nil, err
	}
	predicted, err := m.Predict(ctx, x)
	if err != nil {
		return nil, err
	}
	intervals := make([]Interval, predicted.Len())
	for row, prediction := range predicted.Values {
		if intervals[row], err = m.IntervalAround(x.At(row), prediction, level); err != nil {
			return nil, &RowError{Row: row, Err: err}
		}
	}
	return intervals, nil
}

// IntervalAround is [Model.Intervals] for one sample whose prediction is known. It computes no kernel values.
func (m *Model[S]) IntervalAround(sample S, prediction, level float64) (Interval, error) {
	multiplier, err := m.findMultiplier(level)
	var vector data.Vector
	if numeric, isNumeric := any(&sample).(*data.Vector); isNumeric && err == nil {
		vector, err = *numeric, numeric.Check()
	}
	if err != nil {
		return Interval{}, err
	}
	lower, upper := m.predictor.Definition.Intervals.ComputeBounds(vector, prediction, multiplier)
	if !number.IsFinite(lower) || !number.IsFinite(upper) {
		return Interval{}, solver.ErrOverflow
	}
	return Interval{lower, upper}, nil
}
