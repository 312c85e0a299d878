package centers

import (
	"cmp"
	"context"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// pairCenterSelector chooses the centers of each one-vs-one function. With many classes, the centers of a pair's own
// two classes are too few, and all centers for every pair cost time in classes²·centers³. A pair therefore gets its
// own centers, and then those most similar to its rows, up to minCount in total.
type pairCenterSelector struct {
	centers    []int32
	classOf    []float64   // class index of each sample
	similarity [][]float64 // mean squared kernel value, by class and center
	minCount   int
}

const (
	// minPairCenters is the default number of centers that a pair is filled up to.
	minPairCenters = 128
	// maxPairCoefficients limits the coefficients that filling up may give a model, and so its size.
	maxPairCoefficients = 1 << 22
)

// newPairCenterSelector takes the samples of each class as members, and the number of centers to fill a pair up to.
func newPairCenterSelector(ctx context.Context, matrix gram.Source, members [][]int32, classOf []float64, centers []int32, minCount int, pool *parallel.Pool) (*pairCenterSelector, error) {
	const maxRowsPerClass = 64
	pairCount := len(members) * (len(members) - 1) / 2
	s := &pairCenterSelector{centers, classOf, make([][]float64, len(members)), min(minCount, maxPairCoefficients/pairCount)}
	diagonal, errs := matrix.Diagonal(), make([]error, len(members))
	pool.For(len(members), func(class int) {
		rows := SubsampleEvenly(members[class], maxRowsPerClass)
		s.similarity[class] = make([]float64, len(centers))
		if len(rows) == 0 || len(centers) <= s.minCount {
			return
		}
		values := make([]float64, len(centers)*len(rows))
		errs[class] = matrix.Double().Block(ctx, values, len(rows), centers, rows)
		for i, value := range values {
			j := i / len(rows)
			s.similarity[class][j] += value * value / cmp.Or(diagonal[centers[j]], 1) / float64(len(rows))
		}
	})
	return s, cmp.Or(errs...)
}

// appendCenters extends the centers that the pair of classes a and b already has.
func (s *pairCenterSelector) appendCenters(selected []int32, a, b int) []int32 {
	existing := slices.Sorted(slices.Values(selected))
	var candidates []int
	for j, center := range s.centers {
		if _, found := slices.BinarySearch(existing, center); found {
			continue
		}
		if class := int(s.classOf[center]); class == a || class == b {
			selected = append(selected, center)
		} else {
			candidates = append(candidates, j)
		}
	}
	missing := min(len(candidates), s.minCount-len(selected))
	if missing <= 0 {
		return selected
	}
	slices.SortFunc(candidates, func(i, j int) int {
		return cmp.Or(cmp.Compare(s.similarity[a][j]+s.similarity[b][j], s.similarity[a][i]+s.similarity[b][i]), i-j)
	})
	for _, j := range candidates[:missing] {
		selected = append(selected, s.centers[j])
	}
	return selected
}

// SubsampleEvenly returns at most maxCount evenly spaced samples.
func SubsampleEvenly(samples []int32, maxCount int) []int32 {
	if len(samples) <= maxCount {
		return samples
	}
	subsample := make([]int32, maxCount)
	for i := range subsample {
		subsample[i] = samples[int64(i)*int64(len(samples))/int64(maxCount)]
	}
	return subsample
}
