package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Records are split here, and not by encoding/csv, which copies each cell twice, takes no padding around quotes, and
// can't say where a chunk may end. A quote opens a cell only if nothing but padding comes before it, so 5" is text.

// records splits text into cells, which share its memory.
type records struct {
	cells []string
	// quoted has the indices of the cells that were in quotes.
	quoted []int
	line   int // on which the record starts, from 1
	rest   string

	separator byte
	ends      int // the line ends before rest
}

func (r *records) start(text string, separator byte) {
	*r = records{cells: r.cells, quoted: r.quoted, rest: text, separator: separator}
}

// next moves to the next record, if there is one. It skips the errors that [cutRecords] reports.
func (r *records) next() bool {
	text, separator, cells := r.rest, r.separator, r.cells[:0]
	if text == "" {
		return false
	}
	r.line, r.quoted = r.ends+1, r.quoted[:0]
	end := lineEnd(text, 0)
	for start := 0; start <= end; {
		for text[start] == ' ' || text[start] == '\t' && separator != '\t' {
			start++
		}
		var content string
		if text[start] != '"' {
			stop := find(text, start, end, separator)
			if separator == ' ' {
				stop = find(text, start, stop, '\t')
			}
			content, start = text[start:stop], stop+1
		} else {
			closing, doubled := closingQuote(text, start)
			if closing < 0 {
				return false
			}
			if content = text[start+1 : closing]; doubled {
				content = strings.ReplaceAll(content, `""`, `"`)
			}
			if closing > end {
				r.ends += strings.Count(content, "\n")
				content, end = strings.ReplaceAll(content, "\r\n", "\n"), lineEnd(text, closing)
			}
			for start = closing + 1; start < end && !isSeparator(text[start], separator); {
				start++
			}
			start++
			r.quoted = append(r.quoted, min(len(cells), MaxColumns))
		}
		if len(cells) <= MaxColumns { // A record that spans lines has not met checkWidth.
			cells = append(cells, content)
		}
	}
	if text[end] == '\r' {
		end++
	}
	r.cells, r.rest, r.ends = cells, text[end+1:], r.ends+1
	return true
}

// numbers reads the next record into a row, and moves past it, if it has a plain number for each cell.
func (r *records) numbers(into row) bool {
	text, separator, at := r.rest, r.separator, 0
	cells, notations := into.cells, into.notations()
	for column := range cells {
		if at+1 >= len(text) {
			return false
		}
		if digit := text[at] - '0'; digit <= 9 && text[at+1] == separator && column < len(cells)-1 {
			cells[column], notations[column], at = numberCell(float64(digit)), 0, at+2
			continue
		}
		x, length, decimals := number.Scan(text[at:])
		notations[column] = notation(decimals)
		if decimals < 0 || hasLeadingZero(text[at:]) {
			var fits bool
			if notations[column], fits = findNotation(text[at:at+length], decimals); !fits {
				return false
			}
		}
		if at += length; length == 0 || column < len(cells)-1 && text[at] != separator {
			return false
		}
		cells[column], at = numberCell(x), at+1
	}
	if text[at-1] == '\r' {
		at++
	}
	if text[at-1] != '\n' {
		return false
	}
	r.rest, r.ends = text[at:], r.ends+1
	return true
}

// find returns the position of the first c from a position on, or end if there is none before it. Most cells are so
// short that looking at eight bytes at once beats setting up a vector search.
func find(text string, from, end int, c byte) int {
	const ones = 0x0101010101010101
	for ; from < end && from+8 <= len(text); from += 8 {
		differences := binary.LittleEndian.Uint64([]byte(text[from:from+8])) ^ ones*uint64(c)
		if zeros := (differences - ones) &^ differences & (ones << 7); zeros != 0 {
			return min(end, from+bits.TrailingZeros64(zeros)/8)
		}
	}
	for from < end && text[from] != c {
		from++
	}
	return min(from, end)
}

// lineEnd returns the position of the next "\n" or "\r\n", which there must be.
func lineEnd(text string, from int) int {
	end := from + strings.IndexByte(text[from:], '\n')
	if end > from && text[end-1] == '\r' {
		return end - 1
	}
	return end
}

// isSeparator also takes a tab where cells are separated by runs of spaces.
func isSeparator(c, separator byte) bool { return c == separator || c == '\t' && separator == ' ' }

func isPadding(c, separator byte) bool { return (c == ' ' || c == '\t') && !isSeparator(c, separator) }

// closingQuote returns -1 if there is none, and whether the cell holds a doubled quote. The text ends in a line end.
func closingQuote(text string, opening int) (closing int, doubled bool) {
	for closing = opening; ; doubled = true {
		if closing = find(text, closing+1, len(text), '"'); closing == len(text) {
			return -1, false
		} else if text[closing+1] != '"' {
			return closing, doubled
		}
		closing++
	}
}

// cutRecords returns the length of the whole records that lines starts with, so that chunks can be parsed side by
// side, or an error and its position.
func cutRecords(lines []byte, separator byte, last bool) (int, error) {
	if position, err := checkWidth(lines, separator); err != nil {
		return position, err
	}
	text := view(lines)
	if strings.IndexByte(text, '"') < 0 {
		return len(text), nil
	}
	record, end := 0, -1 // of the line
	for i := 0; ; {
		opening := find(text, i, len(text), '"')
		if opening == len(text) {
			return len(text), nil
		}
		for end < opening {
			record, end = end+1, end+1+strings.IndexByte(text[end+1:], '\n')
		}
		start := opening
		for start > 0 && isPadding(text[start-1], separator) {
			start--
		}
		if start > 0 && !isSeparator(text[start-1], separator) && text[start-1] != '\n' {
			i = opening + 1
			continue
		}
		closing, _ := closingQuote(text, opening)
		if closing < 0 && last {
			return opening, errors.New("a quote opens a cell and is never closed")
		} else if closing < 0 {
			return record, nil
		}
		if closing > end {
			end = closing + strings.IndexByte(text[closing:], '\n')
		}
		for i = closing + 1; isPadding(text[i], separator); {
			i++
		}
		if c := text[i]; !isSeparator(c, separator) && c != '\n' && c != '\r' {
			return opening, errors.New(`a quoted cell goes on after its closing quote (write "" for a quote inside it)`)
		}
	}
}

// view returns text without copying it, for use while it doesn't change.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

var errTooWide = fmt.Errorf("the row has more than the limit of %d columns", MaxColumns)

// checkWidth refuses a line with too many cells before memory is spent on them.
func checkWidth(lines []byte, separator byte) (int, error) {
	if len(lines) < MaxColumns {
		return 0, nil
	}
	position := 0
	for line := range bytes.Lines(lines) {
		if bytes.Count(line, []byte{separator}) >= MaxColumns {
			return position, errTooWide
		}
		position += len(line)
	}
	return 0, nil
}
