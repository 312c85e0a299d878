package samples

import (
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/kernel"
)

// Copy copies samples for a model, so that it doesn't hold on to the rest of the training data.
func Copy[S any](k kernel.Kernel[S], x data.Samples[S], pool *parallel.Pool) data.Samples[S] {
	vectors, numeric := any(x).(data.Samples[data.Vector])
	if !numeric {
		copies := make(data.Slice[S], x.Len())
		for i := range copies {
			copies[i] = x.At(i)
		}
		return copies
	}
	if _, isPrecomputed := any(k).(kernel.Precomputed); isPrecomputed {
		serials := make(data.Slice[data.Vector], x.Len())
		for i := range serials {
			serials[i] = data.Vector{Index: []int{0}, Value: []float64{float64(kernel.Serial(vectors.At(i)))}}
		}
		vectors = serials
	}
	buffer.ReleaseIdlePages(Bytes(vectors))
	return any(data.CollectOn(vectors, pool.Threads()).AsPadded()).(data.Samples[S])
}

// Bytes returns the memory of numeric samples, and 0 for any others.
func Bytes[S any](x data.Samples[S]) (bytes int) {
	if vectors, numeric := any(x).(data.Samples[data.Vector]); numeric {
		for i := range x.Len() {
			v := vectors.At(i)
			bytes += 8 * (len(v.Index) + len(v.Value) + 1)
		}
	}
	return bytes
}
