package crossval

import (
	"hash/maphash"
	"slices"

	"github.com/mercer-ml/mercer/data"
)

// featureValue is one nonzero entry of a sample.
type featureValue struct {
	feature int
	value   float64
}

// findDuplicateGroups returns the sets of rows that must share a fold, so that memorizing them gains nothing.
//
// Those are equal rows, unless they could well be equal by chance, as rows of a few categories are. New rows will then
// repeat old ones too, and a score that left that out would be too low.
func findDuplicateGroups[S any](samples data.Samples[S], y data.Target, rows []int) (sets [][]int) {
	if x, text := any(samples).(data.Samples[string]); text {
		return GroupBy(rows, x.At)
	}
	x, numeric := any(samples).(data.Samples[data.Vector])
	if !numeric {
		return slices.Collect(slices.Chunk(rows, 1))
	}
	seed := maphash.MakeSeed()
	equal := GroupBy(rows, func(row int) (hash uint64) {
		for feature, value := range x.At(row).NonZeros() {
			hash += maphash.Comparable(seed, featureValue{feature, value})
		}
		return hash
	})
	counts := countFeatureValues(x, equal)
	for _, set := range equal {
		const maxExpectedCount = 0.01
		expected := float64(len(equal)) // rows with these values, if the features were independent
		if len(set) > 1 {
			for feature, value := range x.At(set[0]).NonZeros() {
				expected *= float64(counts[featureValue{feature, value}]) / float64(len(equal))
			}
		}
		if expected < maxExpectedCount && !slices.ContainsFunc(set, func(row int) bool { return y.Values[row] != y.Values[set[0]] }) {
			sets = append(sets, set)
		} else {
			sets = slices.AppendSeq(sets, slices.Chunk(set, 1))
		}
	}
	return sets
}

// countFeatureValues returns, for each value of a repeated row, the number of distinct rows that have it.
func countFeatureValues(x data.Samples[data.Vector], equal [][]int) map[featureValue]int {
	counts := map[featureValue]int{}
	for _, set := range equal {
		if len(set) > 1 {
			for feature, value := range x.At(set[0]).NonZeros() {
				counts[featureValue{feature, value}]++
			}
		}
	}
	for _, set := range equal {
		if len(set) == 1 && len(counts) > 0 {
			for feature, value := range x.At(set[0]).NonZeros() {
				if count, tracked := counts[featureValue{feature, value}]; tracked {
					counts[featureValue{feature, value}] = count + 1
				}
			}
		}
	}
	return counts
}
