package mercer_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data/table"
)

// The model and its predictions were written by commit b5888e0, which merged spellings, rounded long integers, took a
// quoted NA for a missing value and did not limit dates. Never regenerate them.
func TestStoredTableModelKeepsItsPreparation(t *testing.T) {
	m, errModel := mercer.Load("testdata/tables/spellings.model")
	rows, errRows := table.ReadFile("testdata/tables/spellings.csv")
	stored, errStored := table.ReadFile("testdata/tables/spellings.predictions")
	if err := errors.Join(errModel, errRows, errStored); err != nil {
		t.Fatal(err)
	}
	expected, errExpected := stored.Assign(table.Roles{Target: "prediction"})
	got, err := m.PredictTable(t.Context(), rows)
	if err := errors.Join(errExpected, err); err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(got.Values, expected.Y.Values, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
		t.Errorf("predictions %v, expected %v", got.Values, expected.Y.Values)
	}
}
