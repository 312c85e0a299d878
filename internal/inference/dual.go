package inference

import (
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/backend"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
)

// newDual returns the evaluator that sums kernel values. It merges equal vectors, and groups the vectors by class, since
// those of a class appear in the same functions.
func newDual[S any](d *modelspec.Definition[S]) (gram.Evaluator[S], error) {
	duplicates, classOf := samples.FindDuplicates(d.Vectors, nil, nil, nil), inferVectorClasses(d)
	groupEnds := make([]int, max(1, d.Classes.Len()))
	for _, vector := range duplicates.First {
		groupEnds[classOf[vector]]++
	}
	total := 0
	for class, count := range groupEnds { // Each holds its group's start until the vectors are assigned.
		groupEnds[class], total = total, total+count
	}
	order, newIndex := make([]int, total), make([]int32, d.Vectors.Len())
	for group, first := range duplicates.First {
		index := &groupEnds[classOf[first]]
		for vector := range duplicates.Rows(group) {
			newIndex[vector] = int32(*index)
		}
		order[*index] = first
		*index++
	}
	return backend.New(d.Kernel).Evaluator(data.Subset(d.Vectors, order), mergeTerms(d.Functions, newIndex, total), groupEnds)
}

// mergeTerms renumbers the vectors of each function, and adds the coefficients of those that get the same index.
func mergeTerms(functions []modelspec.Function, newIndex []int32, vectorCount int) []gram.Sum {
	termCount := 0
	for _, f := range functions {
		termCount += len(f.Coef)
	}
	sums, termOf := make([]gram.Sum, len(functions)), make([]int, vectorCount)
	unused := gram.Sum{Vectors: make([]int32, 0, termCount), Coef: make([]float64, 0, termCount)}
	for i, f := range functions {
		sum := unused
		for k, vector := range f.Vectors {
			index := newIndex[vector]
			if term := termOf[index]; term >= len(sum.Vectors) || sum.Vectors[term] != index {
				termOf[index], sum.Vectors, sum.Coef = len(sum.Vectors), append(sum.Vectors, index), append(sum.Coef, 0)
			}
			sum.Coef[termOf[index]] += f.Coef[k]
		}
		sums[i], unused = sum, gram.Sum{Vectors: sum.Vectors[len(sum.Vectors):], Coef: sum.Coef[len(sum.Coef):]}
	}
	return sums
}

// inferVectorClasses takes each vector's class from the sign of a coefficient. Only speed depends on the result.
func inferVectorClasses[S any](d *modelspec.Definition[S]) []int32 {
	classOf := make([]int32, d.Vectors.Len())
	if len(d.Functions) == 1 || modelspec.IsMultinomial(d) || d.Summary.Centers > 0 {
		return classOf
	}
	pair := 0
	for earlier, later := range calibrate.Pairs(d.Classes.Len()) {
		for k, vector := range d.Functions[pair].Vectors {
			if classOf[vector] = int32(earlier); d.Functions[pair].Coef[k] > 0 {
				classOf[vector] = int32(later)
			}
		}
		pair++
	}
	return classOf
}
