package bench

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A dataset is a public or generated set, or a variant of one.
type dataset struct {
	source          string // a directory in Options.Data, or one of Fashion-MNIST, or the glosses, or the name of the generated set
	generatorConfig *generatorConfig
	rows            int // if not 0, only so many rows of each file are used
	features        int // of the glosses
	relabel         labelMap
}

// labelMap gives rows new labels, and drops those whose new label is empty. Its name is part of the cache's key.
type labelMap struct {
	name  string
	label func(old float64) string
}

// classes keeps the rows of two classes.
func classes(a, b float64) labelMap {
	return labelMap{fmt.Sprint("classes ", a, b), func(old float64) string {
		if old != a && old != b {
			return ""
		}
		return decimal(old)
	}}
}

// split makes two classes of a numeric target: 1 above the threshold and -1 elsewhere.
func split(threshold float64) labelMap {
	return labelMap{fmt.Sprint("split ", threshold), func(old float64) string {
		if old > threshold {
			return "1"
		}
		return "-1"
	}}
}

// files are a dataset's paths, as plain text in LIBSVM's format. A set with no test file is scored on its training file.
type files struct{ train, test string }

// sourceFile is one file of a set.
type sourceFile struct {
	path string
	read func(path string, emit emitter) error
}

// An emitter takes a row as its label, and its features as text. It returns errRowLimit to stop the reader.
type emitter func(label, features string) error

var errRowLimit = errors.New("enough rows")

// prepare converts a dataset, unless the cache has it from the same source files.
func (l *runner) prepare(ctx context.Context, d dataset) (files, error) {
	sourceFiles, err := l.sourceFiles(ctx, d)
	if err != nil {
		return files{}, err
	}
	key := sha256.New()
	fmt.Fprintln(key, d.rows, d.relabel.name)
	if d.features > 0 {
		fmt.Fprintln(key, d.features)
	}
	for _, o := range sourceFiles {
		if d.generatorConfig != nil {
			fmt.Fprintln(key, *d.generatorConfig)
			break
		}
		info, err := os.Stat(o.path)
		if err != nil {
			return files{}, err
		}
		fmt.Fprintln(key, info.Size(), info.ModTime().UnixNano())
	}
	dir := filepath.Join(l.Cache, fmt.Sprintf("%s-%.6x", d.source, key.Sum(nil)))
	paths := []string{filepath.Join(dir, "train.svm"), filepath.Join(dir, "test.svm")}[:len(sourceFiles)]
	for i, o := range sourceFiles {
		if err := createCached(paths[i], func(file *os.File) error { return d.convert(ctx, o, file) }); err != nil {
			return files{}, fmt.Errorf("%s: %w", o.path, err)
		}
	}
	return files{train: paths[0], test: paths[len(paths)-1]}, nil
}

// sourceFiles returns a set's training file and, if it has one, its test file.
func (l *runner) sourceFiles(ctx context.Context, d dataset) ([]sourceFile, error) {
	if d.generatorConfig != nil {
		return d.generatorConfig.sourceFiles(), nil
	}
	switch d.source {
	case fashion:
		return l.listFashionFiles(ctx, func(pixel float64) float64 { return pixel })
	case fashionReal:
		return l.listFashionFiles(ctx, func(pixel float64) float64 { return math.Sqrt(pixel / 255) })
	case glosses:
		return l.listGlossFiles(ctx, d.features)
	}
	sourceFiles := []sourceFile{{filepath.Join(l.Data, d.source, "train.svm.gz"), readText}}
	test := filepath.Join(l.Data, d.source, "test.svm.gz")
	if _, err := os.Stat(test); !errors.Is(err, fs.ErrNotExist) {
		sourceFiles = append(sourceFiles, sourceFile{test, readText})
	}
	return sourceFiles, nil
}

func (d dataset) convert(ctx context.Context, o sourceFile, out io.Writer) error {
	buffered := bufio.NewWriter(out)
	rows := 0
	err := o.read(o.path, func(label, features string) error {
		if d.relabel.label != nil {
			old, err := strconv.ParseFloat(label, 64)
			if err != nil {
				return err
			}
			if label = d.relabel.label(old); label == "" {
				return nil
			}
		}
		_, err := fmt.Fprintln(buffered, label, features)
		if rows++; rows == d.rows {
			return errRowLimit
		}
		return cmp.Or(err, ctx.Err())
	})
	if err != nil && !errors.Is(err, errRowLimit) {
		return err
	}
	return buffered.Flush()
}

func readText(path string, emit emitter) error {
	return readGzip(path, func(r io.Reader) error {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, 1<<30)
		for lines.Scan() {
			label, features, _ := strings.Cut(lines.Text(), " ")
			if err := emit(label, features); err != nil {
				return err
			}
		}
		return lines.Err()
	})
}

func readGzip(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	r, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	return read(r)
}

// createCached makes a file with write, unless it exists. An interrupted write leaves nothing under that name.
func createCached(path string, write func(*os.File) error) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
