package weights

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// generateRows returns rows with two informative numbers, a number with ties, a category of three, and noiseCount
// irrelevant numbers. With classCount > 0 the target is cut into that many classes.
func generateRows(rowCount, noiseCount, classCount int) (x data.Slice[data.Vector], target Target) {
	random := rand.New(rand.NewPCG(1, 2))
	target.ClassCount = classCount
	for range rowCount {
		values, category := []float64{random.NormFloat64(), random.ExpFloat64(), 0, 0, 0, float64(random.IntN(4))}, random.IntN(3)
		values[2+category] = 1
		for range noiseCount {
			values = append(values, random.NormFloat64())
		}
		y := math.Sin(2*values[0]) + math.Log(values[1]+0.1)/2 + values[2] + 0.1*random.NormFloat64()
		if classCount > 0 {
			y = max(0, min(math.Floor(y+1), float64(classCount-1)))
		}
		x, target.Values = append(x, data.Point(values...)), append(target.Values, y)
	}
	return x, target
}

var allTerms = []Term{{Profile: Manhattan}, {Profile: Gaussian}, {Profile: Laplace, Mixed: true}, {Profile: Matern, Mixed: true}}

// newRandomBatch returns a model with random parameters, and a function that evaluates it on all rows in float64.
func newRandomBatch(x data.Slice[data.Vector], target Target, spec Spec) (*model, *sites, func(gradient []float64) float64) {
	table, random := NewTable(x, nil, true, 0, nil), rand.New(rand.NewPCG(3, 4))
	m, s := newModel(table, spec, nil), newSites(table, target, spec.Probit)
	for k := range m.values {
		m.values[k] = 0.3 * m.rates[k] * random.NormFloat64()
	}
	b := newMinibatch[float64](table, m.terms, len(x), s.outputCount)
	return m, s, func(gradient []float64) float64 {
		m.decode()
		loss, _ := b.addLossGradient(gradient, m, s, s.trainingRows)
		return loss
	}
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	for _, classCount := range []int{0, 2, 3} {
		t.Run(fmt.Sprint(classCount, " classes"), func(t *testing.T) {
			x, target := generateRows(40, 0, classCount)
			m, _, evaluate := newRandomBatch(x, target, Spec{Terms: allTerms, Probit: classCount == 2})
			gradient, unused := make([]float64, len(m.values)), make([]float64, len(m.values))
			evaluate(gradient)
			if largest := slices.Max(gradient); !(largest > 0.1) {
				t.Fatalf("the largest derivative is %v, so the comparison would be vacuous", largest)
			}
			const step = 1e-4
			for k, value := range m.values {
				m.values[k] = value + step
				above := evaluate(unused)
				m.values[k] = value - step
				expected := (above - evaluate(unused)) / (2 * step)
				if m.values[k] = value; !(math.Abs(gradient[k]-expected) < 1e-4*(1+math.Abs(expected))) {
					t.Errorf("parameter %d has derivative %v, expected %v", k, gradient[k], expected)
				}
			}
		})
	}
}

// The kernel that a model stores, through its own Eval, must have the likelihood that was maximized.
func TestBuiltKernelHasTheSameLikelihood(t *testing.T) {
	x, target := generateRows(128, 2, 0)
	spec := Spec{Terms: allTerms}
	m, s, evaluate := newRandomBatch(x, target, spec)
	actual := evaluate(make([]float64, len(m.values)))
	k := m.terms[0].table.BuildKernel(spec, m.values)
	scaling := &data.Scaling{Encoding: k.Encoding}
	if err := scaling.Check(); err != nil {
		t.Fatal(err)
	}
	encoded, covariance := scaling.ApplyAll(x, 1), mat.NewSymDense(len(x), nil)
	for i := range x {
		for j := range i + 1 {
			covariance.SetSym(i, j, biasVariance+k.SignalToNoise*k.NoiseShare*k.Kernel.Eval(encoded.At(i), encoded.At(j)))
		}
		covariance.SetSym(i, i, covariance.At(i, i)+k.NoiseShare)
	}
	var cholesky mat.Cholesky
	var solution mat.VecDense
	y := mat.NewVecDense(len(x), s.means)
	if !cholesky.Factorize(covariance) || cholesky.SolveVecTo(&solution, y) != nil {
		t.Fatal("the covariance is not positive definite")
	}
	// The kernel's factors and the indicators' weights are rounded.
	if expected := (cholesky.LogDet() + mat.Dot(y, &solution)) / 2; !(math.Abs(actual-expected) < 0.1) {
		t.Errorf("the loss is %v, expected %v", actual, expected)
	}
}

func TestIrrelevantFeaturesLoseTheirShare(t *testing.T) {
	for _, classCount := range []int{0, 2, 3} {
		x, target := generateRows(600, 10, classCount)
		factors, shares, err := LearnFactors(t.Context(), x, target, Gaussian, 0, nil)
		if err != nil {
			t.Fatal(err)
		}
		if informative := shares[1] + shares[2] + shares[3] + shares[4] + shares[5]; informative < 0.9 || factors[1] < 5*factors[10] {
			t.Errorf("%d classes: the informative features have share %v, and the factors are %v", classCount, informative, factors)
		}
	}
}

func TestResultDependsOnlyOnSeedAndWeightedRows(t *testing.T) {
	x, target := generateRows(700, 1, 0)
	target.Weights = slices.Repeat([]float64{1, 1, 0, 2}, len(x)/4)
	learn := func(seed uint64, threads int) []float64 {
		pool := parallel.New(threads)
		parameters, err := NewTable(x, nil, true, seed, pool).Learn(t.Context(), Spec{Terms: allTerms[:3]}, target, Schedule{Steps: 14}, pool)
		if err != nil {
			t.Fatal(err)
		}
		return parameters
	}
	expected := learn(1, 1)
	if slices.Equal(learn(2, 1), expected) {
		t.Error("the seed has no effect")
	}
	for row := 2; row < len(x); row += 4 {
		target.Values[row] = 1e9
	}
	if !slices.Equal(learn(1, 4), expected) {
		t.Error("the threads, or the targets of rows without weight, changed the result")
	}
}

func TestLearnStopsWhenCanceled(t *testing.T) {
	x, target := generateRows(100, 0, 0)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := LearnFactors(ctx, x, target, Manhattan, 0, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v, expected context.Canceled", err)
	}
}

func TestExtremeValuesGiveAValidEncoding(t *testing.T) {
	x, target := generateRows(200, 3, 0)
	for i, v := range x {
		v.Value[6], v.Value[7], v.Value[8] = math.Copysign(math.MaxFloat64/float64(1+i%3), v.Value[6]), v.Value[7]*1e-320, 5
		target.Values[i] *= 1e300
	}
	table, spec := NewTable(x, nil, true, 0, nil), Spec{Terms: allTerms}
	parameters, err := table.Learn(t.Context(), spec, target, Schedule{Steps: 30}, nil)
	if err != nil {
		t.Fatal(err)
	}
	k := table.BuildKernel(spec, parameters)
	if err := (&data.Scaling{Encoding: k.Encoding}).Check(); err != nil || !(k.Shares[1] > 2*k.Shares[7]) {
		t.Errorf("the encoding has error %v, and the shares are %v", err, k.Shares)
	}
}
