package table

import (
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// MaxColumns is the limit on the columns of a table.
const MaxColumns = 1 << 20

// Options says how a table was saved. Whatever is left zero is found from the file, and if the file is ambiguous the
// error says which option to give.
type Options struct {
	// Separator is the ASCII character between cells. A space stands for any run of spaces and tabs.
	Separator rune
	// Decimal is the decimal mark, '.' or ','.
	Decimal rune
	// Header says whether the file names its columns.
	Header *bool
	// Expect lists columns that the caller will ask for, which helps to find the header.
	Expect []string
	// Copy lists columns, as [Roles] does, whose cells [Table.Copied] returns as they are written.
	Copy []string
	// Dates is the order of day and month.
	Dates DateOrder
	// Missing lists further cell contents that mean a missing value, such as "-999". A number matches by value.
	// A [Preparation] stores the list.
	Missing []string
	// Encoding is that of a file without a byte-order mark. nil means UTF-8.
	Encoding encoding.Encoding
	// Threads limits the threads that parse. 0 means all.
	Threads int
}

// Check reports whether the options are valid.
func (o Options) Check() error {
	switch {
	case o.Separator < 0 || o.Separator > '~' || strings.ContainsRune("\"\r\n", o.Separator):
		return fmt.Errorf("%q cannot separate cells", o.Separator)
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return fmt.Errorf("the decimal mark must be a point or a comma, not %q", o.Decimal)
	case !o.Dates.valid():
		return fmt.Errorf("the date order must be %s or %s, not %q", DayFirst, MonthFirst, o.Dates)
	}
	return nil
}

// ReadFile reads a CSV or TSV file with the zero Options.
func ReadFile(path string) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(context.Background(), file, path, Options{})
}

// Read reads a whole CSV or TSV table, which may be compressed with gzip, bzip2, xz or zstd. It leaves out titles above
// the header, blank lines and a last row of totals. An error in the input is a [*data.Error] with the given name.
func Read(ctx context.Context, r io.Reader, name string, options Options) (*Table, error) {
	var whole *sheet
	if err := readSheets(ctx, r, name, options, false, func(s *sheet) bool { whole = s; return true }); err != nil {
		return nil, err
	}
	if whole.totalsLine != 0 {
		whole.rows = slices.DeleteFunc(whole.rows, func(r row) bool { return r.line == whole.totalsLine })
	}
	return whole.table(), nil
}

// Batches yields the rows of a CSV or TSV table in batches of up to about a million cells, in constant memory. It yields at
// least once, and ends after an error. A last row of totals stays, without its word, but has no target.
func Batches(ctx context.Context, r io.Reader, name string, options Options) iter.Seq2[*Table, error] {
	return func(yield func(*Table, error) bool) {
		err := readSheets(ctx, r, name, options, true, func(s *sheet) bool { return yield(s.table(), nil) })
		if err != nil {
			yield(nil, err)
		}
	}
}

func readSheets(ctx context.Context, r io.Reader, name string, options Options, streamed bool, yield func(*sheet) bool) error {
	if err := options.Check(); err != nil {
		return err
	}
	locate := func(line int, err error) error { return heading{file: name}.errorf(line, "%w", err) }
	stream, err := input.Open(ctx, r)
	if err != nil {
		return locate(0, err)
	}
	defer stream.Close()
	splitter := input.NewSplitter(input.Decode(stream, options.Encoding), locate)
	l, err := readLayout(splitter, name, options)
	if err != nil {
		return err
	}
	m, size, sums := merger{heading: l.heading}, 0, columnSums{values: make([]float64, len(l.names))}
	for part, err := range input.Parse(ctx, splitter, options.Threads, streamed, l.parse) {
		if err != nil {
			return err
		}
		if len(part.rows) == 0 {
			continue
		}
		if streamed && fillsBatch(m.rows, len(m.names), size) {
			batch := m.take()
			sums.add(batch.rows)
			if size = 0; !yield(batch) {
				return nil
			}
		}
		m.add(part)
		size += part.bytes
	}
	last := m.take()
	last.markTotals(&sums)
	yield(last)
	return nil
}

// parser is one thread's scratch memory for parsing.
type parser struct {
	lexicon *lexicon
	records records
}

func (l *layout) parse(p *parser, chunk input.Chunk) (part, error) {
	width := len(l.names)
	if p.lexicon == nil || p.lexicon.isFull() {
		p.lexicon = newLexicon(width)
	}
	b := newBuilder(l.heading, p.lexicon)
	rows := min(input.CountLines(chunk.Text), len(chunk.Text)/l.minCells)
	b.rows, b.unused = make([]row, 0, rows), make([]cell, rows*rowStride(width))
	// The cells share the chunk's memory, so the builder copies any that it keeps.
	const missCost = 16
	r, credit := &p.records, 0
	plain := l.copied == nil && l.options.Decimal == '.' && strings.ContainsRune(",;|\t ", l.options.Separator)
	for r.start(view(chunk.Text), byte(l.options.Separator)); r.rest != ""; {
		b.line = chunk.Line + r.ends
		// Rows are tried as plain numbers while most are, and otherwise now and then.
		if credit++; plain && credit > 0 {
			if r.numbers(b.openRow()) {
				b.endRow()
				credit += missCost
				continue
			}
			credit -= missCost
		}
		if !r.next() {
			break
		}
		if err := l.addRow(b, r); err != nil {
			return part{}, err
		}
	}
	return part{b.rows, p.lexicon, len(chunk.Text)}, nil
}

func (l *layout) addRow(b *Builder, r *records) (err error) {
	width, cells := len(l.names), r.cells
	if len(cells) > MaxColumns {
		return l.errorf(b.line, "%w", errTooWide)
	}
	// A record of empty cells is a row, but a line without a separator or a quote is not a record.
	if allBlank(cells) && (len(cells) < l.minCells || len(cells) == 1 && len(r.quoted) == 0) {
		return nil
	}
	if len(cells) < l.minCells || len(cells) > width && !allBlank(cells[width:]) {
		return l.errorf(b.line, "the table has %d columns separated by %q, but this row has %d",
			width, l.options.Separator, len(cells))
	}
	for len(cells) < width {
		cells = append(cells, "")
	}
	own := b.openRow()
	notations := own.notations()
	for column, text := range cells[:width] {
		if own.cells[column], notations[column], err = b.cell(column, text); err != nil {
			return err
		}
	}
	for column := 0; l.copied != nil && column < width; column++ {
		b.copyText(column, cells[column])
	}
	for _, column := range r.quoted {
		if column < width && own.cells[column].isText() && !l.quotesEveryCell {
			notations[column] = verbatim
		}
	}
	b.endRow()
	return nil
}

func allBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(text string) bool { return strings.TrimSpace(text) != "" })
}
