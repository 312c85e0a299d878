// Package backend selects where kernel values are computed. Training, prediction, feature maps and Mercer's test all
// get their kernel matrices from [New].
package backend

import (
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/kernel"
)

// Backend computes the values of one kernel.
type Backend[S any] interface {
	// Matrix binds the kernel to training samples, which must be valid for it.
	Matrix(x data.Samples[S], pool *parallel.Pool) (gram.Source, error)
	// Evaluator binds the kernel to a model's vectors. groupEnds splits them into runs that appear in the same sums.
	Evaluator(vectors data.Samples[S], sums []gram.Sum, groupEnds []int) (gram.Evaluator[S], error)
}

// New returns the back end for a resolved kernel.
func New[S any](k kernel.Kernel[S]) Backend[S] { return cpu[S]{k} }

// cpu computes on the tiles of package gram.
type cpu[S any] struct{ kernel kernel.Kernel[S] }

func (c cpu[S]) Matrix(x data.Samples[S], pool *parallel.Pool) (gram.Source, error) {
	return gram.NewTiledSource(c.kernel, x, pool), nil
}

func (c cpu[S]) Evaluator(vectors data.Samples[S], sums []gram.Sum, groupEnds []int) (gram.Evaluator[S], error) {
	return gram.NewExpansion(c.kernel, vectors, sums, groupEnds), nil
}
