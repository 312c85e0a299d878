// Package jsonl reads JSON Lines as tables.
package jsonl

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// Read returns the whole table in a file of the given size, which has an object on each line and may be compressed.
// It reads the file twice, because a key may first appear on any line. An absent key is a missing value, like null.
// The members of a nested object become the columns "name.key", and an array that has the same length on every line
// becomes "name[1]", "name[2]", …. The name is for messages.
func Read(ctx context.Context, r io.ReaderAt, size int64, name string, options table.Options) (*table.Table, error) {
	return input.First(batch.Decode(ctx, name, false, newDecoder(ctx, r, size, name, options)))
}

// Batches is like [Read], but yields the rows in batches. It yields at least once, and ends after an error.
func Batches(ctx context.Context, r io.ReaderAt, size int64, name string, options table.Options) iter.Seq2[*table.Table, error] {
	return batch.Decode(ctx, name, true, newDecoder(ctx, r, size, name, options))
}

func newDecoder(ctx context.Context, r io.ReaderAt, size int64, name string, options table.Options) batch.Decoder {
	scanRecords := func(visit func(*jsontext.Decoder, int) error) error {
		var parser recordParser
		return batch.ScanLines(ctx, io.NewSectionReader(r, 0, size), name, options.Encoding, func(text []byte, line int) error {
			return parser.parse(text, line, visit)
		})
	}
	return func(startRow func(*table.Builder) error) (*table.Builder, error) {
		var s schema
		if err := scanRecords(s.addRecord); err != nil {
			return nil, err
		}
		if s.assignColumns(options.Expect); len(s.names) == 0 {
			return nil, errors.New("there is no JSON object with a key")
		}
		if err := batch.CheckDimensions(s.recordCount, len(s.names), size); err != nil {
			return nil, err
		}
		builder, cells := table.NewBuilder(name, s.names, options), make(row, len(s.names))
		for _, n := range s.ragged {
			builder.Reject(n.column, n.raggedLine, n.raggedError)
		}
		return builder, scanRecords(func(d *jsontext.Decoder, line int) error {
			if err := startRow(builder); err != nil {
				return err
			}
			builder.SetLine(line)
			clear(cells)
			if err := cells.readValue(d, &s.root); err != nil {
				return err
			}
			return cells.addTo(builder)
		})
	}
}

// recordParser holds the buffers that lines share.
type recordParser struct {
	decoder    jsontext.Decoder
	normalized []byte
}

// parse calls visit to read the object on a line.
func (p *recordParser) parse(text []byte, line int, visit func(*jsontext.Decoder, int) error) error {
	const expected = "JSON Lines has one whole object on each line"
	if text[0] != '{' {
		return fmt.Errorf("%s, but this one has %s", expected, input.Quote(text))
	}
	if bytes.Contains(text, []byte("NaN")) || bytes.Contains(text, []byte("Infinity")) {
		p.normalized = appendNormalized(p.normalized[:0], text)
		text = p.normalized
	}
	p.decoder.Reset(bytes.NewBuffer(text))
	err := visit(&p.decoder, line)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New(expected + ", but this one is not closed")
		}
		return fmt.Errorf("invalid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	if rest := text[p.decoder.InputOffset():]; err == nil && len(rest) > 0 {
		return fmt.Errorf("%s, but this one is followed by %s", expected, input.Quote(rest))
	}
	return err
}

// appendNormalized replaces NaN and Infinity outside strings, which Python's json module writes, with valid JSON.
func appendNormalized(out, text []byte) []byte {
	for inString := false; len(text) > 0; {
		switch {
		case inString && text[0] == '\\' && len(text) > 1:
			out, text = append(out, text[:2]...), text[2:]
		case !inString && bytes.HasPrefix(text, []byte("NaN")):
			out, text = append(out, "null"...), text[len("NaN"):]
		case !inString && bytes.HasPrefix(text, []byte("Infinity")):
			out, text = append(out, "1e999"...), text[len("Infinity"):]
		default:
			inString = inString != (text[0] == '"')
			out, text = append(out, text[0]), text[1:]
		}
	}
	return out
}

// row has the cells of a record. A missing value has the zero kind.
type row []struct {
	kind jsontext.Kind
	text string
}

var errChanged = errors.New("the file changed while it was read")

// readValue stores the scalars of the next value, whose schema is n.
func (r row) readValue(d *jsontext.Decoder, n *node) error {
	if n == nil {
		return errChanged
	} else if n.raggedError != nil {
		return d.SkipValue()
	}
	token, err := d.ReadToken()
	if err != nil {
		return err
	}
	switch kind := token.Kind(); kind {
	case '{':
		return readMembers(d, func(key string) error { return r.readValue(d, n.members[key]) })
	case '[':
		_, err := readElements(d, func(index int) error {
			if index >= len(n.elements) {
				return errChanged
			}
			return r.readValue(d, n.elements[index])
		})
		return err
	case 'n':
	default:
		if r[n.column].kind != 0 {
			return fmt.Errorf("two keys give the column %q", n.name)
		}
		r[n.column].kind, r[n.column].text = kind, token.String()
	}
	return nil
}

func (r row) addTo(b *table.Builder) error {
	for _, cell := range r {
		switch cell.kind {
		case '"':
			if err := b.String(cell.text); err != nil {
				return err
			}
		case '0':
			batch.AddNumber(b, cell.text)
		case 't', 'f':
			b.Bool(cell.kind == 't')
		default:
			b.Missing()
		}
	}
	return nil
}

// readMembers reads the rest of an object. It calls readValue to read the value of each key.
func readMembers(d *jsontext.Decoder, readValue func(key string) error) error {
	for {
		token, err := d.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		if err := readValue(token.String()); err != nil {
			return err
		}
	}
}

// readElements reads the rest of an array, and returns its length. It calls readValue to read each element.
func readElements(d *jsontext.Decoder, readValue func(index int) error) (length int, err error) {
	for ; d.PeekKind() != ']'; length++ {
		if err := readValue(length); err != nil {
			return 0, err
		}
	}
	_, err = d.ReadToken()
	return length, err
}
