package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/metric"
)

type confusion struct {
	Note string
	// Dense is set for many classes, and Upright if their names don't fit side by side.
	Dense, Upright bool
	Rows           []confusionRow
	Mistakes       []fact
}

type confusionRow struct {
	Name, Recall, Precision string
	Cells                   []confusionCell
}

type confusionCell struct {
	Count   string
	Correct bool
	// Shade is from 0 to 100.
	Shade int
}

// newConfusion returns nil if there is no truth, or it has thousands of classes.
func newConfusion(r metric.Results, name func(label string) string) *confusion {
	const mostShown, mostRoomy, mostLetters = 30, 6, 36
	all, err := r.Confusion()
	if err != nil {
		return nil
	}
	classes := len(all.Labels)
	shown, actual, predicted := make([]int, classes), make([]float64, classes), make([]float64, classes)
	for class, counts := range all.Counts {
		shown[class], actual[class] = class, floats.Sum(counts)
		floats.Add(predicted, counts)
	}
	c := &confusion{Dense: classes > mostRoomy}
	if classes > mostShown {
		errors := func(class int) float64 { return actual[class] + predicted[class] - 2*all.Counts[class][class] }
		slices.SortStableFunc(shown, func(a, b int) int { return cmp.Compare(errors(b), errors(a)) })
		shown = slices.Sorted(slices.Values(shown[:mostShown]))
		c.Note = fmt.Sprintf("These are the %d of %d classes with the most errors. Recall and precision count all classes.", mostShown, classes)
	}
	ratio := func(part, whole float64) string {
		if whole == 0 {
			return "–"
		}
		return percent(part / whole)
	}
	longest := 0
	for _, t := range shown {
		hits := all.Counts[t][t]
		row := confusionRow{Name: name(all.Labels[t]), Recall: ratio(hits, actual[t]), Precision: ratio(hits, predicted[t])}
		for _, p := range shown {
			cell := confusionCell{Correct: t == p}
			if n := all.Counts[t][p]; n > 0 {
				// The root keeps rare mistakes visible.
				cell.Count, cell.Shade = significant(n, 3), int(8+52*math.Sqrt(n/actual[t]))
			}
			row.Cells = append(row.Cells, cell)
		}
		c.Rows, longest = append(c.Rows, row), max(longest, utf8.RuneCountInString(row.Name))
	}
	if c.Upright = longest > 3 && longest*len(shown) > mostLetters; c.Dense {
		c.Mistakes = commonestMistakes(all, name)
	}
	return c
}

func commonestMistakes(c metric.Confusion, name func(label string) string) (mistakes []fact) {
	const most = 6
	var cells [][2]int
	for t, counts := range c.Counts {
		for p, n := range counts {
			if t != p && n > 0 {
				cells = append(cells, [2]int{t, p})
			}
		}
	}
	slices.SortStableFunc(cells, func(a, b [2]int) int { return cmp.Compare(c.Counts[b[0]][b[1]], c.Counts[a[0]][a[1]]) })
	for _, cell := range cells[:min(len(cells), most)] {
		t, p := cell[0], cell[1]
		mistakes = append(mistakes, fact{name(c.Labels[t]), significant(c.Counts[t][p], 3), name(c.Labels[p])})
	}
	return mistakes
}
