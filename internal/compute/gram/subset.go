package gram

import (
	"context"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// Subset returns the matrix of some of s's samples, which it numbers from 0 in the order given.
func Subset(s Source, samples []int32) Source { return &subsetSource{s, samples} }

type subsetSource struct {
	Source
	samples []int32
}

func (s *subsetSource) Single() Matrix[float32] { return newSubset(s.Source.Single(), s.samples) }
func (s *subsetSource) Double() Matrix[float64] { return newSubset(s.Source.Double(), s.samples) }

func (s *subsetSource) Diagonal() (diagonal []float64) {
	return gather(&diagonal, s.Source.Diagonal(), s.samples)
}

func newSubset[T simd.Float](m Matrix[T], samples []int32) Matrix[T] {
	if m == nil {
		return nil
	}
	traits := m.Traits()
	if rowError := traits.RowError; rowError != nil {
		traits.RowError = func(sample int32) float64 { return rowError(samples[sample]) }
	}
	return &subset[T]{m, samples, traits}
}

type subset[T simd.Float] struct {
	Matrix[T]
	samples []int32
	traits  Traits
}

func (s *subset[T]) Traits() Traits { return s.traits }

func (s *subset[T]) Block(ctx context.Context, dst []T, stride int, rows, cols []int32) error {
	return fillBlock(ctx, s, dst, stride, rows, cols)
}

func (s *subset[T]) Columns(cols []int32) Columns[T] {
	c := buffer.Get[subsetColumns[T]]()
	c.inner, c.samples = s.Matrix.Columns(gather(&c.cols, s.samples, cols)), s.samples
	return c
}

type subsetColumns[T simd.Float] struct {
	inner               Columns[T]
	samples, cols, rows []int32
}

func (c *subsetColumns[T]) Fill(ctx context.Context, dst [][]T, rows []int32) error {
	return c.inner.Fill(ctx, dst, gather(&c.rows, c.samples, rows))
}

func (c *subsetColumns[T]) Accumulate(ctx context.Context, dst []float64, rows []int32, coef []float64) error {
	return c.inner.Accumulate(ctx, dst, gather(&c.rows, c.samples, rows), coef)
}

func (c *subsetColumns[T]) Release() {
	c.inner.Release()
	c.inner, c.samples = nil, nil
	buffer.Put(c)
}
