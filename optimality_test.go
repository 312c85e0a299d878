package mercer_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/robust"
	"github.com/mercer-ml/mercer/kernel"
)

// An audit judges a model by the optimality conditions. It shares no arithmetic with the solvers: it takes kernel values
// from Eval, one at a time and in float64.
type audit struct {
	problem
	mercer.Definition[data.Vector]
	pairs   [][2]int
	targets []float64   // of each row: a number, or a position among the classes
	weights []float64   // of each row, times that of its class
	values  [][]float64 // of the kernel, by row and vector
	scores  [][]float64 // by row and function
	// rounding bounds the audit's own error in a score.
	rounding float64
	// moved is set if the first vector has been taken from each. On centers, the differences are what the fit could weigh.
	moved bool
}

func (c problem) audit(model *mercer.Model[data.Vector]) *audit {
	a := &audit{problem: c, Definition: model.Definition(), targets: slices.Clone(c.y.Values)}
	for earlier, later := range model.Pairs() {
		a.pairs = append(a.pairs, [2]int{earlier, later})
	}
	unbalanced := func(f mercer.Function) bool { return math.Abs(floats.Sum(f.Coef)) >= 1e-12*floats.Norm(f.Coef, 1) }
	if a.Kernel == (kernel.Linear{}) && a.Rows != nil && !parametersOf(a.Method).noBias && a.Method.Task() != mercer.Novelty &&
		(a.Summary.Centers == 0 || !slices.ContainsFunc(a.Functions, unbalanced)) {
		a.Vectors, a.moved = lessTheFirst(a.Vectors) // The coefficients add up to zero, so this changes only the rounding.
	}
	classWeights := make([]float64, a.Classes.Len())
	for row, x := range c.x {
		if a.weights = append(a.weights, c.weight(row)); len(classWeights) > 0 && c.weight(row) > 0 {
			class := slices.Index(a.Classes.Values, c.y.Values[row])
			a.targets[row], classWeights[class] = float64(class), classWeights[class]+c.weight(row)
		}
		a.addRow(a.Scaling.Apply(x, nil))
	}
	if parametersOf(a.Method).balanced {
		for row, class := range a.targets {
			a.weights[row] *= floats.Sum(classWeights) / float64(len(classWeights)) / classWeights[int(class)]
		}
	}
	return a
}

// lessTheFirst subtracts the first vector from each, if they all have the same features.
func lessTheFirst(vectors data.Samples[data.Vector]) (data.Samples[data.Vector], bool) {
	moved := make(data.Slice[data.Vector], vectors.Len())
	for i := range moved {
		v, first := vectors.At(i), vectors.At(0)
		if len(v.Value) != len(first.Value) || !slices.Equal(v.Index, first.Index) {
			return vectors, false
		}
		moved[i] = data.Vector{Index: v.Index, Value: floats.SubTo(slices.Clone(v.Value), v.Value, first.Value)}
	}
	return moved, true
}

func (a *audit) addRow(x data.Vector) {
	values, scores := make([]float64, a.Vectors.Len()), make([]float64, len(a.Functions))
	for v := range values {
		values[v] = a.Kernel.Eval(a.Vectors.At(v), x)
	}
	for n, f := range a.Functions {
		magnitude := math.Abs(f.Bias)
		for k, v := range f.Vectors {
			scores[n], magnitude = scores[n]+f.Coef[k]*values[v], magnitude+math.Abs(f.Coef[k]*values[v])
		}
		scores[n], a.rounding = scores[n]+f.Bias, max(a.rounding, 0x1p-51*magnitude)
	}
	a.values, a.scores = append(a.values, values), append(a.scores, scores)
}

// parameters are those of any method. What it lacks is zero.
type parameters struct {
	c, nu, epsilon   float64
	noBias, balanced bool
}

func parametersOf(method mercer.Method) parameters {
	switch m := method.(type) {
	case mercer.SVC:
		return parameters{c: m.C, noBias: m.NoBias, balanced: m.ClassWeights.Balanced}
	case mercer.NuSVC:
		return parameters{nu: m.Nu}
	case mercer.SVR:
		return parameters{c: m.C, epsilon: *m.Epsilon, noBias: m.NoBias}
	case mercer.NuSVR:
		return parameters{c: m.C, nu: m.Nu}
	case mercer.Logistic:
		return parameters{c: m.C, noBias: m.NoBias, balanced: m.ClassWeights.Balanced}
	case mercer.Ridge:
		return parameters{c: m.C, noBias: m.NoBias}
	}
	return parameters{c: 1, nu: method.(mercer.OneClass).Nu}
}

