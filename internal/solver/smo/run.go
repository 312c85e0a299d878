package smo

import (
	"cmp"
	"context"
	"math"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/solver"
)

// runner runs the solver in one precision.
type runner[T simd.Float] struct {
	*state
	matrix  gram.Matrix[T]
	traits  gram.Traits
	columns gram.Columns[T] // the active ones, once they are needed
	sub     *subproblem[T]

	capacity int // of a working set

	// fullBlock is set while the working set is every active variable, and steps counts the steps on it.
	fullBlock bool
	steps     int
	// fewMoved is set if most of the last working set stayed as it was.
	fewMoved bool
	// isRowRequested marks the samples whose rows have gone to the cache. It is nil unless those are cached at once, and come in batches.
	isRowRequested []bool

	scheduleState
}

// run leaves every sample active. The status is final if isFinal is set; otherwise the solver must continue in float64.
func run[T simd.Float](ctx context.Context, s *state, m gram.Matrix[T]) (status solver.Status, isFinal bool, err error) {
	slots := int(math.Sqrt(float64(s.blockBytes() / simd.SizeOf[T]())))
	capacity := min(slots, simd.TagLimit) - 3*simd.Pad // The rest is for padding.
	r := runner[T]{state: s, traits: m.Traits(), capacity: capacity, shrinkThreshold: math.Inf(1), sub: buffer.Get[subproblem[T]]()}
	if s.samples > capacity && gram.WorthCaching(m) {
		cache := gram.NewCache(m, s.samples, s.CacheBytes, s.Pool)
		defer cache.Release()
		if m = cache; r.traits.Batched && cache.StoresFirstUse() {
			r.isRowRequested = make([]bool, s.samples)
		}
	}
	r.matrix = m
	r.sub.steps, r.sub.cyclesSinceNewtonStep, r.sub.values = 0, 0, 0
	s.trackRowErrors(r.traits)
	defer buffer.Put(r.sub)
	defer r.releaseColumns()

	hasNoProgress, refined := false, false
	for err == nil && ctx.Err() == nil {
		bounds, gap := s.computeViolationBounds()
		s.outputError = boundOutputError[T](s, r.traits, bounds)
		// The gap is a difference of two outputs. It can be trusted only well above their errors.
		targetGap, isGapReliable := s.Tolerance*(1-1e-9)-2*s.outputError, 4*s.outputError <= s.Tolerance
		switch {
		case isGapReliable:
		case simd.IsSingle[T]():
			targetGap = max(s.Tolerance, 2*s.outputError)
		default:
			targetGap = max(targetGap, s.outputError/4)
		}
		isAtIterationLimit := s.stats.Iterations >= s.iterationLimit()
		finished := !(gap > targetGap) || hasNoProgress || isAtIterationLimit || r.isStalled(gap)
		if len(s.inactiveSet.batches) > 0 && (finished || r.isReconstructionDue()) {
			r.releaseColumns()
			err = reconstructGradient(ctx, s, m)
			hasNoProgress, r.shrinkThreshold = false, math.Inf(1)
			continue
		}
		if finished || !refined {
			var recomputed bool
			if recomputed, err = s.recomputeInFloat64(ctx, bounds); recomputed || err != nil {
				hasNoProgress, refined = false, true
				continue
			}
		}
		switch {
		case !finished:
			r.doShrinking(bounds, gap)
			var progressed bool
			progressed, err = r.solveWorkingSet(ctx, bounds, gap, targetGap)
			hasNoProgress, refined = !progressed, true
			s.overflowed = s.overflowed || hasNoProgress && !simd.IsSingle[T]() && !r.sub.isFinite()
		case gap+2*s.outputError <= s.Tolerance && number.AllFinite(s.active.outputs) &&
			(!simd.IsSingle[T]() || isGapReliable && !s.errorAffectsObjective(s.outputError)):
			return solver.Converged, true, nil
		case r.isRefinementDue(gap, targetGap):
			s.markFloat32Errors(s.source.Double().Traits())
			refined = false
		case simd.IsSingle[T]():
			return solver.Stalled, false, nil
		case isAtIterationLimit:
			return solver.IterationLimit, true, nil
		default:
			return solver.Stalled, true, nil
		}
	}
	return solver.Stalled, false, cmp.Or(err, context.Cause(ctx))
}

