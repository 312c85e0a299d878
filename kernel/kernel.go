// Package kernel defines kernels: the built-in ones, ways to combine them, and the one method that yours needs.
//
// A kernel here is only a definition. Fits and predictions recognize the built-in kernels and their combinations, and
// compute them a block at a time with vector instructions; any other kernel is called through Eval.
package kernel

import "github.com/mercer-ml/mercer/data"

// Kernel measures the similarity of two samples of type S. Eval must be symmetric, deterministic and safe for
// concurrent use.
type Kernel[S any] interface {
	Eval(a, b S) float64
}

// Numeric is a kernel on dense or sparse vectors.
type Numeric = Kernel[data.Vector]

// Func is a function used as a kernel.
type Func[S any] func(a, b S) float64

// Eval calls f.
func (f Func[S]) Eval(a, b S) float64 { return f(a, b) }
