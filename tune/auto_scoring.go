package tune

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/evaluate"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/train/crossval"
	"github.com/mercer-ml/mercer/metric"
)

// evaluation is how one value of C did on the held-out rows.
type evaluation struct {
	trial mercer.Trial
	// loss selects among learned kernels. It is the metric's error if the settings name one, and otherwise a measure with
	// less variance: log loss, or the geometric mean of RMSE and MAE.
	loss            float64
	comparisonScore *float64
	comparisonError float64
	// calibration is the inverse temperature of a logistic model, or the factor of a target transform, and otherwise 1.
	calibration float64
}

// evaluate takes a prediction for each of the first folds.
func (a *autoSearch) evaluate(r recipe, predictions []prediction) evaluation {
	e := evaluation{trial: mercer.Trial{Point: mercer.Point{C: predictions[0].C}}, loss: math.Inf(1), comparisonError: math.Inf(1), calibration: 1}
	st := *a.study
	st.foldOf = crossval.KeepFirstFolds(st.foldOf, len(predictions))
	truths := make([]metric.Results, len(predictions))
	for fold, p := range predictions {
		if truths[fold] = st.selectTruth(st.folds().ListRows(fold)); p.Error != "" {
			e.trial.Fault = p.Error
			return e
		}
	}
	if c := a.selectCalibrator(r); c != nil {
		predictions = clonePredictions(predictions)
		e.calibration = a.calibrateOutOfSample(c, predictions, truths)
	}
	_, isLogistic := st.method.(mercer.Logistic)
	score := func(m metric.Metric) mercer.Trial {
		st.scoring.Metric, st.scoring.PoolsClassScores = m, evaluate.NeedsRanking(m) && hasSingleClassFold(st.y, st.foldOf)
		var results []foldResult
		for fold, p := range predictions {
			results = append(results, st.scoreFold(p.TrialPredictions, truths[fold]))
		}
		return st.combineFolds(e.trial.Point, results)
	}
	e.trial, e.comparisonScore = score(a.study.scoring.Metric), score(a.comparison).Score
	e.comparisonError = toError(a.comparison, e.comparisonScore)
	switch e.loss = toError(a.study.scoring.Metric, e.trial.Score); {
	case a.settings.Metric != 0 || e.trial.Score == nil:
	case isLogistic:
		e.loss = toError(metric.LogLoss, score(metric.LogLoss).Score)
	case st.method.Task() == mercer.Regression:
		e.loss = math.Sqrt(e.loss) * math.Sqrt(toError(metric.MAE, score(metric.MAE).Score))
	}
	return e
}

// calibrator fits one factor to held-out predictions.
type calibrator interface {
	// fit uses the rows whose fold, and index in that fold, are accepted.
	fit(predictions []prediction, truths []metric.Results, accept func(fold, index int) bool) float64
	apply(p *prediction, index int, factor float64)
}

// selectCalibrator returns nil if the recipe's predictions need no factor.
func (a *autoSearch) selectCalibrator(r recipe) calibrator {
	if r.Transform != nil {
		return transformCalibrator{*r.Transform}
	} else if _, isLogistic := a.study.method.(mercer.Logistic); isLogistic {
		return temperatureCalibrator{}
	}
	return nil
}

// clonePredictions copies what a calibrator changes.
func clonePredictions(predictions []prediction) []prediction {
	predictions = slices.Clone(predictions)
	for i := range predictions {
		p := &predictions[i]
		p.Predicted.Values, p.Probabilities = slices.Clone(p.Predicted.Values), slices.Clone(p.Probabilities)
		for row, probabilities := range p.Probabilities {
			p.Probabilities[row] = slices.Clone(probabilities)
		}
	}
	return predictions
}

