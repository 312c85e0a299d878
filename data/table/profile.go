package table

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// profile is the type of a column. It comes from the whole file, so that every fold agrees on it, and says nothing
// about the target.
type profile struct {
	use     Use    // Number, Date, Time or Category
	unit    string // the key of the unit that its amounts have
	codes   bool   // it is a Category because its numbers are zero-padded or too long for float64
	repeats bool   // those codes recur
	counter bool   // it numbers the rows
	serial  bool   // its numbers stand for dates
}

// maxCodes is the number of distinct values up to which numbers beside text are categories.
const maxCodes = 12

func (s *sheet) profile(column int) profile {
	s.profiled.Do(func() {
		s.profiles = make([]profile, len(s.names))
		// The union of the notations tells which columns have zero-padded numbers, in one pass along the rows.
		union := row{cells: make([]cell, len(s.names), rowStride(len(s.names)))}
		words := union.cells[len(s.names):cap(union.cells)]
		for _, r := range s.rows {
			for i, word := range r.cells[len(r.cells):cap(r.cells)] {
				words[i] |= word
			}
		}
		for column := range s.profiles {
			s.profiles[column] = s.inspect(column, union.notations()[column]&zeroPadded != 0)
		}
	})
	return s.profiles[column]
}

func (s *sheet) inspect(column int, hasPadding bool) profile {
	p := profile{use: Number, counter: s.countsRows(column)}
	if s.texts[column] != nil {
		counts := s.countCells(column)
		p.use, p.unit = s.chooseUse(column, counts)
		p.codes = p.use == Number && counts.hasLongInteger && s.repeatsValues(column)
	}
	p.serial = p.use == Number && s.holdsNumericDates(column)
	if p.codes = p.codes || p.use == Number && hasPadding && s.holdsPaddedCodes(column); p.codes {
		p.use, p.repeats = Category, s.repeatsValues(column)
	}
	return p
}

// countNumbers returns the count of distinct numbers in a column, or limit+1 if it exceeds limit, which is small.
func (s *sheet) countNumbers(column, limit int) int {
	var distinct []cell
	for _, r := range s.rows {
		if c := r.cells[column]; !c.isText() && !slices.Contains(distinct, c) {
			distinct = append(distinct, c)
		}
		if len(distinct) > limit {
			break
		}
	}
	return len(distinct)
}

// cellCounts describes a column that has text cells.
type cellCounts struct {
	numbers, distinctNumbers int
	// texts has the number of rows for each text, or 0 if it is missing or counts among the numbers.
	texts []int
	// others and spellings are the sum of texts, and the count of its positive entries.
	others, spellings int
	hasLongInteger    bool
}

func (s *sheet) countCells(column int) cellCounts {
	texts := s.texts[column]
	c := cellCounts{texts: make([]int, len(texts)), distinctNumbers: s.countNumbers(column, maxCodes)}
	for _, r := range s.rows {
		if own := r.cells[column]; own.isText() {
			c.texts[own.position()]++
		} else {
			c.numbers++
		}
	}
	// Numbers that a file types as strings are codes, unless they stand beside numbers or look like measurements.
	var numeric []int
	numericRows, hasFraction, allCodes := 0, false, true
	for position, text := range texts {
		if c.texts[position] == 0 || isMissingNumber(text) {
			c.texts[position] = 0
		} else if x, ok := number.Parse(text); ok || isInfinite(text) {
			numeric, numericRows = append(numeric, position), numericRows+c.texts[position]
			hasFraction, c.hasLongInteger = hasFraction || x != math.Trunc(x), c.hasLongInteger || number.IsLongInteger(text)
			allCodes = allCodes && (!ok || isNumericCode(text))
		}
	}
	if c.numbers > 0 || allCodes || hasFraction && len(numeric) > maxCodes && 10*len(numeric) > numericRows {
		c.numbers, c.distinctNumbers = c.numbers+numericRows, c.distinctNumbers+len(numeric)
		for _, position := range numeric {
			c.texts[position] = 0
		}
	}
	for _, count := range c.texts {
		c.others, c.spellings = c.others+count, c.spellings+min(1, count)
	}
	return c
}

// chooseUse calls a column numeric, or dates, in spite of a few stray texts. Those are then reported as errors, rather
// than silently turning every value into a category.
func (s *sheet) chooseUse(column int, c cellCounts) (use Use, unit string) {
	texts, strays := s.texts[column], (c.numbers+c.others)/10
	isDate := func(text string) bool { return parseDate(text).valid() }
	isTime := func(text string) bool { return !math.IsNaN(parseTime(text)) }
	continuous := c.distinctNumbers > maxCodes
	switch {
	case c.numbers > 0 && c.others <= min(1, strays), continuous && c.others <= strays:
		return Number, ""
	case c.others == 0:
		return Category, ""
	case matchMost(texts, c.texts, strays-c.numbers, isDate),
		c.numbers > 0 && matchMost(texts, c.texts, 0, isDate) && s.holdsNumericDates(column):
		return Date, ""
	case matchMost(texts, c.texts, strays-c.numbers, isTime):
		return Time, ""
	}
	if unit, ok := s.findUnit(column, c); ok {
		return Number, unit
	}
	if continuous && c.others < c.numbers && c.spellings <= 3 {
		return Number, ""
	}
	return Category, ""
}

