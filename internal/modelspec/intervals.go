package modelspec

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Intervals holds the normalized conformal prediction intervals of a regression (Papadopoulos et al., 2008). The
// interval of a sample is its prediction ± multiplier·scale, where the level selects the multiplier.
type Intervals struct {
	// Rows is the number of held-out rows that calibrated the intervals, or the effective number if they had weights.
	Rows int `json:"rows"`
	// Levels ascend. Multipliers[i] serves the levels above Levels[i-1], up to Levels[i].
	Levels      []float64 `json:"levels"`
	Multipliers []float64 `json:"multipliers"`
	// Scale has the terms whose sum is the logarithm of a sample's scale.
	Scale []ScaleTerm `json:"scale,omitzero"`
	// NonNegative is set if the target is never negative. A lower bound is then below 0 only if it is the prediction.
	NonNegative bool `json:"non_negative,omitzero"`
}

// ScaleTerm is a piecewise-linear function of a feature before scaling, or of the prediction if Feature is
// [PredictionFeature]. It takes Knots[i] to Values[i], and is constant outside the knots. It need not be monotone.
type ScaleTerm data.Warp

// PredictionFeature is the Feature of a [ScaleTerm] that reads the prediction.
const PredictionFeature = -1

// MaxLogScale bounds the magnitude of the sum of the scale terms, so that its exponential is finite and positive.
const MaxLogScale = 500

// FindMultiplier returns the multiplier of a level, or an error if the calibration rows are too few for that level.
func (c *Intervals) FindMultiplier(level float64) (float64, error) {
	const roundoff = 1e-12
	if !(level > 0 && level < 1) {
		return 0, fmt.Errorf("the interval level must be between 0 and 1, such as 0.9, got %v", level)
	}
	if index := sort.SearchFloat64s(c.Levels, level-roundoff); index < len(c.Levels) {
		return c.Multipliers[index], nil
	}
	return 0, fmt.Errorf("the interval level %v needs %.0f calibration rows, but the model has %d, which support levels up to %v",
		level, math.Ceil((level-roundoff)/(1-level+roundoff)), c.Rows, c.GetMaxLevel())
}

// GetMaxLevel returns the highest level that the calibration supports, rounded down to 4 decimals.
func (c *Intervals) GetMaxLevel() float64 { return math.Floor(1e4*c.Levels[len(c.Levels)-1]) / 1e4 }

// ComputeScale returns the scale of a sample's error. The sample is unscaled, and is empty if it is not numeric.
func (c *Intervals) ComputeScale(sample data.Vector, prediction float64) float64 {
	var logScale float64
	for _, term := range c.Scale {
		logScale += data.Warp(term).Apply(ReadScaleInput(term.Feature, sample, prediction))
	}
	return math.Exp(logScale)
}

// ReadScaleInput returns the argument of a scale term with the given Feature.
func ReadScaleInput(feature int, sample data.Vector, prediction float64) float64 {
	if feature == PredictionFeature {
		return prediction
	}
	return sample.ValueOf(feature)
}

// ComputeBounds returns the interval of a sample for a result of [Intervals.FindMultiplier]. It contains the prediction.
func (c *Intervals) ComputeBounds(sample data.Vector, prediction, multiplier float64) (lower, upper float64) {
	halfWidth := multiplier * c.ComputeScale(sample, prediction)
	if lower, upper = prediction-halfWidth, prediction+halfWidth; c.NonNegative {
		lower = max(lower, min(prediction, 0))
	}
	return lower, upper
}

func (c *Intervals) check(task Task) error {
	switch {
	case c == nil:
		return nil
	case task != Regression:
		return errors.New("only a regression can have prediction intervals")
	case len(c.Levels) == 0 || len(c.Multipliers) != len(c.Levels) || c.Rows < 1:
		return fmt.Errorf("the intervals have %d levels, %d multipliers and %d rows", len(c.Levels), len(c.Multipliers), c.Rows)
	case !isStrictlyAscending(c.Levels) || c.Levels[0] <= 0 || c.Levels[len(c.Levels)-1] >= 1:
		return errors.New("the intervals' levels must ascend between 0 and 1")
	case !number.AllFinite(c.Multipliers) || !slices.IsSorted(c.Multipliers) || c.Multipliers[0] < 0:
		return errors.New("the intervals' multipliers must be finite, non-negative and non-decreasing")
	}
	var maxLogScale float64
	for i, term := range c.Scale {
		if term.Feature < PredictionFeature || len(term.Knots) < 2 || len(term.Values) != len(term.Knots) || !isStrictlyAscending(term.Knots) {
			return fmt.Errorf("scale term %d of the intervals needs a feature, at least 2 ascending finite knots, and a value for each", i+1)
		}
		maxLogScale += max(slices.Max(term.Values), -slices.Min(term.Values))
	}
	if !(maxLogScale <= MaxLogScale) {
		return fmt.Errorf("the scale terms of the intervals can sum to %v, but the maximum is %d", maxLogScale, MaxLogScale)
	}
	return nil
}

func isStrictlyAscending(values []float64) bool {
	return number.AllFinite(values) && slices.IsSorted(values) && len(slices.Compact(slices.Clone(values))) == len(values)
}
