package parquet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
)

// span is the consecutive columns of the table that a field gives.
type span struct {
	field      // as the first part has it
	length int // of a list or a vector, or 0 until one has been seen
	first  int // the index of its first column

	// These are set if its lists differ in length.
	raggedError error
	raggedLine  int
}

func (s *span) getWidth() int { return max(1, s.length) }

// checkLength returns an error if a list that is not empty differs in length from the earlier ones.
func (s *span) checkLength(length int) error {
	if length != 0 && length != s.length {
		return fmt.Errorf("it is a list of %d values, but of %d in an earlier row, so it must be dropped", length, s.length)
	}
	return nil
}

// layout is the columns of a table, which all its parts share.
type layout struct {
	spans    []span
	rowCount int
	size     int64 // of all parts, in bytes
}

// matchFields returns the fields of a part in the order of the spans.
func (l *layout) matchFields(p *part) ([]field, error) {
	byName := map[string][]field{} // Names can repeat.
	for _, f := range p.fields {
		byName[f.name] = append(byName[f.name], f)
	}
	matched := make([]field, len(l.spans))
	for i, s := range l.spans {
		switch candidates := byName[s.name]; {
		case len(candidates) > 0 && (candidates[0].shape == shapeScalar) == (s.shape == shapeScalar):
			matched[i], byName[s.name] = candidates[0], candidates[1:]
		case s.kind == table.KindIndex: // pandas stores no column for an index that is a range.
			matched[i] = newPartitionField(s.name, "")
		default:
			return nil, fmt.Errorf("the column %q of the first file is absent or has another shape", s.name)
		}
	}
	for _, f := range p.fields {
		if len(byName[f.name]) > 0 && f.kind != table.KindIndex {
			return nil, fmt.Errorf("the column %q is not in the first file", f.name)
		}
	}
	return matched, nil
}

// addPart finds the lengths of the lists in a part. It reads only until they are known to vary, or the footer's count
// of values agrees with one length.
func (l *layout) addPart(ctx context.Context, p *part) error {
	if l.spans == nil {
		for _, f := range p.fields {
			l.spans = append(l.spans, span{field: f})
		}
	}
	fields, err := l.matchFields(p)
	if err != nil {
		return err
	}
	var pending []int
	valueCounts := make([]int64, len(fields))
	for i, f := range fields {
		if f.shape != shapeScalar && l.spans[i].raggedError == nil {
			pending, valueCounts[i] = append(pending, i), p.countValues(f.leaf)
		}
	}
	r := p.newRecordReader()
	defer r.close()
	for len(pending) > 0 && ctx.Err() == nil {
		if found, err := r.readRecord(); err != nil {
			return err
		} else if !found {
			break
		}
		pending = slices.DeleteFunc(pending, func(i int) bool {
			s, length := &l.spans[i], fields[i].getLength(r.record)
			if s.length == 0 {
				s.length = max(0, length)
			}
			s.raggedError, s.raggedLine = s.checkLength(length), l.rowCount+r.rowCount
			return s.raggedError != nil || s.length > 0 && (s.shape == shapeVector || valueCounts[i] == p.file.NumRows()*int64(s.length))
		})
	}
	l.rowCount, l.size = l.rowCount+int(p.file.NumRows()), l.size+p.size
	return ctx.Err()
}

// newBuilder returns a builder with the columns of all spans. Lists of varying length give one unusable column.
func (l *layout) newBuilder(name string, options table.Options) (*table.Builder, error) {
	var names []string
	for i := range l.spans {
		s := &l.spans[i]
		if s.first = len(names); s.raggedError != nil {
			s.length = 1
		}
		if err := batch.CheckDimensions(l.rowCount, len(names)+s.getWidth(), l.size); err != nil {
			return nil, err
		}
		switch {
		case strings.HasPrefix(s.name, indexPrefix) && s.shape == shapeScalar:
			names = append(names, "") // as pandas leaves it in CSV
		case s.shape == shapeScalar || s.raggedError != nil:
			names = append(names, s.name)
		default:
			for index := range s.getWidth() {
				names = append(names, fmt.Sprintf("%s[%d]", s.name, index+1))
			}
		}
	}
	b := table.NewBuilder(name, names, options)
	for _, s := range l.spans {
		for column := s.first; column < s.first+s.getWidth(); column++ {
			if b.Declare(column, s.kind); s.raggedError != nil {
				b.Reject(column, s.raggedLine, s.raggedError)
			} else if s.tick != 0 {
				b.DeclareTick(column, s.tick)
			}
		}
	}
	return b, nil
}

// addList adds the cells of a list or a vector, which are missing if it is null, empty or unusable.
func (s *span) addList(b *table.Builder, f *field, r record, line int) error {
	length := f.getLength(r)
	if s.raggedError == nil {
		if s.raggedError = s.checkLength(length); s.raggedError != nil {
			for index := range s.getWidth() {
				b.Reject(s.first+index, line, s.raggedError)
			}
		}
	}
	switch {
	case length == 0 || s.raggedError != nil:
		for range s.getWidth() {
			b.Missing()
		}
		return nil
	case f.isSparse(r):
		return f.addSparseVector(b, r, length)
	}
	return f.addValues(b, f.getElements(r))
}
