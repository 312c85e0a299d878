package table

import (
	"math"
	"slices"
)

// ParseTimes returns the time of each row, for validation in time order: a number as it is, and a date in days since 1970.
// The column is given as in [Roles]. It is an error if a row has no time.
func (t *Table) ParseTimes(name string) ([]float64, error) {
	s := t.sheet
	column, err := t.findRole(newFinder(s.names), name)
	if err != nil {
		return nil, err
	} else if err := s.checkUsable(column); err != nil {
		return nil, err
	}
	p := s.profile(column)
	c := Column{Use: p.use, Unit: p.unit}
	if !c.isQuantity() { // Codes such as 007 may still be numbers, and the error for any other text names its line.
		if c.Use = Number; slices.ContainsFunc(s.texts[column], func(text string) bool { return parseDate(text).valid() }) {
			c.Use = Date
		}
	}
	q, times := s.quantities(column, c), make([]float64, t.Len())
	for i, r := range t.rows {
		if times[i], err = q.at(r); err != nil && c.Use == Number && !parseDate(s.text(column, r.cells[column])).valid() {
			return nil, s.errorf(r.line, "column %q: %.40q is neither a date nor a number, so it can't order the rows in time", s.names[column], t.Cell(i, column))
		} else if err != nil {
			return nil, err
		} else if math.IsNaN(times[i]) {
			return nil, s.errorf(r.line, "column %q: the time is missing", s.names[column])
		}
	}
	return times, nil
}
