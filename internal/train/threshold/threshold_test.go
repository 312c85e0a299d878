package threshold_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/train/threshold"
	"github.com/mercer-ml/mercer/metric"
)

// The reference tries every rank as the cutoff, and scores the predictions with package metric.
func TestBestMatchesExhaustiveSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var y data.Target
	var ranks, weights []float64
	for range 200 {
		class := float64(random.IntN(4) / 3)
		y.Values, weights = append(y.Values, class), append(weights, 0.5+random.Float64())
		ranks = append(ranks, math.Round(8*(class+random.NormFloat64()))) // with ties
	}
	for _, m := range []metric.Metric{metric.Accuracy, metric.BalancedAccuracy, metric.F1, metric.MacroF1} {
		s, err := threshold.NewSelector(modelspec.ThresholdGoal{Best: true, Metric: m}, modelspec.Classification, y, weights)
		if err != nil {
			t.Fatal(err)
		}
		computeScore := func(cutoff float64) float64 {
			score, err := m.Score(metric.Results{Truth: y, Predicted: s.Predict(ranks, cutoff), Weights: weights})
			if err != nil {
				t.Fatal(err)
			}
			return score
		}
		var expected float64
		for _, rank := range ranks {
			expected = max(expected, computeScore(rank))
		}
		if point, err := s.Select(y, weights, ranks); err != nil || math.Abs(computeScore(point.Threshold)-expected) > 1e-12 {
			t.Errorf("%v: the point %+v (error %v) does not reach the best score, %v", m, point, err, expected)
		}
	}
}

func TestRecallAndPrecisionGoals(t *testing.T) {
	y, ranks := data.Numbers(1, 0, 1, 1, 0, 0, 1, 0), []float64{8, 7, 6, 5, 4, 3, 2, 1}
	for _, c := range []struct {
		goal     modelspec.ThresholdGoal
		expected float64
	}{
		{modelspec.ThresholdGoal{Recall: 0.5}, 5.5},
		{modelspec.ThresholdGoal{Recall: 0.76}, 1.5},
		{modelspec.ThresholdGoal{Precision: 0.6}, 4.5},
		{modelspec.ThresholdGoal{Precision: 0.8}, 7.5},
		{modelspec.ThresholdGoal{Recall: 1, Positive: "0"}, 1},
	} {
		s, err := threshold.NewSelector(c.goal, modelspec.Classification, y, nil)
		if err != nil {
			t.Fatal(err)
		}
		if point, err := s.Select(y, nil, ranks); err != nil || point.Threshold != c.expected {
			t.Errorf("%+v: got %+v and the error %v, expected the cutoff %v", c.goal, point, err, c.expected)
		}
	}
}

func TestRareEarlierClassIsPositiveOnlyAmongWords(t *testing.T) {
	for labels, expected := range map[[2]string]int{
		{"fraud", "ok"}: 0, {"1", "none"}: 0, {"no", "yes"}: 1, {"0", "1"}: 1, {"00", "01"}: 1, {"0.10", "0.20"}: 1,
	} {
		y := data.Labels(labels[0], labels[1], labels[1], labels[1])
		if actual, err := threshold.SelectPositiveClass("", modelspec.Classification, y, nil); err != nil || actual != expected {
			t.Errorf("the labels %q give the class %d and the error %v, expected the class %d", labels, actual, err, expected)
		}
	}
}
