package smo

import (
	"math"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// state is the solver's progress, which is kept in float64 whatever the precision of the matrix.
//
// A variable's score is minus its gradient, −(Kβ)ᵢ − Linear. At the optimum no variable that can increase scores
// higher than one that can decrease, among those that share a fixed sum.
type state struct {
	Problem
	Settings
	source   gram.Source
	samples  int
	diagonal []float64
	values   [][]float64
	// outputs is Kβ. It is out of date for active samples, whose own copy is current, and for inactive ones.
	outputs []float64

	*workspace
	// partialScan is set while working sets come from one range of the samples at a time, whose index is scanRangeIndex.
	partialScan    bool
	scanRangeIndex int

	errorState

	saveState  func(values [][]float64) // or nil, without a checkpoint
	overflowed bool
	stats      Solution
}

// workspace is the memory that is reused between problems, since many classes give many small ones.
type workspace struct {
	active      activeSet
	inactiveSet inactiveSet
	workingSet  []variable // the last working set
	top         topK
	allSamples  []int32 // 0, 1, 2, …
	bounds      []violationBounds
	marked      []bool
}

// variable identifies a dual variable by its block, and by the position of its sample in the active set.
type variable struct{ block, position int32 }

// activeSet holds the samples that have not been shrunk, by position. Its slices are padded for the vector routines.
type activeSet struct {
	samples []int32
	outputs []float64
	// upOffsets − output is the score of a variable that can increase (I_up), and lowOffsets + output is minus the score
	// of one that can decrease (I_low). Each is −∞ for a variable outside its set.
	upOffsets, lowOffsets [][]float64
}

func newState(p Problem, diagonal []float64, settings Settings, w *workspace) *state {
	n, blockCount := len(p.Blocks[0].Linear), len(p.Blocks)
	memory := make([]float64, (1+blockCount)*n)
	s := &state{Problem: p, Settings: settings, workspace: w, samples: n, diagonal: diagonal, outputs: memory[:n:n], partialScan: true}
	s.values = make([][]float64, blockCount)
	for l, block := range p.Blocks {
		s.values[l] = memory[(1+l)*n:][:n:n]
		copy(s.values[l], block.Start)
	}
	for len(w.active.upOffsets) < blockCount {
		w.active.upOffsets, w.active.lowOffsets = append(w.active.upOffsets, nil), append(w.active.lowOffsets, nil)
	}
	if len(w.allSamples) < n {
		w.allSamples = gram.Range(n)
	}
	w.active.samples, w.workingSet, w.inactiveSet.batches, w.inactiveSet.epoch = nil, w.workingSet[:0], w.inactiveSet.batches[:0], 0
	w.active.outputs = w.active.outputs[:0]
	buffer.Zeros(&w.inactiveSet.epochOf, n)
	s.initializeOutputs()
	return s
}

// all lists the samples. The caller must not change it.
func (s *state) all() []int32 { return s.allSamples[:s.samples:s.samples] }

func (s *state) coef(sample int32) (sum float64) {
	for _, values := range s.values {
		sum += values[sample]
	}
	return sum
}

// activateAll makes every sample active, with its saved output.
func (s *state) activateAll() {
	copy(buffer.Resize(&s.active.outputs, simd.Padded(s.samples)), s.outputs)
	s.setActiveSamples(s.all())
}

// setActiveSamples takes the samples whose outputs the active set already holds.
func (s *state) setActiveSamples(samples []int32) {
	a, size := &s.active, simd.Padded(len(samples))
	a.samples = samples
	clear(buffer.Resize(&a.outputs, size)[len(samples):])
	for l := range s.Blocks {
		block, values := s.Blocks[l], s.values[l]
		up, low := buffer.Resize(&a.upOffsets[l], size), buffer.Resize(&a.lowOffsets[l], size)
		for position, sample := range samples {
			up[position], low[position] = block.offsets(sample, values[sample])
		}
		for position := len(samples); position < size; position++ {
			up[position], low[position] = math.Inf(-1), math.Inf(-1)
		}
	}
	s.workingSet = s.workingSet[:0]
}

// updateBoundStatus records which ways a variable can move.
func (s *state) updateBoundStatus(l, position int) {
	sample := s.active.samples[position]
	s.active.upOffsets[l][position], s.active.lowOffsets[l][position] = s.Blocks[l].offsets(sample, s.values[l][sample])
}

// offsets returns a variable's entries in activeSet.
func (l *VariableBlock) offsets(sample int32, value float64) (up, low float64) {
	return boundOffsets[boolToInt(value < l.Upper[sample])] - l.Linear[sample], boundOffsets[boolToInt(value > l.Lower[sample])] + l.Linear[sample]
}

// boundOffsets is indexed by whether a variable can move. A branch on that would be mispredicted half the time.
var boundOffsets = [2]float64{math.Inf(-1), 0}

func boolToInt(set bool) (value int) {
	if set {
		value = 1
	}
	return value
}

func (s *state) isFree(v variable) bool {
	return !math.IsInf(s.active.upOffsets[v.block][v.position]+s.active.lowOffsets[v.block][v.position], -1)
}

// saveOutputs copies the active samples' outputs back.
func (s *state) saveOutputs() {
	for position, sample := range s.active.samples {
		s.outputs[sample] = s.active.outputs[position]
	}
}

// violationBounds has the highest score in I_up and the lowest in I_low, among variables that share a fixed sum. They are
// m(α) and M(α) in Fan, Chen and Lin (2005).
type violationBounds struct{ high, low float64 }

func (s violationBounds) gap() float64 { return s.high - s.low }

func (s violationBounds) middle() float64 {
	switch {
	case math.IsInf(s.high, 0) && math.IsInf(s.low, 0):
		return 0
	case math.IsInf(s.high, 0):
		return s.low
	case math.IsInf(s.low, 0):
		return s.high
	}
	return (s.high + s.low) / 2
}

// groups returns the number of sums that are fixed. With nothing fixed, each variable is paired with a slack
// variable that has no bounds, no kernel row and a score of zero.
func (s *state) groups() int {
	if s.Constraint == FixEachBlock {
		return len(s.Blocks)
	}
	return 1
}

func (s *state) groupOf(block int) int { return block % s.groups() }

// computeViolationBounds returns each group's bounds over the active samples, which holds until the next call, and the largest gap.
func (s *state) computeViolationBounds() (bounds []violationBounds, gap float64) {
	empty := violationBounds{math.Inf(-1), math.Inf(1)}
	if s.Constraint == FixNothing {
		empty = violationBounds{}
	}
	bounds = s.bounds[:0]
	for range s.groups() {
		bounds = append(bounds, empty)
	}
	s.bounds = bounds
	for l := range s.Blocks {
		g := &bounds[s.groupOf(l)]
		g.high = max(g.high, s.maxScore(s.active.outputs, s.active.upOffsets[l], -1))
		g.low = min(g.low, -s.maxScore(s.active.outputs, s.active.lowOffsets[l], 1))
	}
	for _, g := range bounds {
		gap = max(gap, g.gap())
	}
	return bounds, gap
}

// objective returns the dual objective. The outputs of the support vectors must be saved and up to date.
func (s *state) objective() (sum float64) {
	for l, block := range s.Blocks {
		for i, value := range s.values[l] {
			sum += value * (s.outputs[i]/2 + block.Linear[i])
		}
	}
	return sum
}
