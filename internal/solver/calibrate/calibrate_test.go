package calibrate

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// randomPairs returns pairwise probabilities that agree with each other only roughly.
func randomPairs(r *rand.Rand, classes int, stddev float64) (later []float64) {
	levels := make([]float64, classes)
	for class := range levels {
		levels[class] = stddev * r.NormFloat64()
	}
	for a := range classes {
		for _, level := range levels[a+1:] {
			later = append(later, Pairwise(level-levels[a]+stddev*r.NormFloat64()/3))
		}
	}
	return later
}

func TestCoupleSolvesItsLinearSystem(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for trial := range 120 {
		k := []int{2, 3, 7, 100}[trial%4]
		later := randomPairs(r, k, []float64{0.1, 3, 30}[trial%3])
		system, right, rest := mat.NewDense(k+1, k+1, nil), mat.NewVecDense(k+1, nil), later
		right.SetVec(k, 1)
		for a := range k {
			system.Set(a, k, 1)
			system.Set(k, a, 1)
			for b := a + 1; b < k; b, rest = b+1, rest[1:] {
				system.Set(a, a, system.At(a, a)+rest[0]*rest[0])
				system.Set(b, b, system.At(b, b)+(1-rest[0])*(1-rest[0]))
				system.Set(a, b, -rest[0]*(1-rest[0]))
				system.Set(b, a, system.At(a, b))
			}
		}
		var expected mat.VecDense
		if err := expected.SolveVec(system, right); err != nil {
			t.Fatal(err)
		}
		actual := make([]float64, k)
		if Couple(actual, later, Accurate); !floats.EqualApprox(actual, expected.RawVector().Data[:k], 1e-8) {
			t.Fatalf("trial %d: got %v, expected %v", trial, actual, expected.RawVector().Data[:k])
		}
	}
}

func TestSigmoidRecoversItsParameters(t *testing.T) {
	for _, unit := range []float64{1e-9, 1, 1e9} {
		var observations []Observation
		for score := -3.0; score < 5; score += 0.25 {
			p := Logistic(1.5*score - 2)
			observations = append(observations, Observation{unit * score, 1, 1e8 * p}, Observation{unit * score, -1, 1e8 * (1 - p)})
		}
		if slope, offset := Sigmoid(observations); math.Abs(slope*unit-1.5) > 1e-5 || math.Abs(offset+2) > 1e-5 {
			t.Errorf("in units of %g: slope %g, offset %g", unit, slope, offset)
		}
	}
}

func TestMarksAreMidpointsOfQuantiles(t *testing.T) {
	var observations []Observation
	for score := -10.0; score < 10; score++ {
		observations = append(observations, Observation{Score: score, Weight: 1})
	}
	if actual, expected := Marks(observations), []float64{-9, -7, -5, -3, -1, 1, 3, 5, 7, 8.5}; !floats.EqualApprox(actual, expected, 1e-8) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}
