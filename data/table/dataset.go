package table

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/data"
)

// Roles says what columns are for. Each is given by its name, in which letter case, spaces and underscores don't
// matter, or by its number from 1. All are optional. In the lists and in Target, "name" also stands for all the columns "name[i]" and
// "name.field".
type Roles struct {
	// Target is the column to predict. If no column has that name, it can list several, separated by commas and quoted as
	// in CSV: see [JoinNames] and [Dataset.Targets].
	Target string
	// Weights holds the weight of each row.
	Weights string
	// Group marks rows that belong together, and so must not be split between training and testing.
	Group string
	// Drop lists columns to ignore.
	Drop []string
	// Categories lists columns whose values are categories, even if they look like numbers, dates or identifiers.
	Categories []string
	// Keep lists numeric columns that are features, even if they look like identifiers or dates.
	Keep []string
	// Text lists columns of free text, whatever they look like.
	Text []string
}

// Names returns every column that r mentions, for [Options.Expect].
func (r Roles) Names() []string {
	names := slices.Concat([]string{r.Target, r.Weights, r.Group}, r.Drop, r.Categories, r.Keep, r.Text)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Dataset is a table whose columns have roles. Its slices have an entry for each row, or are nil without their role.
type Dataset struct {
	// Table has all the columns, and the rows that have a target. Rows of empty cells are left out.
	Table *Table
	Y     data.Target
	// Targets replaces Y if there are several. Each is NaN where it is missing, and every row has at least one.
	Targets data.Targets
	Weights []float64
	// Groups numbers each row's group from 0, in order of first appearance.
	Groups []int
	// Skipped counts the rows that were left out because their target is missing.
	Skipped int

	uses []Use // empty where the content decides
	// targetColumns has the column of each of Targets.
	targetColumns []int
	// emptyLine is the line of the first row that was left out because all its cells are empty, or 0.
	emptyLine int
}

// Subset returns the given rows, in that order.
func (d *Dataset) Subset(rows []int) *Dataset {
	return &Dataset{
		Table: d.Table.Subset(rows), Y: data.Target{Values: pick(d.Y.Values, rows), Names: d.Y.Names},
		Targets: d.Targets.Subset(rows), targetColumns: d.targetColumns,
		Weights: pick(d.Weights, rows), Groups: pick(d.Groups, rows), uses: d.uses,
	}
}

// Assign gives the columns their roles. Text labels that differ only in letter case, spacing or a final dot are one
// class, which is named by its most frequent spelling, unless several spellings are frequent.
func (t *Table) Assign(roles Roles) (*Dataset, error) {
	uses, targets, err := t.resolveRoles(roles)
	if err != nil {
		return nil, err
	}
	var target targetFormat
	if len(targets) == 1 {
		target = t.sheet.inferTargetFormat(targets[0])
	} else {
		target.columns = targets
	}
	return t.dataset(uses, target)
}

// resolveRoles returns the use of each column, which is empty if it has no role, and the columns of the targets.
func (t *Table) resolveRoles(roles Roles) (uses []Use, targets []int, err error) {
	uses, finder := make([]Use, len(t.sheet.names)), newFinder(t.sheet.names)
	if targets, err = t.findTargetColumns(finder, roles.Target); err != nil {
		return nil, nil, err
	}
	for _, column := range targets {
		uses[column] = Target
	}
	for _, role := range []struct {
		use   Use
		names []string
	}{
		{Weights, []string{roles.Weights}}, {Group, []string{roles.Group}},
		{Dropped, roles.Drop}, {Category, roles.Categories}, {Number, roles.Keep}, {Text, roles.Text},
	} {
		for _, name := range role.names {
			if name == "" {
				continue
			}
			columns, err := t.findRoleColumns(finder, name, role.use)
			if err != nil {
				return nil, nil, err
			}
			for _, column := range columns {
				if was := uses[column]; was == "" {
					uses[column] = role.use
				} else if was != role.use && (role.use != Dropped || was == Target) {
					return nil, nil, t.sheet.errorf(0, "column %q has two roles: %s and %s", t.sheet.names[column], was, role.use)
				}
			}
		}
	}
	return uses, targets, nil
}

// findRoleColumns takes the name of a list or a structure for all its columns, if several may have the use.
func (t *Table) findRoleColumns(f finder, name string, use Use) (columns []int, err error) {
	column, err := t.findRole(f, name)
	if err == nil || use == Weights || use == Group {
		return []int{column}, err
	}
	for column, own := range t.sheet.names {
		if rest, found := strings.CutPrefix(own, name); found && (strings.HasPrefix(rest, "[") || strings.HasPrefix(rest, ".")) {
			columns, err = append(columns, column), nil
		}
	}
	return columns, err
}

func (t *Table) findRole(f finder, name string) (int, error) {
	if column, found := f.find(name); found {
		return column, nil
	}
	width := len(t.sheet.names)
	if position, err := strconv.Atoi(strings.TrimSpace(name)); err == nil && position >= 1 && position <= width {
		return position - 1, nil
	}
	if !t.sheet.header {
		return 0, t.sheet.errorf(0, "no column %q: the file has no header, so give a number from 1 to %d", name, width)
	}
	return 0, t.sheet.errorf(0, "no column %q among the %d columns: %s", name, width, list(t.sheet.names))
}

func list(names []string) string {
	const shown = 30
	quoted := make([]string, min(len(names), shown))
	for i := range quoted {
		quoted[i] = strconv.Quote(names[i])
	}
	if len(names) > shown {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(quoted, ", ")
}

// targetFormat says how to read the target.
type targetFormat struct {
	labels bool
	known  []string // the labels whose spelling to take
	unit   string
	// columns is set if there are several targets, whose formats are then inferred.
	columns []int
}

// dataset reads the columns that have a role.
func (t *Table) dataset(uses []Use, target targetFormat) (d *Dataset, err error) {
	for column, use := range uses {
		if err := t.sheet.checkUsable(column); err != nil && (use == Target || use == Weights || use == Group) {
			return nil, err
		}
	}
	d = &Dataset{Table: t, uses: uses}
	if i := slices.IndexFunc(t.rows, row.isEmpty); i >= 0 && t.sheet.rejected == nil {
		d.Table, d.emptyLine = &Table{sheet: t.sheet, rows: slices.DeleteFunc(slices.Clone(t.rows), row.isEmpty)}, t.Line(i)
	}
	if target.columns != nil {
		d, err = d.readTargets(target.columns)
	} else if column := slices.Index(uses, Target); column >= 0 {
		d, err = d.readTarget(column, target)
	}
	if err != nil {
		return nil, err
	}
	if column := slices.Index(uses, Weights); column >= 0 {
		if d.Weights, err = d.Table.numbers(column, ""); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(d.Weights, func(w float64) bool { return !(w >= 0) }); i >= 0 {
			return nil, t.sheet.errorf(d.Table.Line(i), "the weight %q is not a number of 0 or more", d.Table.Cell(i, column))
		}
	}
	if column := slices.Index(uses, Group); column >= 0 {
		d.Groups = d.Table.groups(column)
	}
	return d, nil
}

// readTarget returns d with its target, and without the rows that have none.
func (d *Dataset) readTarget(column int, target targetFormat) (_ *Dataset, err error) {
	if d.Y, err = d.Table.readTargetColumn(column, target); err != nil {
		return nil, err
	}
	return d.keepRows(func(row int) bool { return !math.IsNaN(d.Y.Values[row]) }), nil
}

func (t *Table) numbers(column int, unit string) (values []float64, err error) {
	q := t.sheet.quantities(column, Column{Use: Number, Unit: unit})
	values = make([]float64, t.Len())
	for i, r := range t.rows {
		if values[i], err = q.at(r); err != nil {
			return nil, err
		}
	}
	return values, nil
}
