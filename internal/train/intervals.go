package train

import (
	"cmp"
	"context"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/inference"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/train/conformal"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// intervalRowCount is the number of held-out rows beyond which a fit runs no more folds for its intervals.
const intervalRowCount = 5000

// needsIntervals reports whether the settings ask a fit for prediction intervals.
func needsIntervals(s dataset.Settings, task modelspec.Task) bool {
	return s.Probability && task == modelspec.Regression
}

// calibrateIntervals returns the intervals of d, a regression that was fitted to x and y.
func calibrateIntervals[S any](s dataset.Settings, d *modelspec.Definition[S], x data.Samples[S], y data.Target, o *OutOfFold) *modelspec.Intervals {
	observations := make([]conformal.Observation, len(o.Rows))
	duplicates := samples.FindDuplicates(data.Subset(x, o.Rows), o.Truth.Values, nil, nil)
	for group, first := range duplicates.First {
		for i := range duplicates.Rows(group) {
			observations[i] = conformal.Observation{Row: o.Rows[i], Prediction: o.Predicted.Values[i], Truth: o.Truth.Values[i],
				Weight: o.Weights[i], Group: group, IsRepeat: i != first}
		}
	}
	for i, group := range o.Groups {
		observations[i].Group = group
	}
	if s.Times != nil { // Rows that are close in time have dependent errors, so each period is a group.
		const periodCount = 10
		slices.SortStableFunc(observations, func(a, b conformal.Observation) int { return cmp.Compare(s.Times[a.Row], s.Times[b.Row]) })
		for i := range observations {
			observations[i].Group = i * periodCount / len(observations)
		}
	}
	targets := make([]float64, 0, y.Len())
	for row, value := range y.Values {
		if samples.RowWeight(s.Weights, row) > 0 {
			targets = append(targets, value)
		}
	}
	return conformal.Fit(x, targets, observations, !kerneltree.IsPrecomputed(d.Kernel))
}

// hasAmpleRows reports whether a fit has so many rows for each center that its residuals at the rows that are not centers
// are within about 1% of held-out ones. sampleCount of those rows are in memory.
func hasAmpleRows(rowCount, sampleCount, centers int) bool {
	const minRowsPerCenter = 100
	return rowCount >= minRowsPerCenter*centers && sampleCount >= 2*centers
}

// predictNonCenters stands in for out-of-fold predictions where [hasAmpleRows] holds. It predicts evenly spaced rows.
func predictNonCenters[S any](ctx context.Context, env exec.Env, d *modelspec.Definition[S], x data.Samples[S], y data.Target, weights []float64) (*OutOfFold, error) {
	o, isCenter := new(OutOfFold), make([]bool, x.Len())
	for _, row := range d.Rows {
		isCenter[row] = true
	}
	for row := 0; row < x.Len(); row += max(1, x.Len()/intervalRowCount) {
		if weight := samples.RowWeight(weights, row); weight > 0 && !isCenter[row] {
			o.Rows, o.Weights = append(o.Rows, row), append(o.Weights, weight)
		}
	}
	predictor := inference.NewPredictor(*d)
	scaled, err := predictor.ValidateAndScale(data.Subset(x, o.Rows), env.Pool)
	if o.Truth = y.Subset(o.Rows); err == nil {
		o.Predicted.Values, err = predictor.Predict(ctx, scaled, env.Pool)
	}
	return o, err
}
