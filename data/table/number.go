package table

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// formattedNumber reads a number as a spreadsheet shows it, such as "$1,234.50", "1.234,5" or "12 %". The decimal mark
// is 0 if the file doesn't reveal it.
func formattedNumber(text string, decimal rune) (x float64, ok bool, err error) {
	point, comma := readings(text)
	switch {
	case decimal == '.' || !comma.ok:
		return point.value, point.ok, nil
	case decimal == ',' || !point.ok || point.value == comma.value:
		return comma.value, true, nil
	}
	return 0, false, fmt.Errorf("%s could be %v or %v: give the decimal mark", input.Quote(text), point.value, comma.value)
}

type reading struct {
	value float64
	ok    bool
}

// readings returns what text means with a decimal point, and with a decimal comma.
func readings(text string) (point, comma reading) {
	if len(text) > 64 || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) && r|0x20 != 'e' }) {
		return point, comma
	}
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '−':
			return '-'
		case r == '\'' || r == '’' || unicode.IsSpace(r):
			return ' '
		}
		return r
	}, width.Fold.String(text))
	sign, exponent := "", ""
	if inner, ok := strings.CutPrefix(text, "("); ok && strings.HasSuffix(inner, ")") && strings.ContainsAny(inner, ".") {
		sign, text = "-", inner[:len(inner)-1] // as accountants write a loss
	}
	if rest, ok := strings.CutSuffix(text, "%"); ok {
		text, exponent = rest, "e-2"
	}
	symbol := func(r rune) bool { return r == ' ' || unicode.Is(unicode.Sc, r) }
	if text = strings.TrimFunc(text, symbol); text != "" && (text[0] == '-' || text[0] == '+') {
		sign, text = sign+text[:1], strings.TrimFunc(text[1:], symbol)
	}
	read := func(decimal, group string) (r reading) {
		whole, fraction, marked := strings.Cut(text, decimal)
		if whole = ungroup(ungroup(whole, group), " "); strings.Contains(whole, ".") {
			return r
		}
		if marked {
			whole += "." + fraction
		}
		r.value, r.ok = number.Parse(sign + whole + exponent)
		return r
	}
	return read(".", ","), read(",", ".")
}

// ungroup removes separators from digits if they mark off thousands.
func ungroup(digits, separator string) string {
	first, rest, found := strings.Cut(digits, separator)
	if !found || first == "" || len(first) > 3 || first[0] == '0' {
		return digits
	}
	for group := range strings.SplitSeq(rest, separator) {
		if len(group) != 3 || strings.Trim(group, "0123456789") != "" {
			return digits
		}
	}
	return strings.ReplaceAll(digits, separator, "")
}

// detectDecimal returns the decimal mark that the records use, or 0 if they leave it open.
func detectDecimal(records []record, separator rune) rune {
	const enough = 200
	var points, commas int
	for _, r := range records {
		for _, text := range r.cells {
			if points+commas == enough || !strings.ContainsAny(text, ".,") {
				continue
			}
			if _, plain := plainNumber(text, 0); plain {
				points++
			} else if point, comma := readings(splitAmount(text).digits); point.ok && !comma.ok {
				points++
			} else if comma.ok && !point.ok {
				commas++
			} else if point.ok && separator != ';' && strings.Contains(splitAmount(text).digits, ".") {
				points++ // only files with semicolons are likely to mean 1234 by 1.234
			}
		}
	}
	switch {
	case points > 10*commas, separator == ',' && points >= commas:
		return '.'
	case commas > 2*points:
		return ','
	}
	return 0
}
