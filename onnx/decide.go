package onnx

import (
	"math"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/inference"
)

// decide returns the prediction (for a classifier, the position of the class), and the probabilities if there are any.
func (g *graph) decide(m *model, scores value) (prediction, probabilities value) {
	d := m.Definition()
	if prediction, probabilities = g.decideByDefault(m, scores); d.Threshold == nil {
		return prediction, probabilities
	}
	// The class score of the positive class is an affine function of the score.
	sign, sigmoid := float64(2*d.Threshold.Class-1), mercer.Sigmoid{Slope: 1}
	if d.Calibration != nil && len(d.Calibration.Sigmoids) > 0 {
		sigmoid = d.Calibration.Sigmoids[0]
	}
	outcomes := [2]float64{0, 1}
	if d.Method.Task() == mercer.Novelty {
		outcomes[0] = -1
	}
	isNegative := g.op("Less", g.affine(sign*sigmoid.Slope, scores, sign*sigmoid.Offset), g.scalar(inference.ComputeCutoff(&d)))
	return g.op("Where", isNegative, g.scalar(outcomes[1-d.Threshold.Class]), g.scalar(outcomes[d.Threshold.Class])), probabilities
}

// decideByDefault is decide without the model's threshold.
func (g *graph) decideByDefault(m *model, scores value) (prediction, probabilities value) {
	d := m.Definition()
	switch d.Method.Task() {
	case mercer.Regression:
		return g.invertTarget(scores, d.TargetTransform), ""
	case mercer.Novelty:
		if d.Calibration != nil {
			probabilities = g.inlier(d.Calibration.Marks, scores)
		}
		return g.op("Where", g.op("Less", scores, g.scalar(0)), g.scalar(-1), g.scalar(1)), probabilities
	default:
	}
	classes := d.Classes.Len()
	switch {
	case d.Calibration != nil:
		slopes, offsets := make([]float64, len(d.Functions)), make([]float64, len(d.Functions))
		for i, s := range d.Calibration.Sigmoids {
			slopes[i], offsets[i] = s.Slope, s.Offset
		}
		const least = 1e-7
		logOdds := g.add(g.mul(scores, g.column(slopes)), g.column(offsets))
		later := g.op("Clip", g.logistic(logOdds), g.scalar(least), g.scalar(1-least))
		if classes == 2 {
			return g.positive(logOdds), g.stack(g.affine(-1, later, 1), later)
		}
		probabilities = g.couple(m, later)
	case classes == 2:
		if m.HasProbabilities() {
			probabilities = g.logistic(g.stack(g.op("Neg", scores), scores))
		}
		return g.positive(scores), probabilities
	case m.HasProbabilities():
		probabilities = g.op("Softmax", scores, with("axis", 0))
	default:
		return g.vote(m, scores), ""
	}
	return g.argMax(probabilities), probabilities
}

// argMax returns the first row that is largest.
func (g *graph) argMax(x value) value { return g.cast(g.op("ArgMax", x), doubleType) }

// logistic keeps the relative precision of small values, which onnxruntime's Sigmoid does not.
func (g *graph) logistic(x value) value {
	return g.op("Reciprocal", g.affine(1, g.decay(1, x), 1))
}

func (g *graph) inlier(marks []float64, scores value) value {
	reached := g.total("ReduceSum", g.cast(g.op("GreaterOrEqual", scores, g.column(marks)), doubleType))
	p := g.op("Clip", g.div(reached, g.scalar(float64(len(marks)))), g.scalar(0.001), g.scalar(0.999))
	return g.stack(g.affine(-1, p, 1), p)
}

// vote returns the class that wins most pairs, and among equals the one with the largest sum of margins.
func (g *graph) vote(m *model, scores value) value {
	classes := m.Definition().Classes.Len()
	signs, asEarlier := matrix{rows: make([][]entry, classes)}, make([]float64, classes)
	for a, b := range m.Pairs() {
		signs.rows[a] = append(signs.rows[a], entry{signs.columns, -1})
		signs.rows[b] = append(signs.rows[b], entry{signs.columns, 1})
		signs.columns++
		asEarlier[a]++
	}
	wins := g.add(g.product(signs, g.positive(scores)), g.column(asEarlier))
	leading := g.op("Equal", wins, g.total("ReduceMax", wins))
	return g.argMax(g.op("Where", leading, g.product(signs, scores), g.scalar(math.Inf(-1))))
}

// couple returns the probabilities p that agree best with those of the pairs (Wu, Lin and Weng, 2004). They minimize
// pᵀQp and sum to 1, so they are a multiple of the solution of (Q + 11ᵀ)p = 1, which conjugate gradients find.
func (g *graph) couple(m *model, later value) value {
	classes, pairs := m.Definition().Classes.Len(), len(m.Definition().Functions)
	g.tallest = max(g.tallest, classes*classes)
	places, pair := make([]int, classes*classes), 0
	for a, b := range m.Pairs() {
		places[a*classes+b], places[b*classes+a] = 1+pair, 1+pairs+pair
		pair++
	}
	zeros := g.affine(0, g.rows(later, []int{0}), 0)
	loses := g.op("Gather", g.stack(zeros, later, g.affine(-1, later, 1)), g.indices(places, classes, classes))
	own, shared := g.collapse("ReduceSumSquare", loses), g.mul(loses, g.affine(-1, loses, 1))
	diagonal := g.affine(1, own, 1)
	dot := func(a, b value) value { return g.total("ReduceSum", g.mul(a, b)) }

	start, ones, direction := g.affine(0, own, 0), g.affine(0, own, 1), g.op("Reciprocal", diagonal)
	state := []value{start, ones, direction, dot(ones, direction)}
	p := g.loop(g.integer(20+2*classes), state, func(_ value, state []value) (value, []value) {
		p, residual, direction, size := state[0], state[1], state[2], state[3]
		image := g.sub(g.mul(own, direction), g.collapse("ReduceSum", g.mul(shared, direction)))
		image = g.add(image, g.total("ReduceSum", direction))
		step := g.div(size, g.atLeast(dot(direction, image), tiny))
		p, residual = g.add(p, g.mul(step, direction)), g.sub(residual, g.mul(step, image))
		descent := g.div(residual, diagonal)
		left := dot(residual, descent)
		direction = g.add(descent, g.mul(g.div(left, g.atLeast(size, tiny)), direction))
		const settled = 1e-26
		return g.op("Greater", g.op("ReduceSum", left, with("keepdims", 0)), g.scalar(settled)), []value{p, residual, direction, left}
	})[0]
	p = g.atLeast(p, 0)
	return g.div(p, g.total("ReduceSum", p))
}
