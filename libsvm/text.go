package libsvm

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// text reads a model or range file by lines.
type text struct {
	name     string
	stream   *input.Stream
	decoded  io.Reader
	splitter *input.Splitter
	unread   []byte
	line     int  // the last one read
	endsLine bool // what has been read so far
}

func openText(ctx context.Context, r io.Reader, name string) (*text, error) {
	t := &text{name: name}
	var err error
	if t.stream, err = input.Open(ctx, r); err != nil {
		return nil, t.locate(0, err)
	}
	t.decoded, t.splitter = input.Decode(t.stream, nil), input.NewSplitter(t, t.locate)
	return t, nil
}

func (t *text) locate(line int, err error) error {
	return &data.Error{File: t.name, Line: line, Err: err}
}

// Read feeds the splitter, which would hide that the last line lacks its end.
func (t *text) Read(p []byte) (int, error) {
	n, err := t.decoded.Read(p)
	if seen := bytes.TrimRight(p[:n], " \t"); len(seen) > 0 {
		t.endsLine = seen[len(seen)-1] == '\n' || seen[len(seen)-1] == '\r'
	}
	return n, err
}

// maxFields is a key and a value for each pair of classes.
const maxFields = 1 + mercer.MaxClasses*(mercer.MaxClasses-1)/2

// fields returns those of the next line that has any, or io.EOF.
func (t *text) fields() ([][]byte, error) {
	for {
		if len(t.unread) == 0 {
			chunk, err := t.splitter.Next(nil)
			if err != nil {
				return nil, err
			}
			t.unread = chunk.Text
		}
		var line []byte
		line, t.unread, _ = bytes.Cut(t.unread, []byte{'\n'})
		t.line++
		var fields [][]byte
		for field := range bytes.FieldsSeq(line) {
			if fields = append(fields, field); len(fields) > maxFields {
				return nil, t.locate(t.line, fmt.Errorf("the line has more values than a model of %d classes needs", mercer.MaxClasses))
			}
		}
		if fields != nil {
			return fields, nil
		}
	}
}

// rest returns the lines that fields has not read.
func (t *text) rest() *input.Splitter {
	t.splitter.Unread(input.Chunk{Text: t.unread, Line: t.line + 1})
	return t.splitter
}

func parseNumbers(values []float64, fields [][]byte) error {
	for i, field := range fields {
		var ok bool
		if values[i], ok = number.Parse(field); !ok {
			return fmt.Errorf("%s is not a finite number", input.Quote(field))
		}
	}
	return nil
}
