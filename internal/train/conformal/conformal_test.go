package conformal

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
)

// generateObservations returns rows of uniform features, whose prediction is the first and whose error is Gaussian.
func generateObservations(seed uint64, rowCount int, deviation func(x []float64) float64) (x data.Slice[data.Vector], observations []Observation) {
	random := rand.New(rand.NewPCG(seed, 1))
	for row := range rowCount {
		features := make([]float64, 6)
		for j := range features {
			features[j] = random.Float64()
		}
		x = append(x, data.Point(features...))
		observations = append(observations, Observation{Row: row, Prediction: features[0], Truth: features[0] + deviation(features)*random.NormFloat64(), Weight: 1, Group: row})
	}
	return x, observations
}

func findMultiplier(t *testing.T, intervals *modelspec.Intervals, level float64) float64 {
	t.Helper()
	multiplier, err := intervals.FindMultiplier(level)
	if err != nil {
		t.Fatal(err)
	}
	return multiplier
}

// computeCoverage returns the exact probability that the interval of a sample contains its target.
func computeCoverage(intervals *modelspec.Intervals, multiplier float64, sample data.Vector, deviation func([]float64) float64) float64 {
	lower, upper := intervals.ComputeBounds(sample, sample.Value[0], multiplier)
	target := distuv.Normal{Mu: sample.Value[0], Sigma: deviation(sample.Value)}
	return target.CDF(upper) - target.CDF(lower)
}

func TestCoverageHoldsInEachFifthOfEveryFeature(t *testing.T) {
	for name, deviation := range map[string]func(x []float64) float64{
		"constant":     func([]float64) float64 { return 2 },
		"prediction":   func(x []float64) float64 { return math.Exp(4 * x[0]) },
		"step":         func(x []float64) float64 { return 1 + 4*math.Floor(x[3]+0.4) },
		"non-monotone": func(x []float64) float64 { return (1.3 + math.Cos(2*math.Pi*x[2])) * (0.5 + x[4]) },
	} {
		x, observations := generateObservations(1, 2000, deviation)
		intervals := Fit(x, nil, observations, true)
		multiplier := findMultiplier(t, intervals, 0.9)
		test, _ := generateObservations(2, 2000, deviation)
		for feature := range 6 {
			var coverages, counts [5]float64
			for _, sample := range test {
				fifth := int(5 * sample.Value[feature])
				coverages[fifth] += computeCoverage(intervals, multiplier, sample, deviation)
				counts[fifth]++
			}
			for fifth, sum := range coverages {
				if coverage := sum / counts[fifth]; coverage < 0.85 || coverage > 0.95 {
					t.Errorf("%s: the coverage in fifth %d of feature %d is %.3f, expected 0.9", name, fifth+1, feature+1, coverage)
				}
			}
		}
	}
}

// A scale that was fitted to the scores that it normalizes would undercover here.
func TestMarginalCoverageWithFewRows(t *testing.T) {
	const repeatCount = 200
	deviation := func(x []float64) float64 { return math.Exp(2 * x[0]) }
	test, _ := generateObservations(0, 200, deviation)
	for _, rowCount := range []int{9, 14, 59} {
		var coverage float64
		for seed := range uint64(repeatCount) {
			x, observations := generateObservations(1+seed, rowCount, deviation)
			intervals := Fit(x, nil, observations, true)
			multiplier := findMultiplier(t, intervals, 0.9)
			for _, sample := range test {
				coverage += computeCoverage(intervals, multiplier, sample, deviation) / repeatCount / float64(len(test))
			}
		}
		if expected := math.Ceil(0.9*float64(rowCount+1)) / float64(rowCount+1); math.Abs(coverage-expected) > 0.015 {
			t.Errorf("%d rows give the coverage %.3f, expected %.3f", rowCount, coverage, expected)
		}
	}
}

func listRanks(rowCount int) (observations []Observation) {
	for row := range rowCount {
		observations = append(observations, Observation{Row: row, Truth: float64(row + 1), Weight: 1, Group: row})
	}
	return observations
}

func TestMultiplierIsTheConformalOrderStatistic(t *testing.T) {
	for _, rowCount := range []int{1, 19, 99, 5000} {
		intervals := Fit[string](nil, nil, listRanks(rowCount), true)
		for rank := 1; rank <= rowCount; rank++ {
			multiplier := findMultiplier(t, intervals, float64(rank)/float64(rowCount+1))
			if excess := multiplier - float64(rank); excess < 0 || excess > 0.02*float64(rowCount-rank) {
				t.Fatalf("rank %d of %d has the multiplier %v", rank, rowCount, multiplier)
			}
		}
	}
}

func TestLevelBeyondTheRowsIsAnError(t *testing.T) {
	concentrated := listRanks(40)
	concentrated[0].Weight, concentrated[1].Weight = 1000, 1000
	for expected, observations := range map[string][]Observation{"needs 19 calibration rows, but the model has 18": listRanks(18), "the model has 2,": concentrated} {
		if _, err := Fit[string](nil, nil, observations, true).FindMultiplier(0.95); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got the error %v, expected %q", err, expected)
		}
	}
}

func TestWeightsShiftTheQuantile(t *testing.T) {
	observations := listRanks(1000)
	for row := range 500 {
		observations[row].Weight = 3
	}
	if median := findMultiplier(t, Fit[string](nil, nil, observations, true), 0.5); median < 333 || median > 343 {
		t.Errorf("the weighted median is %v, expected 333", median)
	}
}

func TestDegenerateResiduals(t *testing.T) {
	for name, c := range map[string]struct {
		deviation func(x []float64) float64
		maxWidth  float64
	}{
		"zero":        {func([]float64) float64 { return 0 }, 0},
		"mostly zero": {func(x []float64) float64 { return math.Floor(x[1] + 0.2) }, 10},
		"outliers":    {func(x []float64) float64 { return 1 + 1e200*math.Floor(x[1]+0.005) }, 30},
		"huge":        {func([]float64) float64 { return 1e300 }, 5e300},
	} {
		x, observations := generateObservations(3, 600, c.deviation)
		intervals := Fit(x, nil, observations, true)
		multiplier, coveredCount := findMultiplier(t, intervals, 0.9), 0
		for row, o := range observations {
			lower, upper := intervals.ComputeBounds(x[row], o.Prediction, multiplier)
			if !(upper-lower <= c.maxWidth) {
				t.Fatalf("%s: row %d has the interval [%v, %v]", name, row, lower, upper)
			} else if lower <= o.Truth && o.Truth <= upper {
				coveredCount++
			}
		}
		if coveredCount < 525 {
			t.Errorf("%s: %d of 600 rows are covered", name, coveredCount)
		}
	}
}
