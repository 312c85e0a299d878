// Package pca trains kernel principal component analysis (Schölkopf, Smola and Müller, 1998), exactly or on centers.
//
// Component j is a function f(x) = Σᵢ αᵢ·k(xᵢ, x) + b of unit norm, with a weighted mean of zero on the samples. Its
// weighted sum of squares there is eigenvalue j of the centered kernel matrix.
package pca

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/progress"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

const (
	// defaultTolerance bounds ‖K·v − λ·v‖/λ for each eigenpair.
	defaultTolerance = 1e-5
	// minRelativeEigenvalue is the fraction of the largest eigenvalue below which one counts as zero, as in scikit-learn.
	minRelativeEigenvalue = 1e-12
	// defaultMaxBytes limits the memory of a fit that has no explicit limit.
	defaultMaxBytes = 16 << 30
	// epsilon is the spacing of float64 values at 1.
	epsilon = 0x1p-52
)

type trainer struct {
	*dataset.Problem
	env       exec.Env
	count     int // of the requested components, or zero for all
	tolerance float64
	reportGap func(gap float64)
}

// components are those that have a positive eigenvalue, in descending order.
type components struct {
	vectors      []int32       // the samples that each row of coefficients refers to
	coefficients linalg.Matrix // α, with the final signs
	// means has the weighted mean of k(vector, x) over the samples x, for each of vectors.
	means []float64
	// meanSquaredNorm is the squared norm of the samples' mean in feature space.
	meanSquaredNorm float64
	summary         modelspec.Summary
}

// Fit returns h.Components functions, of which those past the rank of the matrix are zero. If h.Components is zero, it
// returns one for each positive eigenvalue, and at least one.
func Fit(ctx context.Context, env exec.Env, p *dataset.Problem, h modelspec.Hyperparameters) (dataset.Solution, error) {
	if p.Stream != nil {
		return dataset.Solution{}, errors.New("kernel PCA needs all rows in memory, but the stream exceeds its memory limit")
	}
	t := trainer{Problem: p, env: env, count: h.Components, tolerance: cmp.Or(p.Tolerance, defaultTolerance)}
	t.reportGap = progress.NewTracker(p.Progress, 1).TrackJob(t.tolerance)
	fit := t.fitExactly
	if p.Centers > 0 {
		fit = t.fitOnCenters
	}
	c, err := fit(ctx)
	if errors.Is(err, linalg.ErrNotFinite) {
		err = solver.ErrOverflow
	}
	if err != nil {
		return dataset.Solution{}, err
	}
	t.reportGap(0)
	return t.buildSolution(c)
}

func (t trainer) buildSolution(c components) (dataset.Solution, error) {
	s := dataset.Solution{Functions: make([]modelspec.Function, max(1, t.count, len(c.coefficients))), Summary: c.summary}
	for j, row := range c.coefficients {
		f := modelspec.Function{Vectors: make([]int, len(c.vectors)), Coef: slices.Clone(row[:len(c.vectors)])}
		for i, sample := range c.vectors {
			f.Vectors[i] = int(sample)
		}
		f.Bias = -floats.Dot(f.Coef, c.means[:len(c.vectors)])
		if s.Functions[j] = f; !number.IsFinite(f.Bias) {
			return s, solver.ErrOverflow
		}
	}
	summary := &s.Summary
	summary.Eigenvalues = make([]float64, len(s.Functions))
	copy(summary.Eigenvalues, c.summary.Eigenvalues[:len(c.coefficients)])
	summary.Objective, summary.Tolerance = floats.Sum(summary.Eigenvalues), t.tolerance
	summary.Trace = max(summary.Objective, floats.Dot(t.Weights, t.Matrix.Diagonal()[:len(t.Y)])-t.TotalWeight*c.meanSquaredNorm)
	if !number.IsFinite(summary.Trace) {
		return s, solver.ErrOverflow
	}
	return s, nil
}

// selectCount returns the number of eigenvectors to compute from a matrix of the given order.
func (t trainer) selectCount(order int) int { return min(cmp.Or(t.count, order), order) }

// estimateRoundingError returns the norm that rounding to float64 can give to the centered, weighted kernel matrix.
func (t trainer) estimateRoundingError() float64 {
	var trace float64
	for i, value := range t.Matrix.Diagonal()[:len(t.Y)] {
		trace += t.Weights[i] * math.Abs(value)
	}
	return 4 * epsilon * trace
}

// checkMemory returns an error unless the fit may allocate workspaceBytes, and the model's coefficients for vectorCount vectors.
func (t trainer) checkMemory(workspaceBytes float64, vectorCount int) error {
	const bytesPerCoefficient = 24 // a value, an index, and the index again while it is renumbered
	requiredBytes := workspaceBytes + bytesPerCoefficient*float64(vectorCount)*float64(t.selectCount(vectorCount))
	switch {
	case t.IsMemoryLimited && requiredBytes > float64(t.env.MemoryBudget):
		return dataset.MemoryError(int(min(requiredBytes, math.MaxInt/2)), t.env.MemoryBudget)
	case !t.IsMemoryLimited && requiredBytes > defaultMaxBytes:
		return fmt.Errorf("%d components of %d vectors need %.0f GiB, and the default limit is %d GiB: use fewer components or centers, or set a memory limit",
			t.selectCount(vectorCount), vectorCount, math.Ceil(requiredBytes/(1<<30)), defaultMaxBytes>>30)
	}
	return memlimit.CheckAllocation("kernel PCA", int64(requiredBytes))
}

// computeKernelMatrix returns the kernel matrix of some samples.
func (t trainer) computeKernelMatrix(ctx context.Context, samples []int32) (linalg.Matrix, error) {
	matrix := linalg.NewSquare(len(samples))
	return matrix, fillBlock(ctx, t.Matrix, matrix, samples, samples)
}

func fillBlock(ctx context.Context, source gram.Source, dst linalg.Matrix, rows, cols []int32) error {
	columns := source.Double().Columns(cols)
	defer columns.Release()
	return columns.Fill(ctx, dst, rows)
}

// extremeScore is the score of largest magnitude so far. Its sign orients a component, as in scikit-learn.
type extremeScore float64

// update keeps the earlier of two scores whose magnitudes differ only by rounding.
func (e *extremeScore) update(score float64) {
	const relativeMargin = 1e-11
	if math.Abs(score) > (1+relativeMargin)*math.Abs(float64(*e)) {
		*e = extremeScore(score)
	}
}

// orient negates the coefficients if the extreme score is negative.
func (e *extremeScore) orient(coefficients []float64) {
	floats.Scale(math.Copysign(1, float64(*e)), coefficients)
}
