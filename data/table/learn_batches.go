package table

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/internal/fileio/spill"
)

// ErrStreamedTargets is the error of [Learner.LearnBatches] for roles with several targets.
var ErrStreamedTargets = errors.New("a streamed fit takes one target: fit each by itself, or hold the rows in memory")

// LearnBatches is [Learner.Learn] for a table that may not fit in memory. The batches must start again on each pass.
// Types, means and words come from a seeded sample of about maxBytes. If that is not the whole table, a second pass takes
// the categories and the range of each date from all the rows.
func (o Learner) LearnBatches(ctx context.Context, batches iter.Seq2[*Table, error], roles Roles, seed uint64, maxBytes int) (*Preparation, error) {
	t, err := sampleBatches(ctx, batches, roles, seed, maxBytes)
	if err != nil {
		return nil, err
	}
	d, err := t.Assign(roles)
	if err != nil {
		return nil, err
	}
	l := newLearner(o, d)
	p, err := l.learnColumns(ctx, d)
	if err != nil {
		return nil, err
	}
	if t.sheet.fileRows > t.Len() {
		if err := l.recount(ctx, p, batches, maxBytes); err != nil {
			return nil, err
		}
	}
	return p, l.requireFeatures(p)
}

// sampledRow is a copy of a row whose text cells refer to texts, in order.
type sampledRow struct {
	row
	texts []string
}

func sampleBatches(ctx context.Context, batches iter.Seq2[*Table, error], roles Roles, seed uint64, maxBytes int) (*Table, error) {
	sample := spill.NewSample[sampledRow](seed, maxBytes)
	var h heading
	for batch, err := range batches {
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		if h.names == nil {
			if _, targets, err := batch.resolveRoles(roles); err != nil { // A wrong name needs no more of the file.
				return nil, err
			} else if len(targets) > 1 {
				return nil, ErrStreamedTargets
			}
		}
		h = batch.sheet.heading
		for _, r := range batch.rows {
			if r.line == batch.sheet.totalsLine {
				continue
			}
			sample.Add(func() (sampledRow, int) {
				copied, bytes := sampledRow{row: r.clone()}, 8*cap(r.cells)
				for column, c := range r.cells {
					if c.isText() {
						text := batch.sheet.text(column, c)
						copied.texts, bytes = append(copied.texts, text), bytes+entryBytes+len(text)
					}
				}
				return copied, bytes
			})
			sample.EvictToLimit()
		}
	}
	if len(sample.Items) == 0 {
		return nil, errors.New("there are no rows to fit")
	}
	columns, rows := make([]dictionary, len(h.names)), make([]row, len(sample.Items))
	for i, item := range sample.Items {
		texts := item.Value.texts
		rows[i] = item.Value.row
		for column, c := range rows[i].cells {
			if c.isText() {
				rows[i].cells[column], texts = columns[column].intern(texts[0]), texts[1:]
			}
		}
	}
	s := newSheet(h, columns, rows)
	s.fileRows = sample.Seen
	return s.table(), nil
}

// spellingTally counts the spellings of a column in limited memory, by dropping the rarest when it is full.
type spellingTally struct {
	counts map[spelling]float64
	bytes  int
	// dropped is the largest count that has been dropped.
	dropped float64
}

func (t *spellingTally) add(counts []spellingCount, maxBytes int) {
	for _, s := range counts {
		if t.counts[s.spelling] == 0 {
			t.bytes += entryBytes + len(s.text)
		}
		t.counts[s.spelling] += s.count
	}
	for threshold := 1.0; t.bytes > maxBytes; threshold *= 2 {
		t.dropped = max(t.dropped, threshold)
		maps.DeleteFunc(t.counts, func(s spelling, count float64) bool {
			if count <= threshold {
				t.bytes -= entryBytes + len(s.text)
			}
			return count <= threshold
		})
	}
}

// recount replaces what p, which l has learned from a sample, says about categories and the ranges of dates.
func (l learner) recount(ctx context.Context, p *Preparation, batches iter.Seq2[*Table, error], maxBytes int) error {
	tallies := map[int]*spellingTally{}
	var dates []int
	for column, c := range p.Columns {
		if c.Use == Date && c.Range != nil {
			dates = append(dates, column)
		} else if c.Use != Text && l.readsTerms(column) {
			tallies[column] = &spellingTally{counts: map[spelling]float64{}}
		}
	}
	if len(tallies)+len(dates) == 0 {
		return nil
	}
	const minTallyBytes = 2 * entryBytes * maxCategories
	for batch, err := range batches {
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		d, err := p.Assign(batch)
		if err != nil {
			return err
		}
		part := newLearner(l.Learner, d)
		for column, tally := range tallies {
			counts, _ := part.table.spellings(ctx, column, part.copies)
			tally.add(counts, max(maxBytes/len(tallies), minTallyBytes))
		}
		for _, column := range dates {
			if err := part.table.widenRange(column, &p.Columns[column]); err != nil {
				return err
			}
		}
	}
	for column, tally := range tallies {
		if tally.dropped > 0 && p.Columns[column].Use == Identifier { // The counts of the survivors would hide that.
			continue
		}
		counts := make([]spellingCount, 0, len(tally.counts))
		for s, count := range tally.counts {
			counts = append(counts, spellingCount{s, count})
		}
		slices.SortFunc(counts, func(a, b spellingCount) int { return cmp.Compare(a.text, b.text) })
		name := p.Columns[column].Name
		p.Columns[column] = l.learnTerms(ctx, counts, l.roleOf(column))
		p.Columns[column].Name = name
	}
	return ctx.Err()
}

func (t *Table) widenRange(column int, c *Column) error {
	q := t.sheet.quantities(column, *c)
	for _, r := range t.rows {
		x, err := q.at(r)
		if err != nil {
			return err
		}
		if !math.IsNaN(x) {
			c.Range[0], c.Range[1] = min(c.Range[0], x), max(c.Range[1], x)
		}
	}
	return nil
}
