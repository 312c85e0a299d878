package parquet

import (
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/parquet-go/parquet-go"

	"github.com/mercer-ml/mercer/data/table"
)

// annotation is what the Arrow and pandas metadata say about a leaf column, beyond its Parquet type.
type annotation struct {
	kind table.Kind
	// isDuration is set for a length of time. Its tick is 0 if only the Parquet type gives it.
	isDuration bool
	tick       time.Duration
}

// readAnnotations returns an annotation for each leaf column. The metadata is matched by name, since a program that
// rewrites a file may copy it unchanged.
func readAnnotations(file *parquet.File) ([]annotation, error) {
	arrow, err := readArrowSchema(file)
	if err != nil {
		return nil, fmt.Errorf("the Arrow metadata is corrupt: %w", err)
	}
	pandas, err := readPandasMetadata(file)
	if err != nil {
		return nil, fmt.Errorf("the pandas metadata is corrupt: %w", err)
	}
	var all []annotation
	for _, column := range file.Root().Columns() {
		leaves := make([]annotation, len(listLeaves(nil, column)))
		if len(arrow[column.Name()]) == len(leaves) {
			leaves = arrow[column.Name()]
		}
		for _, leaf := range leaves {
			if a := pandas[column.Name()]; a.kind != table.KindInferred {
				leaf.kind = a.kind
			}
			leaf.isDuration = leaf.isDuration || pandas[column.Name()].isDuration
			all = append(all, leaf)
		}
	}
	return all, nil
}

func listLeaves(leaves []*parquet.Column, column *parquet.Column) []*parquet.Column {
	if column.Leaf() {
		return append(leaves, column)
	}
	for _, child := range column.Columns() {
		leaves = listLeaves(leaves, child)
	}
	return leaves
}

// readPandasMetadata returns annotations by the name of a top-level column.
func readPandasMetadata(file *parquet.File) (map[string]annotation, error) {
	text, found := file.Lookup("pandas")
	if !found {
		return nil, nil
	}
	var metadata struct {
		Index   []any `json:"index_columns"` // names, or objects for ranges that are not stored
		Columns []struct {
			Field      any    `json:"field_name"`
			PandasType string `json:"pandas_type"`
		} `json:"columns"`
	}
	// Python writes NaN for a column whose label is NaN.
	if err := json.Unmarshal([]byte(strings.ReplaceAll(text, `": NaN`, `": null`)), &metadata); err != nil {
		return nil, err
	}
	annotations := map[string]annotation{}
	for _, column := range metadata.Columns {
		a := annotation{isDuration: strings.HasPrefix(column.PandasType, "timedelta")}
		if column.PandasType == "categorical" {
			a.kind = table.KindCategory
		}
		annotations[fmt.Sprint(column.Field)] = a
	}
	for _, entry := range metadata.Index {
		if name, stored := entry.(string); stored {
			annotations[name] = annotation{kind: table.KindIndex, isDuration: annotations[name].isDuration}
		}
	}
	return annotations, nil
}

// These are from Arrow's Message.fbs and Schema.fbs. A slot is the offset of a field in the vtable of its table.
const (
	slotMessageHeader   = 8
	slotSchemaFields    = 6
	slotFieldName       = 4
	slotFieldTypeCode   = 8
	slotFieldType       = 10
	slotFieldDictionary = 12
	slotFieldChildren   = 14
	slotDurationUnit    = 4

	arrowTypeDuration = 18
	arrowMillisecond  = 1 // the default unit
)

// readArrowSchema returns the annotations of the leaves of each top-level field. Invalid offsets cause a panic.
func readArrowSchema(file *parquet.File) (map[string][]annotation, error) {
	text, found := file.Lookup("ARROW:schema")
	if !found {
		return nil, nil
	}
	message, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, err
	}
	// The length comes first, since Arrow 0.15 after a continuation marker.
	message = slices.Clip([]byte(strings.TrimPrefix(string(message), "\xff\xff\xff\xff")[4:]))
	root := flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}
	fields, remaining := map[string][]annotation{}, len(message)/4
	for _, field := range getTables(getTable(root, slotMessageHeader), slotSchemaFields) {
		var name string
		if offset := field.Offset(slotFieldName); offset != 0 {
			name = field.String(field.Pos + flatbuffers.UOffsetT(offset))
		}
		if fields[name], err = appendArrowLeaves(nil, field, 0, &remaining); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// appendArrowLeaves visits at most the remaining number of fields, since offsets could refer to one field many times.
func appendArrowLeaves(leaves []annotation, field flatbuffers.Table, depth int, remaining *int) (_ []annotation, err error) {
	if *remaining--; *remaining < 0 || depth > parquet.MaxColumnDepth {
		return nil, errors.New("its fields are nested too deeply")
	}
	children := getTables(field, slotFieldChildren)
	for _, child := range children {
		if leaves, err = appendArrowLeaves(leaves, child, depth+1, remaining); err != nil {
			return nil, err
		}
	}
	if len(children) > 0 {
		return leaves, nil
	}
	var a annotation
	if field.Offset(slotFieldDictionary) != 0 {
		a.kind = table.KindCategory
	}
	if field.GetByteSlot(slotFieldTypeCode, 0) == arrowTypeDuration {
		duration := getTable(field, slotFieldType)
		ticks := [...]time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}
		a.isDuration, a.tick = true, ticks[duration.GetInt16Slot(slotDurationUnit, arrowMillisecond)]
	}
	return append(leaves, a), nil
}

func getTable(parent flatbuffers.Table, slot flatbuffers.VOffsetT) (child flatbuffers.Table) {
	parent.Union(&child, flatbuffers.UOffsetT(parent.Offset(slot)))
	return child
}

func getTables(parent flatbuffers.Table, slot flatbuffers.VOffsetT) (children []flatbuffers.Table) {
	offset := flatbuffers.UOffsetT(parent.Offset(slot))
	if offset == 0 {
		return nil
	}
	for i := range flatbuffers.UOffsetT(parent.VectorLen(offset)) {
		position := parent.Indirect(parent.Vector(offset) + i*flatbuffers.SizeUOffsetT)
		children = append(children, flatbuffers.Table{Bytes: parent.Bytes, Pos: position})
	}
	return children
}
