package onnx

import (
	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
)

// encode applies a learned encoding to x, which has a row for each feature from first. A warp is its first value plus,
// for each segment, the rise times the fraction of the segment that lies below the feature.
func (g *graph) encode(x value, first int, encoding data.Encoding) samples {
	type segment struct {
		feature   int
		low, high float64
	}
	segmentRows := map[segment]int{} // Blocks usually share their knots.
	var featureRows []int
	var halfLows, halfWidths, starts []float64
	rises, mixing := matrix{}, matrix{columns: encoding.OutputCount()}
	for _, block := range encoding {
		blockStart := len(starts)
		for j, w := range block.Warps {
			var row []entry
			for k, high := range w.Knots[1:] {
				s := segment{w.Feature, w.Knots[k], high}
				if _, known := segmentRows[s]; !known {
					segmentRows[s], featureRows = len(featureRows), append(featureRows, w.Feature-first)
					halfLows, halfWidths = append(halfLows, s.low/2), append(halfWidths, max(s.high/2-s.low/2, tiny))
				}
				row = append(row, entry{segmentRows[s], w.Values[k+1] - w.Values[k]})
			}
			coefficients := []entry{{len(starts), 1}}
			for i := 0; len(block.Mixing) > 0 && i < len(block.Mixing[j]); i++ {
				coefficients = append(coefficients, entry{blockStart + i, block.Mixing[j][i]})
			}
			rises.rows, mixing.rows, starts = append(rises.rows, row), append(mixing.rows, coefficients), append(starts, w.Values[0])
		}
	}
	rises.columns, g.tallest = len(featureRows), max(g.tallest, len(featureRows))
	fractions := g.div(g.sub(g.affine(0.5, g.rows(x, featureRows), 0), g.column(halfLows)), g.column(halfWidths))
	warped := g.add(g.product(rises, g.op("Clip", fractions, g.scalar(0), g.scalar(1))), g.column(starts))
	return samples{g.product(mixing, warped), 1, len(starts)}
}

// invertTarget does what [mercer.TargetTransform.Invert] does.
func (g *graph) invertTarget(scores value, t *mercer.TargetTransform) value {
	switch {
	case t == nil:
		return scores
	case t.Power == 0:
		scores = g.op("Exp", scores)
	default:
		scores = g.op("Pow", g.atLeast(scores, 0), g.scalar(1/t.Power))
	}
	predictions := g.affine(t.Factor, scores, -t.Shift)
	return g.require(predictions, predictions, "a prediction overflows")
}
