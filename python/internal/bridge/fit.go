package bridge

import (
	"context"
	"errors"
	"fmt"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// fitOptions are the parameters of an estimator. A zero stands for the default of the Go API.
type fitOptions struct {
	Method       string    `json:"method"`
	C            float64   `json:"C"`
	Nu           float64   `json:"nu"`
	Epsilon      *float64  `json:"epsilon"`
	NoBias       bool      `json:"no_bias"`
	Components   int       `json:"components"`
	ClassWeights []float64 `json:"class_weights"`
	// TargetC replaces C in ridge regression, and has one for each target.
	TargetC []float64 `json:"target_C"`

	// Kernel is an expression. Gamma is given to each of its parts that leaves the width open. If ScalesGamma is set,
	// that is scikit-learn's gamma="scale".
	Kernel      string  `json:"kernel"`
	Gamma       float64 `json:"gamma"`
	ScalesGamma bool    `json:"scales_gamma"`

	Tolerance     float64 `json:"tolerance"`
	MaxIterations int     `json:"max_iterations"`
	Probability   bool    `json:"probability"`
	Centers       int     `json:"centers"`
}

// parseKernel returns the kernel for the samples x.
func (o *fitOptions) parseKernel(x *sampleMatrix, pool *parallel.Pool) (kernel.Numeric, error) {
	k, err := kernel.Parse(o.Kernel)
	if err != nil {
		return nil, fmt.Errorf("the kernel %.80q: %w", o.Kernel, err)
	}
	if kerneltree.IsPrecomputed(k) && x.rowCount != x.width {
		return nil, fmt.Errorf("a precomputed kernel must be a square matrix, but X has the shape (%d, %d)", x.rowCount, x.width)
	}
	gamma := o.Gamma
	if o.ScalesGamma {
		variance := x.computeVariance(pool)
		if gamma = 1 / (float64(x.width) * variance); variance == 0 {
			gamma = 1
		} else if !number.IsFinite(gamma) || gamma == 0 {
			return nil, fmt.Errorf(`the variance of X is %v, so gamma="scale" is out of range: scale the features`, variance)
		}
	}
	return kernel.MapGammas(k, func(own float64) float64 {
		if own == 0 {
			return gamma
		}
		return own
	}), nil
}

// newSettings returns the settings that a fit and a search share.
func (j *job) newSettings() mercer.Settings {
	return mercer.Settings{Weights: j.Weights.viewFloats(), Centers: j.Fit.Centers, Seed: j.Seed, Threads: j.getThreadCount(), Progress: j.setProgress}
}

// fit fits one method to a matrix, without scaling.
func (j *job) fit(ctx context.Context) error {
	o, s, pool := &j.Fit, j.newSettings(), j.newPool()
	s.Scale, s.Tolerance, s.MaxIterations, s.Probability = data.ScaleNone, o.Tolerance, o.MaxIterations, o.Probability
	classWeights, factors := j.Target.labelClassWeights(o.ClassWeights, s.Weights)
	method, err := modelspec.SerializedMethod{Name: o.Method, Hyperparameters: modelspec.Hyperparameters{
		C: o.C, Nu: o.Nu, Epsilon: o.Epsilon, NoBias: o.NoBias, Components: o.Components, ClassWeights: classWeights}}.Method()
	if err != nil {
		return err
	}
	return j.Matrix.withSamples(pool, func(x *sampleMatrix) error {
		k, err := o.parseKernel(x, pool)
		if err != nil {
			return err
		} else if o.TargetC != nil {
			return j.fitRidge(ctx, s, k, x)
		}
		m, err := s.Fit(ctx, method, k, x, j.Target.convert())
		if err := j.acceptUnconverged(m != nil, err); err != nil {
			return err
		}
		if factors != nil { // scikit-learn's probabilities don't follow the class weights.
			for class := range factors {
				factors[class] = 1 / factors[class]
			}
			modelspec.WeightClasses(m.Definition().Calibration, factors)
		}
		j.storeModel(m)
		return nil
	})
}

// acceptUnconverged turns the error of a fit that has a model, but did not converge, into a warning.
func (j *job) acceptUnconverged(hasModel bool, err error) error {
	if hasModel && errors.Is(err, mercer.ErrNotConverged) {
		j.reply.Warning = err.Error()
		return nil
	}
	return err
}