// calibrateOutOfSample calibrates the even rows of each prediction by the odd ones, and the odd by the even, so that no
// row's target enters its own score. In time order, it calibrates each fold by the earlier ones. It returns the factor of
// all the rows.
func (a *autoSearch) calibrateOutOfSample(c calibrator, predictions []prediction, truths []metric.Results) float64 {
	overall := c.fit(predictions, truths, func(_, _ int) bool { return true })
	partOf, factors := func(_, index int) int { return index % 2 }, make([]float64, 2)
	if a.reversesFolds {
		partOf, factors = func(fold, _ int) int { return fold }, make([]float64, len(predictions))
	}
	for part := range factors {
		factors[part] = c.fit(predictions, truths, func(fold, index int) bool {
			return partOf(fold, index) > part || partOf(fold, index) < part && !a.reversesFolds
		})
	}
	for fold := range predictions {
		for index := range predictions[fold].Predicted.Len() {
			c.apply(&predictions[fold], index, factors[partOf(fold, index)])
		}
	}
	return overall
}

// transformCalibrator matches the mean of the inverse transform to that of the target.
type transformCalibrator struct{ transform mercer.TargetTransform }

func (c transformCalibrator) fit(predictions []prediction, truths []metric.Results, accept func(fold, index int) bool) float64 {
	const minFactor, maxFactor = 0.9, 3
	var actual, predicted float64
	for fold, p := range predictions {
		for index, score := range p.Predicted.Values {
			if weight := truths[fold].Weights[index]; accept(fold, index) {
				actual += weight * (truths[fold].Truth.Values[index] + c.transform.Shift)
				predicted += weight * (c.transform.Invert(score) + c.transform.Shift)
			}
		}
	}
	if !number.IsFinite(actual / predicted) {
		return 1
	}
	return max(minFactor, min(actual/predicted, maxFactor))
}

func (c transformCalibrator) apply(p *prediction, index int, factor float64) {
	c.transform.Factor = factor
	p.Predicted.Values[index] = c.transform.Invert(p.Predicted.Values[index])
}

// temperatureCalibrator scales the scores of a logistic model (Guo et al., 2017), which keeps its predicted classes.
type temperatureCalibrator struct{}

// fit minimizes the log loss by Newton's method. A Gaussian prior around 1 keeps the factor finite for separable rows.
func (temperatureCalibrator) fit(predictions []prediction, truths []metric.Results, accept func(fold, index int) bool) float64 {
	const priorPrecision, minFactor, maxFactor, iterationCount = 4, 0.2, 4, 8
	type observation struct {
		logProbabilities []float64
		class            int
		weight           float64
	}
	var observations []observation
	for fold, p := range predictions {
		classIndex, meanWeight := evaluate.IndexLabels(p.Classes), floats.Sum(truths[fold].Weights)/float64(len(p.Probabilities))
		for index, probabilities := range p.Probabilities {
			if class, known := classIndex[truths[fold].Truth.Label(index)]; known && accept(fold, index) {
				o := observation{slices.Clone(probabilities), class, truths[fold].Weights[index] / meanWeight}
				for i, probability := range probabilities {
					o.logProbabilities[i] = math.Log(max(probability, 1e-30))
				}
				observations = append(observations, o)
			}
		}
	}
	factor := 1.0
	for range iterationCount {
		slope, curvature := priorPrecision*(factor-1), float64(priorPrecision)
		for _, o := range observations {
			var total, mean, square float64
			for _, value := range o.logProbabilities {
				p := math.Exp(factor * value)
				total, mean, square = total+p, mean+p*value, square+p*value*value
			}
			mean /= total
			slope, curvature = slope+o.weight*(mean-o.logProbabilities[o.class]), curvature+o.weight*(square/total-mean*mean)
		}
		factor = max(minFactor, 0.7*factor, min(factor-slope/curvature, maxFactor))
	}
	return factor
}

func (temperatureCalibrator) apply(p *prediction, index int, factor float64) {
	probabilities := p.Probabilities[index]
	for class, probability := range probabilities {
		probabilities[class] = math.Pow(probability, factor)
	}
	floats.Scale(1/floats.Sum(probabilities), probabilities)
}
