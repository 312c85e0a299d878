package source

import (
	"context"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/data/table/arff"
	"github.com/mercer-ml/mercer/data/table/jsonl"
	"github.com/mercer-ml/mercer/data/table/npy"
	"github.com/mercer-ml/mercer/data/table/parquet"
	"github.com/mercer-ml/mercer/data/table/xlsx"
	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/spill"
)

// tables yields a table in batches if streamed is set, and otherwise whole.
func (s *Source) tables(ctx context.Context, expect []string, streamed bool) iter.Seq2[*table.Table, error] {
	if s.Format().needsRandomAccess() {
		return s.storedTables(ctx, expect, streamed)
	}
	return s.decode(ctx, s.stream, expect, streamed)
}

// storedTables is tables by way of a file, so that each pass starts again.
func (s *Source) storedTables(ctx context.Context, expect []string, streamed bool) iter.Seq2[*table.Table, error] {
	if s.isDirectory {
		return s.decode(ctx, nil, expect, streamed)
	}
	return func(yield func(*table.Table, error) bool) {
		if file, err := s.stored(); err != nil {
			yield(nil, &data.Error{File: s.name, Err: err})
		} else {
			s.decode(ctx, io.NewSectionReader(file, 0, file.Size()), expect, streamed)(yield)
		}
	}
}

// decode takes an [io.SectionReader] if the format needs random access, and no reader for a directory.
func (s *Source) decode(ctx context.Context, r io.Reader, expect []string, streamed bool) iter.Seq2[*table.Table, error] {
	options := s.options.Options
	if options.Expect == nil {
		options.Expect = expect
	}
	if s.labels != nil { // A name that is expected but absent would make the header look like data.
		options.Expect = slices.DeleteFunc(slices.Clone(options.Expect), func(name string) bool {
			return name == table.JoinNames(s.labels.names...) || slices.Contains(s.labels.names, name)
		})
	}
	tables := func(yield func(*table.Table, error) bool) {
		if streamed {
			s.readBatches(ctx, r, options)(yield)
		} else {
			yield(s.readTable(ctx, r, options))
		}
	}
	if s.labels != nil {
		return s.joinLabels(ctx, tables, streamed)
	}
	return tables
}

func (s *Source) readTable(ctx context.Context, r io.Reader, options table.Options) (*table.Table, error) {
	if s.isDirectory {
		return parquet.ReadDirectory(ctx, s.name, options)
	}
	switch file, _ := r.(*io.SectionReader); s.Format() {
	case Parquet:
		return parquet.Read(ctx, file, file.Size(), s.name, options)
	case Excel:
		return xlsx.Read(ctx, file, file.Size(), s.name, xlsx.Options{Options: options, Sheet: s.options.Sheet})
	case JSONLines:
		return jsonl.Read(ctx, file, file.Size(), s.name, options)
	case NumPy:
		return npy.ReadWith(ctx, r, s.name, options)
	case ARFF:
		return arff.Read(ctx, r, s.name, options)
	default:
		return table.Read(ctx, r, s.name, options)
	}
}

func (s *Source) readBatches(ctx context.Context, r io.Reader, options table.Options) iter.Seq2[*table.Table, error] {
	if s.isDirectory {
		return parquet.DirectoryBatches(ctx, s.name, options)
	}
	switch file, _ := r.(*io.SectionReader); s.Format() {
	case Parquet:
		return parquet.Batches(ctx, file, file.Size(), s.name, options)
	case Excel:
		return xlsx.Batches(ctx, file, file.Size(), s.name, xlsx.Options{Options: options, Sheet: s.options.Sheet})
	case JSONLines:
		return jsonl.Batches(ctx, file, file.Size(), s.name, options)
	case NumPy:
		return npy.BatchesWith(ctx, r, s.name, options)
	case ARFF:
		return arff.Batches(ctx, r, s.name, options)
	default:
		return table.Batches(ctx, r, s.name, options)
	}
}

// store returns the content as a file: the one that was opened if that will do, and otherwise a temporary copy.
func (s *Source) store() (*io.SectionReader, error) {
	if !input.IsRegularFile(s.origin) || (s.Format() == Parquet || s.Format() == Excel) && s.stream.Compressed {
		var err error
		if s.temp, err = spill.NewTemp(); err != nil {
			return nil, err
		}
		size, err := io.Copy(s.temp, s.stream)
		return io.NewSectionReader(s.temp, 0, size), err
	}
	file := s.origin.(*os.File)
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(file, s.start, info.Size()-s.start), nil
}
