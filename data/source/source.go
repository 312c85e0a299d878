// Package source opens a file or stream of any supported format, which it tells from the content.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/spill"
)

// Options says how a file was saved. Threads and Encoding also apply to LIBSVM text.
type Options struct {
	table.Options
	// Format is found from the content if it is empty.
	Format Format
	// Sheet is the name of a workbook's sheet, or its number from 1. It is required if the choice is ambiguous.
	Sheet string
	// MultiLabel is [data.Reader.MultiLabel], for LIBSVM text.
	MultiLabel bool
}

// Encoding returns the text encoding with a name such as "windows-1252", "shift_jis" or "utf-16le", or nil for "".
func Encoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	e, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %q: use a name such as windows-1252, shift_jis or utf-16le", name)
	}
	return e, nil
}

// Source is an open input. It can be read once, by one of its methods.
type Source struct {
	name    string
	options Options
	origin  io.Reader
	stream  *input.Stream
	owned   *os.File
	// isDirectory is set for a directory of Parquet files, which has no origin or stream.
	isDirectory bool
	labels      *labelColumns

	start  int64 // where the content starts, if origin is a file
	stored func() (*io.SectionReader, error)
	temp   *spill.Temp
}

// Open opens a file, a directory of Parquet files, or standard input if path is "-". Cancelling ctx ends any read that
// is waiting.
func Open(ctx context.Context, path string, options Options) (*Source, error) {
	if path == "-" {
		return New(ctx, os.Stdin, "standard input", options)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() && cmp.Or(options.Format, Parquet) == Parquet {
		options.Format = Parquet
		return &Source{name: path, options: options, isDirectory: true}, options.Check()
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s, err := New(ctx, file, path, options)
	if err != nil {
		file.Close()
		return nil, err
	}
	s.owned = file
	return s, nil
}

// New is like [Open] for a stream, which it leaves open. The name is for messages.
func New(ctx context.Context, r io.Reader, name string, options Options) (*Source, error) {
	if err := errors.Join(options.Check(), options.Format.check()); err != nil {
		return nil, err
	}
	var start int64
	if file, ok := r.(*os.File); ok {
		start, _ = file.Seek(0, io.SeekCurrent) // A pipe has no position, and needs none.
	}
	stream, err := input.OpenBinary(ctx, r)
	if err != nil {
		return nil, &data.Error{File: name, Err: err}
	}
	if options.Format == "" {
		if options.Format, err = detect(stream, name, options); err != nil {
			stream.Close()
			return nil, &data.Error{File: name, Err: err}
		}
	}
	s := &Source{name: name, options: options, origin: r, stream: stream, start: start}
	s.stored = sync.OnceValues(s.store)
	return s, nil
}

// Close releases the source, and removes any temporary copy of it.
func (s *Source) Close() (err error) {
	if s.stream != nil {
		s.stream.Close()
	}
	if s.temp != nil {
		err = s.temp.Close()
	}
	if s.owned != nil {
		err = errors.Join(err, s.owned.Close())
	}
	if s.labels != nil {
		err = errors.Join(err, s.labels.source.Close())
	}
	return err
}

// Name returns the name that messages use.
func (s *Source) Name() string { return s.name }

// Format returns the format. All but [LIBSVM] are tables.
func (s *Source) Format() Format { return s.options.Format }

// Samples returns all the labelled rows of LIBSVM text, with their line numbers.
func (s *Source) Samples(ctx context.Context) (data.Batch, error) {
	if s.Format() != LIBSVM {
		return data.Batch{}, s.newFileError("this is a table, not LIBSVM text")
	}
	return s.reader(true).Read(ctx, s.stream, s.name)
}

// Dataset returns all the rows of a table, with the given roles.
func (s *Source) Dataset(ctx context.Context, roles table.Roles) (*table.Dataset, error) {
	if s.Format() == LIBSVM {
		return nil, s.newFileError(noColumns)
	}
	t, err := input.First(s.tables(ctx, roles.Names(), false))
	if err != nil {
		return nil, err
	}
	return t.Assign(roles)
}

const noColumns = "this is LIBSVM text, which has no named columns"

// Tables yields the rows of a table in batches, in constant memory, and ends after an error. The roles help to find the
// header. Each pass through the sequence starts again, as a streamed fit needs, so a pipe is first copied to a
// temporary file.
func (s *Source) Tables(ctx context.Context, roles table.Roles) iter.Seq2[*table.Table, error] {
	if s.Format() == LIBSVM {
		return func(yield func(*table.Table, error) bool) { yield(nil, s.newFileError(noColumns)) }
	}
	return s.storedTables(ctx, roles.Names(), true)
}

// Batches yields the samples for a model in constant memory, and ends after an error. p is the model's preparation, or
// nil if it has none; a table then needs [Source.Numbered]. Unless labeled is set, every row gives a sample and the
// target may be absent. If it is set, rows of a table whose target is missing are left out.
func (s *Source) Batches(ctx context.Context, p *table.Preparation, labeled bool) iter.Seq2[data.Batch, error] {
	switch {
	case s.Format() == LIBSVM:
		return convert(s.reader(labeled).Batches(ctx, s.stream, s.name), func(b data.Batch) (_ data.Batch, err error) {
			if p != nil {
				b.X, err = p.ApplyNumbered(ctx, b, s.name)
			}
			return b, err
		})
	case p == nil:
		return func(yield func(data.Batch, error) bool) {
			yield(data.Batch{}, s.newFileError("this is a table, but the model takes numbered features, as in LIBSVM text"))
		}
	}
	return convert(s.tables(ctx, p.Names(), true), func(t *table.Table) (data.Batch, error) { return s.prepare(ctx, p, t, labeled) })
}

// Numbered is [Source.Batches] for a model without a preparation, whose features are first … last. In a table, those
// are the columns that have no role and are not copied, by position; if there is a target, rows without one are left out.
func (s *Source) Numbered(ctx context.Context, first, last int, roles table.Roles) iter.Seq2[data.Batch, error] {
	if s.Format() == LIBSVM {
		return s.Batches(ctx, nil, false)
	}
	roles.Drop = slices.Concat(roles.Drop, s.options.Copy)
	return convert(s.tables(ctx, roles.Names(), true), func(t *table.Table) (data.Batch, error) {
		d, err := t.Assign(roles)
		if err != nil {
			return data.Batch{}, err
		}
		batch := data.Batch{Y: d.Y, Lines: d.Table.Lines()}
		if batch.CopiedNames, batch.Copied, err = d.Table.Copied(); err == nil {
			batch.X, err = d.Numbered(first, last)
		}
		return batch, err
	})
}

// convert yields the batch of each part that has rows, and ends after an error.
func convert[Part any](parts iter.Seq2[Part, error], batchOf func(Part) (data.Batch, error)) iter.Seq2[data.Batch, error] {
	return func(yield func(data.Batch, error) bool) {
		for part, err := range parts {
			var batch data.Batch
			if err == nil {
				batch, err = batchOf(part)
			}
			if err != nil {
				yield(data.Batch{}, err)
				return
			}
			if batch.X.Len() > 0 && !yield(batch, nil) {
				return
			}
		}
	}
}

func (s *Source) prepare(ctx context.Context, p *table.Preparation, t *table.Table, labeled bool) (batch data.Batch, err error) {
	if labeled {
		d, err := p.Assign(t)
		if err != nil {
			return batch, err
		}
		t, batch.Y = d.Table, d.Y
	}
	batch.Lines = t.Lines()
	if batch.CopiedNames, batch.Copied, err = t.Copied(); err == nil {
		batch.X, err = p.Apply(ctx, t, s.options.Threads)
	}
	return batch, err
}

func (s *Source) newFileError(cause string) error {
	return &data.Error{File: s.name, Err: errors.New(cause)}
}

func (s *Source) reader(labeled bool) data.Reader {
	return data.Reader{Threads: s.options.Threads, Encoding: s.options.Encoding, Unlabeled: !labeled, MultiLabel: s.options.MultiLabel, Lines: true}
}
