package table

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// Learner has the settings for learning a [Preparation]. The zero value suits a classifier or a regression whose kernel
// depends on distances.
type Learner struct {
	// Threads limits the threads. 0 means all.
	Threads int
	// DetectNovelty prepares for a one-class model. A constant column gives features, so that a change in it counts, and a
	// date gives only its cycles, since every new row has a new date.
	DetectNovelty bool
	// Precomputed prepares the rows of a kernel matrix, in which a constant column is a feature like any other.
	Precomputed bool
}

// Learn is [Learner.Learn] with default settings. It uses at most the given number of threads, or all if that is 0.
func Learn(ctx context.Context, d *Dataset, threads int) (*Preparation, error) {
	return Learner{Threads: threads}.Learn(ctx, d)
}

// Learn returns the preparation for the rows of d, and of those alone. A row of weight 2 counts as two rows and a row
// of weight 0 as none.
func (o Learner) Learn(ctx context.Context, d *Dataset) (*Preparation, error) {
	l := newLearner(o, d)
	p, err := l.learnColumns(ctx, d)
	if err == nil {
		err = l.requireFeatures(p)
	}
	if err != nil {
		return nil, err
	}
	if o.DetectNovelty {
		p.removeTrends()
	}
	return p, nil
}

func (l learner) learnColumns(ctx context.Context, d *Dataset) (*Preparation, error) {
	s := d.Table.sheet
	if l.table.Len() == 0 {
		return nil, s.errorf(0, "there are no rows to learn from%s", whyNoRows(d))
	}
	width := len(s.names)
	for width > 1 && l.uses[width-1] == "" && s.empty(width-1) {
		width--
	}
	p := &Preparation{Columns: make([]Column, width), Header: s.header, Labels: d.Y.Names, Missing: s.missing, Seconds: true}
	errs := make([]error, width)
	const cellsPerTask = 1 << 14
	parallel.New(l.Threads).Ranges(width, 1+cellsPerTask/l.table.Len(), func(lo, hi int) {
		for column := lo; column < hi && ctx.Err() == nil; column++ {
			p.Columns[column], errs[column] = l.learn(ctx, column)
			p.Columns[column].Name = s.names[column]
		}
	})
	return p, cmp.Or(ctx.Err(), cmp.Or(errs...))
}

// requireFeatures restores the columns that were taken for row counters if the model can't do without them: when there
// is no other feature, or when a kernel matrix has fewer columns than rows.
func (l learner) requireFeatures(p *Preparation) error {
	s := l.table.sheet
	for column, c := range p.Columns {
		if c.Use != Identifier || l.roleOf(column) != "" || !s.profile(column).counter || soundsLikeIdentifier(c.Name) {
			continue
		}
		if count := len(p.Names()); count == 0 || l.Precomputed && count < len(s.rows) {
			kept, err := l.quantity(column, Number)
			if kept.Name = c.Name; err != nil {
				return err
			}
			p.Columns[column] = kept
		}
	}
	if p.Names() == nil {
		return s.errorf(0, "no column can serve as a feature (%s)", strings.ReplaceAll(strings.TrimSpace(p.Summary()), "\n", "; "))
	}
	return nil
}

// removeTrends makes the first feature of each date 0, unless nothing else would vary.
func (p *Preparation) removeTrends() {
	if !slices.ContainsFunc(p.Columns, func(c Column) bool { return c.width() > 0 && c.Use != Date || len(c.Periods) > 0 }) {
		return
	}
	for i := range p.Columns {
		if c := &p.Columns[i]; c.Use == Date {
			c.Fill, c.Range = 0, []float64{0, 0}
		}
	}
}

func whyNoRows(d *Dataset) string {
	switch {
	case d.Table.Len() > 0:
		return ": every weight is 0"
	case d.Skipped > 0:
		return ": every target is missing"
	}
	return ""
}

// learner holds the training rows that have weight.
type learner struct {
	Learner
	table   *Table
	weights []float64
	largest float64
	uses    []Use
}

