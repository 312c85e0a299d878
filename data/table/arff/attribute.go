package arff

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
	"github.com/mercer-ml/mercer/internal/fileio/input"
)

type attributeKind int

const (
	kindNumeric attributeKind = iota
	kindNominal
	kindString
	kindDate
	kindRelational
)

type attribute struct {
	name     string
	kind     attributeKind
	unusable error

	values     map[string]bool // of a nominal attribute
	firstValue string

	pattern, layout string // of a date, as Java and as Go write it
}

// parseAttribute takes the tokens after @attribute.
func parseAttribute(tokens []token) (attribute, error) {
	if len(tokens) < 2 || tokens[0].text == "" {
		return attribute{}, errors.New("@attribute needs a name and a type")
	}
	a, arguments := attribute{name: tokens[0].text}, tokens[2:]
	switch strings.ToLower(tokens[1].text) {
	case "numeric", "real", "integer":
	case "string":
		a.kind = kindString
	case "relational":
		a.kind, a.unusable = kindRelational, errors.New("a relational attribute cannot be a feature")
	case "date":
		if a.kind, a.pattern = kindDate, "yyyy-MM-dd'T'HH:mm:ss"; len(arguments) > 0 {
			a.pattern = arguments[0].text
		}
		a.layout, a.unusable = convertDatePattern(a.pattern)
	case "{":
		if len(arguments) == 0 || !arguments[len(arguments)-1].is("}") {
			return a, fmt.Errorf("attribute %q: the list of values has no closing brace", a.name)
		}
		a.kind, a.values = kindNominal, map[string]bool{}
		for i, value := range arguments[:len(arguments)-1] {
			if a.values[strings.TrimSpace(value.text)] = true; i == 0 {
				a.firstValue = value.text
			}
		}
	default:
		return a, fmt.Errorf("attribute %q has the unknown type %s: quote a name that has spaces", a.name, input.Quote(tokens[1].text))
	}
	return a, nil
}

func (a *attribute) addValue(b *table.Builder, value token) error {
	var expected string
	switch {
	case value.is("?") || a.unusable != nil:
		b.Missing()
	case a.kind == kindNumeric:
		if !batch.AddNumber(b, value.text) {
			expected = "a number"
		}
	case a.kind == kindDate:
		if !a.addDate(b, value.text) {
			expected = "a date of the form " + strconv.Quote(a.pattern)
		}
	case a.kind == kindNominal && !a.values[strings.TrimSpace(value.text)]:
		expected = "one of its declared values"
	default:
		return b.String(value.text)
	}
	if expected != "" {
		return fmt.Errorf("attribute %q: %s is not %s", a.name, input.Quote(value.text), expected)
	}
	return nil
}

// addDate reports whether text matches the attribute's pattern. It adds no cell otherwise.
func (a *attribute) addDate(b *table.Builder, text string) bool {
	t, err := time.ParseInLocation(a.layout, text, time.UTC)
	switch {
	case err != nil:
		return false
	case strings.ContainsAny(a.pattern, "yMd"):
		b.Time(t)
	default:
		b.TimeOfDay(t.Sub(t.Truncate(24 * time.Hour)))
	}
	return true
}

// addDefault adds the value that a sparse row omits: 0, which for a nominal attribute is the index of its first value.
func (a *attribute) addDefault(b *table.Builder) error {
	switch a.kind {
	case kindNumeric:
		b.Number(0)
	case kindDate:
		b.Time(time.Unix(0, 0))
	default:
		return b.String(a.firstValue)
	}
	return nil
}

// convertDatePattern returns the layout of package time for a pattern of Java's SimpleDateFormat.
func convertDatePattern(pattern string) (string, error) {
	elements := map[string]string{
		"y": "2006", "yy": "06", "yyyy": "2006", "M": "1", "MM": "01", "MMM": "Jan", "MMMM": "January", "d": "2", "dd": "02",
		"E": "Mon", "EEE": "Mon", "EEEE": "Monday", "H": "15", "HH": "15", "h": "3", "hh": "03", "m": "4", "mm": "04", "s": "5",
		"ss": "05", "SSS": "000", "a": "PM", "Z": "-0700", "X": "Z07", "XX": "Z0700", "XXX": "Z07:00",
	}
	var layout strings.Builder
	for rest, quoted := pattern, false; rest != ""; {
		length := 1
		switch c := rest[0]; {
		case c == '\'':
			quoted = !quoted
		case quoted || c|0x20 < 'a' || c|0x20 > 'z':
			layout.WriteByte(c)
		default:
			length = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			element, known := elements[rest[:length]]
			if !known {
				return "", fmt.Errorf("the date pattern %s has the unsupported field %s", input.Quote(pattern), input.Quote(rest[:length]))
			}
			layout.WriteString(element)
		}
		rest = rest[length:]
	}
	return layout.String(), nil
}
