package smo

import (
	"math"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// selectAllActive makes every active variable that can move the working set, and reports whether they are few enough.
func (s *state) selectAllActive(limit int) bool {
	if len(s.active.samples) > limit {
		return false
	}
	var count int
	each := func(take func(v variable)) {
		for l := range int32(len(s.Blocks)) {
			for position, upOffset := range s.active.upOffsets[l][:len(s.active.samples)] {
				if boolToInt(upOffset > math.Inf(-1))|boolToInt(s.active.lowOffsets[l][position] > math.Inf(-1)) != 0 {
					take(variable{l, int32(position)})
				}
			}
		}
	}
	if len(s.Blocks)*len(s.active.samples) > limit {
		each(func(variable) { count++ })
	}
	if count <= limit {
		s.workingSet = s.workingSet[:0]
		each(func(v variable) { s.workingSet = append(s.workingSet, v) })
	}
	return count <= limit
}

// nextScanRange returns the positions to scan for violators. While few variables are free, the maximal violators of all
// samples are similar to each other, so a few steps fix them all and the rest of their kernel block is wasted. A
// partial scan of one range at a time gives a more varied working set.
func (s *state) nextScanRange(size int) (lo, hi int) {
	const candidates = 2 // for each slot of the working set
	blocks, parts := len(s.active.outputs)/simd.Pad, len(s.active.outputs)/(candidates*size)
	if s.partialScan = s.partialScan && parts > 1 && len(s.workingSet) < size/4; !s.partialScan {
		return 0, len(s.active.outputs)
	}
	s.scanRangeIndex = (s.scanRangeIndex + 1) % parts
	return s.scanRangeIndex * blocks / parts * simd.Pad, (s.scanRangeIndex + 1) * blocks / parts * simd.Pad
}

// selectWorkingSet selects a working set of up to size variables. Free ones of the previous set stay, up to half of it, since
// dropping them makes successive sets undo each other's work. The maximal violators in both directions fill the rest.
func (s *state) selectWorkingSet(bounds []violationBounds, size int) {
	positions := len(s.active.samples)
	kept := slices.DeleteFunc(s.workingSet, func(v variable) bool { return !s.isFree(v) })
	s.workingSet = kept[:copy(kept, kept[max(0, len(kept)-size/2):])]

	// A selected variable is excluded from the searches that follow.
	exclude := func(workingSet []variable) {
		for _, v := range workingSet {
			s.active.upOffsets[v.block][v.position], s.active.lowOffsets[v.block][v.position] = math.Inf(-1), math.Inf(-1)
		}
	}
	exclude(s.workingSet)
	lo, hi := s.nextScanRange(size)
	searches := 2 * len(bounds)
	for g, group := range bounds {
		for _, side := range []struct {
			offsets     [][]float64
			sign, floor float64
		}{{s.active.upOffsets, -1, group.low}, {s.active.lowOffsets, 1, -group.high}} {
			first := len(s.workingSet)
			s.top.reset((size-first)/searches, side.floor)
			for l := range s.Blocks {
				if s.groupOf(l) == g {
					s.scan(s.active.outputs[lo:hi], side.offsets[l][lo:hi], side.sign, l*positions+lo)
				}
			}
			for _, key := range s.top.selectTop() {
				index := indexOf(key)
				s.workingSet = append(s.workingSet, variable{index / int32(positions), index % int32(positions)})
			}
			exclude(s.workingSet[first:])
			searches--
		}
	}
	for _, v := range s.workingSet {
		s.updateBoundStatus(int(v.block), int(v.position))
	}
}

// variablesPerScanTask is the number of variables in one thread's task of a pass over the active ones.
const variablesPerScanTask = 1 << 15

// scan is s.top.scan on every thread.
func (s *state) scan(x, offsets []float64, sign float64, firstIndex int) {
	if len(x) < 2*variablesPerScanTask {
		s.top.scan(x, offsets, sign, firstIndex)
		return
	}
	parts := make([]topK, (len(x)+variablesPerScanTask-1)/variablesPerScanTask)
	s.Pool.Ranges(len(x), variablesPerScanTask, func(lo, hi int) {
		part := &parts[lo/variablesPerScanTask]
		part.reset(s.top.keepCount, s.top.floor)
		part.scan(x[lo:hi], offsets[lo:], sign, firstIndex+lo)
		part.selectTop()
	})
	for _, part := range parts {
		s.top.keys = append(s.top.keys, part.keys...)
	}
}

// maxScore is simd's MaxScore on every thread.
func (s *state) maxScore(x, offsets []float64, sign float64) float64 {
	if len(x) < 2*variablesPerScanTask {
		return simd.Active.MaxScore(x, offsets, sign)
	}
	parts := make([]float64, (len(x)+variablesPerScanTask-1)/variablesPerScanTask)
	s.Pool.Ranges(len(x), variablesPerScanTask, func(lo, hi int) { parts[lo/variablesPerScanTask] = simd.Active.MaxScore(x[lo:hi], offsets[lo:], sign) })
	return slices.Max(parts)
}
