package mercer_test

import (
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

var centersProblemCount = flag.Int("centers-problems", 100, "the number of random fits on centers to compare with a reference solution")

// newCentersProblem draws noisy rows of few features, whose center matrix is nearly singular, or columns of very
// different scales.
func newCentersProblem(r *rand.Rand) problem {
	rowCount, featureCount, classCount, noise := int(logUniform(r, 20, 600)), oneOf(r, 1, 2, 2, 3, 8), oneOf(r, 2, 2, 2, 3), oneOf(r, 0.01, 0.3, 1)
	c, noBias, scales := logUniform(r, 1e-2, oneOf(r, 1e3, 1e6)), r.IntN(5) == 0, slices.Repeat([]float64{1}, featureCount)
	p := problem{method: oneOf[mercer.Method](r, mercer.SVC{C: c, NoBias: noBias}, mercer.SVR{C: c, NoBias: noBias}, mercer.Logistic{C: c, NoBias: noBias}, mercer.Ridge{C: c, NoBias: noBias})}
	gamma := logUniform(r, 1e-3, 3)
	p.kernel = oneOf[kernel.Numeric](r, kernel.RBF{Gamma: gamma}, kernel.RBF{Gamma: gamma}, kernel.RBF{Gamma: gamma}, kernel.Laplace{Sigma: 1 / gamma},
		kernel.Polynomial{Degree: 3, Gamma: gamma, Coef0: 1}, kernel.Linear{}, kernel.Linear{})
	p.settings = mercer.Settings{Centers: int(logUniform(r, 8, 60)), Seed: r.Uint64(), Tolerance: oneOf(r, 0, 0, 0, 1e-4)}
	maxScale, offset := oneOf(r, 1, 1, 10.0), 0.0
	if p.kernel == (kernel.Linear{}) {
		maxScale, offset = oneOf(r, 1e3, 1e6, 1e9), oneOf(r, 0, 4.0)
	}
	for j := 1; j < featureCount; j++ {
		scales[j] = logUniform(r, 1, maxScale)
	}
	for range rowCount {
		values, y := make([]float64, featureCount), noise*r.NormFloat64()
		for j, scale := range scales {
			value := r.NormFloat64()
			values[j], y = scale*(offset+value), y+math.Sin(value*float64(1+j%2))
		}
		p.x, p.y.Values = append(p.x, data.Point(values...)), append(p.y.Values, y)
	}
	sorted := slices.Sorted(slices.Values(p.y.Values))
	for i := 0; i < rowCount && p.method.Task() == mercer.Classification; i++ {
		p.y.Values[i] = float64(slices.Index(sorted, p.y.Values[i]) * classCount / rowCount)
	}
	return p
}

// referenceProblem is the optimization of some of a model's functions, on explicit features. It shares no arithmetic with
// the solvers.
type referenceProblem struct {
	*audit
	functions []int
	features  *mat.Dense // a row of unit norm for each feature, and one for the bias
	penalties []float64  // of each feature
	unit      float64    // divides the loss of an SVR; the default epsilon is a tenth of it
}

// newReferenceProblem uses the standardized columns for the linear kernel, and otherwise the eigenvectors of the kernel
// matrix of the model's vectors. It also returns the model's own penalty.
func newReferenceProblem(a *audit, functions []int) (p *referenceProblem, penalty float64) {
	p = &referenceProblem{audit: a, functions: functions, unit: 10 * parametersOf(a.Method).epsilon}
	var vectors []int
	for _, n := range functions {
		f := a.Functions[n]
		for j, u := range f.Vectors {
			for k, v := range f.Vectors {
				penalty += f.Coef[j] * f.Coef[k] * a.Kernel.Eval(a.Vectors.At(u), a.Vectors.At(v)) / 2
			}
		}
		vectors = append(vectors, f.Vectors...)
	}
	vectors = slices.Compact(slices.Sorted(slices.Values(vectors)))
	var columns [][]float64
	addColumn := func(penalty float64, value func(row int) float64) {
		column := make([]float64, len(a.x))
		for row := range column {
			column[row] = value(row)
		}
		norm := max(1e-300, floats.Norm(column, 2))
		floats.Scale(1/norm, column)
		columns, p.penalties = append(columns, column), append(p.penalties, penalty/norm/norm)
	}
	if a.Kernel == (kernel.Linear{}) {
		for j := range a.x[0].Value {
			addColumn(1, func(row int) float64 { return a.x[row].Value[j] })
		}
	} else if len(vectors) > 0 {
		k := mat.NewSymDense(len(vectors), nil)
		for i, u := range vectors {
			for j, v := range vectors {
				k.SetSym(i, j, a.Kernel.Eval(a.Vectors.At(u), a.Vectors.At(v)))
			}
		}
		var eigen mat.EigenSym
		var eigenvectors mat.Dense
		eigen.Factorize(k, true)
		eigen.VectorsTo(&eigenvectors)
		for j, eigenvalue := range eigen.Values(nil) {
			addColumn(math.Abs(eigenvalue), func(row int) (sum float64) {
				for i, v := range vectors {
					sum += eigenvectors.At(i, j) * a.values[row][v]
				}
				return sum
			})
		}
	}
	if !parametersOf(a.Method).noBias {
		addColumn(0, func(int) float64 { return 1 })
	}
	p.features = mat.NewDense(len(columns), len(a.x), slices.Concat(columns...))
	return p, penalty
}

// evaluateLoss returns the weighted loss of a row, with its gradient and its Hessian in the scores.
func (p *referenceProblem) evaluateLoss(row int, scores []float64) (loss float64, gradient []float64, hessian func(i, j int) float64) {
	parameters, y := parametersOf(p.Method), p.targets[row]
	weight, excess, sign := parameters.c, math.Abs(scores[0]-y)-parameters.epsilon, scores[0]-y
	switch p.Method.Name() {
	case "svc":
		sign = -p.side(row, p.functions[0])
		weight, excess = weight*math.Abs(sign), 1+sign*scores[0]
	case "svr":
		weight /= p.unit
	default:
		slopes, curvatures, loss := smoothLoss(p.Method, y, scores)
		floats.Scale(weight, slopes)
		return weight * loss, slopes, func(i, j int) float64 {
			if i == j {
				return weight * curvatures[i]
			}
			return -weight * math.Exp(scores[i]+scores[j]-2*floats.LogSumExp(scores))
		}
	}
	weight *= indicator(excess > 0)
	return weight * excess * excess, []float64{2 * weight * math.Copysign(excess, sign)}, func(int, int) float64 { return 2 * weight }
}

// computeObjective takes the coefficients as a row for each function, and returns the scores as a row for each sample.
func (p *referenceProblem) computeObjective(coef *mat.Dense) (objective float64, scores *mat.Dense) {
	scores = new(mat.Dense)
	scores.Mul(p.features.T(), coef.T())
	for i, value := range coef.RawMatrix().Data {
		objective += p.penalties[i%len(p.penalties)] * value * value / 2
	}
	for row := range p.x {
		loss, _, _ := p.evaluateLoss(row, scores.RawRowView(row))
		objective += loss
	}
	return objective, scores
}

// computeNewtonStep solves the Newton system by LU decomposition.
func (p *referenceProblem) computeNewtonStep(coef, scores *mat.Dense) *mat.Dense {
	width, count := coef.Dims()
	gradient, hessian := make([]float64, width*count), mat.NewDense(width*count, width*count, nil)
	for row := range p.x {
		_, slopes, curvature := p.evaluateLoss(row, scores.RawRowView(row))
		z := mat.Col(nil, row, p.features)
		for i, slope := range slopes {
			floats.AddScaled(gradient[i*count:][:count], slope, z)
			for j := range slopes {
				h := curvature(i, j)
				for k := 0; k < count && h != 0; k++ {
					floats.AddScaled(hessian.RawRowView(i*count + k)[j*count:][:count], h*z[k], z)
				}
			}
		}
	}
	for i, value := range coef.RawMatrix().Data {
		gradient[i] += p.penalties[i%count] * value
		hessian.Set(i, i, (hessian.At(i, i)+p.penalties[i%count])*(1+1e-14)+1e-30)
	}
	var step mat.VecDense
	_ = step.SolveVec(hessian, mat.NewVecDense(len(gradient), gradient)) // Its only error is a warning of the condition number.
	return mat.NewDense(width, count, step.RawVector().Data)
}

// minimize takes damped Newton steps from zero until none lowers the objective.
func (p *referenceProblem) minimize() (objective float64, scores *mat.Dense) {
	coef := mat.NewDense(len(p.functions), len(p.penalties), nil)
	objective, scores = p.computeObjective(coef)
	for improved := true; improved; {
		step := p.computeNewtonStep(coef, scores)
		improved = false
		for halvings := 0; halvings < 40 && !improved; halvings++ {
			var trial mat.Dense
			trial.Sub(coef, step)
			if value, trialScores := p.computeObjective(&trial); value < objective*(1-1e-14) {
				coef, objective, scores, improved = &trial, value, trialScores, true
			}
			step.Scale(0.5, step)
		}
	}
	return objective, scores
}

// checkAgainstReference fails the test unless the objective and the scores of some functions are within the tolerance of
// the optimum's. It returns the larger of the two errors as a fraction of its limit.
func (a *audit) checkAgainstReference(t *testing.T, functions []int) float64 {
	p, objective := newReferenceProblem(a, functions)
	optimum, optimalScores := p.minimize()
	var curvature, squaredError float64
	for row := range a.x {
		scores, expected := a.scores[row][functions[0]:][:len(functions)], optimalScores.RawRowView(row)
		loss, _, hessian := p.evaluateLoss(row, scores)
		_, _, optimalHessian := p.evaluateLoss(row, expected)
		objective += loss
		for i := range scores {
			curvature += hessian(i, i)
			for j := range scores {
				h := hessian(i, j)
				if len(scores) == 1 { // A row that crosses a kink has no curvature on one side.
					h = min(h, optimalHessian(i, j))
				}
				squaredError += h * (scores[i] - expected[i]) * (scores[j] - expected[j])
			}
		}
	}
	tolerance := a.Summary.Tolerance + 2*a.rounding
	maxExcess := min(tolerance*tolerance*curvature/2, 1e-3*objective) + 1e-12*objective + 2*a.rounding*math.Sqrt(curvature*objective)
	scoreError := math.Sqrt(max(0, squaredError) / max(curvature, 1e-300))
	if !(objective-optimum <= maxExcess && scoreError <= tolerance) {
		t.Errorf("%s%+v with %#v on %d rows: objective = %v, optimum = %v, score error = %g, tolerance = %g",
			a.Method.Name(), parametersOf(a.Method), a.Kernel, len(a.x), objective, optimum, scoreError, tolerance)
	}
	return max((objective-optimum)/max(maxExcess, 1e-300), scoreError/tolerance)
}

func TestConvergedFitsOnCentersMatchAReferenceSolution(t *testing.T) {
	var notConverged int
	var maxError float64
	for seed := range *centersProblemCount {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			p := newCentersProblem(rand.New(rand.NewPCG(uint64(seed), 3)))
			model, err := p.fit(t)
			if errors.Is(err, mercer.ErrNotConverged) {
				t.Logf("%s%+v with %#v: %v", p.method.Name(), parametersOf(model.Definition().Method), p.kernel, err)
				notConverged++
				return
			} else if err != nil {
				t.Fatal(err)
			}
			a, groupSize := p.audit(model), 1
			if a.Method.Name() == "logistic" {
				groupSize = len(a.Functions)
			}
			for functions := range slices.Chunk(upTo(len(a.Functions)), groupSize) {
				maxError = max(maxError, a.checkAgainstReference(t, functions))
			}
		})
	}
	t.Logf("%d of %d fits did not converge; the largest error of the others is %.2f of its limit", notConverged, *centersProblemCount, maxError)
	if notConverged > *centersProblemCount/30 {
		t.Errorf("%d of %d fits did not converge", notConverged, *centersProblemCount)
	}
}