// check returns an error unless the model is feasible, and as near its optimum as its summary says.
func (a *audit) check() error {
	violation, err := a.violation()
	if s := a.Summary; err == nil && (!(violation <= s.Tolerance*(1+1e-6)+2*a.rounding) || s.Gap > s.Tolerance || !s.Converged) {
		err = fmt.Errorf("the violation is %g, the reported gap %g and the tolerance %g (float64: %v)", violation, s.Gap, s.Tolerance, s.Double)
	}
	if parametersOf(a.Method).noBias && slices.ContainsFunc(a.Functions, func(f mercer.Function) bool { return f.Bias != 0 }) {
		err = fmt.Errorf("there is a bias of %v", a.Functions[0].Bias)
	}
	if err != nil {
		return fmt.Errorf("%s%+v with %#v on %d rows: %w", a.Method.Name(), parametersOf(a.Method), a.Kernel, len(a.x), err)
	}
	return nil
}

func (c problem) checkOptimal(t *testing.T, model *mercer.Model[data.Vector]) {
	t.Helper()
	if err := c.audit(model).check(); err != nil {
		t.Error(err)
	}
}

func (a *audit) violation() (worst float64, err error) {
	switch name := a.Method.Name(); {
	case a.Summary.Centers > 0 || a.Rows == nil && a.Vectors.Len() > 0: // The latter is a primal fit on unit vectors.
		return a.centersViolation(), nil
	case name == "logistic" || name == "ridge":
		return a.smoothViolation()
	}
	for n := range a.Functions {
		violation, err := a.dualViolation(n)
		if err != nil {
			return 0, err
		}
		worst = max(worst, violation)
	}
	return worst, nil
}

// coefficients returns those of a function, by row.
func (a *audit) coefficients(n int) []float64 {
	coef := make([]float64, len(a.x))
	for k, v := range a.Functions[n].Vectors {
		coef[a.Rows[v]] = a.Functions[n].Coef[k]
	}
	return coef
}

// side returns −1 or 1 if a row is of the earlier or the later class of function n, and otherwise 0.
func (a *audit) side(row, n int) float64 {
	return []float64{0, -1, 1}[1+slices.Index(a.pairs[n][:], int(a.targets[row]))]
}

// rowTerms are one row's part in the dual. Its coefficient lies in [low, high]. It may rise while f is below y − tube,
// and fall while f is above y + tube.
type rowTerms struct{ y, low, high, tube float64 }

func (a *audit) terms(row, n int) rowTerms {
	p, implied := parametersOf(a.Method), a.Summary.Problems[n].Implied
	switch a.Method.Task() {
	case mercer.Classification:
		y, bound := a.side(row, n), (p.c+implied)*a.weights[row]
		return rowTerms{y, min(0, y) * bound, max(0, y) * bound, 0}
	case mercer.Regression:
		return rowTerms{a.targets[row], -p.c * a.weights[row], p.c * a.weights[row], p.epsilon + implied}
	default:
		return rowTerms{high: a.weights[row]}
	}
}

// dualViolation is LIBSVM's gap, for one function of a support vector machine.
func (a *audit) dualViolation(n int) (float64, error) {
	// tooLow is how far a score lies below where optimality allows it, and tooHigh how far above.
	var tooLow, tooHigh, sum, magnitude, limit, objective float64
	p, name := parametersOf(a.Method), a.Method.Name()
	for row, coef := range a.coefficients(n) {
		r, score := a.terms(row, n), a.scores[row][n]
		slop := 1e-12 * (r.high - r.low)
		if coef < r.low-slop || coef > r.high+slop {
			return 0, fmt.Errorf("a coefficient is %v, outside [%v, %v]", coef, r.low, r.high)
		}
		if coef < r.high-slop {
			tooLow = max(tooLow, r.y-math.Copysign(1, coef+0)*r.tube-score)
		}
		if coef > r.low+slop {
			tooHigh = max(tooHigh, score-r.y-math.Copysign(1, 0-coef)*r.tube)
		}
		if objective += coef*(score-a.Functions[n].Bias)/2 + math.Abs(coef)*p.epsilon; name != "nu-svc" {
			objective -= coef * r.y
		}
		sum, magnitude, limit = sum+coef, magnitude+math.Abs(coef), limit+max(r.high, -r.low)
	}
	if a.Method.Task() == mercer.Regression && !p.noBias {
		objective += sum * a.targets[0] // The target's offset would multiply the rounding error of the sum.
	}
	wantedSum, wantedMagnitude, violation := 0.0, magnitude, tooLow+tooHigh
	switch {
	case p.noBias:
		wantedSum = sum
	case name == "one-class":
		wantedSum = p.nu * limit
	case name == "nu-svc": // Each side has a bias of its own.
		wantedMagnitude, violation = p.nu*limit, max(tooLow, tooHigh)
	case name == "nu-svr":
		wantedMagnitude, violation = min(magnitude, p.nu*limit), max(tooLow, tooHigh)
	}
	if slop := 1e-9 * (magnitude + 1e-5*limit); math.Abs(sum-wantedSum) > slop || math.Abs(magnitude-wantedMagnitude) > slop {
		return 0, fmt.Errorf("the coefficients add up to %v and their magnitudes to %v, want %v and %v", sum, magnitude, wantedSum, wantedMagnitude)
	}
	return violation, a.checkObjective(a.Summary.Problems[n].Objective, objective, magnitude+1e-5*limit)
}

