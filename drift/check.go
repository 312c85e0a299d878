package drift

import (
	"cmp"
	"math"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
)

type definition = mercer.Definition[data.Vector]

// check counts the rows whose value is outside [low, high]. A row has at most one non-zero value among the features.
type check struct {
	firstFeature, lastFeature  int
	low, high                  float64
	nonZeroCount, outsideCount int
	example                    float64

	kind          Kind
	name          string
	trainingRange []float64
	// expectedShare is an upper estimate of the share of such rows in data like the training data.
	expectedShare float64
}

func (c *check) addNonZero(value float64) {
	if c.nonZeroCount++; value < c.low || value > c.high {
		c.outsideCount, c.example = c.outsideCount+1, cmp.Or(c.example, value)
	}
}

// addExtreme counts a row once if any of its values is outside the limits, which must include zero.
func (c *check) addExtreme(values []float64) {
	for _, value := range values {
		if math.Abs(value) > c.high {
			c.addNonZero(value)
			return
		}
	}
}

func (c *check) countOutside(rowCount int) int {
	if c.low > 0 || c.high < 0 {
		return c.outsideCount + rowCount - c.nonZeroCount
	}
	return c.outsideCount
}

// widenShare returns an upper confidence limit for a share that was observed in rowCount rows.
func widenShare(share float64, rowCount int) float64 {
	const assumedRowCount = 100 // for an imported model
	n := float64(cmp.Or(rowCount, assumedRowCount))
	return share + 3/n + 3*math.Sqrt(share/n)
}

func newRangeCheck(feature int, low, high float64, rowCount int) check {
	margin := high/2 - low/2
	return check{kind: OutOfRange, firstFeature: feature, lastFeature: feature, low: low - margin, high: high + margin, expectedShare: widenShare(0, rowCount)}
}

// newMagnitudeCheck covers the features that have no other check, because the model did not scale them.
func newMagnitudeCheck(d definition) *check {
	if d.Preparation != nil || !(d.Input.Magnitude > 0) || kerneltree.IsPrecomputed(d.Kernel) {
		return nil
	}
	return new(newRangeCheck(0, -d.Input.Magnitude, d.Input.Magnitude, min(d.Summary.Rows, modelspec.MagnitudeRowCount)))
}

func newColumnChecks(d definition) (checks []check) {
	if d.Preparation == nil {
		return estimateRangeChecks(d)
	}
	var estimates map[int]check
	for columnIndex, span := range d.Preparation.FeatureSpans() {
		var c check
		switch column := &d.Preparation.Columns[columnIndex]; {
		case column.Use == table.Category:
			c = newCategoryCheck(column, span, d.Summary.Rows)
		case len(column.Bounds) == 2:
			c = newRangeCheck(span.First, column.Bounds[0], column.Bounds[1], d.Summary.Rows)
			c.trainingRange = column.Bounds
		case column.Use == table.Number:
			if estimates == nil {
				estimates = map[int]check{}
				for _, estimate := range estimateRangeChecks(d) {
					estimates[estimate.firstFeature] = estimate
				}
			}
			c = estimates[span.First]
		}
		if c.name = d.Preparation.Columns[columnIndex].Name; c.kind != 0 {
			checks = append(checks, c)
		}
	}
	return checks
}

// newCategoryCheck counts the rows in which none of the column's features is 1. Without [table.Column.UnseenShare], a
// column of many categories gets the zero check, since many training rows may have had one too rare for a feature.
func newCategoryCheck(column *table.Column, span table.FeatureSpan, rowCount int) check {
	const maxWidthWithoutShare = 20
	if column.UnseenShare == 0 && span.Last-span.First >= maxWidthWithoutShare {
		return check{}
	}
	return check{kind: UnseenCategory, firstFeature: span.First, lastFeature: span.Last, low: 1, high: 1, expectedShare: widenShare(column.UnseenShare, rowCount)}
}

// estimateRangeChecks takes the ranges from the scaling: the knots of an encoding, or else a number of standard
// deviations from the center, widened to include a sample of the model's vectors.
func estimateRangeChecks(d definition) (checks []check) {
	if d.Scaling == nil {
		return nil
	} else if len(d.Scaling.Encoding) > 0 {
		for _, w := range d.Scaling.Encoding[0].Warps {
			checks = append(checks, newRangeCheck(w.Feature, w.Knots[0], w.Knots[len(w.Knots)-1], min(d.Summary.Rows, modelspec.MagnitudeRowCount)))
		}
		return checks
	}
	const deviationCount, maxVectorCount = 4, 256
	maps := d.Scaling.Shifted
	low, high := data.Vector{Index: make([]int, len(maps)), Value: make([]float64, len(maps))}, data.Vector{Value: make([]float64, len(maps))}
	for i, m := range maps {
		low.Index[i], low.Value[i], high.Value[i] = m.Feature, -deviationCount, deviationCount
	}
	high.Index = low.Index
	for v := range samples.Stride(d.Vectors, maxVectorCount) {
		i := 0
		for feature, value := range v.NonZeros() {
			for i < len(maps) && maps[i].Feature < feature {
				i++
			}
			if i < len(maps) && maps[i].Feature == feature {
				low.Value[i], high.Value[i] = min(low.Value[i], value), max(high.Value[i], value)
			}
		}
	}
	low, high = d.Scaling.Invert(low, nil), d.Scaling.Invert(high, nil)
	for _, m := range maps {
		if m.Factor > 0 { // The model ignores any other.
			checks = append(checks, newRangeCheck(m.Feature, low.ValueOf(m.Feature), high.ValueOf(m.Feature), d.Summary.Rows))
		}
	}
	return checks
}
