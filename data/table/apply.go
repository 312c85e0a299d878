package table

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// Apply returns a sample for each row of t, which depends on that row alone. Columns are matched by name, or by
// position if either table has no header; then the target and other columns with a role may be left out. It uses at
// most the given number of threads, or all if that is 0.
func (p *Preparation) Apply(ctx context.Context, t *Table, threads int) (*data.Matrix, error) {
	t = p.adaptTable(t)
	matched, err := p.match(t.sheet)
	if err != nil {
		return nil, err
	}
	for i, c := range p.Columns {
		if c.width() > 0 {
			if err := t.sheet.checkUsable(matched[i]); err != nil {
				return nil, err
			}
		}
	}
	encoders := p.newEncoders(t.sheet, matched, ctx.Err)
	encode := encodeRows
	if len(encoders) > 0 && !slices.ContainsFunc(encoders, func(e encoder) bool { return !e.direct }) {
		encode = encodeNumbers
	}
	const cellsPerPart = 1 << 15
	size := 1 + cellsPerPart/len(t.sheet.names)
	parts := make([]*data.Matrix, (t.Len()+size-1)/size)
	errs := make([]error, len(parts))
	parallel.New(threads).Ranges(t.Len(), size, func(lo, hi int) {
		if ctx.Err() == nil {
			parts[lo/size], errs[lo/size] = encode(encoders, t.rows[lo:hi])
		}
	})
	if err := cmp.Or(ctx.Err(), cmp.Or(errs...)); err != nil {
		return nil, err
	}
	return data.Stack(parts...), nil
}

// Assign gives the columns of t the roles that they had in training, in order to score a model. Labels take the
// spelling that they had in training. The target must be there, but weights and groups need not.
func (p *Preparation) Assign(t *Table) (*Dataset, error) {
	t = p.adaptTable(t)
	matched, err := p.match(t.sheet)
	if err != nil {
		return nil, err
	}
	uses, target := make([]Use, len(t.sheet.names)), targetFormat{labels: len(p.Labels) > 0, known: p.Labels}
	for i, c := range p.Columns {
		switch c.Use = p.getUse(&c); {
		case matched[i] < 0 && c.Use == Target:
			return nil, t.sheet.errorf(0, "the file lacks the target, %q", c.Name)
		case matched[i] >= 0 && slices.Contains([]Use{Target, Weights, Group, Dropped}, c.Use):
			if uses[matched[i]] = c.Use; c.Use == Target {
				target.unit = c.Unit
			}
		}
	}
	return t.dataset(uses, target)
}

// encoder is a Column bound to a column of a sheet.
type encoder struct {
	*Column
	quantities
	first      int   // the number of its first feature
	categories []int // for each text, bare and then verbatim, the index of its feature within the column or -1
}

// newEncoders returns one for each column that gives features. It stops early once checkCancelled returns an error.
func (p *Preparation) newEncoders(s *sheet, matched []int, checkCancelled func() error) (encoders []encoder) {
	first := 1
	for i := range p.Columns {
		if c := &p.Columns[i]; c.width() > 0 && checkCancelled() == nil {
			encoders, first = append(encoders, newEncoder(c, s, matched[i], first)), first+c.width()
		}
	}
	return encoders
}

func newEncoder(c *Column, s *sheet, column, first int) encoder {
	e := encoder{Column: c, sheet: s, column: column, first: first}
	switch c.Use {
	case Number, Date, Time:
		e.quantities = s.quantities(column, *c)
	case Category:
		e.categories = make([]int, 0, 2*len(s.texts[column]))
		e.indexCategories()
	default:
	}
	return e
}

// indexCategories extends e.categories to all the texts of its column.
func (e *encoder) indexCategories() {
	for position := len(e.categories) / 2; position < len(e.sheet.texts[e.column]); position++ {
		bare, quoted := e.sheet.spell(e.column, textCell(position), 0), e.sheet.spell(e.column, textCell(position), verbatim)
		index := e.category(bare)
		if e.categories = append(e.categories, index, index); quoted != bare {
			e.categories[2*position+1] = e.category(quoted)
		}
	}
}