// checkObjective is given how much the objective changes with the scores.
func (a *audit) checkObjective(reported, objective, gain float64) error {
	if !(math.Abs(reported-objective) <= 2e-5*math.Abs(objective)+a.rounding*gain) {
		return fmt.Errorf("the objective is %v, but is reported as %v", objective, reported)
	}
	return nil
}

// lossSlopes returns the derivative of a row's smooth loss in each score.
func lossSlopes(method mercer.Method, y float64, scores []float64) []float64 {
	slopes, _, _ := smoothLoss(method, y, scores)
	return slopes
}

// smoothLoss returns a row's loss under Logistic or Ridge, with its first and second derivatives in each score.
func smoothLoss(method mercer.Method, y float64, scores []float64) (slopes, curvatures []float64, loss float64) {
	if method.Task() == mercer.Regression {
		return []float64{2 * (scores[0] - y)}, []float64{2}, (scores[0] - y) * (scores[0] - y)
	}
	if len(scores) == 1 {
		slopes, curvatures, loss = smoothLoss(method, y, []float64{0, scores[0]})
		return slopes[1:], curvatures[1:], loss
	}
	scores = subtractMax(scores)
	for class, score := range scores {
		against := floats.LogSumExp(slices.Concat(scores[:class], scores[class+1:])) - score
		p, rest := 1/(1+math.Exp(against)), 1/(1+math.Exp(-against))
		if slopes, curvatures = append(slopes, p), append(curvatures, p*rest); class == int(y) {
			slopes[class], loss = -rest, max(against, 0)+math.Log1p(math.Exp(-math.Abs(against)))
		}
	}
	return slopes, curvatures, loss
}

// subtractMax returns scores with the same softmax, in which a large common offset causes no rounding error.
func subtractMax(scores []float64) []float64 {
	shifted := slices.Clone(scores)
	floats.AddConst(-floats.Max(scores), shifted)
	return shifted
}

// smoothViolation is the largest change of a score that α + C·weight·slope = 0 still calls for.
func (a *audit) smoothViolation() (worst float64, err error) {
	p, slopes, curvatures := parametersOf(a.Method), make([][]float64, len(a.x)), make([][]float64, len(a.x))
	var objective, average, gain float64
	for row, scores := range a.scores {
		var loss float64
		slopes[row], curvatures[row], loss = smoothLoss(a.Method, a.targets[row], scores)
		objective, average = objective+p.c*a.weights[row]*loss, average+a.weights[row]*stat.Mean(curvatures[row], nil)
	}
	average /= floats.Sum(a.weights)
	for n, f := range a.Functions {
		for row, coef := range a.coefficients(n) {
			if weight := p.c * a.weights[row]; weight > 0 {
				worst = max(worst, math.Abs(coef/weight+slopes[row][n])/max(curvatures[row][n], average))
				objective += coef * (a.scores[row][n] - f.Bias) / 2
			}
		}
		magnitude := floats.Norm(f.Coef, 1)
		if gain += 2 * magnitude; !p.noBias && math.Abs(floats.Sum(f.Coef)) > 1e-8*magnitude+1e-3*a.Summary.Tolerance*p.c*average {
			return 0, fmt.Errorf("the coefficients add up to %g, and their magnitudes to %g", floats.Sum(f.Coef), magnitude)
		}
	}
	return worst / (1 + a.Summary.Tolerance), a.checkObjective(a.Summary.Objective, objective, gain)
}

// centersViolation is the root mean square change of the scores in a Newton step, weighted by the curvature of their
// loss. A pair of classes is a problem by itself, and the functions of a multinomial model are one problem.
func (a *audit) centersViolation() (worst float64) {
	if len(a.Functions) > 1 && a.Method.Name() == "logistic" {
		return a.newtonStep(upTo(len(a.Functions)))
	}
	for n := range a.Functions {
		worst = max(worst, a.newtonStep([]int{n}))
	}
	return worst
}

