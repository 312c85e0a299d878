package tune

import (
	"math"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/internal/samples"
)

// axis is the values that the adaptive search may give a parameter. Neighbors differ by a factor of about two.
type axis struct {
	parameter parameter
	values    []float64
	center    int
	// near and far are offsets from center: for the first round, and for a second if the first fails to beat the baseline.
	near, far []int
}

// gridIndex has an index on each axis of a searchSpace.
type gridIndex [parameterCount]int

type searchSpace []axis

// newPowerAxis returns an axis of center times powers of two.
func newPowerAxis(p parameter, center float64, below, above int, near, far []int) axis {
	a := axis{parameter: p, center: below, near: near, far: far}
	for power := -below; power <= above; power++ {
		a.values = append(a.values, math.Ldexp(center, power))
	}
	return a
}

func (c *searchState[S]) newSearchSpace(free [parameterCount]bool) (l searchSpace) {
	s := c.study
	near, centerOnly := []int{-2, 0, 2}, []int{0}
	costs, farCosts, farGammas := []int{0, 2, 4}, []int{0, 2, 4, 6, 8}, []int{-8, -6, -4, -2, 0, 2, 4, 6, 8}
	// These kernels' values are large, or grow with gamma, which acts like a large C and is as slow.
	switch d := kernelspec.Lookup(s.kernel); {
	case d == nil || !d.GrowsWithNorm:
	case d.Index(kernelspec.Gamma) < 0:
		costs, farCosts = []int{-6, -4, -2, 0}, []int{-12, -10, -8, 2}
	default:
		costs, farGammas = near, farGammas[:6]
	}
	if free[cost] {
		l = append(l, newPowerAxis(cost, c.defaultC, 20, 16, costs, farCosts))
	}
	if free[gamma] {
		l = append(l, newPowerAxis(gamma, math.Exp2(math.Round(math.Log2(s.defaultGamma()))), 16, 16, near, farGammas))
	}
	if free[nu] {
		l = append(l, s.newNuAxis(len(l) < 2))
	}
	if free[epsilon] {
		l = append(l, newPowerAxis(epsilon, c.defaultEpsilon, 10, 3, centerOnly, centerOnly))
	}
	return l
}

// newNuAxis keeps to the values that the classes' sizes make feasible.
func (s *study[S]) newNuAxis(inFirstRound bool) axis {
	limit := 1.0
	if s.method.Task() == mercer.Classification {
		_, totals := samples.SumClassWeights(s.y, s.settings.Weights)
		limit = 2 * slices.Min(totals) / (slices.Min(totals) + slices.Max(totals))
	}
	a := axis{parameter: nu, center: 10, near: []int{0}, far: []int{0}}
	if inFirstRound {
		a.near, a.far = []int{-4, -2, 0}, []int{-8, -6, -4, -2, 0, 2}
	}
	for _, share := range []float64{0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 0.9} {
		scale := math.Pow10(2 - int(math.Floor(math.Log10(share*limit)))) // Three digits are enough.
		a.values = append(a.values, math.Round(share*limit*scale)/scale)
	}
	return a
}

func (l searchSpace) pointAt(s gridIndex) (p mercer.Point, inside bool) {
	for i, a := range l {
		if s[i] < 0 || s[i] >= len(a.values) {
			return p, false
		}
		a.parameter.set(&p, a.values[s[i]])
	}
	return p, true
}

// combineOffsets returns from, moved by every combination of the offsets along the first axes.
func combineOffsets(from gridIndex, axes int, offsets func(axis int) []int) []gridIndex {
	indices := []gridIndex{from}
	for axis := range axes {
		var moved []gridIndex
		for _, s := range indices {
			for _, offset := range offsets(axis) {
				s[axis] = from[axis] + offset
				moved = append(moved, s)
			}
		}
		indices = moved
	}
	return indices
}

// listNeighbors returns the neighbors of s. The first two axes trade off along a ridge, so theirs include the diagonals.
func (l searchSpace) listNeighbors(s gridIndex, step int) []gridIndex {
	indices := combineOffsets(s, min(2, len(l)), func(int) []int { return []int{-step, 0, step} })
	for axis := 2; axis < len(l); axis++ {
		for _, offset := range []int{-step, step} {
			indices = append(indices, s)
			indices[len(indices)-1][axis] += offset
		}
	}
	return indices
}
