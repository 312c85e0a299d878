package smo

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// WarmStart is a point β whose outputs Kβ have been computed. A problem on the same matrix that starts near it needs
// kernel values only for the samples that differ.
type WarmStart struct {
	coef, outputs   []float64
	sumSquaredSteps float64
}

// Scaled returns the point factor·β. Nil stays nil.
func (k *WarmStart) Scaled(factor float64) *WarmStart {
	if k == nil {
		return nil
	}
	times := func(values []float64) []float64 { return floats.ScaleTo(make([]float64, len(values)), factor, values) }
	return &WarmStart{times(k.coef), times(k.outputs), factor * factor * k.sumSquaredSteps}
}

// initializeOutputs records the starting point as a pending change to the outputs: from the warm start, or from zero if that is less work.
func (s *state) initializeOutputs() {
	if !slices.ContainsFunc(s.Blocks, func(l VariableBlock) bool { return l.Start != nil }) {
		s.activateAll()
		return
	}
	s.inactiveSet.add(s.all())
	s.partialScan = false
	from := &WarmStart{coef: make([]float64, s.samples)}
	moved := func(from *WarmStart) (samples []int32) {
		for i, before := range from.coef {
			if math.Abs(s.coef(int32(i))-before) > 0x1p-50*math.Abs(before) {
				samples = append(samples, int32(i))
			}
		}
		return samples
	}
	samples := moved(from)
	if s.WarmStart != nil {
		if fewer := moved(s.WarmStart); len(fewer) < len(samples) {
			from, samples = s.WarmStart, fewer
		}
	}
	copy(s.outputs, from.outputs)
	s.sumSquaredSteps = from.sumSquaredSteps
	for _, sample := range samples {
		move := s.coef(sample) - from.coef[sample]
		s.inactiveSet.recordChange(sample, from.coef[sample])
		s.sumSquaredSteps += move * move
	}
}
