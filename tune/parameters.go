package tune

import (
	"cmp"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// parameter is a field of a [mercer.Point]. The order is that of the axes of a search.
type parameter int

const (
	cost parameter = iota
	gamma
	nu
	epsilon
	degree
	parameterCount
)

func (p parameter) String() string {
	return [...]string{"C", "gamma", "nu", "epsilon", "degree"}[p]
}

func (p parameter) set(point *mercer.Point, value float64) {
	switch p {
	case cost:
		point.C = value
	case gamma:
		point.Gamma = value
	case nu:
		point.Nu = value
	case epsilon:
		point.Epsilon = &value
	default:
		point.Degree = int(value)
	}
}

// findFreeParameters reports which parameters the method and the kernel have, and leave at zero.
func findFreeParameters[S any](method mercer.Method, k kernel.Kernel[S]) (free [parameterCount]bool) {
	d, h := modelspec.Describe(method), modelspec.HyperparametersOf(method)
	free[cost] = d.Has("C") && h.C == 0 && h.Lambda == 0
	free[nu] = d.Has("Nu") && h.Nu == 0
	free[epsilon] = d.Has("Epsilon") && h.Epsilon == nil
	free[gamma] = slices.Contains(kernel.Gammas(k), 0)
	free[degree] = kernelspec.Lookup(k).Index(kernelspec.Degree) >= 0
	return free
}

// methodAt returns the method with the point's values.
func methodAt(method mercer.Method, p mercer.Point) mercer.Method {
	h := modelspec.HyperparametersOf(method)
	h.C, h.Nu, h.Epsilon = cmp.Or(p.C, h.C), cmp.Or(p.Nu, h.Nu), cmp.Or(p.Epsilon, h.Epsilon)
	return modelspec.Describe(method).New(h)
}

// defaultGamma returns the default value of the kernel's first free gamma.
func (s *study[S]) defaultGamma() float64 {
	if first := slices.Index(kernel.Gammas(s.kernel), 0); first >= 0 {
		return s.gammas[first]
	}
	return 0
}

// kernelAt returns the kernel with the point's values. Several free gammas keep the ratios of their defaults.
func (s *study[S]) kernelAt(p mercer.Point) kernel.Kernel[S] {
	k, part := s.kernel, -1
	if d := kernelspec.Lookup(k); p.Degree != 0 {
		values := d.Values(k)
		values[d.Index(kernelspec.Degree)] = float64(p.Degree)
		k = d.New(values).(kernel.Kernel[S])
	}
	return kernel.MapGammas(k, func(given float64) float64 {
		if part++; given != 0 {
			return given
		}
		return p.Gamma * (s.gammas[part] / s.defaultGamma())
	})
}

// compareComplexity orders points from the smoothest model to the most flexible.
func compareComplexity(a, b mercer.Point) int {
	none := new(0.0)
	return cmp.Or(cmp.Compare(a.Degree, b.Degree), cmp.Compare(a.C, b.C), cmp.Compare(b.Nu, a.Nu), cmp.Compare(a.Gamma, b.Gamma),
		cmp.Compare(*cmp.Or(b.Epsilon, none), *cmp.Or(a.Epsilon, none)))
}
