// Package xlsx reads a sheet of an Excel workbook as a table.
//
// A sheet is converted to the text that a spreadsheet would save with full precision and ISO dates, so that titles,
// headers and totals are found just as in a CSV file, and a line number is the sheet's row number.
package xlsx

import (
	"cmp"
	"context"
	"io"
	"iter"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
)

// Options says which sheet to read, and how. Separator and Encoding are not used.
type Options struct {
	table.Options
	// Sheet is the name of a sheet, or its number from 1. It is required if several visible sheets have content,
	// unless only one has a column of Expect, and no other is as wide.
	Sheet string
}

// Read returns the whole table in a workbook of the given size. The name is for messages.
func Read(ctx context.Context, r io.ReaderAt, size int64, name string, options Options) (*table.Table, error) {
	text, textOptions, err := convertToText(ctx, r, size, name, options)
	if err != nil {
		return nil, err
	}
	return table.Read(ctx, text, name, textOptions)
}

// Batches is like [Read], but yields the rows in batches, and holds the sheet in memory as text. It yields at least
// once, and ends after an error.
func Batches(ctx context.Context, r io.ReaderAt, size int64, name string, options Options) iter.Seq2[*table.Table, error] {
	return func(yield func(*table.Table, error) bool) {
		if text, textOptions, err := convertToText(ctx, r, size, name, options); err != nil {
			yield(nil, err)
		} else {
			table.Batches(ctx, text, name, textOptions)(yield)
		}
	}
}

// convertToText returns the selected sheet as text, and the options that read it.
func convertToText(ctx context.Context, r io.ReaderAt, size int64, name string, options Options) (io.Reader, table.Options, error) {
	options.Separator, options.Encoding, options.Decimal = separator, nil, cmp.Or(options.Decimal, '.')
	w := workbook{name: name, decimalComma: options.Decimal == ',', fileSize: size}
	if err := w.open(ctx, r, size); err != nil {
		return nil, options.Options, batch.LocateError(name, 0, err)
	}
	s, err := w.selectSheet(ctx, options)
	if err != nil {
		return nil, options.Options, batch.LocateError(name, 0, err)
	}
	return s.padRows(), options.Options, nil
}
