package table

import (
	"math"
	"slices"
	"strings"
)

// columnSums adds up the numbers in each column.
type columnSums struct {
	rows   int
	values []float64
}

func (s *columnSums) add(rows []row) {
	s.rows += len(rows)
	for _, r := range rows {
		for column, c := range r.cells {
			if !c.isText() {
				s.values[column] += c.number()
			}
		}
	}
}

// markTotals finds a last row that says "Total" and has, in some column, the sum of the rows above, which include those
// of earlier batches. It blanks the word, which may stand among numbers.
func (s *sheet) markTotals(above *columnSums) {
	rows := s.rows
	for len(rows) > 0 && rows[len(rows)-1].isEmpty() {
		rows = rows[:len(rows)-1]
	}
	if len(rows) == 0 {
		return
	}
	last, word := rows[len(rows)-1], -1
	for column, c := range last.cells {
		if c.isText() && slices.Contains([]string{"total", "totals", "grand total", "sum"},
			strings.TrimSuffix(categoryKey(s.text(column, c)), ":")) {
			word = column
		}
	}
	if word < 0 {
		return
	}
	above.add(rows[:len(rows)-1])
	for column, c := range last.cells {
		sum := above.values[column]
		if above.rows >= 2 && !c.isText() && c.number() != 0 && math.Abs(sum-c.number()) <= 1e-4*math.Abs(sum) {
			s.totalsLine, last.cells[word] = last.line, blank
		}
	}
}
