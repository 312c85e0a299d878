package table

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// holdsLabels reports whether a target column has to be read as text labels rather than as numbers.
func (s *sheet) holdsLabels(column int) bool {
	switch p := s.profile(column); {
	case p.use != Number:
		return !p.codes || p.repeats // Padded numbers that don't repeat are a quantity in a file of fixed widths.
	case s.countNumbers(column, maxCodes) > maxCodes:
		if s.kinds[column] == KindCategory {
			return true
		}
	case len(s.texts[column]) <= maxCodes:
		// Among a few codes, a word such as "none" or a quoted "NA" is a class and not a missing value.
		if slices.ContainsFunc(s.rows, func(r row) bool {
			if !r.cells[column].isText() {
				return false
			}
			word := s.spell(column, r.cells[column], r.notations()[column])
			return word.literal || isMissingNumber(word.text) && !isMissing(word.text)
		}) {
			return true
		}
	}
	return slices.ContainsFunc(s.fractionLevels(column), func(l level) bool { return l.exact && l.key != "" }) // 1.1 and 1.10
}

// fractionLevels returns the levels of a numeric column that has fractions and few distinct values, or nil.
func (s *sheet) fractionLevels(column int) []level {
	const maxValues = 200
	values, hasFraction := map[cell]bool{}, false
	for _, r := range s.rows {
		if c := r.cells[column]; !c.isText() && c.number() != math.Trunc(c.number()) {
			if values[c], hasFraction = true, true; len(values) > maxValues {
				return nil
			}
		}
	}
	if !hasFraction {
		return nil
	}
	counts, _ := s.table().spellings(context.Background(), column, nil)
	levels, _ := mergeSpellings(counts)
	return levels
}

// ForClassification returns d with text labels if its numeric target has classes such as 1.10, which a number would not
// give back as they were written. Otherwise it returns d.
func (d *Dataset) ForClassification() *Dataset {
	column := slices.Index(d.uses, Target)
	if column < 0 || d.Y.Names != nil || !slices.ContainsFunc(d.Table.sheet.fractionLevels(column), func(l level) bool {
		return strings.Contains(l.name, ".") && strings.HasSuffix(l.name, "0")
	}) {
		return d
	}
	labeled := *d
	labeled.Y = d.Table.labels(column, nil)
	for i, value := range d.Y.Values {
		// The caller may have replaced the target.
		if math.IsNaN(labeled.Y.Values[i]) {
			return d
		} else if x, _ := number.Parse(labeled.Y.Label(i)); x != value {
			return d
		}
	}
	return &labeled
}

// ForRegression returns d with a numeric target if all its text labels are numbers, such as 007. Otherwise it returns d.
func (d *Dataset) ForRegression() *Dataset {
	values := make([]float64, len(d.Y.Names))
	for i, name := range d.Y.Names {
		var numeric bool
		if values[i], numeric = number.Parse(name); !numeric {
			return d
		}
	}
	if len(values) == 0 {
		return d
	}
	numeric := *d
	numeric.Y = data.Target{Values: make([]float64, d.Y.Len())}
	for i, index := range d.Y.Values {
		numeric.Y.Values[i] = values[int(index)]
	}
	return &numeric
}

// labels gives NaN to a row without one. A label takes the spelling of a known one, which are in ascending order.
func (t *Table) labels(column int, known []string) data.Target {
	counts, ofRow := t.spellings(context.Background(), column, nil)
	levels, ofSpelling := mergeSpellings(counts)
	knownKeys, keys := map[string]int{}, make([]string, len(known))
	for index, name := range slices.Backward(known) {
		if keys[index] = categoryKey(name); keys[index] != "" {
			knownKeys[keys[index]] = index
		}
	}
	boolean := areBoolean(keys)
	labels := make([]string, len(counts)) // empty if missing
	for i, s := range counts {
		l := levels[ofSpelling[i]]
		if l.isMissing() {
			continue
		}
		if _, found := slices.BinarySearch(known, s.text); found {
			labels[i] = s.text
		} else if index, found := findCategory(s.text, boolean, func(key string) (int, bool) { i, ok := knownKeys[key]; return i, ok }); found {
			labels[i] = known[index]
		} else {
			labels[i] = l.name
		}
	}
	names := slices.DeleteFunc(slices.Concat(known, labels), func(name string) bool { return name == "" })
	slices.Sort(names)
	names = append([]string{}, slices.Compact(names)...)
	values := make([]float64, len(labels))
	for i, label := range labels {
		index, _ := slices.BinarySearch(names, label)
		if values[i] = float64(index); label == "" {
			values[i] = math.NaN()
		}
	}
	return data.Target{Values: pick(values, ofRow), Names: names}
}
