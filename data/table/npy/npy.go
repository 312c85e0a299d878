// Package npy reads NumPy's .npy files as tables.
package npy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// Read returns an array of numbers, booleans, strings, dates or durations as a table, with a row for each entry of its
// first axis. Only a structured array has a header. NaN and NaT are missing values. The file may be compressed. The name
// is for messages.
func Read(ctx context.Context, r io.Reader, name string) (*table.Table, error) {
	return ReadWith(ctx, r, name, table.Options{})
}

// Batches is like [Read], but yields the rows in batches, in constant memory unless the array is in Fortran order. It
// yields at least once, and ends after an error.
func Batches(ctx context.Context, r io.Reader, name string) iter.Seq2[*table.Table, error] {
	return BatchesWith(ctx, r, name, table.Options{})
}

// ReadWith is [Read] with the options that [table.NewBuilder] uses.
func ReadWith(ctx context.Context, r io.Reader, name string, options table.Options) (*table.Table, error) {
	return input.First(batch.Decode(ctx, name, false, newDecoder(ctx, r, name, options)))
}

// BatchesWith is [Batches] with the options that [table.NewBuilder] uses.
func BatchesWith(ctx context.Context, r io.Reader, name string, options table.Options) iter.Seq2[*table.Table, error] {
	return batch.Decode(ctx, name, true, newDecoder(ctx, r, name, options))
}

func newDecoder(ctx context.Context, r io.Reader, name string, options table.Options) batch.Decoder {
	return func(startRow func(*table.Builder) error) (*table.Builder, error) {
		stream, err := input.Open(ctx, r)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		a, err := openArray(stream)
		if err != nil {
			return nil, err
		}
		builder := table.NewBuilder(name, a.listColumns(), options)
		row := make([]byte, a.rowLength*a.elementSize)
		for i := range a.shape[0] {
			if err := startRow(builder); err != nil {
				return nil, err
			}
			if err := a.readRow(i, row); err != nil {
				return nil, batch.LocateError(name, i+1, err)
			}
			if err := a.addRow(builder, row); err != nil {
				return nil, err
			}
		}
		if _, err = stream.ReadByte(); err == nil {
			return nil, fmt.Errorf("there is more data after the array of shape %v: save one array in each file", a.shape)
		} else if !errors.Is(err, io.EOF) {
			return nil, err
		}
		return builder, nil
	}
}

type array struct {
	header
	source      io.Reader
	fields      []field
	elementSize int // in bytes
	rowLength   int // in elements

	// An array in Fortran order is read whole.
	content       []byte
	columnOffsets []int // of each element of the first row, counted in elements
}

var errShort = errors.New("the array is cut short")

func openArray(r io.Reader) (a *array, err error) {
	a = &array{source: r, rowLength: 1}
	if a.header, err = readHeader(r); err != nil {
		return nil, err
	}
	if a.fields, a.elementSize, err = parseDescr(a.descr); err != nil {
		return nil, err
	}
	if len(a.shape) == 0 || len(a.fields) == 0 {
		return nil, fmt.Errorf("an array of shape %v with %d fields is not a table: reshape it to rows and columns", a.shape, len(a.fields))
	}
	for _, length := range a.shape[1:] {
		if length < 1 || length > table.MaxColumns/len(a.fields)/a.rowLength {
			return nil, fmt.Errorf("an array of shape %v does not have from 1 to %d columns", a.shape, table.MaxColumns)
		}
		a.rowLength *= length
	}
	switch {
	case a.elementSize > input.MaxRecord/a.rowLength:
		return nil, errRowSize
	case a.shape[0] > math.MaxInt/a.rowLength/a.elementSize:
		return nil, fmt.Errorf("the shape %v is impossible", a.shape)
	case a.fortranOrder:
		return a, a.readContent()
	}
	return a, nil
}

func (a *array) readContent() (err error) {
	stride := a.shape[0]
	a.columnOffsets = []int{0}
	for _, length := range a.shape[1:] {
		if length == 1 {
			continue
		}
		offsets := make([]int, 0, len(a.columnOffsets)*length)
		for _, offset := range a.columnOffsets {
			for i := range length {
				offsets = append(offsets, offset+i*stride)
			}
		}
		a.columnOffsets, stride = offsets, stride*length
	}
	// Memory grows with the bytes that are really there, whatever the header claims.
	size := stride * a.elementSize
	if a.content, err = io.ReadAll(io.LimitReader(a.source, int64(size))); err == nil && len(a.content) < size {
		return errShort
	}
	return err
}

func (a *array) listColumns() []string {
	names := make([]string, 0, a.rowLength*len(a.fields))
	for range a.rowLength {
		for _, f := range a.fields {
			names = append(names, f.name)
		}
	}
	return names
}

func (a *array) readRow(index int, row []byte) error {
	if a.fortranOrder {
		for column, offset := range a.columnOffsets {
			copy(row[column*a.elementSize:][:a.elementSize], a.content[(offset+index)*a.elementSize:])
		}
		return nil
	}
	_, err := io.ReadFull(a.source, row)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errShort
	}
	return err
}

func (a *array) addRow(builder *table.Builder, row []byte) error {
	for ; len(row) > 0; row = row[a.elementSize:] {
		for i := range a.fields {
			f := &a.fields[i]
			if err := f.add(builder, row[f.offset:][:f.size]); err != nil {
				return err
			}
		}
	}
	return nil
}
