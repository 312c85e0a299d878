package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/source"
	"github.com/mercer-ml/mercer/feature"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/kernel"
)

// mapFlags are those of a command that writes a row of numbers for each row of a file.
type mapFlags struct {
	studyFlags
	output, format string
}

func (f *mapFlags) add(cmd *cobra.Command) {
	addOutput(cmd, &f.output)
	addChoice(cmd, cmd.Flags(), &f.format, "format", "format of the output (default: csv)", "csv", "libsvm")
	f.studyFlags.add(cmd)
}

func (a *app) mapOptions() feature.Options {
	return feature.Options{Memory: a.availableMemory(), Threads: a.threads}
}

// namedMap is a map with a name for each feature.
type namedMap struct {
	feature.Map[data.Vector]
	name func(feature int) string
	// serials starts each row of LIBSVM text with its number, as a precomputed kernel needs.
	serials bool
}

func numbered(prefix string) func(int) string {
	return func(feature int) string { return prefix + strconv.Itoa(feature) }
}

// mapFile writes the map that build makes for a file's rows. k may be nil.
func (a *app) mapFile(ctx context.Context, f *mapFlags, k kernel.Numeric, path string, build func(*study) (namedMap, error)) error {
	if err := cmp.Or(checkExtension(f.output, cmp.Or(source.Format(f.format), source.CSV)), a.checkOutput(f.output, path)); err != nil {
		return err
	}
	s, err := a.loadStudy(ctx, &f.studyFlags, k, path)
	if err != nil {
		return err
	}
	m, err := build(s)
	if err != nil {
		return s.locateError(err)
	}
	size, write := m.Bytes(s.x), s.writeText
	if f.format != "libsvm" {
		size, write = 8*float64(s.x.Len()+1)*float64(m.Dimension()), s.writeCSV
	}
	// Rows are written as they come, but nobody wants terabytes by accident.
	if limit := float64(cmp.Or(a.memory, feature.DefaultMemory)); size > limit {
		return fmt.Errorf("%w (--memory sets the limit)", &feature.SizeError{Rows: s.x.Len(), Dimension: m.Dimension(), Bytes: size, Limit: limit})
	}
	return a.write(ctx, f.output, func(w io.Writer) error {
		if f.format != "libsvm" {
			if err := m.writeHeader(w); err != nil {
				return err
			}
		}
		first := 0
		for block, err := range feature.Blocks(ctx, m.Map, s.x, a.mapOptions()) {
			if err != nil {
				return s.locateError(err)
			}
			rows := rowRange{block, first, 0, block.Len()}
			if err := rows.writeInParallel(w, parallel.New(a.threads), int(size/8)/s.x.Len(), func(w io.Writer, p rowRange) error { return write(w, m, p) }); err != nil {
				return err
			}
			first += block.Len()
		}
		return nil
	})
}

// rowRange is the rows from lo up to hi of a block, which starts at the file's row first.
type rowRange struct {
	block         *data.Matrix
	first, lo, hi int
}

func (p rowRange) Len() int             { return p.hi - p.lo }
func (p rowRange) At(i int) data.Vector { return p.block.At(p.lo + i) }

// writeInParallel formats parts of a piece side by side, since that takes far longer than computing them.
func (p rowRange) writeInParallel(w io.Writer, pool *parallel.Pool, width int, format func(io.Writer, rowRange) error) error {
	const valuesPerTask = 1 << 14
	size := 1 + valuesPerTask/(1+width)
	texts, errs := make([]bytes.Buffer, 8*pool.Threads()), make([]error, 8*pool.Threads())
	for start := p.lo; start < p.hi; start += size * len(texts) {
		pool.Ranges(min(p.hi-start, size*len(texts)), size, func(lo, hi int) {
			errs[lo/size] = format(&texts[lo/size], rowRange{p.block, p.first, start + lo, start + hi})
		})
		for i := range texts {
			if _, err := texts[i].WriteTo(w); cmp.Or(errs[i], err) != nil {
				return cmp.Or(errs[i], err)
			}
		}
	}
	return nil
}

func (m namedMap) writeHeader(w io.Writer) error {
	if m.Dimension() == 0 {
		return errors.New("the map has no features")
	}
	out := csvWriter{w: w}
	for i := range m.Dimension() {
		out.text(m.name(i + 1))
	}
	return out.end()
}

func (*study) writeCSV(w io.Writer, m namedMap, p rowRange) (err error) {
	out, row := csvWriter{w: w}, make([]float64, m.Dimension())
	for i := 0; i < p.Len() && err == nil; i++ {
		clear(row)
		for feature, value := range p.At(i).NonZeros() {
			row[feature-1] = value
		}
		err = out.numbers(row...).end()
	}
	return err
}

func (s *study) writeText(w io.Writer, m namedMap, p rowRange) error {
	var x data.Samples[data.Vector] = p
	if m.serials {
		x = serialNumberedRows{p}
	}
	y := s.Y
	if y.Len() > 0 {
		y.Values = y.Values[p.first+p.lo : p.first+p.hi]
	}
	return data.Write(w, x, y)
}

// serialNumberedRows puts each row's number in front of it as feature 0.
type serialNumberedRows struct{ rowRange }

func (s serialNumberedRows) At(i int) data.Vector {
	v := data.Vector{Index: []int{0}, Value: []float64{float64(s.first + s.lo + i + 1)}}
	for feature, value := range s.rowRange.At(i).NonZeros() {
		v.Index, v.Value = append(v.Index, feature), append(v.Value, value)
	}
	return v
}
