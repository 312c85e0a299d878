package gram

import (
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// vectorMap transforms a sample. The result may use the memory of buf.
type vectorMap func(v data.Vector, buf *data.Vector) data.Vector

// selectFeatures returns the map that keeps only the given features, which are in ascending order.
func selectFeatures(features []int) vectorMap {
	return func(v data.Vector, buf *data.Vector) data.Vector {
		buf.Index, buf.Value = buf.Index[:0], buf.Value[:0]
		if v.Index == nil && len(features) <= len(v.Value) { // A dense sample needs no search.
			for _, feature := range features {
				if value := v.ValueOf(feature); value != 0 {
					buf.Index, buf.Value = append(buf.Index, feature), append(buf.Value, value)
				}
			}
			return *buf
		}
		for feature, value := range v.NonZeros() {
			if _, found := slices.BinarySearch(features, feature); found {
				buf.Index, buf.Value = append(buf.Index, feature), append(buf.Value, value)
			}
		}
		return *buf
	}
}

// mapFeatures returns the map that applies f, which must keep zero, to every feature.
func mapFeatures(f func(float64) float64) vectorMap {
	return func(v data.Vector, buf *data.Vector) data.Vector {
		for k := range buffer.Resize(&buf.Value, len(v.Value)) {
			buf.Value[k] = f(v.Value[k])
		}
		return data.Vector{Index: v.Index, Value: buf.Value}
	}
}

func (m vectorMap) applyAll(x data.Samples[data.Vector]) data.Samples[data.Vector] {
	var mapped data.Builder
	var buf data.Vector
	for i := range x.Len() {
		mapped.Append(m(x.At(i), &buf))
	}
	return mapped.Matrix()
}

// preprocessedLayout transforms each sample before another layout loads it.
type preprocessedLayout[T simd.Float] struct {
	sampleLayout[data.Vector, T]
	transform vectorMap
	// buf and single hold one sample, so that predicting it allocates nothing.
	buf    data.Vector
	single singleSample[data.Vector]
}

// newPreprocessed compiles the inner layout for the transformed samples. It returns nil if compileInner does.
func newPreprocessed[T simd.Float](c compiler[data.Vector], transform vectorMap, compileInner func(compiler[data.Vector]) sampleLayout[data.Vector, T]) sampleLayout[data.Vector, T] {
	transformed := newCompiler(transform.applyAll(c.x), c.pool)
	transformed.acceptsQueries, transformed.acceptsAnyValues = c.acceptsQueries, c.acceptsAnyValues
	inner := compileInner(transformed)
	if inner == nil {
		return nil
	}
	return &preprocessedLayout[T]{sampleLayout: inner, transform: transform}
}

func (f *preprocessedLayout[T]) newQueryLayout() sampleLayout[data.Vector, T] {
	return &preprocessedLayout[T]{sampleLayout: f.sampleLayout.newQueryLayout(), transform: f.transform}
}

func (f *preprocessedLayout[T]) load(x data.Samples[data.Vector], pool *parallel.Pool) bool {
	if x.Len() == 1 {
		f.single.sample = f.transform(x.At(0), &f.buf)
		return f.sampleLayout.load(&f.single, pool)
	}
	return f.sampleLayout.load(f.transform.applyAll(x), pool)
}
