package bridge

import (
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
)

// target has a number for each sample. In a classification that is an index in Names or in Numbers, which are sorted.
type target struct {
	Name    string    `json:"name"`
	Values  *array    `json:"values"`
	Names   []string  `json:"names"`
	Numbers []float64 `json:"numbers"`
}

// convert returns a copy of the target, which is empty if t is nil.
func (t *target) convert() data.Target {
	if t == nil {
		return data.Target{}
	}
	y := data.Target{Values: slices.Clone(t.Values.viewFloats()), Names: t.Names}
	if t.Numbers != nil {
		for i, class := range y.Values {
			y.Values[i] = t.Numbers[int(class)]
		}
	}
	return y
}

// labelClassWeights returns the factors, of which each class has one, of the classes that have a row of positive weight.
// It also returns them in the order of those classes.
func (t *target) labelClassWeights(factors, rowWeights []float64) (weights mercer.ClassWeights, present []float64) {
	if factors == nil {
		return weights, nil
	}
	isPresent := make([]bool, len(factors))
	for row, class := range t.Values.viewFloats() {
		isPresent[int(class)] = isPresent[int(class)] || row >= len(rowWeights) || rowWeights[row] > 0
	}
	weights.ByLabel = map[string]float64{}
	for class, factor := range factors {
		if isPresent[class] {
			weights.ByLabel[t.getLabel(class)], present = factor, append(present, factor)
		}
	}
	return weights, present
}

func (t *target) getLabel(class int) string {
	if t.Names != nil {
		return t.Names[class]
	}
	return data.Numbers(t.Numbers...).Label(class)
}
