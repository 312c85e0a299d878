package batch

import (
	"bytes"
	"context"
	"errors"
	"io"

	"golang.org/x/text/encoding"

	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// ScanLines calls visit with each line of r that is not blank, without its padding, and its number from 1. The text is
// valid only during the call. r may be compressed. An error is returned with the file's name and the line.
func ScanLines(ctx context.Context, r io.Reader, name string, e encoding.Encoding, visit func(text []byte, line int) error) error {
	stream, err := input.Open(ctx, r)
	if err != nil {
		return LocateError(name, 0, err)
	}
	defer stream.Close()
	splitter := input.NewSplitter(input.Decode(stream, e), func(line int, err error) error { return LocateError(name, line, err) })
	for chunk := (input.Chunk{}); ; {
		if chunk, err = splitter.Next(chunk.Text); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for text := range bytes.Lines(chunk.Text) {
			if text = bytes.TrimSpace(text); len(text) > 0 {
				if err := visit(text, chunk.Line); err != nil {
					return LocateError(name, chunk.Line, err)
				}
			}
			chunk.Line++
		}
	}
}
