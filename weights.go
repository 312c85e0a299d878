package mercer

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/mercer-ml/mercer/data/table"
)

// ColumnWeight says how much a learned kernel depends on one column.
type ColumnWeight struct {
	// Name is the column's in a table, and otherwise x1, x2, ….
	Name string `json:"name"`
	// Share is the column's part in the distance between two training rows, on average.
	Share float64 `json:"share"`
}

// ColumnWeights adds up [Definition.FeatureWeights] by column, the largest first. It is nil unless the fit learned weights.
func (m *Model[S]) ColumnWeights() (columns []ColumnWeight) {
	d := m.Definition()
	var features []table.Feature
	if d.Preparation != nil {
		features = d.Preparation.Features()
	}
	for _, w := range d.FeatureWeights {
		name := "x" + strconv.Itoa(w.Feature)
		if w.Feature >= 1 && w.Feature <= len(features) {
			name = d.Preparation.Columns[features[w.Feature-1].Column].Name
		}
		if len(columns) == 0 || columns[len(columns)-1].Name != name {
			columns = append(columns, ColumnWeight{Name: name})
		}
		columns[len(columns)-1].Share += w.Share
	}
	slices.SortStableFunc(columns, func(a, b ColumnWeight) int { return cmp.Compare(b.Share, a.Share) })
	return columns
}
