package smo

import (
	"context"
	"math"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// SMO converges slowly on an ill-conditioned problem, as a large C or a kernel matrix of low rank gives. A projected
// Newton step moves all the free variables at once. It is taken only after the SMO steps have cost as much as it will,
// so that it at most doubles the time of a well-conditioned problem.

func newtonStepCycles(free int) float64 {
	m := float64(free)
	return 20_000 + m*m*(30+m/20)
}

// takeNewtonStepIfDue takes the cycles that steps have taken since the last call. It reports whether it moved any variable.
func (p *subproblem[T]) takeNewtonStepIfDue(ctx context.Context, cycles float64) (bool, error) {
	p.cyclesSinceNewtonStep += cycles
	free := p.free[:0]
	for i := range p.variables {
		if p.isFree(i) {
			free = append(free, i)
		}
	}
	if p.free = free; len(free) < 3 || len(free) > p.maxNewtonVariables || p.cyclesSinceNewtonStep < newtonStepCycles(len(free)) {
		return false, nil
	}
	p.cyclesSinceNewtonStep = 0
	for _, i := range free {
		if err := p.requireRow(ctx, i); err != nil {
			return false, err
		}
	}
	return p.takeNewtonStep(free), nil
}

// projectedNewton finds Newton's direction while linear constraints are added one by one.
type projectedNewton struct {
	factor    *linalg.Cholesky
	direction []float64
	// normals are the constraints' images under the inverse matrix, made orthonormal in its inner product.
	normals linalg.Matrix
}

// constrain keeps the sum of the variables from lo up to hi as it is.
func (f *projectedNewton) constrain(lo, hi int) {
	sum := func(v []float64) (total float64) {
		for _, value := range v[lo:hi] {
			total += value
		}
		return total
	}
	normal, overlaps := make([]float64, len(f.direction)), make([]float64, len(f.normals))
	for i := lo; i < hi; i++ {
		normal[i] = 1
	}
	f.factor.Solve(normal[:len(f.factor.R)])
	for k, other := range f.normals {
		overlaps[k] = -sum(other)
	}
	r := simd.For[float64]()
	r.AddRows(normal, f.normals, 0, overlaps)
	if length := sum(normal); length > 0 {
		r.Affine(normal, 1/math.Sqrt(length), 0)
		f.normals = append(f.normals, normal)
		r.AddRows(f.direction, f.normals[len(f.normals)-1:], 0, []float64{-sum(f.direction) / math.Sqrt(length)})
	}
}

// takeNewtonStep follows the Newton direction, and projects it at each bound that it reaches. The matrix may be
// singular and the direction inexact, so an exact line search along the whole move follows.
func (p *subproblem[T]) takeNewtonStep(free []int) bool {
	m, rows := len(free), make([][]T, len(free))
	hessian, slopes := linalg.New(m, m), make([]float64, simd.Padded(m))
	ridge := math.Sqrt(float64(m)) * max(4*p.traits.RoundingError/p.traits.MaxAbsValue, 0x1p12*simd.Roundoff[float64]())
	for a, i := range free {
		rows[a], slopes[a] = p.rows[i], float64(p.score[i])*p.unit
		if p.slack >= 0 {
			slopes[a] -= float64(p.score[p.slack]) * p.unit
		}
		for b := a; b < m; b++ {
			hessian[a][b] = float64(rows[a][free[b]])
		}
		hessian[a][a] *= 1 + ridge
	}
	f := projectedNewton{factor: linalg.Factor(hessian, nil, nil), direction: append([]float64(nil), slopes...)}
	if len(f.factor.R) < m {
		return false // The kernel is indefinite.
	}
	f.factor.Solve(f.direction[:m])
	groups := p.groupsOf(free)
	for _, g := range groups {
		f.constrain(g[0], g[1])
	}
	moves := p.followProjectedPath(&f, free, groups)

	change := make([]float64, len(p.score))
	p.AddRows(change, rows, 0, moves)
	var slope, curvature float64
	for a, i := range free {
		slope, curvature = slope+moves[a]*slopes[a], curvature+moves[a]*change[i]
	}
	if !(slope > 0) {
		return false
	}
	length := slope / max(curvature, slope)
	for a, i := range free {
		p.set(i, p.clippedValue(i, length*moves[a]))
	}
	for i, c := range change {
		p.score[i] -= T(length * c / p.unit)
	}
	return true
}

// groupsOf returns the ranges of free that have a fixed sum.
func (p *subproblem[T]) groupsOf(free []int) (groups [][2]int) {
	lo := 0
	for _, end := range p.ends {
		hi := lo
		for hi < len(free) && free[hi] < end {
			hi++
		}
		if hi > lo && p.slack < 0 {
			groups = append(groups, [2]int{lo, hi})
		}
		lo = hi
	}
	return groups
}

// followProjectedPath returns feasible moves along the projected direction.
func (p *subproblem[T]) followProjectedPath(f *projectedNewton, free []int, groups [][2]int) []float64 {
	const maxProjections = 100
	moves, stopped, d := make([]float64, len(free)), make([]bool, len(free)), f.direction
	for range maxProjections {
		for a := range free {
			if stopped[a] {
				d[a] = 0
			}
		}
		// Rounding errors must not leak into the fixed sums.
		for _, g := range groups {
			var sum, count float64
			for a := g[0]; a < g[1]; a++ {
				if !stopped[a] {
					sum, count = sum+d[a], count+1
				}
			}
			for a := g[0]; a < g[1]; a++ {
				if !stopped[a] {
					d[a] -= sum / count
				}
			}
		}
		length, first := 1.0, -1
		for a, i := range free {
			if remaining := p.distanceToBound(i, d[a]) - moves[a]; d[a] != 0 && remaining/d[a] < length {
				length, first = max(0, remaining/d[a]), a
			}
		}
		if first < 0 {
			for a := range free {
				moves[a] += d[a]
			}
			break
		}
		last := p.distanceToBound(free[first], d[first])
		for a := range free {
			moves[a], d[a] = moves[a]+length*d[a], (1-length)*d[a]
		}
		moves[first], stopped[first] = last, true
		f.constrain(first, first+1)
	}
	return moves
}
