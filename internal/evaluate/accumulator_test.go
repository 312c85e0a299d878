package evaluate_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/evaluate"
	"github.com/mercer-ml/mercer/metric"
)

// generateResults returns weighted results with a rare last class, or those of a regression if classCount is 0.
func generateResults(rowCount, classCount int) (mercer.Task, metric.Results) {
	random := rand.New(rand.NewPCG(1, 1))
	var r metric.Results
	for class := range classCount {
		r.Classes.Values = append(r.Classes.Values, float64(5*class))
	}
	for range rowCount {
		truth := 1e6 + random.ExpFloat64()
		predicted := truth + random.NormFloat64()/2
		if classCount > 0 {
			class, probabilities, total := int(math.Pow(random.Float64(), 3)*float64(classCount)), make([]float64, classCount), 0.5
			probabilities[class] = total
			for i := range probabilities {
				noise := random.Float64()
				probabilities[i], total = probabilities[i]+noise, total+noise
			}
			for i := range probabilities {
				probabilities[i] /= total
			}
			truth, predicted = r.Classes.Values[class], r.Classes.Values[max(0, class-random.IntN(2))]
			r.Probabilities = append(r.Probabilities, probabilities)
		}
		r.Truth.Values, r.Predicted.Values = append(r.Truth.Values, truth), append(r.Predicted.Values, predicted)
		r.Weights = append(r.Weights, float64(random.IntN(3)))
	}
	if classCount == 0 {
		return mercer.Regression, r
	}
	return mercer.Classification, r
}

func TestBatchesScoreAsTheWholeDoes(t *testing.T) {
	const rowCount, batchSize = 6000, 3
	for _, classCount := range []int{0, 2, 3} {
		task, all := generateResults(rowCount, classCount)
		expected, err := evaluate.Scores(t.Context(), task, all, all)
		if err != nil {
			t.Fatal(err)
		}
		for _, maxBytes := range []int64{math.MaxInt64, 400_000} {
			a := evaluate.NewAccumulator(task, all.Classes, maxBytes)
			for lo := 0; lo < rowCount; lo += batchSize {
				rows := []int{lo, lo + 1, lo + 2}
				batch := metric.Results{Truth: all.Truth.Subset(rows), Predicted: all.Predicted.Subset(rows), Weights: all.Weights[lo : lo+batchSize], Classes: all.Classes}
				if classCount > 0 {
					batch.Probabilities = all.Probabilities[lo : lo+batchSize]
				}
				if err := a.AddBatch(batch); err != nil {
					t.Fatal(err)
				}
			}
			got, err := a.Scores(t.Context())
			if sampled := a.SampleSize() > 0; err != nil || len(got) != len(expected) || sampled != (maxBytes < math.MaxInt64) || a.SampleSize() > 2000 {
				t.Fatalf("got %v and %v from a sample of %d rows", got, err, a.SampleSize())
			}
			for i, e := range expected {
				tolerance := 1e-7
				if a.SampleSize() > 0 && (evaluate.NeedsRanking(e.Metric) || e.Metric == metric.MAE) {
					tolerance = 0.05
				}
				if math.Abs(got[i].Value-e.Value) > tolerance || math.Abs(got[i].Baseline-e.Baseline) > tolerance {
					t.Errorf("with %d classes and %d bytes: got %v, expected %v", classCount, maxBytes, got[i], e)
				}
			}
		}
	}
}

func TestBaselines(t *testing.T) {
	classes := metric.Results{Truth: data.Labels("no", "yes", "no"), Weights: []float64{1, 1, 2}, Classes: data.Labels("no", "yes")}
	numbers := metric.Results{Truth: data.Numbers(10, 0, 1), Weights: []float64{1, 1, 2}}
	for m, expected := range map[metric.Metric]float64{
		metric.Accuracy: 0.75, metric.BalancedAccuracy: 0.5, metric.F1: 0.4, metric.MacroF1: 3.0 / 7, metric.AUC: 0.5,
		metric.LogLoss: -0.75*math.Log(0.75) - 0.25*math.Log(0.25), metric.RMSE: math.Sqrt(16.5), metric.MAE: 2.5, metric.R2: 0,
	} {
		r := classes
		if m.ForRegression() {
			r = numbers
		}
		if got, err := evaluate.ComputeBaseline(m, r); err != nil || math.Abs(got-expected) > 1e-12 {
			t.Errorf("%v: got %v and %v, expected %v", m, got, err, expected)
		}
	}
}
