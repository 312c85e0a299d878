package gram

import (
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

func TestPrecomputedLayoutEqualsEval(t *testing.T) {
	training := data.Slice[data.Vector]{
		{Index: []int{0, 1, 2, 3}, Value: []float64{3, 0.1, 0.2, 0.3}},
		{Index: []int{0, 1, 3}, Value: []float64{1, 0.4, 0.5}},
		{Index: []int{0, 1}, Value: []float64{2, 0.6}},
	}
	queries := append(data.Slice[data.Vector]{data.Point(7, 8, 9), data.Point(5), {Index: []int{2}, Value: []float64{4}}, {}}, training...)
	own := newPrecomputed[float64](training, true)
	own.load(training, nil)
	other := own.newQueryLayout()
	other.load(queries, nil)
	computeBlock := func(rows, cols sampleLayout[data.Vector, float64], rowCount, columnCount int) func(row, column int) float64 {
		var p panel[data.Vector, float64]
		packPanel(cols, &p, Range(columnCount))
		out := make([]float64, rowCount*len(p.cols))
		rows.run(&workspace[float64]{}, &p, tileRequest[float64]{rows: Range(rowCount), out: out})
		return func(row, column int) float64 { return out[row*len(p.cols)+column] }
	}
	asRows, asColumns := computeBlock(other, own, len(queries), len(training)), computeBlock(own, other, len(training), len(queries))
	for i, vector := range training {
		for j, query := range queries {
			if expected := (kernel.Precomputed{}).Eval(vector, query); asRows(j, i) != expected || asColumns(i, j) != expected {
				t.Errorf("vector %d and query %d give %v and %v, expected %v", i, j, asRows(j, i), asColumns(i, j), expected)
			}
		}
	}
}
