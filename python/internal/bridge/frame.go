package bridge

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
)

// frame is a data frame. The names of its columns are all empty if it has no header.
type frame struct {
	RowCount int      `json:"row_count"`
	Columns  []column `json:"columns"`
}

// column has its cells in Values, according to Type, or as JSON scalars in Cells.
type column struct {
	Name string `json:"name"`
	// Type is "number", "integer", "unsigned", "boolean", "time", "duration", "cells" or "unsupported".
	Type    string           `json:"type"`
	Values  *array           `json:"values"`
	Cells   []jsontext.Value `json:"cells"`
	Missing *array           `json:"missing"`
	// Tick is the unit of a time or a duration, in nanoseconds.
	Tick       int64 `json:"tick"`
	IsCategory bool  `json:"is_category"`
	// Description names the Python type of an unsupported column.
	Description string `json:"description"`
}

// newCellAdder returns the function that adds the cell of a row to b, unless that is missing.
func (c *column) newCellAdder(b *table.Builder) func(row int) error {
	switch tick := time.Duration(c.Tick); c.Type {
	case "number":
		return addEach(c.Values.viewFloats(), b.Number)
	case "integer":
		return addEach(c.Values.viewIntegers(), b.Integer)
	case "unsigned":
		return addEach(view[uint64](c.Values, "u8"), b.Unsigned)
	case "boolean":
		return addEach(view[bool](c.Values, "b1"), b.Bool)
	case "time":
		return addEach(c.Values.viewIntegers(), func(count int64) { b.Time(batch.ConvertToTime(count, tick)) })
	case "duration":
		return addEach(c.Values.viewIntegers(), func(count int64) { b.Number(batch.ConvertToSeconds(count, tick)) })
	case "cells":
		return func(row int) error { return addScalar(b, c.Cells[row]) }
	default:
		return func(int) error { b.Missing(); return nil }
	}
}

func addEach[T any](values []T, add func(T)) func(row int) error {
	return func(row int) error { add(values[row]); return nil }
}

func addScalar(b *table.Builder, value jsontext.Value) error {
	switch kind := value.Kind(); kind {
	case '"':
		text, err := jsontext.AppendUnquote(nil, value)
		return errors.Join(err, b.String(string(text)))
	case '0':
		batch.AddNumber(b, string(value))
	case 't', 'f':
		b.Bool(kind == 't')
	default:
		b.Missing()
	}
	return nil
}

// buildTable copies the columns of f, followed by any others, into a table.
func (f *frame) buildTable(ctx context.Context, others ...column) (*table.Table, error) {
	columns := slices.Concat(f.Columns, others)
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	b := table.NewBuilder("X", names, table.Options{})
	adders, missing := make([]func(int) error, len(columns)), make([][]bool, len(columns))
	for i, c := range columns {
		adders[i], missing[i] = c.newCellAdder(b), view[bool](c.Missing, "b1")
		if c.IsCategory {
			b.Declare(i, table.KindCategory)
		}
		if c.Type == "unsupported" {
			b.Reject(i, 0, fmt.Errorf("its type %s is not supported: convert it to columns of scalars, or drop it", c.Description))
		}
	}
	for row := 0; row < f.RowCount && ctx.Err() == nil; row++ {
		for i, add := range adders {
			if missing[i] != nil && missing[i][row] {
				b.Missing()
			} else if err := add(row); err != nil {
				return nil, err
			}
		}
	}
	return b.Table(), ctx.Err()
}
