package robust

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestQuantileMatchesSortedRepeats(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var observations []Observation
		var repeated []float64
		for range 1 + random.IntN(40) {
			value, count := float64(random.IntN(20)), 1+random.IntN(3)
			observations = append(observations, Observation{value, float64(count) / 7})
			repeated = append(repeated, slices.Repeat([]float64{value}, count)...)
		}
		slices.Sort(repeated)
		for _, tenths := range []int{1, 5, 9} {
			if got, expected := Quantile(observations, float64(tenths)/10), repeated[tenths*len(repeated)/10]; got != expected {
				t.Fatalf("quantile 0.%d of %v is %v, expected %v", tenths, repeated, got, expected)
			}
		}
	}
}

func TestWinsorizeIgnoresAnOutlier(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float64, 5000)
	for i := range values {
		values[i] = 100 + 2*random.NormFloat64()
	}
	values[7] = 1e300
	s := Winsorize(values, nil)
	if math.Abs(s.Mean-100) > 0.1 || math.Abs(s.Deviation-2) > 0.1 || s.OutlierWeight != 1 || s.HasManyOutliers() {
		t.Errorf("got %+v, expected mean 100, deviation 2 and one outlier", s)
	}
}
