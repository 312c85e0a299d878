package table

import (
	"cmp"
	"context"
	"slices"
)

// LearnPooled returns one preparation for the rows of d and of other together, as a two-sample test needs. Both must have
// the same columns, but for those that d gives a role without features. A column that numbers the rows of either is an identifier.
// Weights are ignored.
func (o Learner) LearnPooled(ctx context.Context, d, other *Dataset) (*Preparation, error) {
	uses := newLearner(o, d).uses
	matched, err := matchPooledColumns(d.Table.sheet, other.Table.sheet, uses, newLearner(o, other).uses)
	if err != nil {
		return nil, err
	}
	p, err := o.Learn(ctx, &Dataset{Table: concatenate(d.Table, other.Table, matched), uses: uses})
	if err != nil { // An error in one table is better reported with the name of its own file.
		_, errFirst := newLearner(o, d).learnColumns(ctx, d)
		_, errOther := newLearner(o, other).learnColumns(ctx, other)
		return nil, cmp.Or(errFirst, errOther, err)
	}
	withoutCounters := *p
	withoutCounters.Columns = slices.Clone(p.Columns)
	for column, c := range p.Columns {
		if !o.Precomputed && uses[column] == "" && matched[column] >= 0 &&
			(d.Table.sheet.profile(column).counter || other.Table.sheet.profile(matched[column]).counter) {
			withoutCounters.Columns[column] = Column{Name: c.Name, Use: Identifier}
		}
	}
	if withoutCounters.Names() == nil {
		return p, nil
	}
	return &withoutCounters, nil
}

// matchPooledColumns returns the column of other for each of s, or -1. It returns an error if only one of them has a
// column that could give features.
func matchPooledColumns(s, other *sheet, uses, otherUses []Use) ([]int, error) {
	matched, finder := slices.Repeat([]int{-1}, len(s.names)), newFinder(other.names)
	isMatched := make([]bool, len(other.names))
	isRequired := func(s *sheet, column int, use Use) bool {
		return !slices.Contains([]Use{Target, Weights, Group, Dropped}, use) && s.kinds[column] != KindIndex && !s.empty(column)
	}
	var unmatched []string
	for column, name := range s.names {
		otherColumn, found := column, column < len(other.names)
		if s.header && other.header {
			otherColumn, found = finder.find(name)
		}
		if found && !isMatched[otherColumn] {
			matched[column], isMatched[otherColumn] = otherColumn, true
		} else if isRequired(s, column, uses[column]) {
			unmatched = append(unmatched, name)
		}
	}
	for column, name := range other.names {
		if !isMatched[column] && isRequired(other, column, otherUses[column]) {
			unmatched = append(unmatched, name)
		}
	}
	if unmatched != nil {
		return nil, other.errorf(0, "the tables must have the same columns, but only one of them has %s", list(unmatched))
	}
	return matched, nil
}

// concatenate returns a copy of the rows of t, followed by those of other in the columns of t.
func concatenate(t, other *Table, matched []int) *Table {
	h, width := t.sheet.heading, len(t.sheet.names)
	h.file, h.decimal = h.file+" and "+other.sheet.file, cmp.Or(h.decimal, other.sheet.decimal)
	h.kinds = map[int]Kind{}
	own := make([]int, width)
	for column := range own {
		own[column], h.kinds[column] = column, cmp.Or(t.sheet.kinds[column], other.sheet.kinds[matched[column]])
	}
	dictionaries, rows := make([]dictionary, width), make([]row, 0, t.Len()+other.Len())
	appendRows := func(source *Table, sourceColumns []int) {
		for _, r := range source.rows {
			copied := row{cells: make([]cell, width, rowStride(width)), line: r.line}
			for column, sourceColumn := range sourceColumns {
				if sourceColumn < 0 {
					copied.cells[column] = dictionaries[column].intern("")
					continue
				}
				c := r.cells[sourceColumn]
				if c.isText() {
					c = dictionaries[column].intern(source.sheet.text(sourceColumn, c))
				}
				copied.cells[column], copied.notations()[column] = c, r.notations()[sourceColumn]
			}
			rows = append(rows, copied)
		}
	}
	appendRows(t, own)
	appendRows(other, matched)
	return newSheet(h, dictionaries, rows).table()
}
