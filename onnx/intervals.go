package onnx

import (
	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
)

// computeBounds does what [mercer.Intervals.ComputeBounds] does. x is unscaled, and has a row for each feature from first.
func (g *graph) computeBounds(intervals *mercer.Intervals, level float64, x value, first int, prediction value) (lower, upper value) {
	multiplier, err := intervals.FindMultiplier(level)
	g.fail(err)
	halfWidth := g.scalar(multiplier)
	if len(intervals.Scale) > 0 {
		// Row 0 of the terms' input is the prediction, and row i is the feature of term i.
		var warps []data.Warp
		featureRows := make([]int, len(intervals.Scale))
		for i, term := range intervals.Scale {
			if warps = append(warps, data.Warp{Knots: term.Knots, Values: term.Values}); term.Feature != modelspec.PredictionFeature {
				warps[i].Feature, featureRows[i] = i+1, term.Feature-first
			}
		}
		terms := g.encode(g.stack(prediction, g.rows(x, featureRows)), 0, data.Encoding{{Warps: warps}})
		halfWidth = g.mul(halfWidth, g.op("Exp", g.total("ReduceSum", terms.x)))
	}
	if lower, upper = g.sub(prediction, halfWidth), g.add(prediction, halfWidth); intervals.NonNegative {
		lower = g.op("Max", lower, g.op("Min", prediction, g.scalar(0)))
	}
	return g.require(lower, g.stack(lower, upper), "an interval overflows"), upper
}

// includeScaleFeatures extends a range of features to those that the scale of the intervals reads.
func includeScaleFeatures(intervals *mercer.Intervals, first, last int) (int, int) {
	for _, term := range intervals.Scale {
		if term.Feature != modelspec.PredictionFeature {
			first, last = min(first, term.Feature), max(last, term.Feature)
		}
	}
	return first, last
}
