package table

import (
	"slices"
	"strings"
)

// dictionary holds the distinct texts of a column, and the cell for each spelling seen.
type dictionary struct {
	texts []string
	cells map[string]cell
}

func (d *dictionary) intern(text string) cell {
	if d.cells == nil {
		d.texts, d.cells = []string{""}, map[string]cell{"": blank}
	}
	c, known := d.cells[text]
	if !known {
		c = textCell(len(d.texts))
		d.texts, d.cells[text] = append(d.texts, text), c
	}
	return c
}

// lexicon has a dictionary for each column. A thread keeps one from chunk to chunk, so that it works out each spelling
// only once.
type lexicon struct {
	columns []dictionary
	bytes   int
	// recent answers for most cells, in a third of the time that a map takes.
	recent [512]cachedCell

	// merged has the cell that each text became in the merger's batch, or 0 until it occurs there.
	merged [][]cell
	batch  int
}

type cachedCell struct {
	text   string
	column int
	cell   cell
}

// findSlot returns the entry of the recent cache for a text, which is not empty.
func (l *lexicon) findSlot(column int, text string) *cachedCell {
	n := len(text)
	key := uint64(column)<<40 ^ uint64(n)<<32 | uint64(text[0])<<24 | uint64(text[n/2])<<16 | uint64(text[max(0, n-2)])<<8 | uint64(text[n-1])
	return &l.recent[key*0x9e3779b97f4a7c15>>55]
}

const entryBytes = 64 // that a text takes beside its own

func newLexicon(columns int) *lexicon { return &lexicon{columns: make([]dictionary, columns)} }

// isFull reports whether it is time for a fresh lexicon, since columns of free text would grow for ever.
func (l *lexicon) isFull() bool { return l.bytes > 1<<20+16*entryBytes*len(l.columns) }

// cell returns the cell for a text that is neither empty nor a plain number.
func (l *lexicon) cell(column int, text string, decimal rune) (cell, error) {
	recent := l.findSlot(column, text)
	if recent.column == column && recent.text == text {
		return recent.cell, nil
	}
	d := &l.columns[column]
	if c, known := d.cells[text]; known {
		if kept := d.texts[c.position()]; kept == text {
			*recent = cachedCell{kept, column, c}
		}
		return c, nil
	}
	if err := checkEncoding(text); err != nil {
		return 0, err
	}
	text = strings.Clone(text) // It lies in a buffer that will be used again.
	cleaned := clean(text)
	if x, ok, err := formattedNumber(cleaned, decimal); ok && !isNumericCode(cleaned) || err != nil {
		return numberCell(x), err
	}
	c := d.intern(cleaned)
	if l.bytes += entryBytes + len(text); text != cleaned {
		d.cells[text] = c
	}
	return c, nil
}

// intern returns the text cell for a cleaned text, which it copies.
func (l *lexicon) intern(column int, text string) cell {
	d := &l.columns[column]
	if c, known := d.cells[text]; known {
		return c
	}
	l.bytes += entryBytes + len(text)
	return d.intern(strings.Clone(text))
}

// blank returns the empty cell.
func (l *lexicon) blank(column int) cell {
	if d := &l.columns[column]; d.texts == nil {
		return d.intern("")
	}
	return blank
}

// part is the rows of a chunk, whose text cells refer to a lexicon.
type part struct {
	rows    []row
	lexicon *lexicon
	bytes   int
}

// merger joins consecutive parts, and takes them over. It numbers texts as they occur, whichever thread read them.
type merger struct {
	heading
	columns []dictionary
	parts   [][]row
	rows    int
	batch   int
}

func (m *merger) add(p part) {
	if m.columns == nil {
		m.columns = make([]dictionary, len(m.names))
	}
	l := p.lexicon
	if l.merged == nil || l.batch != m.batch {
		l.merged, l.batch = make([][]cell, len(m.names)), m.batch
	}
	var textual []int
	for column, d := range l.columns {
		if d.texts != nil {
			textual = append(textual, column)
			l.merged[column] = append(l.merged[column], make([]cell, len(d.texts)-len(l.merged[column]))...)
		}
	}
	for _, r := range p.rows {
		for _, column := range textual {
			if c := r.cells[column]; c.isText() {
				merged := &l.merged[column][c.position()]
				if *merged == 0 {
					*merged = m.columns[column].intern(l.columns[column].texts[c.position()])
				}
				r.cells[column] = *merged
			}
		}
	}
	m.parts, m.rows = append(m.parts, p.rows), m.rows+len(p.rows)
}

// take returns the rows so far and empties the merger.
func (m *merger) take() *sheet {
	s := newSheet(m.heading, m.columns, slices.Concat(m.parts...))
	*m = merger{heading: m.heading, batch: m.batch + 1}
	return s
}