func newLearner(o Learner, d *Dataset) learner {
	l := learner{Learner: o, table: d.Table, weights: d.Weights, uses: d.uses}
	if l.uses == nil {
		l.uses = make([]Use, len(d.Table.sheet.names))
	}
	if l.weights == nil {
		l.weights = slices.Repeat([]float64{1}, d.Table.Len())
	}
	var kept []int
	for i, weight := range l.weights {
		if weight > 0 {
			kept, l.largest = append(kept, i), max(l.largest, weight)
		}
	}
	if len(kept) < len(l.weights) {
		l.table, l.weights = l.table.Subset(kept), pick(l.weights, kept)
	}
	return l
}

// copies returns how many rows row i counts as. A light row is still a whole occurrence of what it holds.
func (l learner) copies(i int) float64 { return min(max(1, l.weights[i]), 1e15) }

// roleOf returns the use that the user or the file's schema gives a column, or "".
func (l learner) roleOf(column int) Use {
	if l.uses[column] != "" {
		return l.uses[column]
	}
	return map[Kind]Use{KindCategory: Category, KindIndex: Identifier}[l.table.sheet.kinds[column]]
}

// readsTerms reports whether a column is learned from its spellings.
func (l learner) readsTerms(column int) bool {
	role := l.roleOf(column)
	return role == Category || role == Text || role == "" && l.table.sheet.profile(column).use == Category
}

func (l learner) learn(ctx context.Context, column int) (Column, error) {
	s, role := l.table.sheet, l.roleOf(column)
	if role == Dropped || role == Identifier {
		return Column{Use: role}, nil
	}
	if err := s.checkUsable(column); err != nil {
		return Column{}, err
	}
	switch p := s.profile(column); {
	case l.readsTerms(column):
		counts, _ := l.table.spellings(ctx, column, l.copies)
		return l.learnTerms(ctx, counts, role), nil
	case role == Number:
		return l.quantity(column, Number)
	case role == Target:
		return Column{Use: role, Unit: p.unit}, nil
	case role != "":
		return Column{Use: role}, nil
	case p.serial:
		return l.quantity(column, Date)
	case p.use == Number && p.unit == "" && l.numbersRows(column, p):
		return Column{Use: Identifier}, nil
	default:
		return l.quantity(column, p.use)
	}
}

func (l learner) quantity(column int, use Use) (Column, error) {
	c := Column{Use: use, Unit: l.table.sheet.profile(column).unit}
	q := l.table.sheet.quantities(column, c)
	c.Order = q.order
	var sum, total float64
	low, high, hasClock := math.Inf(1), math.Inf(-1), false
	perRow := 1 / float64(l.table.Len())
	for i, r := range l.table.rows {
		x := r.cells[column].number()
		if !q.direct || math.IsNaN(x) {
			var err error
			if x, err = q.convert(r); err != nil {
				return c, err
			} else if math.IsNaN(x) {
				c.Flagged = true
				continue
			}
		}
		share := l.weights[i] / l.largest * perRow // these add up to at most 1, so the sum stays finite
		sum, total = sum+share*x, total+share
		if x < low || x > high { // which is rare, and so quicker than min and max
			low, high = min(low, x), max(high, x)
		}
		hasClock = hasClock || use == Date && x != math.Floor(x)
	}
	keepsConstant := use == Number && (l.DetectNovelty || l.Precomputed)
	if low > high || low == high && !c.Flagged && !keepsConstant {
		return Column{Use: Constant}, nil
	}
	if c.Fill = low; total > 0 {
		c.Fill = min(max(sum/total, low), high)
	}
	switch {
	case use == Number:
		c.Bounds = []float64{low + 0, high + 0} // −0 + 0 is 0
	case use == Date:
		c.Range = []float64{low, high}
	case use == Time && high <= 1 && high-low >= 0.5:
		c.Periods = []float64{1}
	}
	for _, period := range []float64{1, 7, 365.2425} {
		if use == Date && high-low >= 1.5*period && (period > 1 || hasClock) {
			c.Periods = append(c.Periods, period)
		}
	}
	return c, nil
}
