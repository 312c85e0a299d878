package source

import (
	"testing"

	"github.com/mercer-ml/mercer/data/table"
)

func TestLabelsStayAlignedAcrossBatches(t *testing.T) {
	const rowCount, columnCount = 70_000, 10
	features, labels := make([]int32, rowCount*columnCount), make([]int32, rowCount)
	for i := range labels {
		features[i*columnCount], labels[i] = int32(i), int32(i)
	}
	s := open(t, asNumPy("<i4", "False", "(70000, 10)", features), Options{})
	roles := table.Roles{Target: must(s.JoinLabels(t.Context(), open(t, asNumPy("<i4", "False", "(70000,)", labels), Options{}), nil))}
	for range 2 {
		seen, batchCount := 0, 0
		for batch, err := range s.Tables(t.Context(), roles) {
			for i := range must(batch, err).Len() {
				if seen++; batch.Cell(i, 0) != batch.Cell(i, columnCount) || batch.Line(i) != seen {
					t.Fatalf("row %d has the label %s", seen, batch.Cell(i, columnCount))
				}
			}
			batchCount++
		}
		if seen != rowCount || batchCount != 3 {
			t.Errorf("got %d rows in %d batches", seen, batchCount)
		}
	}
}
