package newton

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/matvec"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// prepare chooses the precision and the preconditioner's pivots, and does so again once the curvature has tripled.
func (s *optimizer) prepare(ctx context.Context) {
	maxCurvature := make([]float64, len(s.Weights))
	s.ranges.forEach(func(lo, hi int) {
		for c := range s.width() {
			for i := lo; i < hi; i++ {
				maxCurvature[i] = max(maxCurvature[i], s.at.curvature.diagonal(c, i))
			}
		}
	})
	total := floats.Sum(maxCurvature)
	if s.preconditioner != nil && (!(total > 3*s.preparedCurvature) || s.surrogate == surrogate(s.preconditioner)) {
		return
	}
	// The errors of K must stay small beside W⁻¹, which is added to it.
	single := s.source.Single()
	double := s.stats.Double || single == nil || single.Traits().RoundingError*floats.Norm(maxCurvature, 2) > 0.1
	if double {
		s.productCycles = matvec.EstimateCycles(s.source.Double(), len(s.Weights), s.width())
	} else {
		s.productCycles = matvec.EstimateCycles(single, len(s.Weights), s.width())
	}
	s.preparedCurvature, s.preconditioner = total, nil // The old one's memory is needed.
	// The preconditioner's solution is a difference that cancels up to the largest eigenvalue of W·K, which the trace bounds.
	if double || simd.Roundoff[float32]()*floats.Dot(maxCurvature, s.source.Diagonal()) > 0.05 {
		s.preconditioner = newPreconditioner(ctx, s, s.source.Double(), maxCurvature, s.getBudget())
	} else {
		s.preconditioner = newPreconditioner(ctx, s, single, maxCurvature, s.getBudget())
	}
	if s.product == nil {
		s.stats.Double = double
		s.setProduct(s.getProductBytes())
	} else if double && !s.stats.Double {
		s.switchToFloat64()
	}
}

// getProductBytes returns the part of ExtraBytes that the preconditioner leaves for the product.
func (s *optimizer) getProductBytes() int {
	if s.isQuadratic() {
		return s.ExtraBytes - s.preconditioner.bytes
	}
	return s.ExtraBytes / 2 // A later preconditioner may need as much.
}

// iterationOverhead is the cycles of an iteration for each score, beside the product and the regression.
const iterationOverhead = 30

func (s *optimizer) getBudget() budget {
	b := budget{samples: float64(len(s.Weights)), width: float64(s.width()), systems: 1, systemWidth: float64(s.Loss.Width()), updates: 1,
		product: s.productCycles, bytes: float64(s.ExtraBytes) / 2}
	if !s.isQuadratic() { // Each Newton step has an update, whether or not it takes a product.
		b.systems, b.updates = float64(len(s.Y)), 12
	}
	if sparse, ok := s.surrogate.(*sparseMatrix); ok {
		b.product = sparse.cycles
	}
	b.product += iterationOverhead * b.samples * b.width
	return b
}

func (s *optimizer) switchToFloat64() {
	s.product.Release()
	s.stats.Double = true
	s.setProduct(0) // The float32 cache may not have been garbage collected yet.
}

func (s *optimizer) setProduct(extraBytes int) {
	if s.stats.Double {
		s.product, s.roundingError = matvec.New(s.source.Double(), len(s.Weights), s.width(), extraBytes, s.Pool), 0
		return
	}
	single := s.source.Single()
	s.product, s.roundingError = matvec.New(single, len(s.Weights), s.width(), extraBytes, s.Pool), single.Traits().RoundingError
}
