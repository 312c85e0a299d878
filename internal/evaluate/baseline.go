package evaluate

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/metric"
)

// ComputeBaseline returns the score of the best constant prediction for the rows of r: the mean, the median, one class,
// or the class frequencies, depending on m. It reads only Truth, Weights, Classes and EarlierIsPositive.
func ComputeBaseline(m metric.Metric, r metric.Results) (float64, error) {
	r = metric.Results{Truth: r.Truth, Weights: r.Weights, Classes: r.Classes, EarlierIsPositive: r.EarlierIsPositive}
	if m == metric.MAE {
		values, weights := slices.Clone(r.Truth.Values), slices.Clone(r.Weights)
		stat.SortWeighted(values, weights)
		return m.Score(withConstantPrediction(r, stat.Quantile(0.5, stat.Empirical, values, weights)))
	} else if m.ForRegression() {
		return m.Score(withConstantPrediction(r, computeMean(r.Truth.Values, r.Weights)))
	}
	r.Truth, r.Weights = samples.SumClassWeights(r.Truth, r.Weights)
	classCount := r.Truth.Len()
	if classCount == 0 {
		return m.Score(r) // which reports the error
	}
	r.Predicted = r.Truth.Subset(slices.Repeat([]int{floats.MaxIdx(r.Weights)}, classCount))
	if NeedsRanks(m) {
		frequencies := floats.ScaleTo(make([]float64, classCount), 1/floats.Sum(r.Weights), r.Weights)
		r.Classes, r.Probabilities = r.Truth, slices.Repeat([][]float64{frequencies}, classCount)
	}
	score, err := m.Score(r)
	if err != nil || m != metric.F1 || r.Classes.Len() != 2 {
		return score, err
	}
	for class := 0; class < 2 && err == nil; class++ { // F1 is that of the positive class, however rare.
		var constantScore float64
		r.Predicted = r.Classes.Subset(slices.Repeat([]int{class}, classCount))
		constantScore, err = m.Score(r)
		score = max(score, constantScore)
	}
	return score, err
}

func withConstantPrediction(r metric.Results, value float64) metric.Results {
	r.Predicted = data.Numbers(slices.Repeat([]float64{value}, r.Truth.Len())...)
	return r
}
