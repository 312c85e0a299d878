package newton

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/loss"
	"github.com/mercer-ml/mercer/kernel"
)

var testLosses = []loss.Loss{loss.Squared{}, loss.Logistic{Classes: 2}, loss.Logistic{Classes: 3}}

func TestLossGradientsMatchFiniteDifferences(t *testing.T) {
	for _, testLoss := range testLosses {
		width := testLoss.Width()
		scores, gradient, scratch := []float64{0.7, -2, 3}[:width], make([]float64, width), make([]float64, width)
		expected := fd.Gradient(nil, func(f []float64) float64 { return testLoss.At(1, f, gradient, scratch) }, scores, &fd.Settings{Formula: fd.Central})
		if testLoss.At(1, scores, gradient, scratch); !floats.EqualApprox(gradient, expected, 1e-8) {
			t.Errorf("%#v: gradient = %v, expected %v", testLoss, gradient, expected)
		}
	}
}

func newRandomProblem(testLoss loss.Loss) (Problem, data.Slice[data.Vector]) {
	const rowCount = 150
	random, p, x := rand.New(rand.NewPCG(1, 1)), Problem{Loss: testLoss, Y: [][]float64{nil}}, make(data.Slice[data.Vector], rowCount)
	for i := range x {
		class := float64(i % max(2, testLoss.Width()))
		x[i], p.Y[0], p.Weights = data.Point(class+random.NormFloat64(), random.NormFloat64()), append(p.Y[0], class), append(p.Weights, 1+50*random.Float64())
	}
	return p, x
}

func solveWith(t *testing.T, p Problem, k kernel.Numeric, x data.Slice[data.Vector]) Solution {
	t.Helper()
	s, err := Solve(t.Context(), p, gram.NewTiledSource(k, x, nil), Settings{Tolerance: 1e-8, ExtraBytes: 1 << 24, Progress: func(float64) {}})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// computeMaxViolation returns the largest |α/weight + gradient| of a target, with kernel values from Eval. It checks
// about 200 of the samples.
func computeMaxViolation(p Problem, target int, s Solution, k kernel.Numeric, x data.Slice[data.Vector]) (maxViolation float64) {
	width := p.Loss.Width()
	coefs, bias := s.Coef[target*width:][:width], s.Bias[target*width:][:width]
	for i := 0; i < len(x); i += 1 + len(x)/200 {
		scores, gradient := slices.Clone(bias), make([]float64, width)
		for j := range x {
			value := k.Eval(x[i], x[j])
			for c, coef := range coefs {
				scores[c] += coef[j] * value
			}
		}
		p.Loss.At(p.Y[target][i], scores, gradient, make([]float64, width))
		for c, coef := range coefs {
			maxViolation = max(maxViolation, math.Abs(coef[i]/p.Weights[i]+gradient[c]))
		}
	}
	return maxViolation
}

// At the optimum α + weight·gradient = 0, and with a bias the α of each score sum to zero.
func TestSolutionMeetsTheOptimalityConditions(t *testing.T) {
	k := kernel.RBF{Gamma: 0.5}
	for _, testLoss := range testLosses {
		for _, noBias := range []bool{false, true} {
			p, x := newRandomProblem(testLoss)
			p.NoBias = noBias
			s := solveWith(t, p, k, x)
			maxViolation := computeMaxViolation(p, 0, s, k, x)
			if s.Status != solver.Converged || !(maxViolation < 1e-7) || noBias && s.Bias[0] != 0 || !noBias && math.Abs(floats.Sum(s.Coef[0])) > 1e-8 {
				t.Errorf("%#v, NoBias = %v: status = %v, violation = %g, bias = %v", testLoss, noBias, s.Status, maxViolation, s.Bias)
			}
			p.Start = s.End
			if warm := solveWith(t, p, k, x); warm.Iterations > 3 {
				t.Errorf("%#v: a start at the optimum took %d iterations", testLoss, warm.Iterations)
			}
		}
	}
}

func TestSeveralTargetsHaveTheirOwnOptima(t *testing.T) {
	k, random := kernel.RBF{Gamma: 0.5}, rand.New(rand.NewPCG(2, 2))
	for _, testLoss := range testLosses[:2] {
		p, x := newRandomProblem(testLoss)
		for target := range 4 {
			y := make([]float64, len(x))
			for i := range y {
				if x[i].Value[1]+random.NormFloat64() > float64(target)/2 {
					y[i] = 1
				}
			}
			p.Y = append(p.Y, y)
		}
		joint := solveWith(t, p, k, x)
		for target := range p.Y {
			single := p
			single.Y = p.Y[target : target+1]
			expected, maxViolation := solveWith(t, single, k, x).Objectives[0], computeMaxViolation(p, target, joint, k, x)
			if joint.Status != solver.Converged || !(maxViolation < 1e-7) || !(math.Abs(joint.Objectives[target]-expected) < 1e-9*expected) {
				t.Errorf("%#v, target %d: status = %v, violation = %g, objective = %v, expected %v",
					testLoss, target, joint.Status, maxViolation, joint.Objectives[target], expected)
			}
		}
	}
}

// The last step may start just above the tolerance, where the objective changes by less than its rounding error.
func TestEveryTightToleranceIsReached(t *testing.T) {
	p, x := newRandomProblem(loss.Logistic{Classes: 3})
	x, p.Y[0], p.Weights = x[:60], p.Y[0][:60], p.Weights[:60]
	source := gram.NewTiledSource(kernel.RBF{Gamma: 4}, x, nil)
	for tolerance := 1e-6; tolerance > 1e-9; tolerance *= 0.9 {
		s, err := Solve(t.Context(), p, source, Settings{Tolerance: tolerance, ExtraBytes: 1 << 24, Progress: func(float64) {}})
		if err != nil || s.Status != solver.Converged || s.Gap > tolerance {
			t.Errorf("tolerance %g: status = %v, gap = %g, error = %v", tolerance, s.Status, s.Gap, err)
		}
	}
}

func TestIndefiniteKernelDoesNotConverge(t *testing.T) {
	p, x := newRandomProblem(loss.Squared{})
	if s := solveWith(t, p, kernel.Polynomial{Degree: 2, Gamma: 1, Coef0: -3}, x); s.Status == solver.Converged || s.Objectives[0] < 0 {
		t.Errorf("status = %v, objective = %v", s.Status, s.Objectives)
	}
}
