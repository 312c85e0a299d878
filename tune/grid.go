package tune

import (
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer"
)

// Grid lists values for some parameters, and a search tries every combination. The others stay as the method and the
// kernel have them. It is an error to list a parameter that those fix or lack, except Degree, which replaces that of a
// [kernel.Polynomial].
type Grid struct {
	C, Gamma, Nu, Epsilon []float64
	Degree                []int

	// isLIBSVM drops the lists that don't apply, and keeps accuracy as the default metric, as in LIBSVM's grid.py.
	isLIBSVM bool
}

// MaxPoints is the maximum number of points in a grid.
const MaxPoints = 100_000

// LIBSVMGrid returns the 110 points of LIBSVM's guide: C = 2⁻⁵, 2⁻³ … 2¹⁵ and gamma = 2³, 2¹ … 2⁻¹⁵. It leaves out a
// parameter that is fixed or lacking, and takes nu = 0.05, 0.1, 0.2 … 0.9 for a method that has no C to search.
func LIBSVMGrid() *Grid {
	g := &Grid{Nu: []float64{0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9}, isLIBSVM: true}
	for power := -5; power <= 15; power += 2 {
		g.C = append(g.C, math.Ldexp(1, power))
	}
	for power := 3; power >= -15; power -= 2 {
		g.Gamma = append(g.Gamma, math.Ldexp(1, power))
	}
	return g
}

// listPoints returns every combination once.
func (g *Grid) listPoints(free [parameterCount]bool) ([]mercer.Point, error) {
	lists := [parameterCount][]float64{cost: g.C, gamma: g.Gamma, nu: g.Nu, epsilon: g.Epsilon}
	for _, d := range g.Degree {
		lists[degree] = append(lists[degree], float64(d))
	}
	points := []mercer.Point{{}}
	for p := range parameterCount {
		values := slices.Compact(slices.Sorted(slices.Values(lists[p])))
		switch {
		case len(values) == 0, g.isLIBSVM && (!free[p] || p == nu && free[cost]):
			continue
		case !free[p]:
			return nil, fmt.Errorf("the grid has values of %v, but the method and the kernel fix it or have none", p)
		case len(values)*len(points) > MaxPoints:
			return nil, fmt.Errorf("the grid has more than %d points", MaxPoints)
		}
		var crossed []mercer.Point
		for _, point := range points {
			for _, value := range values {
				if !(value > 0 || value == 0 && p == epsilon) || math.IsInf(value, 0) || p == nu && value > 1 {
					return nil, fmt.Errorf("the grid has %v = %v, which is out of range", p, value)
				}
				p.set(&point, value)
				crossed = append(crossed, point)
			}
		}
		points = crossed
	}
	return points, nil
}
