package samples

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
)

// IsImbalanced reports whether one class has at least 60% of the total of classWeights.
func IsImbalanced(classWeights []float64) bool {
	const minMajorityFraction = 0.6
	return floats.Max(classWeights) >= minMajorityFraction*floats.Sum(classWeights)
}

// RowWeight returns weights[row], or 1 if weights is nil.
func RowWeight(weights []float64, row int) float64 {
	if weights == nil {
		return 1
	}
	return weights[row]
}

// SumClassWeights returns the sorted classes of y that have a positive weight, and the total weight of each.
func SumClassWeights(y data.Target, rowWeights []float64) (classes data.Target, weights []float64) {
	totals := map[float64]float64{}
	var firstRows []int
	for row, value := range y.Values {
		if weight := RowWeight(rowWeights, row); weight > 0 {
			if totals[value] == 0 {
				firstRows = append(firstRows, row)
			}
			totals[value] += weight
		}
	}
	slices.SortFunc(firstRows, func(a, b int) int { return cmp.Compare(y.Values[a], y.Values[b]) })
	for _, row := range firstRows {
		weights = append(weights, totals[y.Values[row]])
	}
	return y.Subset(firstRows), weights
}
