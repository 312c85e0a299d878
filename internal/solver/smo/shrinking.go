package smo

import (
	"context"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// inactiveSet holds the samples that shrinking removed, in one batch for each time that it did. It records the
// coefficients that changed after each batch, so that gradient reconstruction costs only those kernel rows.
type inactiveSet struct {
	batches []shrunkBatch
	epoch   int32
	epochOf []int32 // when each sample's coefficient was last recorded
}

type shrunkBatch struct {
	samples []int32
	// changed lists the samples whose coefficient changed before the next batch was shrunk, and before has the previous values.
	changed []int32
	before  []float64
}

func (s *inactiveSet) add(samples []int32) {
	s.batches = append(s.batches, shrunkBatch{samples: samples})
	s.epoch++
}

// recordChange is called before a sample's coefficient changes.
func (s *inactiveSet) recordChange(sample int32, coef float64) {
	if len(s.batches) > 0 && s.epochOf[sample] != s.epoch {
		b := &s.batches[len(s.batches)-1]
		s.epochOf[sample], b.changed, b.before = s.epoch, append(b.changed, sample), append(b.before, coef)
	}
}

// reconstructionCost estimates the kernel values that reconstructGradient would compute.
func (s *inactiveSet) reconstructionCost() (values float64) {
	changed := 0
	for _, b := range slices.Backward(s.batches) {
		changed = max(changed, len(b.changed))
		values += float64(changed) * float64(len(b.samples))
	}
	return values
}

// markActive marks the active samples that have a variable whose score is within margin of violating its bounds.
// Free variables always do. It returns their number.
func (s *state) markActive(bounds []violationBounds, margin float64) (marked []bool, count int) {
	a := &s.active
	s.marked = append(s.marked[:0], make([]bool, len(a.samples))...)
	marked, found := s.marked, s.top.scratch(len(a.outputs))
	mark := func(offsets []float64, sign, limit float64) {
		for _, position := range found[:simd.Active.FindAbove(found, a.outputs, offsets, sign, limit)] {
			count += boolToInt(!marked[position])
			marked[position] = true
		}
	}
	for l := range s.Blocks {
		g := bounds[s.groupOf(l)]
		mark(a.upOffsets[l], -1, min(g.low, g.high)-margin)
		mark(a.lowOffsets[l], 1, -max(g.low, g.high)-margin)
	}
	return marked, count
}

// shrink moves the active samples that are not marked to the inactive set. Reconstruction reads a cached row whole for
// each batch. So if mergesBatches is set, they join the last batch, with the outputs that they had when it was shrunk.
func (s *state) shrink(marked []bool, count int, mergesBatches bool) {
	if mergesBatches = mergesBatches && len(s.inactiveSet.batches) > 0; !mergesBatches {
		s.saveOutputs()
	}
	kept, removed := make([]int32, 0, count), make([]int32, 0, len(marked)-count)
	moved := s.top.scratch(len(marked))
	for position, sample := range s.active.samples {
		if moved[position] = int32(len(kept)); marked[position] {
			s.active.outputs[len(kept)], kept = s.active.outputs[position], append(kept, sample)
		} else {
			removed = append(removed, sample)
		}
	}
	workingSet := slices.DeleteFunc(s.workingSet, func(v variable) bool { return !marked[v.position] })
	for i := range workingSet {
		workingSet[i].position = moved[workingSet[i].position]
	}
	if batches := s.inactiveSet.batches; mergesBatches {
		batches[len(batches)-1].samples = append(batches[len(batches)-1].samples, removed...)
	} else {
		s.inactiveSet.add(removed)
	}
	s.setActiveSamples(kept)
	s.workingSet = workingSet
}

// reconstructGradient updates the outputs of all inactive samples, and makes them active again.
func reconstructGradient[T simd.Float](ctx context.Context, s *state, m gram.Matrix[T]) error {
	s.saveOutputs()
	var changed []int32
	before, seen := make([]float64, s.samples), make([]bool, s.samples)
	for _, b := range slices.Backward(s.inactiveSet.batches) {
		for i, sample := range b.changed {
			if before[sample] = b.before[i]; !seen[sample] {
				seen[sample], changed = true, append(changed, sample)
			}
		}
		err := addOutputs(ctx, s, m, b.samples, changed, func(sample int32) float64 { return s.coef(sample) - before[sample] })
		if err != nil {
			return err
		}
	}
	s.inactiveSet.batches = s.inactiveSet.batches[:0]
	workingSet := s.workingSet
	for i, v := range workingSet {
		workingSet[i].position = s.active.samples[v.position]
	}
	s.activateAll()
	s.workingSet = workingSet
	return nil
}

// addOutputs adds the weighted rows of the given sources to the outputs of samples that are not active.
func addOutputs[T simd.Float](ctx context.Context, s *state, m gram.Matrix[T], samples, sources []int32, weight func(sample int32) float64) error {
	rows, coef := make([]int32, 0, len(sources)), make([]float64, 0, len(sources))
	for _, sample := range sources {
		if w := weight(sample); w != 0 {
			rows, coef = append(rows, sample), append(coef, w)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	rows, coef = interleaveSigns(rows, coef)
	sums := make([]float64, len(samples))
	if err := gram.AddProduct(ctx, sums, m, samples, rows, coef); err != nil {
		return err
	}
	for i, sample := range samples {
		s.outputs[sample] += sums[i]
	}
	s.stats.KernelValues += int64(len(rows)) * int64(len(samples))
	return nil
}
