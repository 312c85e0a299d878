package modelspec

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// FeatureWeight says how much a learned kernel depends on a feature.
type FeatureWeight struct {
	Feature int `json:"feature"`
	// Share is the feature's part in the distance between two training rows, on average. A model's shares add up to 1.
	Share float64 `json:"share"`
}

// ListFeatureWeights returns the shares in ascending order of their features.
func ListFeatureWeights(shares map[int]float64) (list []FeatureWeight) {
	for _, feature := range slices.Sorted(maps.Keys(shares)) {
		list = append(list, FeatureWeight{feature, shares[feature]})
	}
	return list
}

// TargetTransform reduces the skew of a regression's target. The model's function is fitted to (y + Shift)^Power, or to
// ln(y + Shift) if Power is 0. A nil TargetTransform is the identity.
type TargetTransform struct {
	// Power is from 0 to 1.
	Power float64 `json:"power"`
	Shift float64 `json:"shift,omitzero"`
	// Factor multiplies the inverse, which would otherwise underestimate the mean of y + Shift.
	Factor float64 `json:"factor"`
}

// Apply returns the transformed target. y + Shift must be positive.
func (t *TargetTransform) Apply(y float64) float64 {
	switch {
	case t == nil:
		return y
	case t.Power == 0:
		return math.Log(y + t.Shift)
	}
	return math.Pow(y+t.Shift, t.Power)
}

// String returns the formula of Apply.
func (t *TargetTransform) String() string {
	operand := "y"
	if t.Shift != 0 {
		operand = fmt.Sprintf("y + %.6g", t.Shift)
	}
	switch t.Power {
	case 0:
		return "log(" + operand + ")"
	case 0.5:
		return "sqrt(" + operand + ")"
	}
	return fmt.Sprintf("(%s)^%g", operand, t.Power)
}

// Invert returns the prediction for a score, or NaN if that overflows.
func (t *TargetTransform) Invert(score float64) float64 {
	if t == nil {
		return score
	}
	shifted := math.Exp(score)
	if t.Power != 0 {
		shifted = math.Pow(max(score, 0), 1/t.Power)
	}
	if y := t.Factor*shifted - t.Shift; number.IsFinite(y) {
		return y
	}
	return math.NaN()
}

func checkLearned[S any](d *Definition[S]) error {
	for _, w := range d.FeatureWeights {
		if w.Feature < 0 || !(w.Share >= 0 && w.Share <= 1) {
			return fmt.Errorf("feature %d has the weight share %v, which must be from 0 to 1", w.Feature, w.Share)
		}
	}
	switch t := d.TargetTransform; {
	case t == nil:
	case d.Method.Task() != Regression:
		return errors.New("only a regression can have a target transform")
	case !(t.Power >= 0 && t.Power <= 1 && t.Factor > 0) || !number.IsFinite(t.Factor) || !number.IsFinite(t.Shift):
		return fmt.Errorf("the target transform has power %v, shift %v and factor %v", t.Power, t.Shift, t.Factor)
	}
	return nil
}
