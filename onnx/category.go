package onnx

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// ONNX can't trim or normalise text, and its lower-casing depends on an installed locale. So each category gets a
// regular expression for all the spellings that package table takes as that category.
const (
	space   = `\s\v\x{85}\pZ`
	padding = `[` + space + `\x00\x{feff}]*`
)

// categories returns, for each term and each spelling of c, whether each of a row of cells is that category. The cells
// are typed strings, so one that is a spelling is never missing. extraMarkers is [table.Preparation.Missing].
func (g *graph) categories(c table.Column, extraMarkers []string, cells value) value {
	match := func(patterns ...string) value {
		pattern := `(?:` + strings.Join(patterns, `|`) + `)`
		whole := padding + `(?:` + pattern + `|'` + padding + pattern + padding + `')` + padding
		return g.op("RegexFullMatch", cells, withText("pattern", whole))
	}
	except := func(x, excluded value) value { return g.op("And", x, g.op("Not", excluded)) }
	var markers, exact []string
	for _, marker := range table.MissingMarkers() {
		markers = append(markers, `(?i:`+regexp.QuoteMeta(marker)+`)`)
	}
	for _, marker := range extraMarkers {
		markers = append(markers, withNumberForms(exactPattern(marker), marker))
	}
	for _, text := range c.Spellings {
		exact = append(exact, exactPattern(text))
	}
	gap := match(markers...)
	taken := gap
	if exact != nil {
		anyExact := match(exact...)
		gap, taken = except(gap, anyExact), g.op("Or", gap, anyExact)
	}
	var rows, matches []value
	for _, term := range c.Terms {
		if term == "" {
			rows = append(rows, gap)
			continue
		}
		patterns := []string{categoryPattern(term, c.Terms)}
		if alias, ok := c.Alias(term); ok {
			patterns = append(patterns, categoryPattern(alias, nil))
		}
		matches = append(matches, match(patterns...))
	}
	if matches != nil {
		rows = append(rows, except(g.stack(matches...), taken))
	}
	for _, pattern := range exact {
		rows = append(rows, match(pattern))
	}
	return g.cast(g.stack(rows...), doubleType)
}

// exactPattern matches text with its accents composed or decomposed.
func exactPattern(text string) string {
	return `(?:` + regexp.QuoteMeta(text) + `|` + regexp.QuoteMeta(norm.NFD.String(text)) + `)`
}

func categoryPattern(term string, terms []string) string {
	pattern, other := spelled(term), strings.Map(otherCase, term)
	if _, both := slices.BinarySearch(terms, other); both && other != term && utf8.RuneCountInString(term) == 1 {
		pattern = exactPattern(term)
	}
	if strings.Trim(term, ". ") != "" {
		pattern += `[. ]*`
	}
	return withNumberForms(pattern, term)
}

// withNumberForms extends the pattern of a term that is a number to the same number with more zeros.
func withNumberForms(pattern, term string) string {
	digits, negative := strings.CutPrefix(term, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	if x, ok := number.Parse(term); !ok || number.Format(x) != term || strings.Trim(whole+fraction, "0123456789") != "" {
		return pattern
	}
	sign, decimals := `\+?`, `(?:\.0*)?`
	if negative {
		sign = `-`
	}
	if fraction != "" {
		decimals = `\.` + fraction + `0*`
		whole = strings.TrimPrefix(whole, "0")
	}
	return `(?:` + pattern + `|` + sign + `0*` + whole + decimals + `)`
}

func otherCase(r rune) rune {
	if unicode.IsUpper(r) {
		return unicode.ToLower(r)
	}
	return unicode.ToUpper(r)
}

// fold takes text to lower case, with its characters taken apart: "É" to "e" and an accent, and "™" to "tm".
func fold(text string) string { return norm.NFKD.String(strings.ToLower(norm.NFKC.String(text))) }

// variants lists, for a folded text, the other characters of the Basic Multilingual Plane that fold to it.
var variants = sync.OnceValue(func() map[string]string {
	all := map[string]string{}
	for r := range rune(1 << 16) {
		if text := string(r); unicode.IsUpper(r) || !norm.NFKD.IsNormalString(text) {
			if folded := fold(text); folded != text {
				all[folded] += text
			}
		}
	}
	return all
})

// spelled returns a pattern for the texts that fold as term does.
func spelled(term string) string {
	var pattern strings.Builder
	for rest := []rune(fold(term)); len(rest) > 0; {
		// A piece ends where no character could span the cut. Its length is limited, since its pattern doubles with it.
		const longest = 5
		end := 1
		for start := 0; start < end; start++ {
			for stop := end + 1; stop <= min(longest, len(rest)); stop++ {
				if variants()[string(rest[start:stop])] != "" {
					end = stop
				}
			}
		}
		pattern.WriteString(piecePattern(rest[:end]))
		rest = rest[end:]
	}
	return pattern.String()
}

func piecePattern(piece []rune) string {
	if len(piece) == 0 {
		return ""
	}
	first := `[` + space + `]+`
	if piece[0] != ' ' {
		first = fmt.Sprintf(`[\x{%x}%s]`, piece[0], variants()[string(piece[0])])
	}
	choices := []string{first + piecePattern(piece[1:])}
	for length := 2; length <= len(piece); length++ {
		if characters := variants()[string(piece[:length])]; characters != "" {
			choices = append(choices, `[`+characters+`]`+piecePattern(piece[length:]))
		}
	}
	if len(choices) == 1 {
		return choices[0]
	}
	return `(?:` + strings.Join(choices, `|`) + `)`
}
