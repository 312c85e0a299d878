package data

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// MaxTargets is the maximum number of targets of one model.
const MaxTargets = 5000

// Targets holds several targets of the same rows. A row whose value is NaN in one of them is left out of that one only.
type Targets struct {
	// Names has a distinct name for each of Columns.
	Names   []string
	Columns []Target
}

// Check returns an error unless t has from 1 to [MaxTargets] named columns of rowCount values.
func (t Targets) Check(rowCount int) error {
	if len(t.Names) != len(t.Columns) {
		return fmt.Errorf("there are %d targets, but %d names", len(t.Columns), len(t.Names))
	}
	for i, column := range t.Columns {
		if column.Len() != rowCount {
			return fmt.Errorf("there are %d rows, but target %q has %d values", rowCount, t.Names[i], column.Len())
		}
	}
	return CheckTargetNames(t.Names)
}

// CheckTargetNames returns an error unless there are from 1 to [MaxTargets] names, distinct and not empty.
func CheckTargetNames(names []string) error {
	if len(names) < 1 || len(names) > MaxTargets {
		return fmt.Errorf("there are %d targets, but there must be from 1 to %d", len(names), MaxTargets)
	}
	seen := make(map[string]bool, len(names))
	for i, name := range names {
		if name == "" {
			return fmt.Errorf("target %d has no name", i+1)
		} else if seen[name] {
			return fmt.Errorf("two targets have the name %q", name)
		}
		seen[name] = true
	}
	return nil
}

// Subset returns the targets of the given rows, in that order.
func (t Targets) Subset(rows []int) Targets {
	subset := Targets{Names: t.Names}
	for _, column := range t.Columns {
		subset.Columns = append(subset.Columns, column.Subset(rows))
	}
	return subset
}

// KnownRows returns the rows whose value is not NaN.
func (t Target) KnownRows() []int {
	rows := make([]int, 0, t.Len())
	for row, value := range t.Values {
		if !math.IsNaN(value) {
			rows = append(rows, row)
		}
	}
	return rows
}

// SplitLabels turns the labels that [Reader.MultiLabel] reads, such as "1,3", into one target for each distinct label,
// which is 1 in the rows that list it and 0 in the others. The targets are in ascending order of their labels.
func SplitLabels(y Target) (Targets, error) {
	if hasDecimalCommas(y.Names) {
		return Targets{}, errors.New("the labels look like numbers with a decimal comma: write them with a point or, if they are lists, as distinct items in ascending order")
	}
	rowsOf := indexLabels(y)
	if len(rowsOf) > MaxTargets {
		return Targets{}, fmt.Errorf("there are %d distinct labels, and the limit is %d", len(rowsOf), MaxTargets)
	}
	return buildIndicators(slices.SortedFunc(maps.Keys(rowsOf), compareLabels), rowsOf, y.Len()), nil
}

// MatchLabels is [SplitLabels] for the given labels, such as those of a model. It also returns the other labels of y.
func MatchLabels(y Target, labels []string) (targets Targets, others []string) {
	rowsOf := indexLabels(y)
	targets = buildIndicators(labels, rowsOf, y.Len())
	for _, label := range labels {
		delete(rowsOf, label)
	}
	return targets, slices.SortedFunc(maps.Keys(rowsOf), compareLabels)
}

// indexLabels returns the rows that list each label.
func indexLabels(y Target) map[string][]int {
	lists, rowsOf := map[float64][]string{}, map[string][]int{}
	for row, value := range y.Values {
		list, isParsed := lists[value]
		if !isParsed {
			list = splitLabelList(y.Label(row))
			lists[value] = list
		}
		for _, label := range list {
			rowsOf[label] = append(rowsOf[label], row)
		}
	}
	return rowsOf
}

func buildIndicators(labels []string, rowsOf map[string][]int, rowCount int) Targets {
	t := Targets{Names: labels}
	for _, label := range labels {
		values := make([]float64, rowCount)
		for _, row := range rowsOf[label] {
			values[row] = 1
		}
		t.Columns = append(t.Columns, Numbers(values...))
	}
	return t
}

// splitLabelList gives each number its shortest form, as a single label has.
func splitLabelList(list string) (labels []string) {
	for label := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		if value, numeric := number.Parse(label); numeric && math.Abs(value) < number.MaxExactInteger {
			label = number.Format(value)
		}
		labels = append(labels, label)
	}
	return labels
}

// compareLabels orders numbers by value, and before any text.
func compareLabels(a, b string) int {
	key := func(label string) float64 {
		if value, numeric := number.Parse(label); numeric {
			return value
		}
		return math.Inf(1)
	}
	return cmp.Or(cmp.Compare(key(a), key(b)), strings.Compare(a, b))
}

// hasDecimalCommas reports whether every list is at most two numbers, and the second ones look like fractions: one has
// a leading zero or equals the first, or nearly all lists are pairs and some of those descend.
func hasDecimalCommas(lists []string) bool {
	var pairCount, descendingCount int
	var hasFraction bool
	for _, list := range lists {
		first, second, isPair := strings.Cut(list, ",")
		a, isFirstNumeric := number.Parse(first)
		b, isSecondNumeric := number.Parse(second)
		if !isFirstNumeric || isPair && !isSecondNumeric {
			return false
		} else if !isPair {
			continue
		}
		pairCount, hasFraction = pairCount+1, hasFraction || a == b || len(second) > 1 && second[0] == '0' || a < 0
		if a > b {
			descendingCount++
		}
	}
	return hasFraction || descendingCount > 0 && 10*pairCount >= 9*len(lists)
}
