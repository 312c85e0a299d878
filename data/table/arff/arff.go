// Package arff reads Weka's attribute-relation files as tables.
package arff

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// Read returns the whole table in a file with dense or sparse rows, which may be compressed. Nominal attributes are
// categories, even if their values are numbers. The name is for messages.
func Read(ctx context.Context, r io.Reader, name string, options table.Options) (*table.Table, error) {
	return input.First(batch.Decode(ctx, name, false, newDecoder(ctx, r, name, options)))
}

// Batches is like [Read], but yields the rows in batches. It yields at least once, and ends after an error.
func Batches(ctx context.Context, r io.Reader, name string, options table.Options) iter.Seq2[*table.Table, error] {
	return batch.Decode(ctx, name, true, newDecoder(ctx, r, name, options))
}

type decoder struct {
	name    string
	options table.Options

	attributes []attribute
	relational string         // the name of the relational attribute whose members are being declared
	builder    *table.Builder // nil until @data
	tokens     []token        // of the current line
	rowCount   int
	byteCount  int64
}

func newDecoder(ctx context.Context, r io.Reader, name string, options table.Options) batch.Decoder {
	return func(startRow func(*table.Builder) error) (*table.Builder, error) {
		d := decoder{name: name, options: options}
		err := batch.ScanLines(ctx, r, name, options.Encoding, func(text []byte, line int) (err error) {
			d.byteCount += int64(len(text))
			if d.tokens, err = appendTokens(d.tokens[:0], string(text)); err != nil || len(d.tokens) == 0 {
				return err
			}
			if d.builder == nil {
				return d.parseDeclaration(d.tokens)
			}
			if err := startRow(d.builder); err != nil {
				return err
			}
			d.builder.SetLine(line)
			return d.addRow(d.tokens)
		})
		if err == nil && d.builder == nil {
			err = errors.New("the ARFF file has no @data line")
		}
		return d.builder, err
	}
}

func (d *decoder) parseDeclaration(tokens []token) error {
	switch keyword := strings.ToLower(tokens[0].text); {
	case d.relational != "":
		if keyword == "@end" && len(tokens) > 1 && tokens[1].text == d.relational {
			d.relational = ""
		}
	case keyword == "@relation":
	case keyword == "@attribute":
		if len(d.attributes) == table.MaxColumns {
			return batch.ErrTooWide
		}
		a, err := parseAttribute(tokens[1:])
		if d.attributes = append(d.attributes, a); a.kind == kindRelational {
			d.relational = a.name
		}
		return err
	case keyword == "@data" && len(tokens) == 1:
		return d.startData()
	default:
		return fmt.Errorf("expected @relation, @attribute or a line with only @data, got %s", input.Quote(tokens[0].text))
	}
	return nil
}

func (d *decoder) startData() error {
	if len(d.attributes) == 0 {
		return errors.New("there is no @attribute before @data")
	}
	names := make([]string, len(d.attributes))
	for column, a := range d.attributes {
		names[column] = a.name
	}
	d.builder = table.NewBuilder(d.name, names, d.options)
	for column, a := range d.attributes {
		if a.kind == kindNominal {
			d.builder.Declare(column, table.KindCategory)
		} else if a.unusable != nil {
			d.builder.Reject(column, 0, a.unusable)
		}
	}
	return nil
}

func (d *decoder) addRow(tokens []token) error {
	d.rowCount++
	if err := batch.CheckDimensions(d.rowCount, len(d.attributes), d.byteCount); err != nil {
		return err
	}
	if n := len(tokens); n > 3 && tokens[n-3].is("{") && tokens[n-1].is("}") {
		if weight, _ := strconv.ParseFloat(tokens[n-2].text, 64); weight != 1 {
			return fmt.Errorf("the instance weight %s is unsupported: store weights in a numeric attribute", input.Quote(tokens[n-2].text))
		}
		tokens = tokens[:n-3]
	}
	if tokens[0].is("{") {
		return d.addSparseRow(tokens[1:])
	}
	if len(tokens) != len(d.attributes) {
		return fmt.Errorf("the header declares %d attributes, but this row has %d values", len(d.attributes), len(tokens))
	}
	for column, value := range tokens {
		if err := d.attributes[column].addValue(d.builder, value); err != nil {
			return err
		}
	}
	return nil
}

// addSparseRow takes the tokens after the opening brace.
func (d *decoder) addSparseRow(tokens []token) error {
	if len(tokens)%2 == 0 || !tokens[len(tokens)-1].is("}") {
		return errors.New("a sparse row must be pairs of an index and a value between braces")
	}
	for column := 0; ; column, tokens = column+1, tokens[2:] {
		index := len(d.attributes)
		if len(tokens) > 1 {
			var err error
			if index, err = strconv.Atoi(tokens[0].text); err != nil || index < column || index >= len(d.attributes) {
				return fmt.Errorf("expected ascending attribute indices from 0 to %d, got %s", len(d.attributes)-1, input.Quote(tokens[0].text))
			}
		}
		for ; column < index; column++ {
			if err := d.attributes[column].addDefault(d.builder); err != nil {
				return err
			}
		}
		if len(tokens) == 1 {
			return nil
		}
		if err := d.attributes[column].addValue(d.builder, tokens[1]); err != nil {
			return err
		}
	}
}
