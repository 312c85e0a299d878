package table

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

func checkEncoding(text string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("%s is not UTF-8: give the file's encoding, such as windows-1252", input.Quote(text))
	}
	return nil
}

// clean removes the padding around a cell, and the single quotes that some programs add.
func clean(text string) string {
	if isPlain(text) {
		return text
	}
	for {
		text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == 0 || r == '\uFEFF' })
		if len(text) < 2 || text[0] != '\'' || text[len(text)-1] != '\'' {
			return norm.NFC.String(text)
		}
		text = text[1 : len(text)-1]
	}
}

// isPlain reports whether text is ASCII that neither starts nor ends with padding or a quote.
func isPlain(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return text == "" || text[0] > '\'' && text[len(text)-1] > ' '
}

func lower(text string) string { return strings.ToLower(norm.NFKC.String(text)) }

// categoryKey is the same for all spellings of a category or label, and empty for a missing one. A lone letter keeps
// its case, since such codes often depend on it.
func categoryKey(text string) string {
	if isMissing(text) {
		return ""
	}
	if !number.IsLongInteger(text) {
		text = shortenNumber(text)
	}
	if trimmed := strings.TrimRight(text, ". "); trimmed != "" {
		text = trimmed
	}
	if isOneCharacter(text) {
		return norm.NFKC.String(text)
	}
	return strings.Join(strings.Fields(lower(text)), " ")
}

// shortenNumber returns text in the form that a number cell has, if it is a number.
func shortenNumber(text string) string {
	if text != "" && text[0]|0x20-'a' > 'z'-'a' {
		if point, _ := readings(text); point.ok {
			return number.Format(point.value)
		}
	}
	return text
}

func isOneCharacter(text string) bool { return utf8.RuneCountInString(text) == 1 }

// nameKey is the same for "Body Mass", "body_mass" and "BodyMass".
func nameKey(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune("_-.", r) {
			return -1
		}
		return r
	}, lower(strings.TrimPrefix(name, "# ")))
}

var missingMarkers = []string{
	"", "?", "na", "n/a", "nan", "-nan", "nat", "null", "<na>", `\n`,
	"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!",
}

// MissingMarkers returns, in lower case, the cells that stand for a missing value in any column.
func MissingMarkers() []string { return slices.Clone(missingMarkers) }

func isMissing(text string) bool {
	return len(text) <= 8 && slices.Contains(missingMarkers, strings.ToLower(text))
}

// isMissingNumber also takes what could be a real category, but among numbers or dates can only be a gap.
func isMissingNumber(text string) bool {
	if len(text) > 8 {
		return false
	}
	switch strings.ToLower(text) {
	case "-", "--", "–", "—", ".", "..", "none", "nil", "n.a.", "missing", "unknown":
		return true
	}
	return isMissing(text)
}

// unspaced reports whether r belongs to a script that puts no spaces between words.
func unspaced(r rune) bool {
	return r >= 0x3040 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

// words yields the runs of letters and digits in text, in lower case, and each character of an unspaced script.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		text, start := lower(text)+" ", 0
		for i, r := range text {
			alone := unspaced(r)
			if !alone && (unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxASCII && unicode.IsMark(r)) {
				continue
			}
			end := i + utf8.RuneLen(r)
			if start < i && !yield(text[start:i]) || alone && !yield(text[i:end]) {
				return
			}
			start = end
		}
	}
}
