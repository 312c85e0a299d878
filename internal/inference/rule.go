package inference

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
	"github.com/mercer-ml/mercer/internal/solver/loss"
)

// Rule turns the scores of one sample into a prediction, probabilities or class scores.
type Rule struct {
	task          modelspec.Task
	classes       []float64
	calibration   *modelspec.Calibration
	transform     *modelspec.TargetTransform
	threshold     *modelspec.Threshold
	cutoff        float64 // of the threshold, as a class score
	functionCount int
	hasLogOdds    bool
	isMultinomial bool
	// firstWinsTies gives a tie in votes to the earliest class, not to the one with the largest sum of margins.
	firstWinsTies bool
}

// NewRule returns the rule of a definition, which needs no kernel or vectors.
func NewRule[S any](d *modelspec.Definition[S]) Rule {
	r := Rule{task: d.Method.Task(), classes: d.Classes.Values, calibration: d.Calibration, transform: d.TargetTransform, threshold: d.Threshold,
		functionCount: len(d.Functions), hasLogOdds: modelspec.HasLogOdds(d.Method), isMultinomial: modelspec.IsMultinomial(d)}
	if d.Threshold != nil {
		r.cutoff = ComputeCutoff(d)
	}
	return r
}

// HasProbabilities reports whether [Rule.FillProbabilities] may be called.
func (r *Rule) HasProbabilities() bool {
	return r.hasLogOdds || r.calibration != nil && r.task != modelspec.Regression
}

// OutcomeCount returns the number of probabilities, or of class scores, of a sample.
func (r *Rule) OutcomeCount() int {
	if r.task == modelspec.Novelty {
		return 2
	}
	return len(r.classes)
}

// usesSignsOnly reports whether a prediction needs only the signs of its scores, which float32 determines for all but a
// few samples.
func (r *Rule) usesSignsOnly() bool {
	isCoupled := r.HasProbabilities() && r.functionCount > 1
	return r.task != modelspec.Regression && !isCoupled
}

// Decide returns the prediction. It is NaN if a score is not finite, or if errors within the bounds, which may be nil,
// could change it.
func (r *Rule) Decide(scores, bounds []float64) float64 {
	switch {
	case !number.AllFinite(scores) || r.task == modelspec.Projection:
		return math.NaN()
	case r.task == modelspec.Regression:
		return r.transform.Invert(scores[0])
	case r.threshold != nil:
		return r.applyThreshold(scores[0], bounds)
	case len(scores) == 1:
		switch value, slope := r.decisionValue(scores[0]); {
		case bounds != nil && math.Abs(value) <= slope*bounds[0]:
			return math.NaN()
		case r.task == modelspec.Novelty && value < 0:
			return -1
		case r.task == modelspec.Novelty:
			return 1
		case value > 0:
			return r.classes[1]
		}
		return r.classes[0]
	case len(r.classes) == 1:
		return r.classes[0]
	case r.HasProbabilities():
		s := buffer.Get[voteScratch]()
		defer buffer.Put(s)
		r.FillProbabilities(buffer.Resize(&s.values, r.OutcomeCount()), scores)
		return r.classes[floats.MaxIdx(s.values)]
	}
	if winner := vote(len(r.classes), scores, bounds, r.firstWinsTies); winner >= 0 {
		return r.classes[winner]
	}
	return math.NaN()
}

// decisionValue maps the score of a model with one function to the value whose sign decides, and returns that map's slope.
func (r *Rule) decisionValue(score float64) (value, slope float64) {
	value, slope = score, 1
	if c := r.calibration; c != nil && len(c.Sigmoids) > 0 {
		value, slope = logOdds(c.Sigmoids[0], score), math.Abs(c.Sigmoids[0].Slope)
	}
	const tieThreshold = 1e-15 // Smaller log-odds may round to equal probabilities.
	if math.Abs(value) < tieThreshold && r.task == modelspec.Classification && r.HasProbabilities() {
		value = 0
	}
	return value, slope
}

func logOdds(s modelspec.Sigmoid, score float64) float64 { return s.Slope*score + s.Offset }

// FillProbabilities sets dst to the probability of each outcome.
func (r *Rule) FillProbabilities(dst, scores []float64) {
	switch {
	case r.isMultinomial:
		loss.Softmax(dst, scores)
	case r.hasLogOdds:
		value, _ := r.decisionValue(scores[0])
		dst[0], dst[1] = calibrate.Logistic(-value), calibrate.Logistic(value)
	case r.task == modelspec.Novelty:
		dst[1] = calibrate.Inlier(r.calibration.Marks, scores[0])
		dst[0] = 1 - dst[1]
	case len(scores) == 1:
		value, _ := r.decisionValue(scores[0])
		dst[0], dst[1] = calibrate.Pairwise(-value), calibrate.Pairwise(value)
	default:
		s := buffer.Get[voteScratch]()
		defer buffer.Put(s)
		for i := range buffer.Resize(&s.values, len(scores)) {
			s.values[i] = calibrate.Pairwise(logOdds(r.calibration.Sigmoids[i], scores[i]))
		}
		calibrate.Couple(dst, s.values, calibrate.Accurate)
	}
}

// FillClassScores sets dst to the scores that mercer.Model.ClassScores documents.
func (r *Rule) FillClassScores(dst, scores []float64) {
	const minProbability = 1e-300
	switch {
	case len(scores) == 1:
		dst[1], _ = r.decisionValue(scores[0])
		dst[0] = -dst[1]
	case r.HasProbabilities():
		r.FillProbabilities(dst, scores)
		best := floats.MaxIdx(dst)
		largest, others := dst[best], floats.Sum(dst[:best])+floats.Sum(dst[best+1:]) // 1 − largest would cancel.
		for class, p := range dst {
			dst[class] = math.Log(max(p, minProbability) / (1 - p))
		}
		dst[best] = math.Log(largest / max(others, minProbability))
	default:
		countVotes(dst, scores)
	}
}

// Margin returns the minimum margin of a class against any other.
func (r *Rule) Margin(scores []float64, class int) float64 {
	if r.isMultinomial {
		margin := math.Inf(1)
		for other, score := range scores {
			if other != class {
				margin = min(margin, scores[class]-score)
			}
		}
		return margin
	}
	margin, pair := math.Inf(1), 0
	for earlier, later := range calibrate.Pairs(len(r.classes)) {
		switch class {
		case earlier:
			margin = min(margin, -scores[pair])
		case later:
			margin = min(margin, scores[pair])
		}
		pair++
	}
	return margin
}