// centersLoss returns the derivatives of a row's weighted loss in function n.
func (a *audit) centersLoss(row, n int) (slope, curvature float64) {
	p, score := parametersOf(a.Method), a.scores[row][n]
	weight, excess, sign := p.c*a.weights[row], math.Abs(score-a.targets[row])-p.epsilon, score-a.targets[row]
	switch a.Method.Name() {
	case "svc":
		sign = -a.side(row, n)
		weight, excess = weight*math.Abs(sign), 1+sign*score
	case "svr":
		weight /= robust.Winsorize(a.targets, a.weights).Deviation
	default:
		slopes, curvatures, _ := smoothLoss(a.Method, a.targets[row], a.scores[row])
		return weight * slopes[n], weight * curvatures[n]
	}
	if excess < -10*a.Summary.Tolerance { // A row this near would soon stop the step.
		return 0, 0
	}
	return weight * math.Copysign(2*max(excess, 0), sign), 2 * weight
}

// rowDerivatives returns those of a row's weighted loss in the scores of some functions, which are all or one.
func (a *audit) rowDerivatives(row int, functions []int) (slopes *mat.VecDense, hessian *mat.SymDense) {
	slopes, hessian = mat.NewVecDense(len(functions), nil), mat.NewSymDense(len(functions), nil)
	scores, weight := subtractMax(a.scores[row]), parametersOf(a.Method).c*a.weights[row]
	for i, n := range functions {
		slope, curvature := a.centersLoss(row, n)
		slopes.SetVec(i, slope)
		hessian.SetSym(i, i, curvature+1e-300)
		for j, other := range functions[:i] {
			hessian.SetSym(i, j, -weight*math.Exp(scores[n]+scores[other]-2*floats.LogSumExp(scores)))
		}
	}
	return slopes, hessian
}

func (a *audit) newtonStep(functions []int) float64 {
	starts := []int{0} // of each function's unknowns, of which the last is its bias
	for i, n := range functions {
		starts = append(starts, starts[i]+len(a.Functions[n].Vectors)+1)
	}
	size, noBias := starts[len(functions)], parametersOf(a.Method).noBias
	// Moved vectors have the first as their origin, which only shifts the bias.
	value := func(row, v int) float64 {
		if a.moved {
			return a.values[row][v] - a.values[a.Rows[0]][v]
		}
		return a.values[row][v]
	}
	// features returns the derivatives of a row's scores.
	features := func(row int) *mat.Dense {
		z := mat.NewDense(len(functions), size, nil)
		for i, n := range functions {
			for j, v := range a.Functions[n].Vectors {
				z.Set(i, starts[i]+j, value(row, v))
			}
			z.Set(i, starts[i+1]-1, indicator(!noBias))
		}
		return z
	}
	gradient, hessian := mat.NewVecDense(size, nil), mat.NewDense(size, size, nil)
	for i, n := range functions {
		f := a.Functions[n]
		for j, v := range f.Vectors {
			for k, other := range f.Vectors {
				product := a.Kernel.Eval(a.Vectors.At(v), a.Vectors.At(other))
				if a.Rows != nil { // A precomputed kernel has no values between two vectors.
					product = value(a.Rows[v], other)
				}
				hessian.Set(starts[i]+j, starts[i]+k, product)
				gradient.SetVec(starts[i]+j, gradient.AtVec(starts[i]+j)+f.Coef[k]*product)
			}
		}
	}
	var pull, step, change mat.VecDense
	var bend mat.Dense
	for row := range a.x {
		z := features(row)
		slopes, curvature := a.rowDerivatives(row, functions)
		pull.MulVec(z.T(), slopes)
		gradient.AddVec(gradient, &pull)
		bend.Product(z.T(), curvature, z)
		hessian.Add(hessian, &bend)
	}
	for j := range size { // Directions that float64 can't resolve are left out.
		hessian.Set(j, j, hessian.At(j, j)*(1+1e-11)+1e-100)
	}
	var factor mat.Cholesky
	if !factor.Factorize(mat.NewSymDense(size, hessian.RawMatrix().Data)) {
		return math.NaN()
	}
	_ = factor.SolveVecTo(&step, gradient) // Its only error is a warning of the condition number.
	var squares, total float64
	for row := range a.x {
		_, curvature := a.rowDerivatives(row, functions)
		change.MulVec(features(row), &step)
		squares, total = squares+mat.Inner(&change, curvature, &change), total+mat.Trace(curvature)
	}
	return math.Sqrt(max(0, squares) / total)
}
