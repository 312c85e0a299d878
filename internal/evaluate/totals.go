package evaluate

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/metric"
)

// Totals are the sufficient statistics of every metric but AUC and average precision. Those of several batches or folds add up to those of
// their pooled rows. The zero value has no rows.
type Totals struct {
	Weight float64
	// Confusion has the weight of each pair of a true and a predicted label. It is nil in a regression.
	Confusion map[[2]string]float64
	// LogLoss is valid if HasLogLoss is set.
	LogLoss    float64
	HasLogLoss bool
	// MAE, RMSE and the moments of the true values are those of a regression.
	MAE, RMSE, TruthMean, TruthDeviation float64
}

// ComputeTotals returns the totals of r.
func ComputeTotals(task mercer.Task, r metric.Results) (t Totals, err error) {
	for row := range r.Truth.Len() {
		t.Weight += samples.RowWeight(r.Weights, row)
	}
	if task != mercer.Regression {
		t.Confusion = countLabelPairs(r)
	}
	switch {
	case t.Weight == 0:
	case task == mercer.Regression:
		var errMAE, errRMSE, errDeviation error
		t.MAE, errMAE = metric.MAE.Score(r)
		t.RMSE, errRMSE = metric.RMSE.Score(r)
		t.TruthMean = computeMean(r.Truth.Values, r.Weights)
		t.TruthDeviation, errDeviation = metric.RMSE.Score(withConstantPrediction(r, t.TruthMean))
		err = cmp.Or(errMAE, errRMSE, errDeviation)
	case r.Probabilities != nil:
		t.HasLogLoss = true
		t.LogLoss, err = metric.LogLoss.Score(r)
	}
	return t, err
}

// computeMean returns the weighted mean, which is exact if the values are all equal.
func computeMean(values, weights []float64) (mean float64) {
	var total float64
	for row, value := range values {
		if weight := samples.RowWeight(weights, row); weight > 0 {
			total += weight
			mean += weight / total * (value - mean)
		}
	}
	return mean
}

func countLabelPairs(r metric.Results) map[[2]string]float64 {
	type pair struct {
		firstRow int
		weight   float64
	}
	var pairs []pair
	indices := map[[2]float64]int{}
	for row, truth := range r.Truth.Values {
		key := [2]float64{truth, r.Predicted.Values[row]}
		index, found := indices[key]
		if !found {
			index, indices[key], pairs = len(pairs), len(pairs), append(pairs, pair{firstRow: row})
		}
		pairs[index].weight += samples.RowWeight(r.Weights, row)
	}
	confusion := make(map[[2]string]float64, len(pairs))
	for _, p := range pairs {
		confusion[[2]string{r.Truth.Label(p.firstRow), r.Predicted.Label(p.firstRow)}] += p.weight
	}
	return confusion
}

// Add merges the totals of other rows into t.
func (t *Totals) Add(other Totals) {
	if t.Confusion == nil && other.Confusion != nil {
		t.Confusion = map[[2]string]float64{}
	}
	for pair, weight := range other.Confusion {
		t.Confusion[pair] += weight
	}
	if other.Weight == 0 {
		return
	}
	t.Weight += other.Weight
	share := other.Weight / t.Weight
	mergeMeans := func(a, b float64) float64 { return a + share*(b-a) }
	mergeRoots := func(a, b float64) float64 { return math.Hypot(math.Sqrt(1-share)*a, math.Sqrt(share)*b) }
	t.LogLoss, t.HasLogLoss = mergeMeans(t.LogLoss, other.LogLoss), other.HasLogLoss
	t.MAE, t.RMSE = mergeMeans(t.MAE, other.MAE), mergeRoots(t.RMSE, other.RMSE)
	t.TruthDeviation = math.Hypot(mergeRoots(t.TruthDeviation, other.TruthDeviation), math.Sqrt(share*(1-share))*(other.TruthMean-t.TruthMean))
	t.TruthMean = mergeMeans(t.TruthMean, other.TruthMean)
}

// ConfusionResults returns one weighted row for each entry of Confusion. classes must have every predicted label.
func (t *Totals) ConfusionResults(classes data.Target) metric.Results {
	classIndex := IndexLabels(classes)
	var truth []string
	var predicted []int
	var weights []float64
	for _, pair := range slices.SortedFunc(maps.Keys(t.Confusion), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		truth, predicted, weights = append(truth, pair[0]), append(predicted, classIndex[pair[1]]), append(weights, t.Confusion[pair])
	}
	return metric.Results{Truth: data.Labels(truth...), Predicted: classes.Subset(predicted), Weights: weights, Classes: classes}
}

// IndexLabels maps the label of each of the classes to its index.
func IndexLabels(classes data.Target) map[string]int {
	indices := make(map[string]int, classes.Len())
	for i := range classes.Len() {
		indices[classes.Label(i)] = i
	}
	return indices
}

// Score returns the value of m on the pooled rows. It wraps [metric.ErrUndefined] for AUC and average precision.
// earlierIsPositive is as in [metric.Results].
func (t *Totals) Score(m metric.Metric, classes data.Target, earlierIsPositive bool) (float64, error) {
	switch {
	case t.Weight == 0 || math.IsInf(t.Weight, 0):
		return 0, fmt.Errorf("%v: the weights add up to %v", m, t.Weight)
	case m == metric.LogLoss && t.HasLogLoss:
		return t.LogLoss, nil
	case m == metric.MAE:
		return t.MAE, nil
	case m == metric.RMSE:
		return t.RMSE, nil
	case m == metric.R2: // Two rows with the same deviation and RMSE have the same R².
		truth := data.Numbers(-t.TruthDeviation, t.TruthDeviation)
		return m.Score(metric.Results{Truth: truth, Predicted: data.Numbers(t.RMSE-t.TruthDeviation, t.RMSE+t.TruthDeviation)})
	}
	r := t.ConfusionResults(classes)
	r.EarlierIsPositive = earlierIsPositive
	return m.Score(r)
}