// releaseColumns releases the kernel values of the active samples, which are about to change.
func (r *runner[T]) releaseColumns() {
	r.sub.close()
	r.fullBlock = false
	if r.columns != nil {
		r.columns.Release()
		r.columns = nil
	}
}

// solveWorkingSet optimizes one working set, and reports whether any variable moved.
func (r *runner[T]) solveWorkingSet(ctx context.Context, bounds []violationBounds, gap, targetGap float64) (bool, error) {
	if !r.fullBlock {
		if r.fullBlock, r.steps = r.isFullBlockDue() && r.selectAllActive(r.capacity), 0; !r.fullBlock {
			r.selectWorkingSet(bounds, r.workingSetSize())
		}
		if len(r.workingSet) == 0 {
			return r.disablePartialScan(), nil
		}
		r.sub.assignSlots(r.state, r.matrix)
	}
	r.sub.load(r.state, bounds, gap)
	// If few variables move, computing rows as the steps need them is quicker than computing all on every thread.
	if r.fullBlock || r.traits.Batched || !r.fewMoved {
		if err := r.sub.prefetchRows(ctx, !r.fullBlock); err != nil {
			return false, err
		}
	}
	// A working set is solved only to a fraction of the gap, and the full block stops periodically for shrinking.
	gapFraction := 0.4
	if r.fullBlock {
		gapFraction = 0.1
	}
	if r.fullBlock && len(r.active.samples) <= minShrinkingVariables {
		gapFraction = 1e-4 // as far as the scores' precision allows
	}
	steps, err := r.sub.solve(ctx, max(gapFraction, 0.9*targetGap/gap), min(4*len(r.workingSet)+1000, r.iterationLimit()-r.stats.Iterations))
	if err != nil {
		return false, err
	}
	slots, moves := r.sub.store(r.state)
	r.fewMoved = 3*len(slots) < len(r.workingSet)
	values, err := r.updateGradient(ctx, bounds, slots, moves)
	if err != nil {
		return false, err
	}
	values += r.sub.takeCount()

	r.steps += steps
	r.stats.Iterations += steps
	r.stats.KernelValues += values
	cycles := r.sub.stepCycles()*float64(steps*len(r.workingSet)) + r.traits.Cost*float64(values)
	r.cyclesSinceReconstruction, r.cyclesBeforeFullBlock = r.cyclesSinceReconstruction+cycles, r.cyclesBeforeFullBlock+cycles
	if r.Progress != nil {
		r.Progress(gap)
	}
	if r.saveState != nil {
		r.saveState(r.values)
	}
	return len(slots) > 0 || r.disablePartialScan(), nil
}

// disablePartialScan is called when a partial scan made no progress. It returns true if a full scan should follow.
func (s *state) disablePartialScan() (stopped bool) {
	stopped, s.partialScan = s.partialScan, false
	return stopped
}

// updateGradient adds the moves of some slots to the active outputs, and returns the number of kernel values that took.
func (r *runner[T]) updateGradient(ctx context.Context, bounds []violationBounds, slots []int32, moves []float64) (int64, error) {
	if r.fullBlock {
		r.sub.addOutputs(r.state, slots, moves)
		return 0, nil
	}
	if r.columns == nil {
		r.columns = r.matrix.Columns(r.active.samples)
	}
	rows := make([]int32, len(slots))
	for i, slot := range slots {
		rows[i] = r.sub.samples[slot]
	}
	if rows, moves = interleaveSigns(rows, moves); r.isRowRequested != nil {
		rows, moves = r.appendLikelyRows(bounds, rows, moves)
	}
	return int64(len(rows)) * int64(len(r.active.samples)), r.columns.Accumulate(ctx, r.active.outputs, rows, moves)
}
