package smo

import (
	"math"
	"testing"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/kernel"
)

func TestBatchedRowsReachTheOptimumWithoutTheWholeBlock(t *testing.T) {
	const rowCount, featureCount = 500, 200
	rows, labels := generateWideRows(rowCount, featureCount)
	for i, row := range rows {
		labels[i] = math.Copysign(1, row.Value[0]-5) // Few rows are near this boundary.
	}
	k := kernel.RBF{Gamma: 0.1 / featureCount}
	matrix, source := evaluateMatrix(k, rows), gram.NewTiledSource(kernel.Numeric(k), rows, nil)
	if !source.Single().Traits().Batched {
		t.Fatal("the rows are too narrow to come in batches")
	}
	for _, constraint := range []Constraint{FixTotal, FixNothing} {
		problem := newClassificationProblem(labels, 10)
		problem.Constraint = constraint
		s, err := Solve(t.Context(), problem, source, Settings{Tolerance: 1e-2})
		if err != nil || s.Status != solver.Converged {
			t.Fatalf("constraint %v: error %v, status %v", constraint, err, s.Status)
		}
		if gap := computeExactGap(matrix, problem.Blocks[0], s.Coef); gap > s.Gap || s.Gap > 1e-2 {
			t.Errorf("constraint %v: the gap is %g, and the reported one %g", constraint, gap, s.Gap)
		}
		if s.KernelValues >= rowCount*rowCount {
			t.Errorf("constraint %v: %d kernel values, expected fewer than the whole matrix", constraint, s.KernelValues)
		}
	}
}
