package dataset

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
)

// setClasses checks the target against the task. In a classification, it replaces each target by its class index.
func (p *Problem) setClasses(names []string, pool *parallel.Pool) error {
	switch {
	case p.TotalWeight == 0:
		return errors.New("every row has weight zero")
	case math.IsInf(p.TotalWeight, 0):
		return errors.New("the sum of the weights overflows")
	case p.Task == modelspec.Regression && names != nil:
		return fmt.Errorf("a regression needs a numeric target, but this one has text such as %q", names[int(p.Y[0])])
	case p.Task != modelspec.Classification:
		return nil
	}
	values := sortDistinct(slices.Concat(pool.Parts(len(p.Y), samples.RowsPerScan, func(lo, hi int) []float64 { return sortDistinct(p.Y[lo:hi]) })...))
	p.Classes = data.Numbers(slices.Clone(values)...)
	if names != nil { // Only the names that occur are kept.
		for class, value := range values {
			p.Classes.Values[class], p.Classes.Names = float64(class), append(p.Classes.Names, names[int(value)])
		}
	}
	if len(values) == 1 {
		return fmt.Errorf("every row is of class %s, but classification needs at least two classes", p.Classes.Label(0))
	}
	if len(values) > modelspec.MaxClasses {
		return fmt.Errorf("the target has %d distinct values, and the limit is %d classes: if it is a quantity, use a regression such as svr",
			len(values), modelspec.MaxClasses)
	}
	parts := pool.Parts(len(p.Y), samples.RowsPerScan, func(lo, hi int) [][]int32 {
		members := make([][]int32, len(values))
		for sample := lo; sample < hi; sample++ {
			class, _ := slices.BinarySearch(values, p.Y[sample])
			p.Y[sample], members[class] = float64(class), append(members[class], int32(sample))
		}
		return members
	})
	p.Members = parts[0]
	for _, part := range parts[1:] {
		for class, members := range part {
			p.Members[class] = append(p.Members[class], members...)
		}
	}
	return nil
}

// sortDistinct returns the distinct values in ascending order. There are usually few, so it sorts only the new ones.
func sortDistinct(values []float64) (sorted []float64) {
	sortedCount := 0
	for _, value := range values {
		if _, found := slices.BinarySearch(sorted[:sortedCount], value); !found {
			sorted = append(sorted, value)
		}
		if len(sorted) > 2*sortedCount {
			slices.Sort(sorted)
			sorted = slices.Compact(sorted)
			sortedCount = len(sorted)
		}
	}
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

// ClassTotals returns the total weight of each class.
func (p *Problem) ClassTotals() []float64 {
	totals := make([]float64, len(p.Members))
	for class, members := range p.Members {
		for _, sample := range members {
			totals[class] += p.Weights[sample]
		}
	}
	return totals
}

// ClassFactors returns the factor that the class weights give to each class.
func (p *Problem) ClassFactors(weights modelspec.ClassWeights) ([]float64, error) {
	factors := slices.Repeat([]float64{1}, len(p.Members))
	if weights.Balanced {
		for class, total := range p.ClassTotals() {
			factors[class] = p.TotalWeight / (float64(len(factors)) * total)
		}
	}
	for _, label := range slices.Sorted(maps.Keys(weights.ByLabel)) {
		class, err := modelspec.FindWeightedClass(p.Classes, label)
		if err != nil {
			return nil, err
		}
		factors[class] *= weights.ByLabel[label]
	}
	return factors, nil
}
