package table

import (
	"math"
	"slices"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// normalizeMarkers returns the markers of [Options.Missing] in ascending order, with numbers in their shortest form.
// A zero-padded marker stays as it is, so that 00 does not match 0.
func normalizeMarkers(markers []string, decimal rune) []string {
	var normalized []string
	for _, marker := range markers {
		marker = clean(marker)
		if x, ok, _ := formattedNumber(marker, decimal); ok && !hasLeadingZero(marker) && !number.IsLongInteger(marker) {
			marker = number.Format(x)
		}
		if marker != "" {
			normalized = append(normalized, marker)
		}
	}
	slices.Sort(normalized)
	return slices.Compact(normalized)
}

// MissingNumbers returns the numbers that p takes for missing values: those of [Preparation.Missing], and what a
// float32 column holds for each fraction among them.
func (p *Preparation) MissingNumbers() []float64 { return markerValues(p.Missing) }

func markerValues(markers []string) (values []float64) {
	for _, marker := range markers {
		if x, ok := number.Parse(marker); ok && !hasLeadingZero(marker) {
			values = append(values, x)
			if rounded := float64(float32(x)); rounded != x && rounded != 0 && (x != math.Trunc(x) || math.Abs(x) > number.MaxExactInteger) {
				values = append(values, rounded)
			}
		}
	}
	return values
}

// blankMarkers empties the cells of rows that match one of the normalized markers.
func (s *sheet) blankMarkers(rows []row, markers []string) {
	if len(markers) == 0 {
		return
	}
	values := markerValues(markers)
	matches := make([][]bool, len(s.texts))
	for column, texts := range s.texts {
		for _, text := range texts {
			x, numeric := number.Parse(text)
			matches[column] = append(matches[column],
				slices.Contains(markers, text) || numeric && !number.IsLongInteger(text) && slices.Contains(values, x))
		}
	}
	for _, r := range rows {
		for column, c := range r.cells {
			n := &r.notations()[column]
			if c.isText() && !matches[column][c.position()] || !c.isText() && !slices.Contains(values, c.number()) &&
				(*n&zeroPadded == 0 || !slices.Contains(markers, s.spell(column, c, *n).text)) {
				continue
			}
			if r.cells[column], *n = blank, 0; s.texts[column] == nil {
				s.texts[column] = []string{""}
			}
		}
	}
}

// withMissing returns t as if it had been read with the normalized markers too.
func (t *Table) withMissing(markers []string) *Table {
	if !slices.ContainsFunc(markers, func(marker string) bool { return !slices.Contains(t.sheet.missing, marker) }) {
		return t
	}
	s := &sheet{heading: t.sheet.heading, texts: slices.Clone(t.sheet.texts), totalsLine: t.sheet.totalsLine}
	s.missing, s.rows = normalizeMarkers(slices.Concat(s.missing, markers), '.'), make([]row, t.Len())
	for i, r := range t.rows {
		s.rows[i] = r.clone()
	}
	s.blankMarkers(s.rows, markers)
	return s.table()
}

func (r row) clone() row {
	stride := cap(r.cells)
	return row{cells: slices.Clone(r.cells[:stride])[:len(r.cells):stride], line: r.line, copied: r.copied}
}
