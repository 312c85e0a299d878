package table

import (
	"cmp"
	"database/sql/driver"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// flatRecord has the name and the value of each cell of a record.
type flatRecord struct {
	names  []string
	values []reflect.Value
}

// reset releases the record.
func (f *flatRecord) reset() {
	clear(f.values)
	f.names, f.values = f.names[:0], f.values[:0]
}

// addKnownMap adds a map of a common type whose keys are exactly the given ones, without sorting them. Otherwise it
// returns false.
func (f *flatRecord) addKnownMap(record any, keys []string, parents map[string]bool) bool {
	switch object := record.(type) {
	case map[string]any:
		return f.addEntries(object, keys, parents)
	case map[string]string:
		return f.addEntries(object, keys, parents)
	case map[string]float64:
		return f.addEntries(object, keys, parents)
	}
	return false
}

func (f *flatRecord) addEntries[V any](object map[string]V, keys []string, parents map[string]bool) bool {
	if len(object) != len(keys) {
		return false
	}
	for _, key := range keys {
		value, found := object[key]
		if !found {
			f.reset()
			return false
		}
		f.add(key, reflect.ValueOf(value), parents)
	}
	return true
}

// addMembers adds the fields of a struct in their order, or the entries of a map in the order of their keys.
func (f *flatRecord) addMembers(prefix string, record reflect.Value, parents map[string]bool) {
	if record.Kind() == reflect.Struct {
		for _, field := range listFields(record.Type()) {
			value, _ := record.FieldByIndexErr(field.index) // A field of a nil embedded struct is missing.
			f.add(prefix+field.name, value, parents)
		}
		return
	}
	type entry struct {
		key   string
		value reflect.Value
	}
	entries, key := make([]entry, 0, record.Len()), reflect.New(record.Type().Key()).Elem()
	for iterator := record.MapRange(); iterator.Next(); {
		key.SetIterKey(iterator)
		entries = append(entries, entry{key.String(), iterator.Value()})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	for _, e := range entries {
		f.add(prefix+e.key, e.value, parents)
	}
}

// add adds a value, or its members if some column's name is below it. That condition and maxNameLength end a cycle.
func (f *flatRecord) add(name string, value reflect.Value, parents map[string]bool) {
	const maxNameLength = 1024
	value = dereference(value)
	isList := value.Kind() == reflect.Slice || value.Kind() == reflect.Array
	switch {
	case !isList && !isRecord(value), len(parents) == 0, len(name) > maxNameLength, !parents[nameKey(name)]:
		f.names, f.values = append(f.names, name), append(f.values, value)
	case isList:
		for i := range value.Len() {
			f.add(name+"["+strconv.Itoa(i+1)+"]", value.Index(i), parents)
		}
	default:
		f.addMembers(name+".", value, parents)
	}
}

// dereference follows pointers and interfaces. It returns the zero value for nil.
func dereference(value reflect.Value) reflect.Value {
	const maxDepth = 16
	for depth := 0; depth < maxDepth && (value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface); depth++ {
		value = value.Elem()
	}
	return value
}

func isRecord(value reflect.Value) bool {
	return value.Kind() == reflect.Struct || value.Kind() == reflect.Map && value.Type().Key().Kind() == reflect.String
}

// structField is an exported field that is not omitted.
type structField struct {
	name  string
	index []int
}

var structFields sync.Map // from reflect.Type to []structField

func listFields(t reflect.Type) []structField {
	if cached, found := structFields.Load(t); found {
		return cached.([]structField)
	}
	var fields []structField
	var taggedParent []int // an embedded struct with a tag, whose fields are not promoted
	for _, field := range reflect.VisibleFields(t) {
		if taggedParent != nil && slices.Equal(field.Index[:min(len(field.Index), len(taggedParent))], taggedParent) {
			continue
		}
		jsonName, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		tag := cmp.Or(field.Tag.Get("mercer"), jsonName)
		if tag != "" {
			taggedParent = field.Index
		}
		if field.IsExported() && tag != "-" && (tag != "" || !isPromoted(field)) {
			fields = append(fields, structField{cmp.Or(tag, field.Name), field.Index})
		}
	}
	structFields.Store(t, fields)
	return fields
}

// isPromoted reports whether a field is an embedded struct, other than a time.
func isPromoted(field reflect.StructField) bool {
	t := field.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return field.Anonymous && t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]()
}

// addValue adds a dereferenced value to a column with the given use.
func (b *Builder) addValue(value reflect.Value, use Use) error {
	if value.IsValid() && value.Type().PkgPath() != "" { // Only a defined type has methods.
		if isAdded, err := b.addByMethod(value, use); isAdded || err != nil {
			return err
		}
	}
	return b.addByKind(value)
}

// addByMethod adds a time, a duration, or a value that converts itself. It returns false for any other.
func (b *Builder) addByMethod(value reflect.Value, use Use) (isAdded bool, err error) {
	pointer := reflect.New(value.Type()) // It has the methods of both receiver types.
	pointer.Elem().Set(value)
	var converted any
	switch v := pointer.Interface().(type) {
	case *time.Time:
		b.Time(*v)
		return true, nil
	case *time.Duration:
		if use != Time {
			b.Number(v.Seconds())
			return true, nil
		}
		converted = fmt.Sprintf("%d:%s", int64(*v/time.Hour), time.Time{}.Add(*v).Format("04:05.999999999"))
	case driver.Valuer:
		converted, err = v.Value()
	case encoding.TextMarshaler:
		converted, err = v.MarshalText()
	default:
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("column %q: %w", b.names[b.filled], err)
	} else if instant, isTime := converted.(time.Time); isTime {
		b.Time(instant)
		return true, nil
	}
	return true, b.addByKind(reflect.ValueOf(converted))
}

func (b *Builder) addByKind(value reflect.Value) error {
	switch kind := value.Kind(); {
	case kind == reflect.Invalid:
		b.Missing()
	case kind == reflect.Float64:
		b.Number(value.Float())
	case kind == reflect.String:
		return b.String(value.String())
	case kind == reflect.Float32: // A text file has its shortest decimal form.
		x, _ := strconv.ParseFloat(strconv.FormatFloat(value.Float(), 'g', -1, 32), 64)
		b.Number(x)
	case kind == reflect.Bool:
		b.Bool(value.Bool())
	case value.CanInt():
		b.Integer(value.Int())
	case value.CanUint():
		b.Unsigned(value.Uint())
	case kind == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8:
		return b.String(string(value.Bytes()))
	default:
		return fmt.Errorf("column %q: a value must be a number, a string, a bool, a time or nil, got %v", b.names[b.filled], value.Type())
	}
	return nil
}
