package feature

import (
	"context"
	"errors"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/backend"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/kernel"
)

// Gram returns the map from s to k(x₁,s), …, k(xₙ,s). Lifting x itself gives its kernel matrix, and lifting other
// samples gives the rows that a precomputed kernel predicts from. The map keeps x, which must not change.
func Gram[S any](k kernel.Kernel[S], x data.Samples[S]) (Map[S], error) {
	if err := kernel.Validate(k); err != nil {
		return nil, err
	}
	if x == nil || x.Len() == 0 {
		return nil, errors.New("there are no samples to build the map from")
	}
	if err := checkSamples(k, x, kernel.CheckTrainingSample); err != nil {
		return nil, err
	}
	return newKernelMap(resolveUnitGammas(k), x), nil
}

func checkSamples[S any](k kernel.Kernel[S], x data.Samples[S], check func(kernel.Kernel[S], S) error) error {
	for i := range x.Len() {
		var err error
		if v, ok := any(x.At(i)).(data.Vector); ok {
			err = v.Check()
		}
		if err == nil {
			err = check(k, x.At(i))
		}
		if err != nil {
			return &RowError{Row: i, Err: err}
		}
	}
	return nil
}

// denseMap is a map whose rows are dense.
type denseMap[S any] struct {
	kernel    kernel.Kernel[S] // decides which samples are allowed
	dimension int
	// fill writes a row for each sample to dst.
	fill func(ctx context.Context, dst []float64, x data.Samples[S], pool *parallel.Pool) error
}

func (m denseMap[S]) Dimension() int                  { return m.dimension }
func (m denseMap[S]) Bytes(x data.Samples[S]) float64 { return denseBytes(x.Len(), m.dimension) }

func (m denseMap[S]) Lift(ctx context.Context, x data.Samples[S], options Options) (*data.Matrix, error) {
	if err := options.checkMemory(x.Len(), m.dimension, m.Bytes(x)); err != nil {
		return nil, err
	}
	if err := checkSamples(m.kernel, x, kernel.CheckSample); err != nil {
		return nil, err
	}
	values := make([]float64, x.Len()*m.dimension)
	if err := m.fill(ctx, values, x, parallel.New(options.Threads)); err != nil {
		return nil, err
	}
	for i := range x.Len() {
		if err := checkFinite(i, values[i*m.dimension:][:m.dimension]); err != nil {
			return nil, err
		}
	}
	return data.RowMajor(x.Len(), m.dimension, values)
}

// newKernelMap is the map to a sample's kernel values with some others. With the linear kernel it multiplies by a matrix.
func newKernelMap[S any](k kernel.Kernel[S], others data.Samples[S]) denseMap[S] {
	n := others.Len()
	return denseMap[S]{k, n, func(ctx context.Context, dst []float64, x data.Samples[S], pool *parallel.Pool) error {
		// The back end copies the samples that it is given, so it gets a part of them at a time.
		size := max(n, 8192)
		for start := 0; start < x.Len() && ctx.Err() == nil; start += size {
			both := joined[S]{others, data.Span(x, start, min(start+size, x.Len()))}
			all := gram.Range(both.Len())
			matrix, err := backend.New(k).Matrix(both, pool)
			if err == nil {
				err = matrix.Double().Block(ctx, dst[start*n:], n, all[n:], all[:n])
			}
			if err != nil {
				return err
			}
		}
		return ctx.Err()
	}}
}

// joined is some samples followed by others.
type joined[S any] struct{ first, second data.Samples[S] }

func (j joined[S]) Len() int { return j.first.Len() + j.second.Len() }

func (j joined[S]) At(i int) S {
	if n := j.first.Len(); i >= n {
		return j.second.At(i - n)
	}
	return j.first.At(i)
}

// visitBlocks passes m's rows to use, a block at a time, for a map that builds on them.
func visitBlocks[S any](
	ctx context.Context, m denseMap[S], x data.Samples[S], pool *parallel.Pool, use func(start int, block rowMajorSamples) error,
) error {
	const valuesAtOnce = 1 << 22
	size := min(valuesAtOnce/m.dimension+1, x.Len())
	values := make([]float64, size*m.dimension)
	for start := 0; start < x.Len(); start += size {
		rows := min(size, x.Len()-start)
		block := rowMajorSamples{values: values[:rows*m.dimension], width: m.dimension}
		if err := m.fill(ctx, block.values, data.Span(x, start, start+rows), pool); err != nil {
			return err
		}
		if err := use(start, block); err != nil {
			return err
		}
	}
	return nil
}

// rowMajorSamples presents a matrix that is stored by rows as samples.
type rowMajorSamples struct {
	values []float64
	width  int
	index  []int // the features of every row; nil for 1, 2, 3, …
}

func (m rowMajorSamples) Len() int { return len(m.values) / m.width }
func (m rowMajorSamples) At(i int) data.Vector {
	return data.Vector{Index: m.index, Value: m.values[i*m.width:][:m.width]}
}
