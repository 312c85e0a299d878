// Package data holds samples and their targets, reads them from files, and scales them.
//
// Features are numbered from 1, as in LIBSVM's files and in x₁, x₂, …. A sparse sample may also use feature 0. A
// number is an identity: it means the same feature in every sample, file and model.
package data

// Samples is an indexed collection of samples of any type. It must be safe for concurrent reads.
type Samples[S any] interface {
	Len() int
	At(i int) S
}

// Slice presents a Go slice as Samples.
type Slice[S any] []S

// Len returns the number of samples.
func (s Slice[S]) Len() int { return len(s) }

// At returns sample i.
func (s Slice[S]) At(i int) S { return s[i] }

// Subset returns the given rows of x, in that order. It copies neither x nor rows.
func Subset[S any](x Samples[S], rows []int) Samples[S] { return subset[S]{x, rows} }

type subset[S any] struct {
	all  Samples[S]
	rows []int
}

func (s subset[S]) Len() int   { return len(s.rows) }
func (s subset[S]) At(i int) S { return s.all.At(s.rows[i]) }

// Span returns the rows of x from lo up to hi, without copying them.
func Span[S any](x Samples[S], lo, hi int) Samples[S] { return span[S]{x, lo, hi} }

type span[S any] struct {
	all    Samples[S]
	lo, hi int
}

func (s span[S]) Len() int   { return s.hi - s.lo }
func (s span[S]) At(i int) S { return s.all.At(s.lo + i) }
