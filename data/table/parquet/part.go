package parquet

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// part is an open file, which has all the rows of a table or some of them.
type part struct {
	file   *parquet.File
	size   int64
	fields []field
	kinds  []parquet.Kind // of each leaf column
}

// partSource calls visit with each file of a table in turn, and returns the first error with the name of that file.
type partSource func(visit func(*part) error) error

// recoverPanic returns a panic as an error. The libraries panic on some corrupt files.
func recoverPanic(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the Parquet data is corrupt: %v", cause)
		}
	}()
	return step()
}

func openPart(r io.ReaderAt, size int64) (*part, error) {
	p := &part{size: size}
	return p, recoverPanic(func() (err error) {
		if p.file, err = parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true)); err != nil {
			return err
		}
		annotations, err := readAnnotations(p.file)
		if err != nil {
			return err
		}
		for _, column := range p.file.Root().Columns() {
			p.fields = appendFields(p.fields, column, 0, annotations)
			for _, leaf := range listLeaves(nil, column) {
				p.kinds = append(p.kinds, leaf.Type().Kind())
			}
		}
		if len(p.fields) == 0 {
			return errors.New("the table has no columns")
		}
		return checkSizes(p.file.Metadata(), input.MaxExpanded(size))
	})
}

// checkSizes refuses at once what the file admits to be too large.
func checkSizes(file *format.FileMetaData, limit int64) error {
	var values, bytes float64
	for _, group := range file.RowGroups {
		for _, column := range group.Columns {
			if column.MetaData.NumValues/max(1, group.NumRows) > table.MaxColumns {
				return batch.ErrTooWide
			}
			values, bytes = values+float64(column.MetaData.NumValues), bytes+float64(column.MetaData.TotalUncompressedSize)
		}
	}
	if max(batch.CellBytes*values, bytes) > float64(limit) {
		return batch.ErrExpansion
	}
	return nil
}

// countValues returns the number of values in a leaf column, in which a null or empty list counts as one.
func (p *part) countValues(leaf int) (count int64) {
	for _, group := range p.file.Metadata().RowGroups {
		count += group.Columns[leaf].MetaData.NumValues
	}
	return count
}

// recordReader reads the rows of a part. It must be closed.
type recordReader struct {
	*part
	groups         []parquet.RowGroup // those not yet opened
	reader         parquet.Rows
	buffer, rows   []parquet.Row // rows is the unread end of buffer
	record         record
	rowCount       int   // including the current record
	remainingBytes int64 // of the limit on the rows' size as text
}

func (p *part) newRecordReader() *recordReader {
	return &recordReader{
		part: p, groups: p.file.RowGroups(), buffer: make([]parquet.Row, 1), record: make(record, len(p.kinds)),
		remainingBytes: input.MaxExpanded(p.size),
	}
}

// readRecord sets the current record, and reports whether there was one.
func (r *recordReader) readRecord() (bool, error) {
	if len(r.rows) == 0 {
		if err := recoverPanic(r.fetchRows); err != nil || len(r.rows) == 0 {
			return false, err
		}
	}
	row, leaf, start := r.rows[0], 0, 0
	r.rows, r.rowCount, r.remainingBytes = r.rows[1:], r.rowCount+1, r.remainingBytes-int64(batch.CellBytes*len(row))
	for i, value := range row {
		if value.Column() != leaf { // The library passes over a column that ends early.
			break
		}
		if kind := value.Kind(); !value.IsNull() && kind != r.kinds[leaf] { // The library would read its bits as an address.
			return false, fmt.Errorf("the Parquet data is corrupt: row %d has a value of another type than its column", r.rowCount)
		} else if kind == parquet.ByteArray || kind == parquet.FixedLenByteArray {
			r.remainingBytes -= int64(len(value.ByteArray()))
		}
		if i+1 == len(row) || row[i+1].Column() != leaf {
			r.record[leaf], leaf, start = row[start:i+1], leaf+1, i+1
		}
	}
	switch {
	case leaf != len(r.record):
		return false, fmt.Errorf("the Parquet data is corrupt: a column ends before row %d", r.rowCount)
	case r.remainingBytes < 0:
		return false, batch.ErrExpansion
	}
	return true, nil
}

// fetchRows leaves rows empty at the end of the file.
func (r *recordReader) fetchRows() error {
	if r.rowCount == 1 { // The size of the first row decides how many are buffered.
		const maxRows, maxValues = 256, 16384
		count := max(1, min(maxRows, maxValues/len(r.buffer[0])))
		r.buffer = slices.Grow(r.buffer, count)[:count]
	}
	for len(r.rows) == 0 && (r.reader != nil || len(r.groups) > 0) {
		if r.reader == nil {
			r.reader, r.groups = r.groups[0].Rows(), r.groups[1:]
		}
		count, err := r.reader.ReadRows(r.buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if r.rows = r.buffer[:count]; count == 0 {
			r.close()
		}
	}
	if len(r.rows) == 0 && int64(r.rowCount) != r.file.NumRows() {
		return fmt.Errorf("the Parquet data is corrupt: it has %d rows of %d", r.rowCount, r.file.NumRows())
	}
	return nil
}

func (r *recordReader) close() {
	if r.reader != nil {
		r.reader.Close()
		r.reader = nil
	}
}
