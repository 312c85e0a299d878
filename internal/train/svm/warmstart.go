package svm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/smo"
)

// warmStart is the latest quadratic program that a path solved for one pair of classes, with its solution.
type warmStart struct {
	program  smo.Problem
	solution smo.Solution
}

// getWarmStart returns nil unless the fit is part of a path.
func (t trainer) getWarmStart(classes [2]int) *warmStart {
	if t.WarmStarts == nil {
		return nil
	}
	w, _ := t.WarmStarts.LoadOrStore(classes, new(warmStart))
	return w.(*warmStart)
}

func (w *warmStart) isEmpty() bool { return w == nil || w.solution.Values == nil }

// isOptimalFor reports whether the solution also solves p, as it does once C is so large that no variable reaches it.
func (w *warmStart) isOptimalFor(p smo.Problem, tolerance float64) bool {
	if w.isEmpty() || w.solution.Status != solver.Converged || w.solution.Gap > tolerance {
		return false
	}
	for b, block := range p.Blocks {
		previous := w.program.Blocks[b]
		if block.Start != nil || !slices.Equal(block.Linear, previous.Linear) {
			return false
		}
		for i, value := range w.solution.Values[b] {
			if value != 0 && math.Abs(value) >= min(boxWidth(previous, i), boxWidth(block, i)) {
				return false
			}
		}
	}
	return true
}

func boxWidth(b smo.VariableBlock, i int) float64 { return b.Upper[i] - b.Lower[i] }

// rescale returns the solution, scaled by the ratio of the new bounds to the old. The outputs scale by the same ratio, so
// it stores them in p. That is quicker than starting from the unscaled solution, or from zero.
func (w *warmStart) rescale(p *smo.Problem) [][]float64 {
	guess, ratio := make([][]float64, len(p.Blocks)), 1.0
	for b, block := range p.Blocks {
		guess[b] = make([]float64, len(block.Linear))
		for i, value := range w.solution.Values[b] {
			if value != 0 {
				oldWidth, newWidth := boxWidth(w.program.Blocks[b], i), boxWidth(block, i)
				guess[b][i], ratio = value/oldWidth*newWidth, newWidth/oldWidth
			}
		}
	}
	p.WarmStart = w.solution.WarmStart.Scaled(ratio)
	return guess
}

// setFeasibleStart projects a guess onto the constraints of p, and makes it the start. It takes ownership of guess.
func setFeasibleStart(p smo.Problem, guess [][]float64) {
	for b, block := range p.Blocks {
		for i, value := range guess[b] {
			guess[b][i] = min(max(value, block.Lower[i]), block.Upper[i])
		}
	}
	switch p.Constraint {
	case smo.FixTotal:
		restoreSum(p.Blocks, guess)
	case smo.FixEachBlock:
		for b := range p.Blocks {
			restoreSum(p.Blocks[b:b+1], guess[b:b+1])
		}
	case smo.FixNothing:
	}
	for b := range p.Blocks {
		p.Blocks[b].Start = guess[b]
	}
}

// restoreSum gives the guess the sum of the blocks' start. It first moves variables towards zero, so that those at zero
// stay out of the support set.
func restoreSum(blocks []smo.VariableBlock, guess [][]float64) {
	var excess float64
	for b, block := range blocks {
		excess += floats.Sum(guess[b]) - floats.Sum(block.Start)
	}
	for _, mayGrow := range []bool{false, true} {
		for b, block := range blocks {
			for i, value := range guess[b] {
				if mayGrow || value*excess > 0 {
					guess[b][i] = min(max(value-excess, block.Lower[i]), block.Upper[i])
					excess -= value - guess[b][i]
				}
			}
		}
	}
}
