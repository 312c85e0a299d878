package parquet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// ReadDirectory is [Read] for all the files under a directory, in the lexical order of their paths. They must have the
// same columns, in any order. Names that start with a dot or an underscore, such as _SUCCESS, are ignored. A directory
// named key=value gives the files in it the column key.
func ReadDirectory(ctx context.Context, directory string, options table.Options) (*table.Table, error) {
	return input.First(batch.Decode(ctx, directory, false, newDirectoryDecoder(ctx, directory, options)))
}

// DirectoryBatches is like [ReadDirectory], but yields the rows as [Batches] does.
func DirectoryBatches(ctx context.Context, directory string, options table.Options) iter.Seq2[*table.Table, error] {
	return batch.Decode(ctx, directory, true, newDirectoryDecoder(ctx, directory, options))
}

func newDirectoryDecoder(ctx context.Context, directory string, options table.Options) batch.Decoder {
	return func(startRow func(*table.Builder) error) (*table.Builder, error) {
		names, err := listParts(directory)
		if err != nil {
			return nil, err
		}
		return newDecoder(ctx, func(visit func(*part) error) error {
			for _, name := range names {
				if err := visitPart(directory, name, visit); err != nil {
					return batch.LocateError(filepath.Join(directory, name), 0, err)
				}
			}
			return nil
		}, directory, options)(startRow)
	}
}

// listParts returns relative paths, separated by slashes.
func listParts(directory string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(directory), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		base := entry.Name()
		switch ignored := base[0] == '.' || base[0] == '_' && !strings.Contains(base, "="); {
		case base == "_delta_log" || base == ".hoodie":
			return fmt.Errorf("it has a transaction log (%s), so its files can hold deleted rows: export the table as plain Parquet", base)
		case ignored && entry.IsDir():
			return fs.SkipDir
		case !ignored && !entry.IsDir():
			names = append(names, name)
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = errors.New("it is a directory without Parquet files")
	}
	slices.Sort(names)
	return names, err
}

func visitPart(directory, name string, visit func(*part) error) error {
	filePath := filepath.Join(directory, name)
	info, err := os.Stat(filePath)
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return errors.New("a directory must hold only Parquet files, but this is not a regular file")
	}
	file, err := os.Open(filePath)
	if err != nil {
		return err
	}
	defer file.Close()
	p, err := openPart(file, info.Size())
	if err != nil {
		return fmt.Errorf("reading it as one of a directory of Parquet files: %w", err)
	}
	for segment := range strings.SplitSeq(path.Dir(name), "/") {
		key, value, found := strings.Cut(segment, "=")
		if key = unescapeSegment(key); found && !slices.ContainsFunc(p.fields, func(f field) bool { return f.name == key }) {
			p.fields = append(p.fields, newPartitionField(key, unescapeSegment(value)))
		}
	}
	return visit(p)
}

// unescapeSegment keeps a percent sign that starts no escape.
func unescapeSegment(text string) string {
	if unescaped, err := url.PathUnescape(text); err == nil {
		return unescaped
	}
	return text
}

// newPartitionField returns a field with the same value in every row. A path gives it no type.
func newPartitionField(key, value string) field {
	if value == "__HIVE_DEFAULT_PARTITION__" {
		value = ""
	}
	add := (*table.Builder).String
	if _, numeric := number.Parse(value); numeric {
		add = (*table.Builder).Text
	}
	return field{name: key, leaf: -1, add: func(b *table.Builder, _ parquet.Value) error { return add(b, value) }}
}
