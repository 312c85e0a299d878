package bench

import (
	"bufio"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"codeberg.org/sbinet/npyio"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-ml/mercer/data"
)

// A format writes labelled rows as a kind of file. A table has the labels in its first column.
type format func(w io.Writer, rows data.Batch) error

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	return errors.Join(write(buffered), buffered.Flush(), file.Close())
}

func writeText(w io.Writer, rows data.Batch) error { return data.Write(w, rows.X, rows.Y) }

func writeGzipped(w io.Writer, rows data.Batch) error {
	compressor := gzip.NewWriter(w)
	return errors.Join(writeText(compressor, rows), compressor.Close())
}

func writeZstd(w io.Writer, rows data.Batch) error {
	compressor, err := zstd.NewWriter(w)
	if err != nil {
		return err
	}
	return errors.Join(writeText(compressor, rows), compressor.Close())
}

// tabulate returns the labels and then features 1, 2, 3, … as the columns of a matrix.
func tabulate(rows data.Batch) *mat.Dense {
	last := 0
	for i := range rows.X.Len() {
		for feature := range rows.X.At(i).NonZeros() {
			last = max(last, feature)
		}
	}
	m := mat.NewDense(rows.X.Len(), 1+last, nil)
	for i, label := range rows.Y.Values {
		m.Set(i, 0, label)
		for feature, value := range rows.X.At(i).NonZeros() {
			m.Set(i, feature, value)
		}
	}
	return m
}

func columnName(j int) string { return fmt.Sprintf("x%03d", j) }

func writeCSV(w io.Writer, rows data.Batch) error {
	return writeCells(w, rows, func(_ int, v float64) string { return decimal(v) })
}

// writeWords writes CSV in which every other column is categories.
func writeWords(w io.Writer, rows data.Batch) error {
	return writeCells(w, rows, func(j int, v float64) string {
		if j%2 == 0 {
			return decimal(v)
		}
		return "level" + strconv.Itoa(int(10*v))
	})
}

func writeCells(w io.Writer, rows data.Batch, formatCell func(column int, value float64) string) error {
	m, out := tabulate(rows), csv.NewWriter(w)
	height, width := m.Dims()
	record := make([]string, width)
	for i := -1; i < height; i++ {
		for j := range record {
			if i < 0 {
				record[j] = columnName(j)
			} else {
				record[j] = formatCell(j, m.At(i, j))
			}
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func writeNumPy(w io.Writer, rows data.Batch) error { return npyio.Write(w, tabulate(rows)) }

func writeParquet(w io.Writer, rows data.Batch) error {
	m, columns := tabulate(rows), parquet.Group{}
	height, width := m.Dims()
	for j := range width {
		columns[columnName(j)] = parquet.Leaf(parquet.DoubleType)
	}
	out, record := parquet.NewWriter(w, parquet.NewSchema("rows", columns), parquet.Compression(&parquet.Snappy)), make(parquet.Row, width)
	for i := range height {
		for j, v := range m.RawRowView(i) {
			record[j] = parquet.DoubleValue(v).Level(0, 0, j)
		}
		if _, err := out.WriteRows([]parquet.Row{record}); err != nil {
			return err
		}
	}
	return out.Close()
}
