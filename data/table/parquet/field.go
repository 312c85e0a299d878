package parquet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/mercer-ml/mercer/data/table"
)

// shape is how a field's values map to columns of the table.
type shape int

const (
	shapeScalar shape = iota // one column
	shapeList                // a column for each element
	shapeVector              // the same, for a dense or sparse vector of Spark's
)

// field is a leaf column of one file, the four leaves of a vector, or a partition key.
type field struct {
	name  string
	shape shape
	kind  table.Kind
	tick  time.Duration // of a duration or a time of day
	add   converter
	// leaf is the index of the leaf column with the values, or -1 for a partition key.
	leaf int
	// elementLevel is the least definition level of a list's element. Below it, the list is null or empty.
	elementLevel int
}

// vectorLeaves are the leaves of Spark's VectorUDT, in order. The type is 0 if the vector is sparse, and 1 if it is dense.
var vectorLeaves = []string{"type", "size", "indices", "values"}

// appendFields adds the fields under a column. level is the definition level of its outermost repeated ancestor, or 0.
func appendFields(fields []field, column *parquet.Column, level int, annotations []annotation) []field {
	if level == 0 && column.Repeated() {
		level = column.MaxDefinitionLevel()
	}
	if !column.Leaf() {
		start := len(fields)
		for _, child := range column.Columns() {
			fields = appendFields(fields, child, level, annotations)
		}
		if level == 0 && isVector(column, fields[start:]) {
			fields = slices.Delete(fields, start, len(fields)-1)
			fields[start].shape = shapeVector
		}
		return fields
	}
	a := annotations[column.Index()]
	f := field{
		name: strings.TrimSuffix(strings.TrimSuffix(strings.Join(column.Path(), "."), ".list.element"), ".list.item"),
		kind: a.kind, tick: getTick(column.Type(), a), add: newConverter(column.Type(), a), leaf: column.Index(), elementLevel: level,
	}
	if level > 0 {
		f.shape = shapeList
	}
	if strings.HasPrefix(f.name, indexPrefix) {
		f.kind = table.KindIndex
	}
	return append(fields, f)
}

// indexPrefix starts the name that pandas gives to an unnamed index.
const indexPrefix = "__index_level_"

func isVector(group *parquet.Column, fields []field) bool {
	return slices.EqualFunc(group.Columns(), vectorLeaves, func(child *parquet.Column, name string) bool { return child.Name() == name }) &&
		slices.EqualFunc(fields, []shape{shapeScalar, shapeScalar, shapeList, shapeList}, func(f field, s shape) bool { return f.shape == s })
}

// record has the values of each leaf column in one row. A null or empty list is one null value.
type record [][]parquet.Value

// getElements returns the elements of a list, or the stored values of a vector.
func (f *field) getElements(r record) []parquet.Value {
	if values := r[f.leaf]; values[0].DefinitionLevel() >= f.elementLevel {
		return values
	}
	return nil
}

func (f *field) isSparse(r record) bool {
	if f.shape != shapeVector {
		return false
	}
	vectorType := r[f.leaf-3][0]
	return !vectorType.IsNull() && vectorType.Int32() == 0
}

// getLength returns the length of a list or a vector, which is 0 if it is null.
func (f *field) getLength(r record) int {
	if f.isSparse(r) {
		return int(r[f.leaf-2][0].Int32())
	}
	return len(f.getElements(r))
}

func (f *field) addValues(b *table.Builder, values []parquet.Value) error {
	for _, value := range values {
		if value.IsNull() {
			b.Missing()
		} else if err := f.add(b, value); err != nil {
			return err
		}
	}
	return nil
}

var errVectorIndices = errors.New("the indices of a sparse vector must be ascending, less than its size, and one for each value")

// addSparseVector adds the given number of cells.
func (f *field) addSparseVector(b *table.Builder, r record, length int) error {
	indices, values := r[f.leaf-1], f.getElements(r)
	if indices[0].IsNull() {
		indices = nil
	}
	if len(indices) != len(values) {
		return fmt.Errorf("column %q: %w", f.name, errVectorIndices)
	}
	for index := range length {
		if len(indices) == 0 || int(indices[0].Int32()) != index {
			b.Number(0)
			continue
		}
		if err := f.addValues(b, values[:1]); err != nil {
			return err
		}
		indices, values = indices[1:], values[1:]
	}
	if len(indices) > 0 {
		return fmt.Errorf("column %q: %w", f.name, errVectorIndices)
	}
	return nil
}
