package calibrate

import (
	"cmp"
	"math"
	"slices"
)

// LaplaceScale returns the mean absolute error of the scores, leaving out errors beyond five standard deviations of
// the Laplace distribution that all of them give.
func LaplaceScale(observations []Observation) float64 {
	meanErrorWithin := func(limit float64) float64 {
		var sum, total float64
		for _, o := range observations {
			if e := math.Abs(o.Truth - o.Score); e <= limit {
				sum, total = sum+o.Weight*e, total+o.Weight
			}
		}
		return sum / total
	}
	return meanErrorWithin(5 * math.Sqrt2 * meanErrorWithin(math.Inf(1)))
}

// MarkCount is the number of marks that divide a one-class model's scores.
const MarkCount = 10

// Marks returns the midpoints between five quantiles of the negative scores, zero, and five quantiles of the others.
// It sorts the observations.
func Marks(observations []Observation) []float64 {
	slices.SortFunc(observations, func(a, b Observation) int { return cmp.Compare(a.Score, b.Score) })
	split, _ := slices.BinarySearchFunc(observations, 0.0, func(o Observation, score float64) int { return cmp.Compare(o.Score, score) })
	const half = MarkCount / 2
	var levels [MarkCount + 1]float64
	for i := range half {
		levels[i], levels[half+1+i] = computeQuantile(observations[:split], float64(i)/half), computeQuantile(observations[split:], float64(i+1)/half)
	}
	marks := make([]float64, MarkCount)
	for i := range marks {
		// Two levels can be one row's score, and rounding must not decide on which side of their mark that row falls.
		marks[i] = (levels[i] + levels[i+1]) / 2 * (1 - 1e-9)
	}
	return marks
}

// computeQuantile is zero if there are no observations.
func computeQuantile(sorted []Observation, fraction float64) (score float64) {
	var remainingWeight float64
	for _, o := range sorted {
		remainingWeight += o.Weight
	}
	remainingWeight *= fraction
	for _, o := range sorted {
		if score, remainingWeight = o.Score, remainingWeight-o.Weight; remainingWeight < 0 {
			break
		}
	}
	return score
}

// Inlier returns the probability that a sample with the given score is like the training ones.
func Inlier(marks []float64, score float64) float64 {
	switch above := slices.IndexFunc(marks, func(mark float64) bool { return score < mark }); above {
	case 0:
		return 0.001
	case -1:
		return 0.999
	default:
		return float64(above) / MarkCount
	}
}
