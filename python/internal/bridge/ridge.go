package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

// fitRidge fits kernel ridge regression without a bias to each row of the target's values, with the C of that row. It
// returns the array "dual_coef", which has a coefficient for each target and training row.
func (j *job) fitRidge(ctx context.Context, s mercer.Settings, k kernel.Numeric, x *sampleMatrix) error {
	if kerneltree.IsPrecomputed(k) {
		if err := x.checkSymmetric(j.newPool()); err != nil {
			return err
		}
	}
	values, rowCount := j.Target.convert().Values, x.Len()
	var methods []mercer.Method
	var y data.Targets
	for i, c := range j.Fit.TargetC {
		methods = append(methods, mercer.Ridge{C: c, NoBias: true})
		y.Names, y.Columns = append(y.Names, "y"+strconv.Itoa(i)), append(y.Columns, data.Numbers(values[i*rowCount:][:rowCount]...))
	}
	stored, err := solveRidge(ctx, s, methods, k, x, y)
	hasModel := stored != storedModel{}
	switch {
	case !hasModel || kerneltree.IsPositiveDefinite(k):
	case s.Centers > 0 && stored.getTarget(0).Summary().Indefinite:
		return errors.New("centers needs a positive semi-definite kernel, but this one is indefinite on X: set centers=None")
	case s.Centers == 0 && errors.Is(err, mercer.ErrNotConverged):
		cause := err
		if stored, err = j.solveRidgeDirectly(ctx, &stored, x, y); err != nil {
			return fmt.Errorf("%s; and %w", cause.Error(), err)
		}
	}
	if err := j.acceptUnconverged(hasModel, err); err != nil {
		return err
	}
	coefficients := make([][]float64, len(methods))
	for i, c := range j.Fit.TargetC {
		if coefficients[i], err = computeRowCoefficients(ctx, stored.getTarget(i).WithThreads(s.Threads), c, x, y.Columns[i], s.Weights); err != nil {
			return err
		}
	}
	addRows(&j.reply, "dual_coef", coefficients, len(methods), rowCount)
	objects.Store(j.Model, &stored)
	return nil
}

// solveRidge fits the targets. scikit-learn's solution is exact, so the default tolerance is tighter where that takes
// little time, unless rounding errors put it out of reach.
func solveRidge(ctx context.Context, s mercer.Settings, methods []mercer.Method, k kernel.Numeric, x samples, y data.Targets) (stored storedModel, err error) {
	const maxSmallRows, tightTolerance = 200, 1e-10
	if len(methods) > 1 {
		stored.multi, err = s.FitMulti(ctx, methods, k, x, y)
		return stored, err
	}
	if s.Tolerance == 0 && s.Centers == 0 && x.Len() <= maxSmallRows {
		tight := s
		tight.Tolerance = tightTolerance * dataset.DecimalUnit(y.Columns[0].Values, slices.Repeat([]float64{1}, x.Len()))
		if stored.single, err = tight.Fit(ctx, methods[0], k, x, y.Columns[0]); !errors.Is(err, mercer.ErrNotConverged) {
			return stored, err
		}
	}
	stored.single, err = s.Fit(ctx, methods[0], k, x, y.Columns[0])
	return stored, err
}

// solveRidgeDirectly replaces the solution of each target of an unconverged fit.
func (j *job) solveRidgeDirectly(ctx context.Context, unconverged *storedModel, x samples, y data.Targets) (stored storedModel, err error) {
	system, err := decomposeRidgeSystem(ctx, unconverged.getTarget(0).Definition().Kernel, x, j.Weights.viewFloats(), j.newPool())
	if err != nil {
		return stored, err
	}
	models := make([]*model, len(y.Columns))
	for i, column := range y.Columns {
		if models[i], err = system.replaceSolution(ctx, unconverged.getTarget(i).Definition(), column.Values, j.Fit.TargetC[i]); err != nil {
			return stored, err
		}
	}
	if len(models) == 1 {
		return storedModel{single: models[0]}, nil
	}
	stored.multi, err = mercer.NewMultiModel(y.Names, models)
	return stored, err
}

// computeRowCoefficients returns the coefficient of each training row. A linear model may be a sum over the features
// instead. The optimality conditions then give each as 2·C·weight·residual.
func computeRowCoefficients(ctx context.Context, m *model, c float64, x samples, y data.Target, weights []float64) ([]float64, error) {
	if d := m.Definition(); len(d.Rows) == d.Vectors.Len() {
		coefficients := make([]float64, x.Len())
		for k, vector := range d.Functions[0].Vectors {
			coefficients[d.Rows[vector]] += d.Functions[0].Coef[k]
		}
		return coefficients, nil
	}
	coefficients, err := m.Margins(ctx, x, y)
	for row := range coefficients {
		if coefficients[row] *= 2 * c; weights != nil {
			coefficients[row] *= weights[row]
		}
	}
	return coefficients, err
}
