package smo

import (
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// minShrinkingVariables is the size of a problem up to which a step's fixed costs outweigh the rest, so that shrinking saves nothing.
const minShrinkingVariables = 256

// scheduleState decides when to shrink, reconstruct the gradient, use the full block and stop. It counts estimated
// cycles, never time, so that the solver is deterministic.
type scheduleState struct {
	// cyclesSinceReconstruction is the cycles spent since every sample was last up to date.
	cyclesSinceReconstruction float64
	// cyclesBeforeFullBlock is the cycles spent since the active samples became few enough for one block, until that is due.
	cyclesBeforeFullBlock float64
	fullBlockDue          bool
	// bestGap is the gap when it last halved, and bestGapIteration the steps until then.
	bestGap          float64
	bestGapIteration int
	// shrinkThreshold is the gap under which shrinking is next considered.
	shrinkThreshold float64
}

// workingSetSize returns the size of the next working set. A larger one wastes fewer moves, but its block should stay a small part of
// the round: the more so if kernel values are expensive and the update reads them from a cache. Values that come in batches
// need large sets until shrinking begins, by when most rows are cached.
func (r *runner[T]) workingSetSize() int {
	minSize, activePerSlot := 512, 20
	switch {
	case r.isRowRequested != nil && len(r.inactiveSet.batches) > 0:
		minSize, activePerSlot = 256, 40
	case r.isRowRequested != nil:
		activePerSlot = 40
	case gram.WorthCaching(r.matrix) && !r.traits.Batched:
		minSize = 384
	}
	return min(r.capacity, 1024, max(minSize, len(r.active.samples)/activePerSlot/128*128))
}

// isRefinementDue is called when float32 has done what it can. The remaining moves are small, and so are their errors. So
// if values are expensive, the outputs are recomputed in float64 once, and the solver goes on with the float32 rows that it has.
func (r *runner[T]) isRefinementDue(gap, targetGap float64) bool {
	return simd.IsSingle[T]() && r.hasFloat32Error == nil && gap <= targetGap && gram.WorthCaching(r.matrix)
}

// isStalled reports that rounding alone rules the tolerance out, and that the gap has long stopped falling too.
func (r *runner[T]) isStalled(gap float64) bool {
	if r.bestGap == 0 || gap < r.bestGap/2 {
		r.bestGap, r.bestGapIteration = gap, r.stats.Iterations
	}
	return !simd.IsSingle[T]() && 2*r.outputError > r.Tolerance && gap < 1000*r.outputError && r.stats.Iterations > 2*r.bestGapIteration+100*r.samples
}

// iterationLimit ends a problem that is too ill-conditioned to solve.
func (s *state) iterationLimit() int {
	if s.MaxIterations > 0 {
		return s.MaxIterations
	}
	return min(20_000_000, 50_000*s.samples) + 1000*s.samples
}

// isReconstructionDue bounds the work spent after wrongly shrinking a sample, by a multiple of the cost of a reconstruction.
func (r *runner[T]) isReconstructionDue() bool {
	const (
		costMultiple = 4
		repack       = 200 // kernel values that cost as much as moving a sample out and back
	)
	return r.cyclesSinceReconstruction > costMultiple*r.traits.Cost*(r.inactiveSet.reconstructionCost()+repack*float64(r.samples))
}

func (r *runner[T]) doShrinking(bounds []violationBounds, gap float64) {
	// Samples become inactive as the gap falls, so another check at a similar gap would find none.
	if r.shrinkThreshold *= 1.03; len(r.active.samples) <= minShrinkingVariables || !r.fullBlock && gap > r.shrinkThreshold {
		return
	}
	r.shrinkThreshold = 0.85 * gap
	marked, count := r.markActive(bounds, 0)
	worthwhile := 5*count < 4*len(marked)
	if r.fullBlock {
		// Shrinking makes the steps less expensive, but discards the kernel block. Expect as many steps again as it has served.
		saved := r.sub.stepCycles() * float64(r.steps) * float64(len(marked)-count)
		worthwhile = saved > r.traits.Cost*float64(min(count, r.sub.computed)*len(marked))
	}
	if !worthwhile || count == 0 {
		return
	}
	if len(r.inactiveSet.batches) == 0 {
		r.cyclesSinceReconstruction = 0
	}
	r.releaseColumns()
	r.shrink(marked, count, gram.WorthCaching(r.matrix))
}

// isFullBlockDue defers a large kernel block of all the active variables until rounds on them have cost a share of what it will.
// The active set is still shrinking, and first-touch page faults are expensive.
func (r *runner[T]) isFullBlockDue() bool {
	const costFraction, smallBlock = 0.3, 2000
	active := float64(len(r.active.samples))
	if !r.fullBlockDue && len(r.active.samples) > r.capacity {
		r.cyclesBeforeFullBlock = 0
		return false
	}
	// Where rows are computed in batches, a whole problem's block takes only those that it needs, on every thread.
	r.fullBlockDue = r.fullBlockDue || r.samples <= smallBlock || r.samples <= r.capacity && r.traits.Batched ||
		r.cyclesBeforeFullBlock >= costFraction*active*active*(r.traits.Cost+gram.StoreCost*float64(simd.SizeOf[T]()))
	return r.fullBlockDue
}
