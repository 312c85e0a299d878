package source

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// labelColumns are the targets that come from a second file.
type labelColumns struct {
	source *Source
	names  []string
	// sourceIndices are among the columns of source, and indices, which ascend, among those of the joined table.
	sourceIndices, indices []int
}

// JoinLabels adds the columns of another table to the tables of s, row by row, and returns them as a [table.Roles.Target].
// Their names are those of the targets of p, if that is not nil and had a header; or else those in the header of labels; or
// else "label" for one column, and "label_1", "label_2", … for several. Reading s then fails unless both have the same
// number of rows. Closing s also closes labels, even after an error.
func (s *Source) JoinLabels(ctx context.Context, labels *Source, p *table.Preparation) (target string, err error) {
	l := &labelColumns{source: labels}
	if s.labels = l; s.Format() == LIBSVM {
		return "", s.newFileError(noColumns)
	}
	first, err := input.First(labels.Tables(ctx, table.Roles{}))
	if err != nil {
		return "", err
	}
	for index, name := range first.Columns() {
		if isUnnamed := first.HasHeader() && name == fmt.Sprint("column ", index+1); !isUnnamed { // pandas and R write unnamed row labels.
			l.names, l.sourceIndices, l.indices = append(l.names, name), append(l.sourceIndices, index), append(l.indices, math.MaxInt)
		}
	}
	if len(l.names) < 1 || len(l.names) > data.MaxTargets {
		return "", labels.newFileError(fmt.Sprintf("a file of labels must have from 1 to %d columns of targets, but this has %d", data.MaxTargets, len(l.names)))
	}
	for i, name := range l.names {
		if first.HasHeader() && name != strconv.Itoa(i) { // which is pandas' name for an unnamed column
			continue
		} else if l.names[i] = "label"; len(l.names) > 1 {
			l.names[i] += "_" + strconv.Itoa(i+1)
		}
	}
	if p != nil {
		err = l.matchTargets(p)
	}
	return table.JoinNames(l.names...), err
}

// matchTargets gives the columns the names and the indices of p's targets. It matches them by name if they all have
// those, and otherwise by position.
func (l *labelColumns) matchTargets(p *table.Preparation) error {
	var names []string
	var indices, sourceIndices []int
	for index, c := range p.Columns {
		if c.Use != table.Target {
			continue
		}
		names, indices = append(names, c.Name), append(indices, index)
		if own := slices.Index(l.names, c.Name); own >= 0 {
			sourceIndices = append(sourceIndices, l.sourceIndices[own])
		}
	}
	switch {
	case names == nil:
		return nil
	case len(sourceIndices) == len(names):
		l.sourceIndices, l.names = sourceIndices, names
	case len(names) != len(l.names):
		return l.source.newFileError(fmt.Sprintf("the file has %d columns of labels, but the model was trained on %d", len(l.names), len(names)))
	case sourceIndices != nil:
		return l.source.newFileError(fmt.Sprintf("the file has only some of the model's targets, which are %q", names))
	case p.Header:
		l.names = names
	}
	l.indices = indices
	return nil
}

// joinLabels adds the labels to each table. It splits a batch wherever one of the labels ends within it.
func (s *Source) joinLabels(ctx context.Context, tables iter.Seq2[*table.Table, error], streamed bool) iter.Seq2[*table.Table, error] {
	l := s.labels
	return func(yield func(*table.Table, error) bool) {
		rows, stopRows := newRowCursor(tables)
		defer stopRows()
		labels, stopLabels := newRowCursor(l.source.storedTables(ctx, nil, streamed))
		defer stopLabels()
		for first := true; ; first = false {
			count := min(rows.countAvailable(), labels.countAvailable())
			switch {
			case rows.err != nil || labels.err != nil:
				yield(nil, cmp.Or(rows.err, labels.err))
				return
			case (count == 0 || !streamed) && rows.countAvailable() != labels.countAvailable():
				yield(nil, s.newCountError(rows.countAll(), labels.countAll()))
				return
			case count == 0 && !first:
				return
			}
			joined, err := rows.takeRows(count).InsertColumns(l.indices, l.names, labels.takeRows(count), l.sourceIndices)
			if !yield(joined, err) || err != nil {
				return
			}
		}
	}
}

func (s *Source) newCountError(rowCount, labelCount int) error {
	cause := fmt.Sprintf("it has %d rows, but %s has %d labels", rowCount, s.labels.source.name, labelCount)
	if difference := labelCount - rowCount; (difference == 1 || difference == -1) && (s.Format() == CSV || s.labels.source.Format() == CSV) {
		cause += ": if a first line was misread, say whether the files have headers"
	}
	return s.newFileError(cause)
}

// rowCursor takes rows from a sequence of tables.
type rowCursor struct {
	next     func() (*table.Table, error, bool)
	current  *table.Table
	start    int // the index in current of the first row not yet taken
	rowCount int // of all tables up to current
	err      error
}

func newRowCursor(tables iter.Seq2[*table.Table, error]) (cursor *rowCursor, stop func()) {
	next, stop := iter.Pull2(tables)
	return &rowCursor{next: next}, stop
}

// countAvailable returns how many rows can be taken at once, which is 0 only at the end or after an error.
func (c *rowCursor) countAvailable() int {
	for c.current == nil || c.start == c.current.Len() {
		t, err, found := c.next()
		if c.err = cmp.Or(c.err, err); !found || err != nil {
			return 0
		}
		c.current, c.start, c.rowCount = t, 0, c.rowCount+t.Len()
	}
	return c.current.Len() - c.start
}

// countAll skips to the end, and returns the number of rows in the whole sequence.
func (c *rowCursor) countAll() int {
	for c.countAvailable() > 0 {
		c.start = c.current.Len()
	}
	return c.rowCount
}

func (c *rowCursor) takeRows(count int) *table.Table {
	indices := make([]int, count)
	for i := range indices {
		indices[i] = c.start + i
	}
	c.start += count
	return c.current.Subset(indices)
}
