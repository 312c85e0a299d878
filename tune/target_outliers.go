package tune

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/samples"
)

// searchWithoutTargetOutliers calls search on rows whose isolated target outliers are clipped. One such value would
// otherwise determine every RMSE, and with it the choice of the model.
func (s Settings) searchWithoutTargetOutliers[S any](method mercer.Method, rows rowSource[S], search func(rowSource[S]) (*mercer.Model[S], error)) (*mercer.Model[S], error) {
	y := rows.target()
	if s.resolveMethod(method, y).Task() != mercer.Regression || y.Names != nil || s.Weights != nil && len(s.Weights) != y.Len() {
		return search(rows)
	}
	clipped, clippedCount := clipIsolatedOutliers(y.Values, s.Weights)
	if clippedCount == 0 {
		return search(rows)
	}
	model, err := search(rows.replaceTarget(data.Numbers(clipped...)))
	if model != nil {
		model.Definition().Search.ClippedTargets = clippedCount
		if s.Predictions != nil {
			s.Predictions.Truth = y.Subset(s.Predictions.Rows)
		}
	}
	return model, err
}

// clipIsolatedOutliers finds the few values that are minGapRatio times as far from the median as all others, which a heavy
// tail rarely has. It returns a copy of values in which those are clipped to the range of the others, and their count.
func clipIsolatedOutliers(values, weights []float64) (clipped []float64, clippedCount int) {
	const minGapRatio, minRows = 10, 20
	var sorted []float64
	for row, value := range values {
		if math.IsNaN(value) || math.IsInf(value, 0) { // The fit reports it.
			return nil, 0
		} else if samples.RowWeight(weights, row) > 0 {
			sorted = append(sorted, value)
		}
	}
	if len(sorted) < minRows {
		return nil, 0
	}
	slices.Sort(sorted)
	median := sorted[len(sorted)/2]
	distance := func(value float64) float64 { return math.Abs(value - median) }
	slices.SortFunc(sorted, func(a, b float64) int { return cmp.Compare(distance(b), distance(a)) })
	for count := min(len(sorted)/minRows, 3+len(sorted)/1000); count > 0; count-- {
		if next := distance(sorted[count]); next > 0 && distance(sorted[count-1]) > minGapRatio*next {
			low, high := slices.Min(sorted[count:]), slices.Max(sorted[count:])
			for _, value := range values {
				clipped = append(clipped, min(max(value, low), high))
			}
			return clipped, count
		}
	}
	return nil, 0
}
