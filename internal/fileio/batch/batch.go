// Package batch turns a decoder that fills a [table.Builder] into a sequence of tables.
package batch

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// Decoder adds all the rows of a file to a builder, and returns it. It calls startRow before each row, and returns
// any error of that call.
type Decoder func(startRow func(*table.Builder) error) (*table.Builder, error)

var errStopped = errors.New("the iteration was stopped")

// Decode yields the rows of a file in batches if streamed is set, and otherwise as one table. It yields at least once,
// and ends after an error, which is a [*data.Error].
func Decode(ctx context.Context, name string, streamed bool, decode Decoder) iter.Seq2[*table.Table, error] {
	return func(yield func(*table.Table, error) bool) {
		builder, err := decode(func(builder *table.Builder) error {
			if streamed && builder.Full() && !yield(builder.Table(), nil) {
				return errStopped
			}
			return ctx.Err()
		})
		if err == nil {
			yield(builder.Table(), nil)
		} else if !errors.Is(err, errStopped) {
			yield(nil, LocateError(name, 0, err))
		}
	}
}

// LocateError adds a file name and a line to an error, unless it is nil or already has them.
func LocateError(name string, line int, err error) error {
	if _, located := errors.AsType[*data.Error](err); located || err == nil {
		return err
	}
	return &data.Error{File: name, Line: line, Err: err}
}

// CellBytes is the minimum size of a cell as text, and so what it counts towards [input.MaxExpanded].
const CellBytes = 2

var (
	// ErrTooWide reports a table with more than [table.MaxColumns] columns.
	ErrTooWide = fmt.Errorf("the table has more than the limit of %d columns", table.MaxColumns)
	// ErrExpansion reports a table that is out of proportion to the size of its file.
	ErrExpansion = fmt.Errorf("the data expands more than %d times: if that is right, save it as CSV or LIBSVM text", input.MaxExpansion)
)

// CheckDimensions returns an error if a table is too large for a file of fileSize bytes, which may omit cells.
func CheckDimensions(rowCount, columnCount int, fileSize int64) error {
	if columnCount > table.MaxColumns {
		return ErrTooWide
	}
	if CellBytes*float64(rowCount)*float64(columnCount) > float64(input.MaxExpanded(fileSize)) {
		return ErrExpansion
	}
	return nil
}
