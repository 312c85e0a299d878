package metric

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/data"
)

// classes gives the labels of a Results' three targets one numbering, in sorted order.
type classes struct {
	labels           []string
	truth, predicted []int // the class of each row
	columns          []int // the class of each entry of Results.Classes
}

// identity is what two labels of one class have in common: a number, or else the text.
type identity struct {
	isText bool
	number float64
	text   string
}

func identify(label string, byValue bool) identity {
	if number, ok := parseNumber(label); ok && byValue {
		return identity{number: number}
	}
	return identity{isText: true, text: label}
}

func parseNumber(label string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(label), 64)
	return number, err == nil && finite(number)
}

// spellsNumberTwice reports whether matching by value would merge two of t's classes, such as "1.1" and "1.10".
func spellsNumberTwice(t data.Target) bool {
	seen := map[identity]bool{}
	for _, name := range t.Names {
		seen[identify(name, true)] = true
	}
	return len(seen) < len(t.Names)
}

func (r Results) classes() classes {
	targets := []data.Target{r.Classes, r.Predicted, r.Truth} // the model's spelling of a label comes first
	byValue := !slices.ContainsFunc(targets, spellsNumberTwice)

	var c classes
	numbered, labels, identities := []*[]int{&c.columns, &c.predicted, &c.truth}, map[identity]string{}, make([][]identity, len(targets))
	for t, target := range targets {
		var firsts []int
		*numbered[t], firsts = enumerate(target.Values)
		for _, row := range firsts {
			id := identify(target.Label(row), byValue)
			identities[t] = append(identities[t], id)
			if _, named := labels[id]; !named {
				labels[id] = target.Label(row)
			}
		}
	}

	sorted := slices.SortedFunc(maps.Keys(labels), func(a, b identity) int {
		switch {
		case r.Predicted.Names != nil || a.isText && b.isText:
			return cmp.Compare(labels[a], labels[b])
		case a.isText:
			return 1
		case b.isText:
			return -1
		}
		return cmp.Compare(a.number, b.number)
	})
	position := make(map[identity]int, len(sorted))
	for class, id := range sorted {
		position[id] = class
		c.labels = append(c.labels, labels[id])
	}
	for t, numbers := range numbered {
		classOf := make([]int, len(identities[t]))
		for number, id := range identities[t] {
			classOf[number] = position[id]
		}
		for row, number := range *numbers {
			(*numbers)[row] = classOf[number]
		}
	}
	return c
}

// enumerate numbers the distinct values as they first occur. It returns each row's number, and each number's first row.
func enumerate(values []float64) (numbers, firsts []int) {
	numbers, known := make([]int, len(values)), map[float64]int{}
	var recent [256]int // Labels are mostly small whole numbers, which this finds without hashing.
	for row, value := range values {
		number := &recent[uint8(int64(value))]
		if row == 0 || values[firsts[*number]] != value {
			var seen bool
			if *number, seen = known[value]; !seen {
				*number, known[value], firsts = len(firsts), len(firsts), append(firsts, row)
			}
		}
		numbers[row] = *number
	}
	return numbers, firsts
}
