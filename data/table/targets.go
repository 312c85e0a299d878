package table

import (
	"encoding/csv"
	"math"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/data"
)

// JoinNames returns the [Roles.Target] that stands for the given columns, whatever characters their names hold.
func JoinNames(names ...string) string {
	if len(names) == 1 {
		return names[0]
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return strings.Join(quoted, ",")
}

// SplitNames returns the items of a comma-separated list, which may be quoted as in CSV.
func SplitNames(list string) []string {
	reader := csv.NewReader(strings.NewReader(list))
	reader.TrimLeadingSpace = true
	names, err := reader.Read()
	if err != nil { // A quote is part of a name.
		return strings.Split(list, ",")
	}
	return names
}

// findTargetColumns resolves [Roles.Target]. A column with that very name has precedence over a list.
func (t *Table) findTargetColumns(f finder, role string) (columns []int, err error) {
	if role == "" {
		return nil, nil
	}
	names := []string{role}
	if _, isColumn := f.find(role); !isColumn && strings.Contains(role, ",") {
		names = SplitNames(role)
	}
	isListed := map[int]bool{}
	for _, name := range names {
		found, err := t.findRoleColumns(f, name, Target)
		if err != nil {
			return nil, err
		}
		for _, column := range found {
			if isListed[column] {
				return nil, t.sheet.errorf(0, "column %q is listed twice among the targets", t.sheet.names[column])
			}
			isListed[column], columns = true, append(columns, column)
		}
	}
	if len(columns) > data.MaxTargets {
		return nil, t.sheet.errorf(0, "there are %d targets, and the limit is %d", len(columns), data.MaxTargets)
	}
	return columns, nil
}

// readTargets returns d with the targets in the given columns, and without the rows that have none of them.
func (d *Dataset) readTargets(columns []int) (*Dataset, error) {
	t := d.Table
	hasTarget := make([]bool, t.Len())
	for _, column := range columns {
		y, err := t.readTargetColumn(column, t.sheet.inferTargetFormat(column))
		if err != nil {
			return nil, err
		}
		for _, row := range y.KnownRows() {
			hasTarget[row] = true
		}
		d.Targets.Names, d.Targets.Columns = append(d.Targets.Names, t.sheet.names[column]), append(d.Targets.Columns, y)
	}
	d.targetColumns = columns
	return d.keepRows(func(row int) bool { return hasTarget[row] }), nil
}

func (s *sheet) inferTargetFormat(column int) targetFormat {
	return targetFormat{labels: s.holdsLabels(column), unit: s.profile(column).unit}
}

// readTargetColumn gives NaN to a row without a target, and to a final row of totals.
func (t *Table) readTargetColumn(column int, format targetFormat) (y data.Target, err error) {
	if format.labels {
		y = t.labels(column, format.known)
	} else if y.Values, err = t.numbers(column, format.unit); err != nil {
		return y, err
	}
	if last := t.Len() - 1; last >= 0 && t.sheet.totalsLine != 0 && t.Line(last) == t.sheet.totalsLine {
		y.Values[last] = math.NaN()
	}
	return y, nil
}

// keepRows returns the rows that have a target, and counts the others as skipped.
func (d *Dataset) keepRows(hasTarget func(row int) bool) *Dataset {
	kept := make([]int, 0, d.Table.Len())
	for row := range d.Table.Len() {
		if hasTarget(row) {
			kept = append(kept, row)
		}
	}
	if len(kept) == d.Table.Len() {
		return d
	}
	subset := d.Subset(kept)
	subset.Skipped = d.Table.Len() - len(kept)
	return subset
}

// SelectTarget returns a dataset whose Y is one of [Dataset.Targets], with the rows in which that is not missing. The
// other targets are dropped.
func (d *Dataset) SelectTarget(index int) *Dataset {
	single := *d
	single.Y, single.Targets, single.targetColumns, single.uses = d.Targets.Columns[index], data.Targets{}, nil, slices.Clone(d.uses)
	for i, column := range d.targetColumns {
		if i != index {
			single.uses[column] = Dropped
		}
	}
	return single.keepRows(func(row int) bool { return !math.IsNaN(single.Y.Values[row]) })
}

// SelectTarget returns the preparation of a model that predicts one of several target columns. labels are its classes,
// if they are text. The result shares its columns with p.
func (p *Preparation) SelectTarget(name string, labels []string) *Preparation {
	selected := *p
	selected.Selected, selected.Labels = name, labels
	return &selected
}

// TargetIndex returns the index in [Preparation.Columns] of the column that the model predicts, or -1.
func (p *Preparation) TargetIndex() int {
	return slices.IndexFunc(p.Columns, func(c Column) bool { return p.getUse(&c) == Target })
}

// getUse returns the use of a column, which is [Dropped] for a target that is not the selected one.
func (p *Preparation) getUse(c *Column) Use {
	if c.Use == Target && p.Selected != "" && c.Name != p.Selected {
		return Dropped
	}
	return c.Use
}

// expandLists replaces each list of targets by its items, unless a cell near the top holds the whole text.
func (s sample) expandLists(names []string) (expanded []string) {
	for _, name := range names {
		holdsName := func(r record) bool {
			return slices.ContainsFunc(r.cells, func(text string) bool { return nameKey(text) == nameKey(name) })
		}
		if strings.Contains(name, ",") && !slices.ContainsFunc(s.records[:min(len(s.records), maxTitleRows)], holdsName) {
			expanded = append(expanded, SplitNames(name)...)
		} else {
			expanded = append(expanded, name)
		}
	}
	return expanded
}

// FindRows returns the index in all of each row of t, which must be some of those rows, in order.
func (t *Table) FindRows(all *Table) []int {
	indices, next := make([]int, t.Len()), 0
	for i, r := range t.rows {
		for all.rows[next].line != r.line {
			next++
		}
		indices[i], next = next, next+1
	}
	return indices
}
