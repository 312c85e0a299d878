package table

import (
	"slices"
	"time"
)

// InsertColumns returns a copy of t with further columns at some ascending indices of the result, or at the end where an
// index is too large. They are the columns of source at sourceIndices. It must have as many rows as t, and the names must
// differ from those of t.
func (t *Table) InsertColumns(indices []int, names []string, source *Table, sourceIndices []int) (*Table, error) {
	old, from := t.sheet, source.sheet
	if source.Len() != t.Len() {
		return nil, old.errorf(0, "it has %d rows, but %s has %d", t.Len(), from.file, source.Len())
	}
	origins, finder := make([]columnOrigin, len(old.names)), newFinder(old.names)
	for column := range origins {
		origins[column] = columnOrigin{t, column, old.names[column]}
	}
	for i, name := range names {
		if column, found := finder.find(name); found {
			return nil, old.errorf(0, "it already has the column %q, which %s also gives: remove or rename one", old.names[column], from.file)
		}
		origins = slices.Insert(origins, min(indices[i], len(origins)), columnOrigin{source, sourceIndices[i], name})
	}
	s := &sheet{heading: old.heading, totalsLine: old.totalsLine, rows: make([]row, t.Len())}
	s.names, s.kinds, s.rejected, s.ticks = nil, map[int]Kind{}, map[int]error{}, map[int]time.Duration{}
	for column, o := range origins {
		own := o.table.sheet
		s.names, s.texts = append(s.names, o.name), append(s.texts, own.texts[o.column])
		copyKey(s.kinds, column, own.kinds, o.column)
		copyKey(s.rejected, column, own.rejected, o.column)
		copyKey(s.ticks, column, own.ticks, o.column)
	}
	width := len(origins)
	cells := make([]cell, t.Len()*rowStride(width))
	for i, r := range t.rows {
		s.rows[i] = row{cells: cells[i*rowStride(width):][:width:rowStride(width)], line: r.line, copied: r.copied}
		joined, notations := s.rows[i].cells, s.rows[i].notations()
		for column, o := range origins {
			own := o.table.rows[i]
			joined[column], notations[column] = own.cells[o.column], own.notations()[o.column]
		}
	}
	return s.table(), nil
}

// columnOrigin says where a column of a joined table comes from.
type columnOrigin struct {
	table  *Table
	column int
	name   string
}

func copyKey[T any](destination map[int]T, key int, source map[int]T, sourceKey int) {
	if value, found := source[sourceKey]; found {
		destination[key] = value
	}
}
