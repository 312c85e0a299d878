package libsvm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

// reduced is factor·Kernel + offset, on the given columns or, if they are nil, on all.
type reduced struct {
	Kernel
	factor, offset float64
	columns        []int
}

// reduce states k in terms of one of LIBSVM's kernels.
func reduce(k kernel.Numeric) (reduced, error) {
	expression, err := kernel.Format(k)
	if err != nil {
		return reduced{}, errors.New("LIBSVM can't compute a kernel that is written in Go")
	}
	k, err = kernel.Parse(expression) // Pointers become values.
	r, ok := reduction(k)
	if err != nil || !ok || kernel.Validate(r.numeric()) != nil {
		return reduced{}, fmt.Errorf("the kernel %s is none of LIBSVM's: linear, polynomial, RBF, sigmoid and precomputed", expression)
	}
	return r, nil
}

func reduction(k kernel.Numeric) (r reduced, ok bool) {
	r.factor = 1
	switch k := k.(type) {
	case kernel.Linear:
		r.Type = Linear
	case kernel.Precomputed:
		r.Type = Precomputed
	case kernel.RBF:
		r.Kernel = Kernel{Type: RBF, Gamma: cmp.Or(k.Gamma, 1)}
	case kernel.Sigmoid:
		r.Kernel = Kernel{Type: Sigmoid, Gamma: cmp.Or(k.Gamma, 1), Coef0: k.Coef0}
	case kernel.Polynomial:
		r.Kernel = Kernel{Polynomial, k.Degree, cmp.Or(k.Gamma, 1), k.Coef0}
	case kernel.Affine[data.Vector]:
		r, ok = reduction(k.Kernel)
		r.factor, r.offset = k.Factor*r.factor, k.Factor*r.offset+k.Offset
		return r, ok
	case kernel.Columns:
		// Clearing the other features of the support vectors hides them from an inner product, but not from a distance.
		r, ok = reduction(k.Kernel)
		nested := r.columns != nil
		r.columns = k.Features
		return r, ok && !nested && r.Type != RBF
	case kernel.Normalized[data.Vector]:
		r, ok = reduction(k.Kernel)
		peak := r.factor + r.offset
		r.factor, r.offset = r.factor/peak, r.offset/peak
		return r, ok && r.Type == RBF && peak > 0
	case kernel.Power[data.Vector]:
		r, ok = reduction(k.Kernel)
		for base, i := r, 1; ok && i < k.Exponent; i++ {
			r, ok = r.times(base)
		}
		return r, ok
	case kernel.Product[data.Vector]:
		return combine(k, reduced.times)
	case kernel.Sum[data.Vector]:
		return combine(k, reduced.plus)
	default:
		return r, false
	}
	return r, true
}

func combine(parts []kernel.Numeric, operation func(a, b reduced) (reduced, bool)) (reduced, bool) {
	r, ok := reduction(parts[0])
	for _, part := range parts[1:] {
		next, reducible := reduction(part)
		if !ok || !reducible || !slices.Equal(r.columns, next.columns) {
			return r, false
		}
		r, ok = operation(r, next)
	}
	return r, ok
}

func (r reduced) plus(other reduced) (reduced, bool) {
	r.factor, r.offset = r.factor+other.factor, r.offset+other.offset
	return r, r.Kernel == other.Kernel
}

func (r reduced) times(other reduced) (reduced, bool) {
	r, other = r.asPower(), other.asPower()
	ok := r.offset == 0 && other.offset == 0 && r.Type == other.Type
	switch r.factor *= other.factor; r.Type {
	case RBF:
		r.Gamma += other.Gamma
	case Polynomial:
		r.Degree += other.Degree
		ok = ok && r.Gamma == other.Gamma && r.Coef0 == other.Coef0
	default:
		ok = false
	}
	return r, ok
}

// asPower moves the factor and offset of a kernel of degree one inside a polynomial.
func (r reduced) asPower() reduced {
	if r.Type == Linear {
		r.Kernel = Kernel{Polynomial, 1, 1, 0}
	}
	if r.Type == Polynomial && r.Degree == 1 {
		r.Gamma, r.Coef0, r.factor, r.offset = r.factor*r.Gamma, r.factor*r.Coef0+r.offset, 1, 0
	}
	return r
}

// foldInto moves the factor, offset and columns into the functions and vectors of d.
func (r reduced) foldInto(d mercer.Definition[data.Vector]) (mercer.Definition[data.Vector], error) {
	d.Functions = slices.Clone(d.Functions)
	for i := range d.Functions {
		f := &d.Functions[i]
		f.Coef = slices.Clone(f.Coef)
		for k, coef := range f.Coef {
			f.Coef[k], f.Bias = r.factor*coef, f.Bias+r.offset*coef
			if !isFinite(f.Coef[k] + f.Bias) {
				return d, errors.New("the kernel's factor makes the coefficients overflow")
			}
		}
	}
	if r.columns != nil {
		vectors := make(data.Slice[data.Vector], d.Vectors.Len())
		for i := range vectors {
			vectors[i] = kernel.Columns{Features: r.columns}.Select(d.Vectors.At(i))
		}
		d.Vectors = vectors
	}
	return d, nil
}
