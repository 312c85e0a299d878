package table

import (
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Copied returns the names that the columns of [Options.Copy] have in the file, and each row's cells in them. A text cell
// is as the file has it, without the quotes around it. The slices must not be changed.
func (t *Table) Copied() (names []string, cells [][]string, err error) {
	s := t.sheet
	if s.copied == nil {
		return nil, nil, nil
	} else if s.copied.err != nil {
		return nil, nil, s.copied.err
	}
	for _, name := range s.copied.names {
		if err := s.checkUsable(slices.Index(s.names, name)); err != nil {
			return nil, nil, err
		}
	}
	cells = make([][]string, t.Len())
	for i, r := range t.rows {
		cells[i] = *r.copied
	}
	return s.copied.names, cells, nil
}

// copiedColumns are those of [Options.Copy] in one file.
type copiedColumns struct {
	indices []int
	names   []string
	err     error // for a column that the file lacks
}

// findCopiedColumns returns nil if there are none.
func findCopiedColumns(h heading, requested []string) *copiedColumns {
	if len(requested) == 0 {
		return nil
	}
	c, t, f := new(copiedColumns), &Table{sheet: &sheet{heading: h}}, newFinder(h.names)
	for _, name := range requested {
		column, err := t.findRole(f, name)
		if err != nil {
			return &copiedColumns{err: err}
		} else if !slices.Contains(c.indices, column) {
			c.indices, c.names = append(c.indices, column), append(c.names, h.names[column])
		}
	}
	return c
}

// copyText keeps text as the cell of a column in the unfinished row, if that column is copied.
func (b *Builder) copyText(column int, text string) {
	if b.copiedCells == nil {
		b.copiedCells = new(make([]string, len(b.copied.indices)))
	}
	if index := slices.Index(b.copied.indices, column); index >= 0 && (*b.copiedCells)[index] == "" {
		(*b.copiedCells)[index] = strings.Clone(text) // It may lie in a buffer that will be used again.
	}
}

// copyCell is copyText for the next cell, unless that has a text already.
func (b *Builder) copyCell(c cell) {
	switch {
	case !slices.Contains(b.copied.indices, b.filled), c == blank:
		b.copyText(b.filled, "")
	case c.isText():
		b.copyText(b.filled, b.lexicon.columns[b.filled].texts[c.position()])
	default:
		b.copyText(b.filled, number.Format(c.number()))
	}
}
