package dataset

import (
	"math"
	"math/rand/v2"
)

// CalibrationFoldCount is the number of folds that a calibration holds out in turn.
const CalibrationFoldCount = 5

// CalibrationFolds has the fold of each sample's first row. A sample counts as one row for each unit of its weight, and
// its further rows belong to the following folds.
type CalibrationFolds []uint8

// AssignStratifiedFolds shuffles the samples, and assigns the rows of each class to the folds in turn.
func (p *Problem) AssignStratifiedFolds() CalibrationFolds {
	firstFold, nextFold := make(CalibrationFolds, len(p.Y)), make([]uint8, max(1, len(p.Members)))
	hasStarted, startFold := make([]bool, len(nextFold)), uint8(0)
	for _, sample := range rand.New(rand.NewPCG(p.Seed, CalibrationFoldCount)).Perm(len(p.Y)) {
		class := 0
		if p.Members != nil {
			class = int(p.Y[sample])
		}
		if !hasStarted[class] {
			hasStarted[class], nextFold[class], startFold = true, startFold, (startFold+1)%CalibrationFoldCount
		}
		firstFold[sample] = nextFold[class]
		nextFold[class] = (nextFold[class] + uint8(math.Mod(countRows(p.Weights[sample]), CalibrationFoldCount))) % CalibrationFoldCount
	}
	return firstFold
}

func countRows(weight float64) float64 { return max(1, math.Floor(weight)) }

// HeldOutFraction returns the fraction of a sample's rows that belong to a fold.
func (p *Problem) HeldOutFraction(folds CalibrationFolds, sample int32, fold int) float64 {
	if p.timeShares != nil {
		return p.timeShares[sample][fold+1]
	}
	rows := countRows(p.Weights[sample])
	if p.Stream != nil { // The weights stand for other rows, not for duplicates.
		rows = 1
	}
	return math.Ceil((rows-float64((fold+CalibrationFoldCount-int(folds[sample]))%CalibrationFoldCount))/CalibrationFoldCount) / rows
}

// TrainingFraction returns the fraction of a sample's rows that a fold trains on.
func (p *Problem) TrainingFraction(folds CalibrationFolds, sample int32, fold int) (fraction float64) {
	if p.timeShares == nil {
		return 1 - p.HeldOutFraction(folds, sample, fold)
	}
	for _, share := range p.timeShares[sample][:fold+1] {
		fraction += share
	}
	return fraction
}

// IsTimeOrdered reports whether each calibration fold trains on earlier rows only.
func (p *Problem) IsTimeOrdered() bool { return p.timeShares != nil }

// WeightedSamples are samples of a problem, with weights that replace the problem's.
type WeightedSamples struct {
	Samples []int32
	Weights []float64
}

// Append adds a sample.
func (w *WeightedSamples) Append(sample int32, weight float64) {
	w.Samples, w.Weights = append(w.Samples, sample), append(w.Weights, weight)
}

// SplitFold divides the weight of each sample between the rows that a fold trains on and those inside it.
func (p *Problem) SplitFold(all WeightedSamples, folds CalibrationFolds, fold int) (training, heldOut WeightedSamples) {
	for i, sample := range all.Samples {
		if fraction := p.HeldOutFraction(folds, sample, fold); fraction > 0 {
			heldOut.Append(sample, fraction*all.Weights[i])
		}
		if fraction := p.TrainingFraction(folds, sample, fold); fraction > 0 {
			training.Append(sample, fraction*all.Weights[i])
		}
	}
	return training, heldOut
}
