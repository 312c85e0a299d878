// Package loss has the differentiable losses that the Newton solvers minimize.
package loss

import "math"

// Loss is a smooth, convex function of a sample's scores and its target.
type Loss interface {
	// Width is the number of scores.
	Width() int
	// At returns the loss, and sets its gradient and curvature. With one score the curvature is the second derivative.
	// With more it is the d for which the Hessian is diag(d) − ddᵀ/Σd.
	At(y float64, scores, gradient, curvature []float64) float64
}

// Logistic is −log P(y), for a class y from 0. Two classes have one score, the log-odds of 1. More have one each, whose
// softmax P is.
type Logistic struct{ Classes int }

// Width returns the number of scores.
func (l Logistic) Width() int {
	if l.Classes == 2 {
		return 1
	}
	return l.Classes
}

// At implements Loss.
func (l Logistic) At(y float64, scores, gradient, curvature []float64) float64 {
	if l.Classes == 2 {
		return binomial(y, scores, gradient, curvature)
	}
	return multinomial(y, scores, gradient, curvature)
}

func binomial(y float64, scores, gradient, curvature []float64) float64 {
	sign := 2*y - 1
	margin := sign * scores[0]
	tail := math.Exp(-math.Abs(margin))
	errorProbability := tail / (1 + tail)
	if margin < 0 {
		errorProbability = 1 / (1 + tail)
	}
	gradient[0], curvature[0] = -sign*errorProbability, tail/((1+tail)*(1+tail))
	return max(-margin, 0) + math.Log1p(tail)
}

func multinomial(y float64, scores, gradient, curvature []float64) float64 {
	logTotal, class := Softmax(curvature, scores), int(y)
	copy(gradient, curvature)
	gradient[class] = 0
	var others float64 // 1 − P(y) would cancel.
	for _, p := range gradient {
		others += p
	}
	if gradient[class] = -others; others < 0.5 {
		return -math.Log1p(-others)
	}
	return logTotal - scores[class]
}

// Softmax sets p to exp(scores), divided by their total, whose logarithm it returns.
func Softmax(p, scores []float64) (logTotal float64) {
	top, total := math.Inf(-1), 0.0
	for _, score := range scores {
		top = max(top, score)
	}
	for c, score := range scores {
		p[c] = math.Exp(score - top)
		total += p[c]
	}
	for c := range p {
		p[c] /= total
	}
	return top + math.Log(total)
}

// Squared is max(0, |y − f| − Epsilon)², which without Epsilon is the squared error.
type Squared struct{ Epsilon float64 }

// Width returns 1.
func (Squared) Width() int { return 1 }

// At implements Loss.
func (t Squared) At(y float64, scores, gradient, curvature []float64) float64 {
	excess := math.Abs(scores[0]-y) - t.Epsilon
	return squaredExcess(excess, scores[0]-y, gradient, curvature)
}

// SquaredHinge is max(0, 1 − y·f)², for a class of 0 or 1 that stands for y = ∓1.
type SquaredHinge struct{}

// Width returns 1.
func (SquaredHinge) Width() int { return 1 }

// At implements Loss.
func (SquaredHinge) At(class float64, scores, gradient, curvature []float64) float64 {
	y := 2*class - 1
	return squaredExcess(1-y*scores[0], -y, gradient, curvature)
}

func squaredExcess(excess, sign float64, gradient, curvature []float64) float64 {
	if excess < 0 {
		gradient[0], curvature[0] = 0, 0
		return 0
	}
	gradient[0], curvature[0] = math.Copysign(2*excess, sign), 2
	return excess * excess
}

// All has the zero value of each loss that a worker can decode.
var All = []Loss{Squared{}, SquaredHinge{}, Logistic{}}
