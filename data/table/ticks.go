package table

import (
	"math"
	"time"
)

// DeclareTick records the unit in which the file counts a column of durations or of times of day, whose cells are added
// as seconds or with [Builder.TimeOfDay]. A [Preparation] without Seconds reads that count. Call it before the first row.
func (b *Builder) DeclareTick(column int, tick time.Duration) {
	if b.ticks == nil {
		b.ticks = map[int]time.Duration{}
	}
	b.ticks[column] = tick
}

// adaptTable returns t with the missing markers and the time units that p was learned with.
func (p *Preparation) adaptTable(t *Table) *Table {
	if t = t.withMissing(p.Missing); p.Seconds || len(t.sheet.ticks) == 0 {
		return t
	}
	s := &sheet{heading: t.sheet.heading, texts: t.sheet.texts, rows: make([]row, t.Len())}
	s.ticks = nil
	for i, r := range t.rows {
		s.rows[i] = r.clone()
		for column, tick := range t.sheet.ticks {
			seconds := r.cells[column].number()
			if r.cells[column].isText() {
				seconds = 86400 * parseTime(s.text(column, r.cells[column]))
			}
			if !math.IsNaN(seconds) {
				s.rows[i].cells[column] = numberCell(math.Round(seconds * float64(time.Second) / float64(tick)))
			}
		}
	}
	return s.table()
}
