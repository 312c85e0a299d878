package bench

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/source"
	"github.com/mercer-ml/mercer/data/table"
)

func readSuite() suite {
	s := suite{
		name: "read", title: "Reading",
		legend: "The median speed at which the Go API reads a set's training file, from the system's cache into memory.",
		tables: [][]string{{"MB", "MB/s"}},
	}
	add := func(name string, write format, problems ...problem) {
		for _, p := range problems {
			s.cases = append(s.cases, benchCase{name + "-" + p.name, func(ctx context.Context, l *runner) (row, error) {
				return readSpeed(ctx, l, p.dataset(), write)
			}})
		}
	}
	add("libsvm", nil, ijcnn1, a9a, reuters, fashion06)
	add("csv", writeCSV, ijcnn1, a9a, fashion06)
	add("csv-words", writeWords, ijcnn1)
	return s
}

// readSpeed times a set in the given format, or as it is if that is nil.
func readSpeed(ctx context.Context, l *runner, d dataset, write format) (r row, err error) {
	set, err := l.load(ctx, d)
	if err != nil {
		return r, err
	}
	path := set.files.train
	if write != nil {
		path = l.path("rows")
		if err := writeFile(path, func(w io.Writer) error { return write(w, set.train) }); err != nil {
			return r, err
		}
	}
	info, err := os.Stat(path)
	if err != nil {
		return r, err
	}
	t, err := measureMedians(ctx, func() error { return readAll(ctx, path, set.train.X.Len()) })
	if err != nil {
		return r, err
	}
	size := float64(info.Size()) / 1e6
	return row{cells: [][]cell{{number("%.1f", &size), number("%.0f", new(size/t[0].seconds))}}}, nil
}

// readAll reads a file of any format, and checks its number of rows.
func readAll(ctx context.Context, path string, expected int) error {
	s, err := source.Open(ctx, path, source.Options{})
	if err != nil {
		return err
	}
	defer s.Close()
	var y data.Target
	if s.Format() == source.LIBSVM {
		batch, err := s.Samples(ctx)
		if err != nil {
			return err
		}
		y = batch.Y
	} else {
		d, err := s.Dataset(ctx, table.Roles{Target: "1"})
		if err != nil {
			return err
		}
		y = d.Y
	}
	if y.Len() != expected {
		return fmt.Errorf("read %d rows of %d", y.Len(), expected)
	}
	return nil
}