// findUnit reports whether a column holds amounts, and returns the unit of most. Amounts in a few units qualify only if
// they would otherwise be ignored as identifiers; those in another unit are then reported as errors.
func (s *sheet) findUnit(column int, c cellCounts) (unit string, ok bool) {
	const maxUnits = 4
	rows, distinct := c.numbers+c.others, c.distinctNumbers+c.spellings
	unique := 10*distinct > 9*rows
	if distinct <= maxCodes && (distinct < minRowsToJudge || !unique) {
		return "", false
	}
	units, strays, formatted := map[string]int{}, rows/10, false
	for position, text := range s.texts[column] {
		if c.texts[position] == 0 {
			continue
		}
		a := splitAmount(text)
		if _, ok, err := a.value(s.decimal); !ok && err == nil {
			strays -= c.texts[position]
		} else if _, plain := number.Parse(text); !plain {
			if formatted = true; a.unit != "" {
				units[unitKey(a.unit)] += c.texts[position]
			}
		}
		if strays < 0 || len(units) > maxUnits {
			return "", false
		}
	}
	if len(units) == 0 {
		return "", formatted && (strays == rows/10 || unique)
	}
	unit = slices.MaxFunc(slices.Sorted(maps.Keys(units)), func(a, b string) int { return cmp.Compare(units[a], units[b]) })
	if 2*units[unit] <= c.numbers { // Numbers without a unit prevail, as in house numbers.
		return "", false
	}
	return unit, unique || len(units) == 1 && strays == rows/10
}

// repeatsValues reports whether a column has a short list of values, or each twice on average.
func (s *sheet) repeatsValues(column int) bool {
	distinct := map[cell]bool{}
	for _, r := range s.rows {
		distinct[r.cells[column]] = true
	}
	return len(distinct) <= max(maxCodes, len(s.rows)/2)
}

// holdsPaddedCodes reports whether the leading zeros in a column are more than a stray: they bring all its numbers to one
// width, or a tenth of the numbers have them.
func (s *sheet) holdsPaddedCodes(column int) bool {
	numbers, padded, low, high := 0, 0, math.Inf(1), math.Inf(-1)
	for _, r := range s.rows {
		c, n := r.cells[column], r.notations()[column]
		if c.isText() {
			continue
		}
		width := math.Floor(math.Log10(max(1, c.number())+0.5)) + 1
		if numbers++; n&zeroPadded != 0 {
			padded, width = padded+1, float64(n&^zeroPadded)
		} else if c.number() < 0 || c.number() != math.Trunc(c.number()) {
			width = 0
		}
		low, high = min(low, width), max(high, width)
	}
	return low == high && (padded > 1 || low > 2) || padded > 1 && 10*padded >= numbers
}

// holdsNumericDates reports whether each number in a column could stand for a date, and the column's name agrees. Numbers
// such as 20240131 need no name if there are too many for their form to be chance.
func (s *sheet) holdsNumericDates(column int) bool {
	const minCompactDate = 1e7
	name := s.names[column]
	named, instant := soundsLikeDate(name), slices.Contains([]string{"time", "ts", "at"}, lastWord(name))
	return !slices.ContainsFunc(s.rows, func(r row) bool {
		if r.cells[column].isText() {
			return false
		}
		x := r.cells[column].number()
		return !named && (x < minCompactDate || !instant && (isUnixTime(x) || isUnixTime(x/1000))) || math.IsNaN(numericDate(x))
	}) && (named || s.countNumbers(column, maxCodes) > maxCodes && !soundsLikeIdentifier(name))
}

func isInfinite(text string) bool {
	if len(text) > len("+infinity") || len(text) < len("inf") || !strings.ContainsRune("in", rune(text[1]|0x20)) {
		return false
	}
	x, _ := strconv.ParseFloat(text, 64)
	return math.IsInf(x, 0)
}

// matchMost reports whether the texts that fail a test are in at most the given number of stray rows.
func matchMost(texts []string, counts []int, strays int, test func(string) bool) bool {
	const enough = 1000
	matches := 0
	for position, text := range texts {
		if strays < 0 || matches == enough {
			break
		}
		if counts[position] > 0 && test(text) {
			matches++
		} else {
			strays -= counts[position]
		}
	}
	return strays >= 0
}
