package svm

import (
	"context"
	"math"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/smo"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// FitOneClass trains the one-class SVM (Schölkopf et al., 2001).
func FitOneClass(ctx context.Context, env exec.Env, p *dataset.Problem, h modelspec.Hyperparameters) (s dataset.Solution, err error) {
	// There is no margin of 1 to fix the scale of the scores. They scale with the kernel's values and with the sum of the
	// coefficients, and could all be smaller than a fixed tolerance.
	tolerance := p.Tolerance
	if tolerance == 0 {
		unit, err := estimateKernelUnit(ctx, p)
		if err != nil {
			return s, err
		}
		tolerance = dataset.DefaultTolerance * unit
	}
	if s, err = fit(ctx, env, p, oneClass{h.Nu}, tolerance*min(1, h.Nu*p.TotalWeight)); err != nil {
		return s, err
	}
	share, err := measureOutlierShare(ctx, p, s.Functions[0])
	s.Summary.OutlierShare = &share
	return s, err
}

// measureOutlierShare returns the share of the weight that f scores below zero. Only a support vector whose coefficient
// is at its bound can be an outlier.
func measureOutlierShare(ctx context.Context, p *dataset.Problem, f modelspec.Function) (share float64, err error) {
	var bounded []int32
	for k, sample := range f.Vectors {
		if f.Coef[k] >= p.Weights[sample] {
			bounded = append(bounded, int32(sample))
		}
	}
	sums := make([]float64, len(bounded))
	err = gram.AddProduct(ctx, sums, p.Matrix.Double(), bounded, dataset.VectorIndices(f), f.Coef)
	for i, sum := range sums {
		if sum+f.Bias < 0 {
			share += p.Weights[bounded[i]]
		}
	}
	return share / p.TotalWeight, err
}

// estimateKernelUnit returns 1 if the samples' variance in the kernel's feature space is from 0.1 to 1,000, and otherwise
// the power of ten that brings it into that range.
func estimateKernelUnit(ctx context.Context, p *dataset.Problem) (unit float64, err error) {
	var variance float64
	if single := p.Matrix.Single(); single != nil {
		variance, err = estimateVariance(ctx, single, len(p.Y))
	}
	if variance == 0 && err == nil {
		variance, err = estimateVariance(ctx, p.Matrix.Double(), len(p.Y))
	}
	if variance == 0 || !number.IsFinite(variance) {
		return 1, err
	}
	exponent := int(math.Floor(math.Log10(variance)))
	return math.Pow10(min(exponent+1, max(0, exponent-2))), err
}

// estimateVariance uses a few samples. It returns zero if the rounding error is as large as the variance.
func estimateVariance[T simd.Float](ctx context.Context, m gram.Matrix[T], sampleCount int) (variance float64, err error) {
	subsample := gram.Range(min(sampleCount, 32))
	for i := range subsample {
		subsample[i] = int32(i * sampleCount / len(subsample))
	}
	values, count := make([]T, len(subsample)*len(subsample)), len(subsample)
	if err := m.Block(ctx, values, count, subsample, subsample); err != nil {
		return 0, err
	}
	for i, value := range values {
		variance += (float64(values[i/count*(count+1)]) - float64(value)) / float64(len(values))
	}
	if variance < 10*m.Traits().RoundingError {
		return 0, nil
	}
	return variance, nil
}

// oneClass is the dual of the one-class SVM.
type oneClass struct{ Nu float64 }

func (f oneClass) solve(ctx context.Context, p binaryProblem) (binarySolution, error) {
	block := newBlock(len(p.y))
	copy(block.Upper, p.Weights)
	startAtBounds(&block, f.Nu*p.totalWeight)
	s, err := p.minimize(ctx, smo.Problem{Blocks: []smo.VariableBlock{block}}, p.tolerance)
	if err != nil {
		return binarySolution{}, err
	}
	// Of the biases within the tolerance, this one keeps the rows on the boundary inside, so that Nu bounds the outliers.
	bias := s.BiasUpperBound[0]
	if math.IsInf(bias, 0) {
		bias = s.Bias[0]
	}
	return binarySolution{Solution: s, bounds: p.Weights, bias: bias}, nil
}
