package table

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// notation is what a cell's value does not say about how it was written, so that labels and categories such as 007 and
// 1.10 keep their identity at the cost of a byte. Below zeroPadded it is the count of a number's decimals.
type notation uint8

const (
	zeroPadded notation = 1 << 6 // an integer with leading zeros; the low bits are its width
	verbatim   notation = 1 << 7 // text that was quoted, or typed as a string
)

// rowStride returns the number of cells that hold a row of the given width and its notations.
func rowStride(width int) int { return width + (width+7)/8 }

func (r row) notations() []notation {
	return unsafe.Slice((*notation)(unsafe.Pointer(&r.cells[:cap(r.cells)][len(r.cells)])), len(r.cells))
}

func (r row) isEmpty() bool {
	return !slices.ContainsFunc(r.cells, func(c cell) bool { return c != blank })
}

// hasLeadingZero reports whether text starts with 0 and another digit. One comparison keeps the branch predictable.
func hasLeadingZero(text string) bool {
	return len(text) > 1 && (uint16(text[0])<<8|uint16(text[1]))-('0'<<8|'0') <= 9
}

// findNotation returns the notation of a plain number with the given decimals, as [number.Scan] counts them. It returns
// false if the number has to be stored as text.
func findNotation(text string, decimals int) (notation, bool) {
	switch {
	case decimals < 0:
		return 0, !isNumericCode(text)
	case decimals == 0 && hasLeadingZero(text) && isDigits(text):
		return zeroPadded | notation(len(text)), true
	}
	return notation(decimals), true
}

// isNumericCode reports whether text is a number that float64 would make unrecognizable as a code: a long integer, or a
// short one with a letter E, such as 12E3. It is stored as text, and still serves as a number.
func isNumericCode(text string) bool {
	const maxCodeLength = 6
	if len(text) > maxCodeLength {
		return number.IsLongInteger(text)
	}
	at := strings.IndexAny(text, "eE")
	return at > 0 && isDigits(text[:at]) && isDigits(text[at+1:])
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return text != ""
}

// spelling is a cell as it was written.
type spelling struct {
	text string
	// literal is set if text is a missing marker that stands for itself, because it was quoted or typed as a string.
	literal bool
}

// spell omits the decimals of a whole number, which programs add to a column of integers once it has a missing value.
func (s *sheet) spell(column int, c cell, n notation) spelling {
	if c.isText() {
		text := s.texts[column][c.position()]
		return spelling{text, n == verbatim && text != "" && isMissing(text)}
	}
	switch x := c.number(); {
	case n&zeroPadded != 0:
		digits := strconv.FormatFloat(x, 'f', 0, 64)
		return spelling{text: strings.Repeat("0", int(n&^zeroPadded)-len(digits)) + digits}
	case n != 0 && x != math.Trunc(x):
		return spelling{text: strconv.FormatFloat(x, 'f', int(n), 64)}
	default:
		return spelling{text: number.Format(x)}
	}
}
