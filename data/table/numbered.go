package table

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
)

// Numbered returns the columns that have no role as the features first … last, for a model that has no [Preparation].
// There must be just that many, with a number in every cell.
func (d *Dataset) Numbered(first, last int) (*data.Matrix, error) {
	s := d.Table.sheet
	if d.emptyLine != 0 && !slices.Contains(d.uses, Target) {
		return nil, s.errorf(d.emptyLine, "the row is empty, but a model that was not trained on a table needs numbers")
	}
	var columns []quantities
	for column, use := range d.uses {
		if use == "" && s.kinds[column] != KindIndex && (column < len(d.uses)-1 || !s.empty(column)) {
			if err := s.checkUsable(column); err != nil {
				return nil, err
			}
			columns = append(columns, s.quantities(column, Column{Use: Number}))
		}
	}
	if expectedCount := last - first + 1; len(columns) != expectedCount {
		hint := ""
		if len(columns) == expectedCount+1 && len(columns) == len(d.uses) {
			hint = ": if one is the target, say which"
		}
		return nil, s.errorf(0, "the model takes features %d to %d by position, but the table has %d columns for them%s",
			first, last, len(columns), hint)
	}
	var matrix data.Builder
	var v sparseRow
	for _, r := range d.Table.rows {
		v.Index, v.Value = v.Index[:0], v.Value[:0]
		for i := range columns {
			x, err := columns[i].at(r)
			if err != nil || math.IsNaN(x) {
				column := columns[i].column
				return nil, s.errorf(r.line, "column %q holds %q, but a model that was not trained on a table needs numbers",
					s.names[column], s.text(column, r.cells[column]))
			}
			v.add(first+i, x)
		}
		matrix.Append(v.Vector)
	}
	return matrix.Matrix(), nil
}

// ApplyNumbered is [Preparation.Apply] for samples whose features 1, 2, 3, … are the columns of the training file,
// without its target, weights and groups. All of those must have been numbers, and none dropped. name is for messages.
func (p *Preparation) ApplyNumbered(ctx context.Context, b data.Batch, name string) (*data.Matrix, error) {
	var features []encoder // for each numbered feature; without a Column if that gives none
	next, missing := 1, p.MissingNumbers()
	for i, c := range p.Columns {
		switch {
		case c.Use == Number:
			features, next = append(features, encoder{Column: &p.Columns[i], first: next}), next+c.width()
		case c.Use == Constant || c.Use == Identifier:
			features = append(features, encoder{})
		case !slices.Contains([]Use{Target, Weights, Group}, c.Use):
			return nil, heading{file: name}.errorf(0,
				"its features are numbered, but the model was trained on a table whose column %q is not a plain number (%s)", c.Name, c.Use)
		}
	}
	if len(b.Lines) != b.X.Len() {
		return nil, errors.New("the batch needs its line numbers")
	}
	var matrix data.Builder
	var v sparseRow
	for i := 0; i < b.X.Len() && ctx.Err() == nil; i++ {
		v.Index, v.Value = v.Index[:0], v.Value[:0]
		for feature, value := range b.X.At(i).NonZeros() {
			if feature < 1 || feature > len(features) {
				return nil, &data.Error{File: name, Line: b.Lines[i], Err: fmt.Errorf(
					"there is a feature %d, but the model was trained on a table with features 1 to %d", feature, len(features))}
			}
			if slices.Contains(missing, value) {
				value = math.NaN()
			}
			if e := &features[feature-1]; e.Column != nil {
				e.encodeQuantity(&v, value)
			}
		}
		matrix.Append(v.Vector)
	}
	return matrix.Matrix(), ctx.Err()
}
