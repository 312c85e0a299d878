package table

import (
	"strconv"
	"time"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Kind is what the schema of a typed file says about a column, beyond the type of its cells.
type Kind int

// The kinds. A role in [Roles] overrides each.
const (
	KindInferred Kind = iota // the cells decide
	KindCategory             // categories, even if the cells are numbers or dates
	KindIndex                // row labels, which give no feature
)

// Declare sets the kind of a column, counted from 0, for this and all later batches.
func (b *Builder) Declare(column int, kind Kind) {
	if b.kinds == nil {
		b.kinds = map[int]Kind{}
	}
	b.kinds[column] = kind
}

// Reject marks a column, counted from 0, as unusable in this and all later batches. The cause is reported only if the
// column is used: dropping it, or predicting with a model that does not need it, succeeds. Each row still needs a
// cell for it, such as [Builder.Missing]. The line may be 0. The first cause is kept.
func (b *Builder) Reject(column, line int, cause error) {
	if b.rejected == nil {
		b.rejected = map[int]error{}
	}
	if b.rejected[column] == nil {
		b.rejected[column] = b.errorf(line, "column %q: %w", b.names[column], cause)
	}
}

// SetLine sets the line number of the unfinished row. Later rows count on from it.
func (b *Builder) SetLine(line int) { b.line = line }

// Missing adds a missing value.
func (b *Builder) Missing() { b.add(b.lexicon.blank(b.filled), 0) }

// String adds a cell that the file types as a string. Unlike [Builder.Text], it takes "NA" for a value and "007" for
// text. Padding is removed, the empty string is missing, and a column of dates or of amounts is still recognized.
func (b *Builder) String(text string) error {
	if err := checkEncoding(text); err != nil {
		return b.errorf(b.line, "column %q: %w", b.names[b.filled], err)
	}
	if b.copied != nil {
		b.copyText(b.filled, text)
	}
	if text = clean(text); text == "" {
		b.Missing()
	} else {
		b.add(b.lexicon.intern(b.filled, text), verbatim)
	}
	return nil
}

// Integer adds an integer, which keeps all its digits as a label, a category or a group.
func (b *Builder) Integer(n int64) {
	switch {
	case n < -number.MaxExactInteger:
		b.addText(strconv.FormatInt(n, 10))
	case n < 0:
		b.Number(float64(n))
	default:
		b.Unsigned(uint64(n))
	}
}

// Unsigned is [Builder.Integer] for an unsigned integer.
func (b *Builder) Unsigned(n uint64) {
	if n > number.MaxExactInteger {
		b.addText(strconv.FormatUint(n, 10))
	} else {
		b.Number(float64(n))
	}
}

// Bool adds a boolean. It matches 0 and 1, and the texts false and true, in another file.
func (b *Builder) Bool(value bool) { b.addText(strconv.FormatBool(value)) }

// Time adds an instant. A date without a time is its midnight in UTC.
func (b *Builder) Time(t time.Time) {
	if t = t.UTC(); t.Equal(t.Truncate(24 * time.Hour)) {
		b.addText(t.Format(time.DateOnly))
	} else {
		b.addText(t.Format("2006-01-02 15:04:05.999999999"))
	}
}

// TimeOfDay adds a time without a date, given as the time since midnight. Add any other duration as a number of seconds.
func (b *Builder) TimeOfDay(sinceMidnight time.Duration) {
	b.addText(time.Time{}.Add(sinceMidnight).Format("15:04:05.999999999"))
}

func (b *Builder) addText(text string) { b.add(b.lexicon.intern(b.filled, text), 0) }
