package modelspec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/samples"
)

// MaxComponents is the maximum number of components that a fit can be asked for.
const MaxComponents = 20_000

// ErrProjection is the error of asking a model of kernel PCA for a prediction, or for anything that is derived from one.
var ErrProjection = errors.New("a kernel PCA model has components, not predictions: apply it with Model.Transform or 'mercer predict'")

// HasTarget reports whether a fit for the task reads the target.
func (t Task) HasTarget() bool { return t != Novelty && t != Projection }

// checkProjection checks the parts of a definition that kernel PCA adds or excludes.
func checkProjection[S any](d *Definition[S]) error {
	s := &d.Summary
	isOutOfRange := func(row int) bool { return row < 0 || row >= s.Rows }
	switch {
	case d.Method.Task() != Projection:
		return nil
	case d.Calibration != nil || d.Search != nil:
		return errors.New("a kernel PCA model takes no calibration and no search")
	case len(s.Eigenvalues) == 0 || !number.AllFinite(s.Eigenvalues) || slices.Min(s.Eigenvalues) < 0:
		return errors.New("a kernel PCA model needs a finite, non-negative eigenvalue for each component")
	case s.Centers == 0 && s.ShrunkFrom == 0 && (s.Rows < 1 || s.Rows > samples.MaxRows || len(d.Rows) != d.Vectors.Len() || slices.ContainsFunc(d.Rows, isOutOfRange)):
		return fmt.Errorf("an exact kernel PCA model needs the row of each vector among its %d training rows", s.Rows)
	}
	return nil
}
