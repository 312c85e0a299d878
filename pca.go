package mercer

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/pca"
)

func init() {
	train.Register(modelspec.MethodDescriptor{Method: KernelPCA{}, Probabilities: modelspec.NoProbabilities, SupportsCenters: true}, pca.Fit)
}

// Projection is the [Task] of [KernelPCA], which maps a sample to its components. It ignores the target.
const Projection = modelspec.Projection

// MaxComponents is the maximum of [KernelPCA.Components].
const MaxComponents = modelspec.MaxComponents

// KernelPCA is kernel principal component analysis (Schölkopf, Smola and Müller, 1998). It ignores the target, which may
// be empty. Its model has a function for each component: apply it with [Model.Transform]. [Summary] has the Eigenvalues of the
// centered kernel matrix, in descending order, and its Trace.
//
// The results are those of scikit-learn's KernelPCA, signs included: the training row with the largest magnitude in a
// component is positive. [Settings.Tolerance] bounds ‖K·v − λ·v‖/λ for each eigenpair, and is 0.00001 by default. With
// [Settings.Centers], the components are those of the rows' projections on the span of a random sample of them.
type KernelPCA struct {
	// Components is the number of functions. Those past the rank of the matrix are zero. The default is one for each
	// positive eigenvalue, which takes time cubic in the rows or centers.
	Components int `json:"components,omitzero"`
}

// Name returns "pca".
func (KernelPCA) Name() string { return "pca" }

// Task returns Projection.
func (KernelPCA) Task() Task { return Projection }

func (m *Model[S]) isProjection() bool { return m.predictor.Definition.Method.Task() == Projection }

func (m *Model[S]) checkIsProjection() error {
	if !m.isProjection() {
		return fmt.Errorf("the model's method is %s, and only kernel PCA has components", m.predictor.Definition.Method.Name())
	}
	return nil
}

// Transform returns the components of each sample, under a model of [KernelPCA].
func (m *Model[S]) Transform(ctx context.Context, x data.Samples[S]) ([][]float64, error) {
	if err := m.checkIsProjection(); err != nil {
		return nil, err
	}
	return m.Scores(ctx, x)
}

// TransformTable is [Model.Transform] for the rows of a table, by a model that was fitted to one. Columns are matched by name.
func (m *Model[S]) TransformTable(ctx context.Context, t *table.Table) ([][]float64, error) {
	x, err := m.prepareTable(ctx, t)
	if err != nil {
		return nil, err
	}
	return m.Transform(ctx, x)
}

// Eigenvectors returns an eigenvector of the centered kernel matrix for each component of an exact [KernelPCA] fit, with an
// entry for each training row. It has unit length, or is zero if its eigenvalue is. Times the root of the eigenvalue, it is
// the component's value on the training rows. If the rows had weights, each entry is further multiplied by its row's weight.
func (m *Model[S]) Eigenvectors() ([][]float64, error) {
	d := &m.predictor.Definition
	if err := m.checkIsProjection(); err != nil {
		return nil, err
	} else if d.Summary.Centers > 0 || d.Summary.ShrunkFrom > 0 {
		return nil, errors.New("a model on centers has no eigenvectors over the training rows: use Transform")
	}
	vectors := make([][]float64, len(d.Functions))
	for j, f := range d.Functions {
		vectors[j] = make([]float64, d.Summary.Rows)
		for k, vector := range f.Vectors {
			vectors[j][d.Rows[vector]] = f.Coef[k] * math.Sqrt(d.Summary.Eigenvalues[j])
		}
	}
	return vectors, nil
}
