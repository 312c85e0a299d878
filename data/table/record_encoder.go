package table

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// RecordEncoder is [Preparation.Apply] for one record, which is a struct, a map with string keys, or a pointer to either.
// It is safe for concurrent use.
//
// A record gives the sample that its row would give in a JSON Lines file:
//
//   - Keys and field names are matched as column names are. A field's name is its mercer tag, or else its json tag, or else
//     its Go name; the tag "-" omits it. Fields of embedded structs are promoted. If training had no header, a struct's
//     fields are matched by position, and a map's keys are "column 1", "column 2", ….
//   - Every column that gives features must be there. Other keys and fields are ignored.
//   - A value is a number, a string, a bool, a [time.Time], a [time.Duration], a [database/sql/driver.Valuer] such as
//     [database/sql.NullString], an [encoding.TextMarshaler], or a pointer to one. A string may spell a number or a date.
//   - Nil, NaN and the empty string are missing values.
//   - Nested structs and maps give the columns "name.key", and slices and arrays give "name[1]", "name[2]", ….
type RecordEncoder struct {
	preparation  *Preparation
	featureCount int
	// parents has the name key of each prefix of a column's name that a nested value could have.
	parents map[string]bool
	scratch sync.Pool
}

// recordScratch is the memory for encoding one record. Its layout is kept for later records with the same names.
type recordScratch struct {
	fields flatRecord
	layout recordLayout
	sample sparseRow
}

// recordLayout is a sheet of one row, whose columns are matched to those of a preparation.
type recordLayout struct {
	names    []string
	isMap    bool
	builder  *Builder
	sheet    *sheet
	encoders []encoder
	// encoderOf has that of each column of the sheet, or nil if it gives no feature.
	encoderOf []*encoder
}

// NewRecordEncoder returns an encoder for p, which must be valid and must not change afterwards.
func (p *Preparation) NewRecordEncoder() *RecordEncoder {
	e := &RecordEncoder{preparation: p, parents: map[string]bool{}, scratch: sync.Pool{New: func() any { return new(recordScratch) }}}
	for _, c := range p.Columns {
		e.featureCount += c.width()
		for i, r := range c.Name {
			if (r == '.' || r == '[') && c.width() > 0 {
				e.parents[nameKey(c.Name[:i])] = true
			}
		}
	}
	return e
}

// Apply returns the sample of a record, in the memory of buf.
func (e *RecordEncoder) Apply(record any, buf *data.Vector) (data.Vector, error) {
	s := e.scratch.Get().(*recordScratch)
	defer e.scratch.Put(s)
	defer s.fields.reset()
	err := e.encode(s, record)
	if located, isLocated := errors.AsType[*data.Error](err); isLocated { // A record has no file and no line.
		err = located.Err
	}
	if err != nil {
		return data.Vector{}, err
	}
	const maxDenseFeatures = 2048 // Scaling and kernels read a dense sample sooner.
	if e.featureCount > maxDenseFeatures {
		buf.Index, buf.Value = append(slices.Grow(buf.Index[:0], 1), s.sample.Index...), append(buf.Value[:0], s.sample.Value...)
		return data.Vector{Index: buf.Index, Value: buf.Value}, nil
	}
	buf.Value = append(buf.Value[:0], make([]float64, e.featureCount)...)
	for k, feature := range s.sample.Index {
		buf.Value[feature-1] = s.sample.Value[k]
	}
	return data.Vector{Value: buf.Value}, nil
}

// encode sets s.sample.
func (e *RecordEncoder) encode(s *recordScratch, record any) (err error) {
	value := dereference(reflect.ValueOf(record))
	if !isRecord(value) {
		return fmt.Errorf("a record must be a struct or a map with string keys, and not nil, got %T", record)
	}
	isMap := value.Kind() == reflect.Map
	if !s.fields.addKnownMap(record, s.layout.names, e.parents) {
		s.fields.addMembers("", value, e.parents)
	}
	if s.layout.sheet == nil || isMap != s.layout.isMap || !slices.Equal(s.fields.names, s.layout.names) || s.layout.builder.lexicon.isFull() {
		if s.layout, err = e.newLayout(s.fields.names, isMap); err != nil {
			return err
		}
	}
	if err := s.layout.setRow(s.fields.values, e.preparation.Missing); err != nil {
		return err
	}
	return s.sample.encodeRow(s.layout.encoders, s.layout.sheet.rows[0])
}

func (e *RecordEncoder) newLayout(names []string, isMap bool) (recordLayout, error) {
	if len(names) == 0 {
		return recordLayout{}, errors.New("the record has no keys or exported fields")
	}
	l := recordLayout{names: slices.Clone(names), isMap: isMap, builder: NewBuilder("", names, Options{}), encoderOf: make([]*encoder, len(names))}
	for range names {
		l.builder.Number(0)
	}
	l.sheet = &sheet{heading: l.builder.heading, texts: make([][]string, len(names)), rows: l.builder.rows}
	l.sheet.isRecord, l.sheet.header = true, true
	p := *e.preparation
	p.Header = p.Header || isMap // A map has no order.
	matched, err := p.match(l.sheet)
	if err != nil {
		return recordLayout{}, err
	}
	l.encoders = p.newEncoders(l.sheet, matched, func() error { return nil })
	for i := range l.encoders {
		l.encoderOf[l.encoders[i].column] = &l.encoders[i]
	}
	return l, nil
}

// setRow overwrites the row of the sheet, and updates the encoders. A column of categories keeps the texts of earlier
// records, so that each is looked up once. Other columns must not, since one date can determine the order of another.
func (l *recordLayout) setRow(values []reflect.Value, markers []string) error {
	b, cells := l.builder, l.sheet.rows[0].cells
	b.rows, b.unused, b.filled = b.rows[:0], cells[:cap(cells)], 0
	keepsTexts := func(e *encoder) bool { return e.Use == Category && len(markers) == 0 } // blankMarkers reads every text.
	for column, e := range l.encoderOf {
		if e == nil {
			b.Number(0)
			continue
		}
		if e.direct && len(markers) == 0 && values[column].Kind() == reflect.String && values[column].Type().PkgPath() == "" {
			if x, isPlain := plainNumber(values[column].String(), '.'); isPlain && number.IsFinite(x) { // It needs no dictionary entry.
				b.Number(x)
				continue
			}
		}
		d := &b.lexicon.columns[column]
		if len(d.texts) > 1 && !keepsTexts(e) {
			d.texts = d.texts[:1]
			clear(d.cells)
		}
		if err := b.addValue(values[column], e.Use); err != nil {
			return err
		}
		l.sheet.texts[column] = d.texts
	}
	l.sheet.blankMarkers(l.sheet.rows, markers)
	for i := range l.encoders {
		if e := &l.encoders[i]; keepsTexts(e) {
			e.indexCategories()
		} else if cells[e.column].isText() {
			*e = newEncoder(e.Column, l.sheet, e.column, e.first)
		}
	}
	return nil
}
