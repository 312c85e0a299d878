package inference

import (
	"math"

	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
)

// ComputeCutoff returns the minimum class score at which d, which must have a threshold, predicts its positive class. For
// a probability, it bisects the very function that prediction uses, so that the two never disagree by a rounding error.
func ComputeCutoff[S any](d *modelspec.Definition[S]) float64 {
	if !modelspec.UsesProbabilityThreshold(d) {
		return float64(2*d.Threshold.Class-1) * d.Threshold.Value
	}
	toProbability := calibrate.Pairwise
	if modelspec.HasLogOdds(d.Method) {
		toProbability = calibrate.Logistic
	}
	const maxLogOdds, iterationCount = 1e30, 200
	low, high := -maxLogOdds, maxLogOdds
	for range iterationCount {
		if middle := (low + high) / 2; toProbability(middle) >= d.Threshold.Value {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

// applyThreshold is [Rule.Decide] for a model with a threshold.
func (r *Rule) applyThreshold(score float64, bounds []float64) float64 {
	value, slope := r.decisionValue(score)
	class := r.threshold.Class
	margin := float64(2*class-1)*value - r.cutoff
	if bounds != nil && math.Abs(margin) <= slope*bounds[0] {
		return math.NaN()
	} else if margin < 0 {
		class = 1 - class
	}
	if r.task == modelspec.Novelty {
		return float64(2*class - 1)
	}
	return r.classes[class]
}
