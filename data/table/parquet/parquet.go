// Package parquet reads Parquet files as tables. It is a package of its own so that other programs needn't compile
// its dependencies.
package parquet

import (
	"context"
	"io"
	"iter"

	"github.com/parquet-go/parquet-go"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// Read returns the whole table in a file of the given size. The name is for messages. The schema and any Arrow or pandas
// metadata give the types; a duration becomes seconds. The fields of a structure become the columns "name.field", and a
// list that has the same length in every row becomes "name[1]", "name[2]", …. Any other list is an error if it is used.
func Read(ctx context.Context, r io.ReaderAt, size int64, name string, options table.Options) (*table.Table, error) {
	return input.First(batch.Decode(ctx, name, false, newFileDecoder(ctx, r, size, name, options)))
}

// Batches is like [Read], but yields the rows in batches. It yields at least once, and ends after an error.
func Batches(ctx context.Context, r io.ReaderAt, size int64, name string, options table.Options) iter.Seq2[*table.Table, error] {
	return batch.Decode(ctx, name, true, newFileDecoder(ctx, r, size, name, options))
}

func newFileDecoder(ctx context.Context, r io.ReaderAt, size int64, name string, options table.Options) batch.Decoder {
	return func(startRow func(*table.Builder) error) (*table.Builder, error) {
		p, err := openPart(r, size)
		if err != nil {
			return nil, err
		}
		return newDecoder(ctx, func(visit func(*part) error) error { return visit(p) }, name, options)(startRow)
	}
}

// newDecoder goes through the parts twice: for the columns, and for the rows.
func newDecoder(ctx context.Context, parts partSource, name string, options table.Options) batch.Decoder {
	return func(startRow func(*table.Builder) error) (*table.Builder, error) {
		d := decoder{name: name, startRow: startRow}
		err := parts(func(p *part) error { return d.addPart(ctx, p) })
		if err != nil {
			return nil, err
		}
		if d.builder, err = d.newBuilder(name, options); err != nil {
			return nil, err
		}
		return d.builder, parts(d.addRows)
	}
}

type decoder struct {
	layout
	name     string
	builder  *table.Builder
	startRow func(*table.Builder) error
	line     int // of the current row, counted through all parts
}

func (d *decoder) addRows(p *part) error {
	fields, err := d.matchFields(p)
	if err != nil {
		return err
	}
	r := p.newRecordReader()
	defer r.close()
	addRow := func() error { return d.addRow(fields, r.record) }
	for {
		if found, err := r.readRecord(); !found {
			return err
		}
		if err := d.startRow(d.builder); err != nil {
			return err
		}
		d.line++
		if err := recoverPanic(addRow); err != nil {
			return batch.LocateError(d.name, d.line, err)
		}
	}
}

func (d *decoder) addRow(fields []field, r record) (err error) {
	for i := 0; i < len(fields) && err == nil; i++ {
		switch f := &fields[i]; {
		case f.leaf < 0:
			err = f.add(d.builder, parquet.Value{})
		case f.shape == shapeScalar:
			err = f.addValues(d.builder, r[f.leaf][:1])
		default:
			err = d.spans[i].addList(d.builder, f, r, d.line)
		}
	}
	return err
}
