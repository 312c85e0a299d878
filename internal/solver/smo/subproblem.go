package smo

import (
	"context"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// maskValue is added to a score to keep a variable from being picked. It is finite so that it can be tagged.
const maskValue = 1e30

// subproblem is the problem restricted to a working set, laid out by slot. Scores are measured from the middle of
// their group's bounds in units of the gap, so that T's digits go where the choices are made.
type subproblem[T simd.Float] struct {
	*simd.Routines[T]
	variables []variable // The slack variable and the padding have a negative variable block.
	ends      []int      // of each group's slots

	kernelBlock[T]

	halfDiagonal              []T // of K's diagonal
	score, upMask, lowMask    []T
	value, lower, upper       []float64
	unit                      float64
	traits                    gram.Traits
	steps, maxNewtonVariables int
	free                      []int
	cyclesSinceNewtonStep     float64 // cycles that steps have taken since the last Newton step
	top                       topK

	movedSlots           []int32
	moves, sums, changes []float64
	movedRows            [][]T
}

var (
	padding = variable{block: -1}
	slack   = variable{block: -2}
)

// assignSlots gives each variable of the working set a slot.
func (p *subproblem[T]) assignSlots(s *state, m gram.Matrix[T]) {
	p.Routines, p.variables, p.ends = simd.For[T](), p.variables[:0], p.ends[:0]
	samples := p.samples[:0]
	p.close()
	add := func(v variable, position int32) {
		p.variables, samples = append(p.variables, v), append(samples, s.active.samples[position])
	}
	for g, groups := 0, s.groups(); g < groups; g++ {
		for _, v := range s.workingSet {
			if groups == 1 || int(v.block) == g {
				add(v, v.position)
			}
		}
		if s.Constraint == FixNothing {
			add(slack, s.workingSet[0].position)
		}
		for len(p.variables)%simd.Pad != 0 {
			add(padding, s.workingSet[0].position)
		}
		p.ends = append(p.ends, len(p.variables))
	}
	p.open(m, samples, slices.Index(p.variables, slack), s.Pool)
	for i := range buffer.Zeros(&p.halfDiagonal, len(samples)) {
		if p.variables[i].block >= 0 {
			p.halfDiagonal[i] = T(s.diagonal[samples[i]] / 2)
		}
	}
	p.traits, p.maxNewtonVariables = m.Traits(), int(math.Sqrt(float64(s.blockBytes()/64)))
}

// minCurvature returns the curvature that is lost in the rounding of a diagonal value.
func minCurvature[T simd.Float](diagonal T) T {
	return max(diagonal, -diagonal)*T(simd.Roundoff[T]()) + 1e-30
}

// load copies the variables and their scores.
func (p *subproblem[T]) load(s *state, bounds []violationBounds, gap float64) {
	size := len(p.variables)
	score, values := buffer.Zeros(&p.score, size), buffer.Zeros(&p.value, size)
	lower, upper := buffer.Zeros(&p.lower, size), buffer.Zeros(&p.upper, size)
	buffer.Resize(&p.upMask, size)
	buffer.Resize(&p.lowMask, size)
	p.unit = gap
	lo := 0
	for g, hi := range p.ends {
		middle := bounds[g].middle()
		for i := lo; i < hi; i++ {
			if v, sample := p.variables[i], p.samples[i]; v.block >= 0 {
				block := &s.Blocks[v.block]
				values[i], lower[i], upper[i] = s.values[v.block][sample], block.Lower[sample], block.Upper[sample]
				score[i] = T((-s.active.outputs[v.position] - block.Linear[sample] - middle) / gap)
			} else if v == slack {
				lower[i], upper[i], score[i] = -1e300, 1e300, T(-middle/gap)
			}
			p.set(i, values[i])
		}
		lo = hi
	}
}

func (p *subproblem[T]) set(i int, value float64) {
	p.value[i], p.upMask[i], p.lowMask[i] = value, -T(masks[boolToInt(value >= p.upper[i])]), T(masks[boolToInt(value <= p.lower[i])])
}

// masks is indexed by whether a variable is at a bound.
var masks = [2]float32{0, maskValue}

// isFree reports whether a slot's variable is at neither bound.
func (p *subproblem[T]) isFree(i int) bool { return p.upMask[i] == p.lowMask[i] && i != p.slack }

// solve takes steps until the gap is at most targetGap times the unit, and returns their number. Each step raises
// the variable with the highest score, and lowers the one with which that gains most.
func (p *subproblem[T]) solve(ctx context.Context, targetGap float64, limit int) (steps int, err error) {
	const checkInterval = 256 // steps between checks for cancellation and for a Newton step
	var upSlot, lowSlot int
	var move float64
	upRow, lowRow := p.halfDiagonal, p.halfDiagonal // Any rows will do for the first move, which is zero.
	for ; steps < limit && (steps%checkInterval != 0 || ctx.Err() == nil); steps++ {
		var gap, gain T
		lo := 0
		for _, hi := range p.ends {
			if score := p.score[lo:hi]; hi > lo {
				i := lo + simd.Position(p.SelectUp(score, upRow[lo:], lowRow[lo:], p.upMask[lo:], T(move/p.unit)))
				if err := p.requireRow(ctx, i); err != nil {
					return steps, err
				}
				slope, best := p.SelectLow(score, p.lowMask[lo:], p.halfDiagonal[lo:], p.rows[i][lo:], p.score[i]+p.upMask[i], p.halfDiagonal[i], minCurvature(p.halfDiagonal[i]))
				if gap = max(gap, slope); slope > 0 && best >= gain {
					gain, upSlot, lowSlot = best, i, lo+simd.Position(best)
				}
			}
			lo = hi
		}
		if !(float64(gap) > targetGap) {
			break
		}
		if p.steps++; p.steps%checkInterval == 0 {
			if moved, err := p.takeNewtonStepIfDue(ctx, checkInterval*(150+p.stepCycles()*float64(len(p.score)))); err != nil {
				return steps, err
			} else if moved {
				move = 0
				continue
			}
		}
		if err := p.requireRow(ctx, lowSlot); err != nil {
			return steps, err
		}
		upRow, lowRow = p.rows[upSlot], p.rows[lowSlot]
		if move = p.step(upSlot, lowSlot); move == 0 {
			break
		}
	}
	return steps, nil
}

// stepCycles is the cost of a step, for each variable. Its two rows come from memory if the block is large.
func (p *subproblem[T]) stepCycles() float64 {
	const arithmetic, cacheBytes = 0.5, 4 << 20
	if p.computed*len(p.variables)*simd.SizeOf[T]() < cacheBytes {
		return arithmetic
	}
	return arithmetic + gram.ReadCost*float64(simd.SizeOf[T]()) // The two overlap.
}

// relaxationFactor lengthens each step beyond the best for its own pair. As in successive over-relaxation, that gives up a
// little of the step's gain and saves about a sixth of the steps.
const relaxationFactor = 1.25

// step moves from j to i, as far as the bounds allow, and returns how much.
func (p *subproblem[T]) step(i, j int) float64 {
	// The curvature comes from the same rows that will update the scores, so that the step is sure to gain.
	a, b := p.rows[i], p.rows[j]
	curvature := max((a[i]-a[j])+(b[j]-b[i]), minCurvature(a[i])+minCurvature(b[j]))
	move := min(relaxationFactor*float64(p.score[i]-p.score[j])*p.unit/float64(curvature), p.distanceToBound(i, 1), -p.distanceToBound(j, -1))
	if !(move > 0) {
		return 0
	}
	raised, lowered := p.clippedValue(i, move), p.clippedValue(j, -move)
	if raised == p.value[i] && lowered == p.value[j] {
		return 0
	}
	p.set(i, raised)
	p.set(j, lowered)
	return move
}

// distanceToBound returns the move that takes a variable to its bound in the given direction.
func (p *subproblem[T]) distanceToBound(i int, direction float64) float64 {
	if direction > 0 {
		return p.upper[i] - p.value[i]
	}
	return p.lower[i] - p.value[i]
}

// clippedValue returns a variable's value after a move. One that reaches a bound must equal it, whatever the rounding.
func (p *subproblem[T]) clippedValue(i int, move float64) float64 {
	value, roundoffThreshold := p.value[i]+move, 0x1p-46*math.Abs(move)
	switch {
	case move >= p.distanceToBound(i, 1)-roundoffThreshold || value > p.upper[i]:
		return p.upper[i]
	case move <= p.distanceToBound(i, -1)+roundoffThreshold || value < p.lower[i]:
		return p.lower[i]
	}
	return value
}

// store writes back the variables that moved, and returns their slots and moves.
func (p *subproblem[T]) store(s *state) (slots []int32, moves []float64) {
	slots, moves = p.movedSlots[:0], p.moves[:0]
	for i, v := range p.variables {
		if sample := p.samples[i]; v.block >= 0 && p.value[i] != s.values[v.block][sample] {
			move := p.value[i] - s.values[v.block][sample]
			before := s.coef(sample)
			s.inactiveSet.recordChange(sample, before)
			s.values[v.block][sample] = p.value[i]
			s.updateBoundStatus(int(v.block), int(v.position))
			s.sumSquaredSteps += move * move
			s.recordRowError(sample, before)
			slots, moves = append(slots, int32(i)), append(moves, move)
		}
	}
	p.movedSlots, p.moves = slots, moves
	return slots, moves
}

// addOutputs updates the outputs from the block, which suffices if the working set has every active sample.
func (p *subproblem[T]) addOutputs(s *state, slots []int32, moves []float64) {
	rows := p.movedRows[:0]
	for _, slot := range slots {
		rows = append(rows, p.rows[slot])
	}
	sums := buffer.Zeros(&p.sums, len(p.variables))
	gram.AddRows(sums, rows, moves, s.Pool)
	clear(rows)
	p.movedRows = rows
	changes := buffer.Zeros(&p.changes, len(s.active.outputs))
	for i, v := range p.variables {
		if v.block >= 0 {
			changes[v.position] = sums[i]
		}
	}
	simd.Active.Double.Add(s.active.outputs, changes)
}