// category returns the index of a spelling's feature within the column, or -1. A bare missing marker takes the feature
// of the same literal text only if training had no missing value.
func (c *Column) category(s spelling) int {
	if index, found := slices.BinarySearch(c.Spellings, s.text); found && (s.literal || !isMissing(s.text) || !slices.Contains(c.Terms, "")) {
		return len(c.Terms) + index
	}
	if term, found := findCategory(s.text, c.Boolean, func(key string) (int, bool) { return slices.BinarySearch(c.Terms, key) }); found {
		return term
	}
	return -1
}

// sparseRow is a sample under construction.
type sparseRow struct{ data.Vector }

func (v *sparseRow) add(feature int, value float64) {
	if value != 0 {
		v.Index, v.Value = append(v.Index, feature), append(v.Value, value)
	}
}

// encodeRow replaces v by the sample of r.
func (v *sparseRow) encodeRow(encoders []encoder, r row) error {
	v.Index, v.Value = v.Index[:0], v.Value[:0]
	for i := range encoders {
		switch e := &encoders[i]; e.Use {
		case Category:
			e.encodeCategory(v, r.cells[e.column], r.notations()[e.column])
		case Text:
			e.encodeText(v, shortenNumber(e.sheet.text(e.column, r.cells[e.column])))
		default:
			x, err := e.at(r)
			if err != nil {
				return err
			}
			e.encodeQuantity(v, x)
		}
	}
	return nil
}

func encodeRows(encoders []encoder, rows []row) (*data.Matrix, error) {
	var matrix data.Builder
	var v sparseRow
	for _, r := range rows {
		if err := v.encodeRow(encoders, r); err != nil {
			return nil, err
		}
		matrix.Append(v.Vector)
	}
	return matrix.Matrix(), nil
}

// encodeNumbers is encodeRows for columns that all hold numbers, which can go straight to their places.
func encodeNumbers(encoders []encoder, rows []row) (*data.Matrix, error) {
	last := &encoders[len(encoders)-1]
	width := last.first + last.width() - 1
	values := make([]float64, len(rows)*width)
	for i, r := range rows {
		sample := values[i*width:][:width]
		for k := range encoders {
			e := &encoders[k]
			if c := r.cells[e.column]; !c.isText() {
				sample[e.first-1] = c.number() + 0 // −0 + 0 is 0
			} else if x, err := e.convert(r); err != nil {
				return nil, err
			} else if !math.IsNaN(x) {
				sample[e.first-1] = x + 0
			} else if sample[e.first-1] = e.Fill; e.Flagged {
				sample[e.first] = 1
			}
		}
	}
	return data.RowMajor(len(rows), width, values)
}

func (e *encoder) encodeCategory(v *sparseRow, c cell, n notation) {
	var term int
	if c.isText() {
		term = e.categories[2*c.position()+int(n/verbatim)]
	} else {
		term = e.category(e.sheet.spell(e.column, c, n))
	}
	if term >= 0 {
		v.add(e.first+term, 1)
	}
}

func (e *encoder) encodeQuantity(v *sparseRow, x float64) {
	if math.IsNaN(x) {
		if v.add(e.first, e.Fill); e.Flagged {
			v.add(e.first+1, 1)
		}
		return
	}
	if len(e.Range) == 2 {
		v.add(e.first, min(max(x, e.Range[0]), e.Range[1]))
	} else {
		v.add(e.first, x)
	}
	for i, period := range e.Periods {
		sin, cos := math.Sincos(2 * math.Pi * math.Mod(x, period) / period)
		feature := e.first + e.width() - 2*(len(e.Periods)-i)
		v.add(feature, sin)
		v.add(feature+1, cos)
	}
}

func (e *encoder) encodeText(v *sparseRow, text string) {
	if isMissing(text) {
		return
	}
	var terms []int
	for word := range words(text) {
		if term, found := slices.BinarySearch(e.Terms, word); found {
			terms = append(terms, term)
		}
	}
	slices.Sort(terms)
	start, squares := len(v.Value), 0.0
	for len(terms) > 0 {
		count, _ := slices.BinarySearch(terms, terms[0]+1)
		weight := (1 + math.Log(float64(count))) * e.IDF[terms[0]]
		v.add(e.first+terms[0], weight)
		squares, terms = squares+weight*weight, terms[count:]
	}
	for k := start; k < len(v.Value); k++ {
		v.Value[k] /= math.Sqrt(squares)
	}
}
