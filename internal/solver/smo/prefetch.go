package smo

import (
	"context"
	"math"

	"github.com/mercer-ml/mercer/internal/compute/gram"
)

// minOnDemandRowCycles is the cost of a row, in cycles, below which asking for it alone takes longer than computing a few unused ones.
const minOnDemandRowCycles = 1000

// prefetchRows computes the rows that are sure to be needed: those of the free variables, or of all. If rows come in batches,
// it adds those of the maximal violators, and fixes the other variables for this round.
func (p *subproblem[T]) prefetchRows(ctx context.Context, all bool) error {
	all = all || p.traits.Cost*float64(len(p.variables)) < minOnDemandRowCycles
	for i, v := range p.variables {
		if p.rows[i] == nil && v.block >= 0 && (all || p.isFree(i)) {
			p.request(i)
		}
	}
	if p.traits.Batched && !all {
		lo := 0
		for _, hi := range p.ends {
			p.requestViolatorRows(lo, hi)
			lo = hi
		}
		for i, row := range p.rows {
			if row == nil {
				p.upMask[i], p.lowMask[i] = -maskValue, maskValue
			}
		}
	}
	return p.compute(ctx)
}

// requireRow makes p.rows[i] available.
func (p *subproblem[T]) requireRow(ctx context.Context, i int) error {
	if p.rows[i] != nil {
		return nil
	}
	p.request(i)
	return p.compute(ctx)
}

// requestViolatorRows asks for a batch of the missing rows among one group's slots, unless its maximal violating pair has
// rows already. The batch grows with the rows computed so far, as the estimate of the bias becomes reliable.
func (p *subproblem[T]) requestViolatorRows(lo, hi int) {
	const minScore = -16 // in gaps from the middle
	empty := violationBounds{math.Inf(-1), math.Inf(1)}
	computed, missing := empty, empty
	for i := lo; i < hi; i++ {
		bounds := &computed
		if p.rows[i] == nil {
			bounds = &missing
		}
		if p.upMask[i] == 0 {
			bounds.high = max(bounds.high, float64(p.score[i]))
		}
		if p.lowMask[i] == 0 {
			bounds.low = min(bounds.low, float64(p.score[i]))
		}
	}
	if missing.high <= computed.high && missing.low >= computed.low {
		return
	}
	middle, maxRows := computed.middle(), p.computed/4
	for side, masks := range [][]T{p.upMask, p.lowMask} {
		sign := float64(1 - 2*side)
		p.top.reset(0, minScore)
		violatorCount := 0
		for i := lo; i < hi; i++ {
			if score := sign * float64(p.score[i]); masks[i] == 0 && p.rows[i] == nil && score > minScore {
				p.top.push(score, i)
				violatorCount += boolToInt(score > sign*middle)
			}
		}
		p.top.keepCount = max(2, min(violatorCount/2, maxRows)/gram.TileRows) * gram.TileRows
		for _, key := range p.top.selectTop() {
			p.request(int(indexOf(key)))
		}
	}
}

// appendLikelyRows fills up a batch of rows that the cache lacks with those of the samples nearest to a violation, and gives
// them moves of zero. A small batch takes as long as a full one, since it is bound by reading every column.
func (r *runner[T]) appendLikelyRows(bounds []violationBounds, rows []int32, moves []float64) ([]int32, []float64) {
	const minBatchRows = 36
	newCount := 0
	for _, sample := range rows {
		newCount += boolToInt(!r.isRowRequested[sample])
		r.isRowRequested[sample] = true
	}
	extraCount := max(minBatchRows-newCount, (gram.TileRows-newCount%gram.TileRows)%gram.TileRows)
	if newCount == 0 || extraCount == 0 {
		return rows, moves
	}
	a := &r.active
	r.top.reset(extraCount, -bounds[0].gap())
	for position, sample := range a.samples {
		if r.isRowRequested[sample] {
			continue
		}
		violation := math.Inf(-1)
		for l := range r.Blocks {
			middle := bounds[r.groupOf(l)].middle()
			violation = max(violation, a.upOffsets[l][position]-a.outputs[position]-middle, a.lowOffsets[l][position]+a.outputs[position]+middle)
		}
		if violation > r.top.limit {
			r.top.push(violation, position)
			r.top.raiseThreshold()
		}
	}
	for _, key := range r.top.selectTop() {
		sample := a.samples[indexOf(key)]
		rows, moves, r.isRowRequested[sample] = append(rows, sample), append(moves, 0), true
	}
	return rows, moves
}
