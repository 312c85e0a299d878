package tune

import (
	"maps"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
)

// applyClassWeights returns the weight of each row times the factor of its class, up to a constant.
func applyClassWeights(c mercer.ClassWeights, y data.Target, rowWeights []float64) []float64 {
	classes, totals := samples.SumClassWeights(y, rowWeights)
	factors := slices.Repeat([]float64{1}, classes.Len())
	for class, total := range totals {
		if c.Balanced {
			factors[class] /= total
		}
	}
	for _, label := range slices.Sorted(maps.Keys(c.ByLabel)) {
		if class := modelspec.FindClass(classes, label); class >= 0 {
			factors[class] *= c.ByLabel[label]
		}
	}
	weights := make([]float64, y.Len())
	for row, value := range y.Values {
		if class, found := slices.BinarySearch(classes.Values, value); found {
			weights[row] = factors[class] * samples.RowWeight(rowWeights, row)
		}
	}
	return weights
}

// dropHeldOutClassWeights drops the weights of classes whose rows are all held out, which a fit would reject.
func (s *study[S]) dropHeldOutClassWeights(trainingWeights []float64) mercer.Method {
	h := modelspec.HyperparametersOf(s.method)
	c := &h.ClassWeights
	if len(c.ByLabel) == 0 {
		return s.method
	}
	trainingClasses, _ := samples.SumClassWeights(s.y, trainingWeights)
	c.ByLabel = maps.Clone(c.ByLabel)
	maps.DeleteFunc(c.ByLabel, func(label string, _ float64) bool {
		return modelspec.FindClass(s.scoring.Classes, label) >= 0 && modelspec.FindClass(trainingClasses, label) < 0
	})
	return modelspec.Describe(s.method).New(h)
}
