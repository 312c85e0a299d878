package table

import (
	"errors"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// maxTitleRows is how far down a header is looked for.
const maxTitleRows = 50

// sample is the top of a file, in which the header is looked for.
type sample struct {
	records []record
	width   int
	decimal rune
}

func newSample(records []record, decimal rune) sample {
	width, _ := usualWidth(records)
	return sample{records: records, width: width, decimal: decimal}
}

// findStart returns the first record that belongs to the table, and whether it is a header.
func (s sample) findStart(options Options) (first int, header bool, err error) {
	expected := map[string]bool{}
	for _, name := range s.expandLists(options.Expect) {
		if _, numeric := number.Parse(name); !numeric && name != "" {
			expected[nameKey(name)] = true
		}
	}
	forbidden := options.Header != nil && !*options.Header
	if s.records[0].namesRows {
		return 0, !forbidden, nil
	}
	if first = s.findNames(expected); first >= 0 && !forbidden {
		return first, true, nil
	}
	first = s.skipTitles()
	if forbidden {
		return s.firstData(first), false, nil
	}
	verdict := s.judge(first)
	// A row of group names may stand above the column names.
	if next := first + 1; next < len(s.records)-1 && verdict != isData &&
		distinctCells(s.records[next].cells) > distinctCells(s.records[first].cells) && s.judge(next) == isHeader {
		return next, true, nil
	}
	switch {
	case options.Header != nil, verdict == isHeader, verdict == noEvidence && len(expected) == 0:
		return first, true, nil
	case verdict == ambiguous:
		return first, false, errors.New("this row could be a header or data: say whether the file has a header")
	}
	return s.firstData(first), false, nil
}

// quotesEveryCell reports whether the records from first on have numbers, and quotes around every cell.
func (s sample) quotesEveryCell(first int) bool {
	hasNumber := false
	for _, r := range s.records[first:] {
		if !r.allQuoted {
			return false
		}
		hasNumber = hasNumber || slices.ContainsFunc(r.cells, func(text string) bool { return s.classify(text) == quantity })
	}
	return hasNumber
}

// firstData goes up from the first full record. Without a header, a nearly empty one is data unless it must be a title.
func (s sample) firstData(first int) int {
	for first > 0 && !s.isTitle(first-1) {
		first--
	}
	return first
}

// findNames returns the record near the top that has half of the expected names, or -1. A title may also hold one.
func (s sample) findNames(expected map[string]bool) int {
	if len(expected) == 0 {
		return -1
	}
	best, last := -1, min(len(s.records)-1, s.skipTitles()+1)
	for i, r := range s.records[:last+1] {
		found := 0
		for column, text := range r.cells {
			if expected[nameKey(text)] && !s.recurs(i, column) {
				found++
			}
		}
		if 2*found >= min(len(expected), s.width) && 2*len(r.cells) > s.width &&
			(best < 0 || distinctCells(r.cells) > distinctCells(s.records[best].cells)) {
			best = i
		}
	}
	return best
}

// skipTitles returns the first record that fills more than half as many cells as the fullest.
func (s sample) skipTitles() int {
	filled := make([]int, len(s.records))
	for i, r := range s.records {
		for _, text := range r.cells[:min(len(r.cells), s.width)] {
			if text != "" {
				filled[i]++
			}
		}
	}
	most := slices.Max(filled)
	for i, r := range s.records[:min(len(s.records), maxTitleRows)] {
		full := 2*filled[i] > most && (filled[i] > 2 || filled[i] == most || len(r.cells) >= s.width)
		indexed := r.cells[0] == "" && filled[i] == most-1 // pandas and R leave the first column unnamed
		if full || indexed {
			return i
		}
	}
	return 0
}

// isTitle reports whether a nearly empty record has text where the rows below have numbers, or too few cells.
func (s sample) isTitle(i int) bool {
	if len(s.records[i].cells) != s.width {
		return slices.ContainsFunc(s.records[i].cells, func(text string) bool { return s.classify(text) == word })
	}
	verdict := s.judge(i)
	return verdict == isHeader || verdict == ambiguous
}

func distinctCells(cells []string) int {
	distinct := map[string]bool{"": true}
	for _, text := range cells {
		distinct[text] = true
	}
	return len(distinct) - 1
}

type class int

const (
	gap class = iota
	quantity
	word
)

func (s sample) classify(text string) class {
	if _, ok := plainNumber(text, s.decimal); ok {
		return quantity
	}
	if isMissingNumber(text) {
		return gap
	}
	if point, comma := readings(text); point.ok || comma.ok || isInfinite(text) || parseDate(text).valid() || !math.IsNaN(parseTime(text)) {
		return quantity
	}
	return word
}

type verdict int

const (
	noEvidence verdict = iota
	isHeader
	isData
	ambiguous
)

// judge compares record i with those below it, column by column.
func (s sample) judge(i int) verdict {
	cells := s.records[i].cells
	if numbersColumns(cells) {
		return isHeader
	}
	var names, quantities, repeats, novelties int
	for column, text := range cells {
		own := s.classify(text)
		switch below, repetitive := s.below(i, column); {
		case own == quantity:
			quantities++
		case own == gap:
		case below == quantity:
			names++
		case s.recurs(i, column):
			repeats++
		case repetitive:
			novelties++
		}
	}
	switch {
	case names > quantities+repeats:
		return isHeader
	case names > 0:
		return ambiguous
	case novelties > 0 && repeats == 0 && ascends(cells):
		return ambiguous // years or wavelengths as names, beside a text column
	case quantities > 0, repeats > 0 && repeats >= novelties:
		return isData
	case novelties > 0:
		return isHeader
	}
	return noEvidence
}

// below returns what most of the next cells in a column are, and whether they are a few values over and over.
func (s sample) below(i, column int) (usual class, repetitive bool) {
	const enough = 20
	var counts [3]int
	var distinct []string
	for _, r := range s.records[i+1:] {
		if column < len(r.cells) && counts[quantity]+counts[word] < enough {
			own := s.classify(r.cells[column])
			if counts[own]++; own == word && !slices.Contains(distinct, r.cells[column]) {
				distinct = append(distinct, r.cells[column])
			}
		}
	}
	if counts[quantity] > 0 && counts[word] <= min(2, counts[quantity]/2) {
		return quantity, false
	}
	return word, counts[word] > 0 && 2*len(distinct) <= counts[word]
}

func (s sample) recurs(i, column int) bool {
	text := s.records[i].cells[column]
	return slices.ContainsFunc(s.records[i+1:], func(r record) bool { return column < len(r.cells) && r.cells[column] == text })
}

// numbersColumns reports whether the cells are 0, 1, 2, …, which is how pandas names the columns of an array. An
// unnamed index may come before.
func numbersColumns(cells []string) bool {
	if cells = cells[:contentWidth(cells)]; cells[0] == "" {
		cells = cells[1:]
	}
	count := 0
	for count < len(cells) && cells[count] == number.Format(float64(count)) {
		count++
	}
	return count >= 4 && count == len(cells)
}

// ascends reports whether there are several numbers among the cells, each larger than the one before.
func ascends(cells []string) bool {
	var values []float64
	for _, text := range cells {
		if x, ok := number.Parse(text); ok {
			if len(values) > 0 && x <= values[len(values)-1] {
				return false
			}
			values = append(values, x)
		}
	}
	return len(values) >= 5
}
