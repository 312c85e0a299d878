// Package feature maps samples to the vectors that a kernel stands for, so that ⟨φ(x), φ(z)⟩ = k(x, z).
//
// [Exact] and [Full] write out the finite map of a polynomial kernel, and [Monomials] its unweighted terms. [Eigen] is
// exact for any valid kernel on a given sample. [Nystrom] and [Fourier] approximate a kernel with as many features as
// you choose. [Gram] gives the kernel matrix itself.
//
// Kernels are used as they are given. Call kernel.Resolve first to have their widths chosen from the data.
package feature

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// Map takes samples to vectors. The maps of this package are immutable and safe for concurrent use.
type Map[S any] interface {
	// Dimension returns the number of features, which are numbered from 1.
	Dimension() int
	// Bytes returns the size of what Lift would return for x, without computing it. Vectors must be well formed.
	Bytes(x data.Samples[S]) float64
	// Lift returns a row for each sample, or a [*SizeError], before any work, if they would not fit in memory.
	Lift(ctx context.Context, x data.Samples[S], options Options) (*data.Matrix, error)
}

// DefaultMemory is the limit that applies if Options.Memory is zero.
const DefaultMemory = 2 << 30

// Options bounds the resources of one call.
type Options struct {
	Memory  int64 // in bytes; zero means DefaultMemory
	Threads int   // zero means all
}

func (o Options) limit() float64 { return float64(min(cmp.Or(o.Memory, DefaultMemory), math.MaxInt)) }

func (o Options) checkMemory(rows, dimension int, bytes float64) error {
	if bytes > o.limit() {
		return &SizeError{Rows: rows, Dimension: dimension, Bytes: bytes, Limit: o.limit()}
	}
	return nil
}

// SizeError is the refusal of a lift that would not fit in memory.
type SizeError struct {
	Rows, Dimension int
	Bytes, Limit    float64
}

func (e *SizeError) Error() string {
	return fmt.Sprintf("%d rows of %d features need %s, and the memory limit is %s",
		e.Rows, e.Dimension, formatBytes(e.Bytes), formatBytes(e.Limit))
}

func formatBytes(bytes float64) string {
	units := []string{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"}
	for ; bytes >= 1024 && len(units) > 1; units = units[1:] {
		bytes /= 1024
	}
	return fmt.Sprintf("%.4g %s", bytes, units[0])
}

func denseBytes(rows, dimension int) float64 { return 8 * float64(rows) * float64(dimension) }

// Blocks lifts x a few rows at a time, in order, so that a result of any length can be written out in fixed memory.
// The sequence ends at the first error.
func Blocks[S any](ctx context.Context, m Map[S], x data.Samples[S], options Options) iter.Seq2[*data.Matrix, error] {
	const blockBytes, blockRows = 64 << 20, 4096
	return func(yield func(*data.Matrix, error) bool) {
		for start, rows := 0, blockRows; start < x.Len(); start += rows {
			rows = min(2*rows, blockRows, x.Len()-start)
			for rows > 1 && m.Bytes(data.Span(x, start, start+rows)) > min(blockBytes, options.limit()) {
				rows /= 2
			}
			block, err := m.Lift(ctx, data.Span(x, start, start+rows), options)
			if !yield(block, offsetRowError(err, start)) || err != nil {
				return
			}
		}
	}
}

// RowError is an error in one sample.
type RowError = data.RowError

func offsetRowError(err error, by int) error {
	if rowError, ok := errors.AsType[*RowError](err); ok {
		return &RowError{Row: rowError.Row + by, Err: rowError.Err}
	}
	return err
}

var errOverflow = errors.New("a value overflows float64 or is undefined: scale the data, or lower the degree")

func checkFinite(row int, values []float64) error {
	for _, value := range values {
		if !(math.Abs(value) <= math.MaxFloat64) {
			return &RowError{Row: row, Err: errOverflow}
		}
	}
	return nil
}

// runRanges calls body on ranges of at most size rows, and returns the error of the first range that has one.
func runRanges(ctx context.Context, pool *parallel.Pool, rows, size int, body func(lo, hi int) error) error {
	errs := make([]error, (rows+size-1)/size)
	pool.Ranges(rows, size, func(lo, hi int) {
		if errs[lo/size] = ctx.Err(); errs[lo/size] == nil {
			errs[lo/size] = body(lo, hi)
		}
	})
	return cmp.Or(errs...)
}
