// Package table reads tables as people save them, and turns their columns into features.
//
// [Read] gives a [Table], [Table.Assign] picks out its target, [Learn] makes a [Preparation] from the training rows,
// and [Preparation.Apply] gives the samples of any table with the same columns.
package table

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Table is an immutable table of numbers and text. It is safe for concurrent use.
type Table struct {
	sheet *sheet
	rows  []row
}

// sheet is what a table shares with its subsets.
type sheet struct {
	heading
	texts [][]string // for each column, what its text cells refer to; nil if all cells are numbers
	rows  []row
	// totalsLine is the line of a final row that sums up the others, or 0.
	totalsLine int
	// fileRows is the row count of the file if rows is a sample of it, and otherwise 0.
	fileRows int
	// isRecord is set if the only row comes from a Go value.
	isRecord bool

	profiled sync.Once
	profiles []profile
}

// heading is what the batches of a file share.
type heading struct {
	file   string
	names  []string
	header bool
	order  DateOrder
	// decimal is the decimal mark, or 0 if the file does not reveal it.
	decimal rune
	// missing is Options.Missing, normalized by normalizeMarkers.
	missing []string
	// kinds, rejected and ticks hold what the schema of a typed file says about some columns.
	kinds    map[int]Kind
	rejected map[int]error
	ticks    map[int]time.Duration
	copied   *copiedColumns // or nil
}

type row struct {
	cells  []cell // the capacity beyond the length holds a notation for each cell
	line   int
	copied *[]string // the cells of heading.copied, or nil
}

// A cell holds the bits of a number, or a NaN whose payload is a position in its column's texts. Each cell is typed by
// itself, so a row means the same whichever batch it arrives in.
type cell uint64

// blank is the empty cell. Position 0 of a column's texts is "".
const blank cell = 0x7ff8 << 48

func numberCell(x float64) cell  { return cell(math.Float64bits(x)) }
func textCell(position int) cell { return blank | cell(position) }
func (c cell) isText() bool      { return c&blank == blank }
func (c cell) position() int     { return int(c &^ blank) }
func (c cell) number() float64   { return math.Float64frombits(uint64(c)) }

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.rows) }

// Columns returns the names of the columns. One that the file does not name is called "column 1", "column 2", ….
func (t *Table) Columns() []string { return slices.Clone(t.sheet.names) }

// HasHeader reports whether the file names its columns.
func (t *Table) HasHeader() bool { return t.sheet.header }

// Line returns the line of the file at which row i starts, or the row's number in a binary file.
func (t *Table) Line(i int) int { return t.rows[i].line }

// Lines returns the [Table.Line] of each row.
func (t *Table) Lines() []int {
	lines := make([]int, t.Len())
	for i, r := range t.rows {
		lines[i] = r.line
	}
	return lines
}

// Cell returns the content of row i in a column, both counted from 0, without padding. A number has its shortest
// form, except that an integer keeps its leading zeros and all its digits.
func (t *Table) Cell(i, column int) string {
	c, n := t.rows[i].cells[column], t.rows[i].notations()[column]
	if n&zeroPadded == 0 {
		n = 0
	}
	return t.sheet.spell(column, c, n).text
}

// Subset returns the given rows, in that order. It copies no cell.
func (t *Table) Subset(rows []int) *Table { return &Table{sheet: t.sheet, rows: pick(t.rows, rows)} }

func pick[T any](all []T, positions []int) []T {
	if all == nil {
		return nil
	}
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = all[position]
	}
	return picked
}

func (s *sheet) text(column int, c cell) string {
	if c.isText() {
		return s.texts[column][c.position()]
	}
	return number.Format(c.number())
}

// describeOrigin returns the noun for the sheet in a message.
func (s *sheet) describeOrigin() string {
	if s.isRecord {
		return "record"
	}
	return "file"
}

func (s *sheet) table() *Table { return &Table{sheet: s, rows: s.rows} }

func (h heading) errorf(line int, format string, args ...any) error {
	return &data.Error{File: h.file, Line: line, Err: fmt.Errorf(format, args...)}
}

func unnamed(column int) string { return fmt.Sprint("column ", column+1) }

// checkUsable returns the error of a column that the reader rejected.
func (h heading) checkUsable(column int) error { return h.rejected[column] }

// empty reports whether a column has no name and no content, like the one after a separator that ends each line.
func (s *sheet) empty(column int) bool {
	return s.names[column] == unnamed(column) && s.rejected[column] == nil &&
		!slices.ContainsFunc(s.rows, func(r row) bool { return r.cells[column] != blank })
}

func newSheet(h heading, columns []dictionary, rows []row) *sheet {
	s := &sheet{heading: h, rows: rows, texts: make([][]string, len(h.names))}
	for column, d := range columns {
		s.texts[column] = d.texts
	}
	s.blankMarkers(s.rows, s.missing)
	return s
}
