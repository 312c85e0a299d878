package table

import (
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// A batch ends at about so many cells, or bytes of text.
const (
	batchCells = 1 << 20
	batchBytes = 16 << 20
)

// Builder makes a Table from cells, which are added row by row and from left to right.
type Builder struct {
	heading

	lexicon     *lexicon
	rows        []row
	unused      []cell // the unfinished row, and capacity for further rows
	filled      int    // cells of that row
	line        int
	copiedCells *[]string // of the unfinished row, or nil
}

// NewBuilder returns a Builder for the given columns, of which there must be at least one. If all their names are
// empty, the table has no header. The file's name is for messages. Of the options it uses Decimal, Dates, Missing and Copy.
func NewBuilder(file string, columns []string, options Options) *Builder {
	if options.Decimal == 0 {
		options.Decimal = '.'
	}
	return newBuilder(newHeading(file, columns, options), newLexicon(len(columns)))
}

func newBuilder(h heading, texts *lexicon) *Builder {
	return &Builder{heading: h, lexicon: texts, line: 1}
}

func newHeading(file string, columns []string, options Options) heading {
	h := heading{file: file, names: make([]string, len(columns)), order: options.Dates, decimal: options.Decimal}
	h.missing = normalizeMarkers(options.Missing, options.Decimal)
	uses := make(map[string]int, len(columns))
	for column, name := range columns {
		name = strings.Clone(strings.ToValidUTF8(clean(name), "\uFFFD"))
		if h.header = h.header || name != ""; name == "" {
			name = unnamed(column)
		}
		unique := name
		for uses[unique] > 0 {
			uses[name]++
			unique = fmt.Sprintf("%s (%d)", name, uses[name])
		}
		h.names[column], uses[unique] = unique, 1
	}
	h.copied = findCopiedColumns(h, options.Copy)
	return h
}

// Number adds a numeric cell. NaN is a missing value.
func (b *Builder) Number(x float64) {
	switch {
	case math.IsNaN(x):
		b.Missing()
	case math.IsInf(x, 0):
		b.addText(fmt.Sprint(x))
	default:
		b.add(numberCell(x), 0)
	}
}

// Text adds a cell that is read as it would be in a CSV file: it may spell a number or a date, or be empty.
func (b *Builder) Text(text string) error {
	if b.copied != nil {
		b.copyText(b.filled, text)
	}
	c, n, err := b.cell(b.filled, text)
	if err == nil {
		b.add(c, n)
	}
	return err
}

func (b *Builder) cell(column int, text string) (cell, notation, error) {
	for text != "" && text[0] == ' ' {
		text = text[1:]
	}
	for text != "" && text[len(text)-1] == ' ' {
		text = text[:len(text)-1]
	}
	if text == "" {
		return b.lexicon.blank(column), 0, nil
	}
	if text[0] <= '9' {
		if x, decimals, ok := scanPlainNumber(text, b.decimal); ok {
			if n, fits := findNotation(text, decimals); fits {
				return numberCell(x), n, nil
			}
		}
	}
	c, err := b.lexicon.cell(column, text, b.decimal)
	if err != nil {
		return 0, 0, b.errorf(b.line, "column %q: %w", b.names[column], err)
	}
	return c, 0, nil
}

func (b *Builder) add(c cell, n notation) {
	if b.copied != nil {
		b.copyCell(c)
	}
	r := b.openRow()
	r.cells[b.filled], r.notations()[b.filled] = c, n
	if b.filled++; b.filled == len(b.names) {
		b.endRow()
	}
}

// openRow returns the unfinished row.
func (b *Builder) openRow() row {
	stride := rowStride(len(b.names))
	if len(b.unused) < stride {
		b.unused = make([]cell, stride*max(1, min(len(b.rows), 4096/stride)))
	}
	return row{cells: b.unused[:len(b.names):stride], line: b.line}
}

func (b *Builder) endRow() {
	r := b.openRow()
	if b.copied != nil {
		r.copied, b.copiedCells = b.copiedCells, nil
	}
	b.rows, b.unused, b.filled, b.line = append(b.rows, r), b.unused[cap(r.cells):], 0, b.line+1
}

// Full reports whether the builder holds enough rows for a batch of a stream.
func (b *Builder) Full() bool { return fillsBatch(len(b.rows), len(b.names), b.lexicon.bytes) }

func fillsBatch(rows, columns, textBytes int) bool {
	const perRow = 16 // A row's line, its target and a caller's results outweigh a few cells.
	return rows*(columns+perRow) >= batchCells || textBytes >= batchBytes
}

// Table returns the complete rows added since the last call. Rows are numbered on from those before.
func (b *Builder) Table() *Table {
	s := newSheet(b.heading, b.lexicon.columns, b.rows)
	b.kinds, b.rejected = maps.Clone(b.kinds), maps.Clone(b.rejected) // The table keeps the originals.
	b.lexicon, b.rows, b.unused, b.filled, b.copiedCells = newLexicon(len(b.names)), nil, nil, 0, nil
	return s.table()
}

// plainNumber is the quick path for a number without digit groups or symbols.
func plainNumber(text string, decimal rune) (float64, bool) {
	x, _, ok := scanPlainNumber(text, decimal)
	return x, ok
}

// scanPlainNumber is plainNumber that also returns the decimals as [number.Scan] counts them.
func scanPlainNumber(text string, decimal rune) (x float64, decimals int, ok bool) {
	x, length, decimals := number.Scan(text)
	if length == len(text) {
		return x, decimals, length > 0 && (decimal == '.' || length < 5 || text[length-4] != '.')
	}
	const longest = 32
	if decimal != ',' || text[length] != ',' || len(text) > longest {
		return 0, 0, false
	}
	var buf [longest]byte
	copy(buf[:], text)
	buf[length] = '.'
	x, length, decimals = number.Scan(buf[:len(text)])
	return x, decimals, length == len(text)
}
