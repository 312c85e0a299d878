package table

import (
	"cmp"
	"fmt"
	"math"

	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// quantities reads the cells of a column as numbers, as dates in days since 1970, or as times in days.
type quantities struct {
	sheet  *sheet
	column int
	use    Use
	unit   string
	order  DateOrder
	// direct is set if a number cell stands for itself.
	direct bool
	texts  []float64 // NaN if missing, and +Inf if invalid
}

// quantities reads a column as c says. It takes c.Order only if neither the options nor the column itself give one.
func (s *sheet) quantities(column int, c Column) quantities {
	texts := s.texts[column]
	q := quantities{sheet: s, column: column, use: c.Use, unit: c.Unit, texts: make([]float64, len(texts))}
	q.direct = c.Use == Number && !isMultiplier(c.Unit)
	var dates []date
	if c.Use == Date {
		dates = make([]date, len(texts))
		for position, text := range texts {
			dates[position] = parseDate(text)
		}
		detected, mixed := detectOrder(dates)
		if q.order = s.order; !mixed {
			q.order = cmp.Or(s.order, detected, c.Order)
		}
	}
	for position, text := range texts {
		x := math.NaN()
		if isMissingNumber(text) {
			q.texts[position] = x
			continue
		}
		if c.Use == Date {
			x = dates[position].in(q.order)
		}
		if math.IsNaN(x) {
			x = q.parseText(text)
		}
		if q.texts[position] = x; math.IsNaN(x) {
			q.texts[position] = math.Inf(1)
		}
	}
	return q
}

// parseText returns NaN if text, which is not a date, has no value in this column.
func (q *quantities) parseText(text string) float64 {
	if x, ok := number.Parse(text); ok && (q.sheet.decimal == '.' || isNumericCode(text)) {
		return q.convertNumber(x)
	}
	switch q.use {
	case Time:
		return parseTime(text)
	case Date:
		return math.NaN()
	default:
	}
	if digit, ok := booleanDigits[lower(text)]; ok {
		return float64(digit[0] - '0')
	}
	a := splitAmount(text)
	if x, ok, _ := a.value(q.sheet.decimal); ok && a.unit == "" {
		return q.convertNumber(x)
	} else if ok && unitKey(a.unit) == q.unit {
		return x
	}
	return math.NaN()
}

// convertNumber returns what a number without a unit means in this column, or NaN.
func (q *quantities) convertNumber(x float64) float64 {
	switch {
	case q.use == Date:
		return numericDate(x)
	case q.direct, x == 0, q.use == Time && x > 0 && x < 1: // A spreadsheet stores a time as a fraction of the day.
		return x
	}
	return math.NaN()
}

// at returns NaN for a missing value.
func (q *quantities) at(r row) (float64, error) {
	if c := r.cells[q.column]; !c.isText() && q.direct {
		return c.number(), nil
	}
	return q.convert(r)
}

func (q *quantities) convert(r row) (float64, error) {
	c := r.cells[q.column]
	if c.isText() && !math.IsInf(q.texts[c.position()], 1) {
		return q.texts[c.position()], nil
	}
	if !c.isText() && !math.IsNaN(q.convertNumber(c.number())) {
		return q.convertNumber(c.number()), nil
	}
	text := q.sheet.text(q.column, c)
	return 0, q.sheet.errorf(r.line, "column %q: %s %s", q.sheet.names[q.column], input.Quote(text), q.explainRejection(text))
}

func (q *quantities) explainRejection(text string) string {
	a := splitAmount(text)
	_, isAmount, err := a.value(q.sheet.decimal)
	switch isDate := parseDate(text).valid(); {
	case q.use == Date && isDate:
		return "could have the day or the month first: give the date order, dmy or mdy"
	case q.use == Date:
		return "is not a date, though the column holds dates"
	case q.use == Time:
		return "is not a time such as 17:24, though the column holds times"
	case isDate:
		return "is a date, but the column holds numbers: if those stand for dates, put the word date in its name and train again"
	case err != nil:
		return "could have a decimal point or a decimal comma: give the decimal mark"
	case isAmount && q.unit != "":
		return fmt.Sprintf("lacks the column's unit, %q: convert the column to one unit, or make it a category or drop it", q.unit)
	case isAmount:
		return "has a unit, but the column's numbers have none: leave only the numbers in it, or make it a category or drop it"
	}
	return "is not a finite number, though the column holds numbers"
}
