package kerneltree

import (
	"cmp"
	"slices"

	"github.com/mercer-ml/mercer/kernel"
)

// Series stands for the kernel s[0] + s[1]·⟨x,z⟩ + s[2]·⟨x,z⟩².
type Series [3]float64

// PowerSeries reports false if k is not such a kernel.
func PowerSeries[S any](k kernel.Kernel[S]) (s Series, ok bool) {
	switch k := any(k).(type) {
	case kernel.Linear:
		return Series{0, 1}, true
	case kernel.Polynomial:
		return multiplySeries(slices.Repeat([]Series{{k.Coef0, cmp.Or(k.Gamma, 1)}}, k.Degree))
	case kernel.Affine[S]:
		s, ok = PowerSeries(k.Kernel)
		return Series{k.Factor*s[0] + k.Offset, k.Factor * s[1], k.Factor * s[2]}, ok
	case kernel.Power[S]:
		if s, ok = PowerSeries(k.Kernel); ok {
			return multiplySeries(slices.Repeat([]Series{s}, k.Exponent))
		}
	case kernel.Product[S]:
		if factors, ok := listSeries(k); ok {
			return multiplySeries(factors)
		}
	case kernel.Sum[S]:
		terms, ok := listSeries(k)
		for _, t := range terms {
			s = Series{s[0] + t[0], s[1] + t[1], s[2] + t[2]}
		}
		return s, ok
	}
	return s, false
}

func listSeries[S any](kernels []kernel.Kernel[S]) (all []Series, ok bool) {
	all = make([]Series, len(kernels))
	for i, k := range kernels {
		if all[i], ok = PowerSeries(k); !ok {
			break
		}
	}
	return all, ok
}

func multiplySeries(factors []Series) (Series, bool) {
	s := Series{1}
	for _, t := range factors {
		if s[2]*t[2] != 0 || s[1]*t[2] != 0 || s[2]*t[1] != 0 {
			return s, false
		}
		s = Series{s[0] * t[0], s[0]*t[1] + s[1]*t[0], s[0]*t[2] + s[1]*t[1] + s[2]*t[0]}
	}
	return s, true
}
