package table

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// minRowsToJudge is the number of rows below which distinct values say nothing about a column.
const minRowsToJudge = 10

// countsRows reports whether a column numbers the rows of the file, or of a larger file that these were picked from:
// its integers are distinct and fill a tenth of their range. Unless its name says so, they must also ascend, and either
// start near 0 or be too many for a measurement to have no ties.
func (s *sheet) countsRows(column int) bool {
	const maxMeanStep, minRowsWithoutOrigin = 10, 100
	named := slices.ContainsFunc(splitName(s.names[column]), func(word string) bool {
		return slices.Contains([]string{"row", "rownum", "rownumber", "record", "serial", "number", "num", "nr", "#"}, word)
	})
	seen := map[float64]bool{}
	numbers, low, high, ascending := 0, math.Inf(1), math.Inf(-1), true
	for i, r := range s.rows {
		c := r.cells[column]
		if c.isText() {
			if c != blank && i-numbers > len(s.rows)/10 {
				return false
			}
			continue
		}
		x := c.number()
		if ascending = ascending && x > high; x < 0 || x != math.Trunc(x) || !ascending && !named || seen[x] {
			return false
		}
		if named {
			seen[x] = true
		}
		numbers, low, high = numbers+1, min(low, x), max(high, x)
	}
	if numbers < max(minRowsToJudge, len(s.rows)/2) {
		return false
	}
	rows, span := float64(cmp.Or(s.fileRows, numbers)), high-low+1
	nearOrigin := low <= 1 && span <= 1.1*rows || numbers >= 3*minRowsToJudge && low <= 3*span/float64(numbers) && span <= 3*rows
	return span >= rows/2 && span <= maxMeanStep*rows && (named || nearOrigin || numbers >= minRowsWithoutOrigin)
}

// numbersRows reports whether a numeric column is an identifier: it counts the rows and isn't named as a measure of
// time, or it is named as an identifier and its values are whole and nearly all distinct.
func (l learner) numbersRows(column int, p profile) bool {
	s := l.table.sheet
	name := s.names[column]
	if !soundsLikeIdentifier(name) && (!s.header || name != unnamed(column)) {
		return p.counter && !slices.Contains(timeWords, strings.TrimSuffix(lastWord(name), "s"))
	}
	distinct := map[cell]bool{}
	for _, r := range l.table.rows {
		if c := r.cells[column]; c.isText() || c.number() == math.Trunc(c.number()) {
			distinct[c] = true
		}
	}
	return p.counter || 10*len(distinct) >= 9*l.table.Len() && l.table.Len() >= minRowsToJudge
}

var timeWords = []string{
	"t", "x", "time", "timestamp", "epoch", "step", "period", "second", "minute", "hour", "day", "week", "month", "year", "age",
}

func soundsLikeIdentifier(name string) bool {
	return slices.Contains([]string{"id", "idx", "key", "row", "rowid", "rownames", "no"}, lastWord(name)) ||
		strings.EqualFold(name, "index") || strings.HasPrefix(name, "Unnamed: ")
}

// splitName returns "customer" and "id" for "customer_id", "Customer ID" and "customerId". Digits stay with the word
// before them.
func splitName(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsLetter(r) && !unicode.IsLetter(previous) || unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '#' })
}

func lastWord(name string) string {
	if parts := splitName(name); len(parts) > 0 {
		return parts[len(parts)-1]
	}
	return ""
}
