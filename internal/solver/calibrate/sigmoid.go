// Package calibrate turns scores into probabilities.
package calibrate

import "math"

// Logistic returns 1/(1 + e⁻ᶻ).
func Logistic(z float64) float64 { return 1 / (1 + math.Exp(-z)) }

// Pairwise is Logistic kept 1e-7 away from 0 and 1, as [Couple] needs it and as LIBSVM reports it.
func Pairwise(z float64) float64 {
	const minProbability = 1e-7
	return min(max(Logistic(z), minProbability), 1-minProbability)
}

// Observation is a score, with its true target: a class as −1 or 1, or a number.
type Observation struct{ Score, Truth, Weight float64 }

// Sigmoid fits P(Truth = 1) = Logistic(slope·Score + offset) by maximum likelihood, with Platt's (1999) smoothed targets.
// Both classes must occur. The slope is positive: uninformative scores get a small one, which preserves their order.
func Sigmoid(observations []Observation) (slope, offset float64) {
	var negative, positive, mean, stddev float64
	for _, o := range observations {
		if mean += o.Weight * o.Score; o.Truth > 0 {
			positive += o.Weight
		} else {
			negative += o.Weight
		}
	}
	total, prior := negative+positive, math.Log((positive+1)/(negative+1))
	mean /= total
	for _, o := range observations {
		stddev += o.Weight / total * (o.Score - mean) * (o.Score - mean)
	}
	const minSlope = 1e-3
	if stddev = math.Sqrt(stddev); !(stddev > 1e-12*math.Abs(mean)) {
		return minSlope, prior
	}
	standardized := make([]Observation, len(observations))
	for i, o := range observations {
		standardized[i] = Observation{(o.Score - mean) / stddev, 1 / (negative + 2), o.Weight / total}
		if o.Truth > 0 {
			standardized[i].Truth = (positive + 1) / (positive + 2)
		}
	}
	if slope, offset = maximizeLikelihood(standardized, prior); !(slope > minSlope) {
		return minSlope / max(stddev, 1), prior
	}
	return slope / stddev, offset - slope*mean/stddev
}

// maximizeLikelihood is Newton's method with a backtracking line search. Each Truth is a probability.
func maximizeLikelihood(observations []Observation, prior float64) (slope, offset float64) {
	slope, offset = 0, prior
	best, slopeStep, offsetStep := math.Inf(1), 0.0, 0.0
	for range 200 {
		var loss, bySlope, byOffset, ss, so, oo float64
		for _, o := range observations {
			z := (slope+slopeStep)*o.Score + offset + offsetStep
			tail := math.Exp(-math.Abs(z))
			p := 0.5 + math.Copysign(1/(1+tail)-0.5, z)
			residual, curvature := o.Weight*(p-o.Truth), o.Weight*tail/((1+tail)*(1+tail))+1e-30
			loss += o.Weight * (max(z, 0) + math.Log1p(tail) - o.Truth*z)
			bySlope, byOffset = bySlope+residual*o.Score, byOffset+residual
			ss, so, oo = ss+curvature*o.Score*o.Score, so+curvature*o.Score, oo+curvature
		}
		if loss <= best {
			best, slope, offset = loss, slope+slopeStep, offset+offsetStep
			determinant := ss*oo - so*so
			slopeStep, offsetStep = (so*byOffset-oo*bySlope)/determinant, (so*bySlope-ss*byOffset)/determinant
		} else {
			slopeStep, offsetStep = slopeStep/2, offsetStep/2
		}
		if !(math.Abs(slopeStep)+math.Abs(offsetStep) > 1e-7) {
			break
		}
	}
	return slope, offset
}
