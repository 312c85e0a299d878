package data

import (
	"slices"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Target holds what a model should predict, or did predict, for each sample: a number, or a class with a name.
type Target struct {
	// Values has an entry for each sample: the number itself, or a position in Names.
	Values []float64
	// Names lists text labels in sorted order. It is nil if the target is numeric.
	Names []string
}

// Numbers returns the numeric target with the given values.
func Numbers(values ...float64) Target { return Target{Values: values} }

// Labels returns the target with the given text label for each sample.
func Labels(labels ...string) Target {
	names := slices.Compact(slices.Sorted(slices.Values(labels)))
	values := make([]float64, len(labels))
	for i, label := range labels {
		position, _ := slices.BinarySearch(names, label)
		values[i] = float64(position)
	}
	return Target{Values: values, Names: slices.Clone(names)}
}

// Len returns the number of samples.
func (t Target) Len() int { return len(t.Values) }

// Label returns sample i's target as text. A number has the fewest digits that identify it.
func (t Target) Label(i int) string {
	value := t.Values[i]
	if t.Names != nil {
		return t.Names[int(value)]
	}
	return number.Format(value)
}

// Subset returns the target of the given rows, in that order.
func (t Target) Subset(rows []int) Target {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = t.Values[row]
	}
	return Target{Values: values, Names: t.Names}
}
