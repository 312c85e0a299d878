package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	// MaxRecord is the limit on the bytes in a line, or in a record that spans lines.
	MaxRecord = 128 << 20

	chunkSize = 128 << 10
)

// Chunk is a run of whole records. Each of its lines ends in "\n" or "\r\n".
type Chunk struct {
	Text []byte
	Line int // the number of its first line
}

// Splitter cuts text into chunks. Where it cuts depends on the text alone.
type Splitter struct {
	// Cut, if not nil, is given whole lines, and returns the length of the whole records that they start with. With an
	// error, it returns the position of the error.
	Cut func(lines []byte, last bool) (int, error)

	source io.Reader
	locate func(line int, err error) error
	rest   []byte
	line   int
	ended  bool
}

// NewSplitter returns a Splitter of source. It passes the errors that it finds through locate.
func NewSplitter(source io.Reader, locate func(line int, err error) error) *Splitter {
	return &Splitter{source: source, locate: locate, line: 1}
}

// Unread puts back the end of the last chunk.
func (s *Splitter) Unread(c Chunk) { s.rest, s.line = slices.Concat(c.Text, s.rest), c.Line }

// Done reports whether it is known that no text is left.
func (s *Splitter) Done() bool { return s.ended && len(s.rest) == 0 }

// Next returns the next chunk, in the memory of buf if it fits, or io.EOF.
func (s *Splitter) Next(buf []byte) (Chunk, error) {
	buf = append(buf[:0], s.rest...)
	for size := chunkSize; ; size = 2 * len(buf) {
		if size > MaxRecord/2 {
			size = MaxRecord + 1
		}
		var err error
		if buf, err = s.fill(buf, size); err != nil {
			return Chunk{}, s.locate(0, err)
		}
		if len(buf) == 0 {
			return Chunk{}, io.EOF
		}
		if s.ended && buf[len(buf)-1] != '\n' {
			buf = append(buf, '\n')
		}
		replaceLoneCarriageReturns(buf)
		end := bytes.LastIndexByte(buf, '\n') + 1
		if s.Cut != nil {
			if end, err = s.Cut(buf[:end], s.ended); err != nil {
				return Chunk{}, s.locate(s.line+CountLines(buf[:end]), err)
			}
		}
		if end > 0 {
			chunk := Chunk{Text: buf[:end], Line: s.line}
			s.rest, s.line = append(s.rest[:0], buf[end:]...), s.line+CountLines(chunk.Text)
			return chunk, nil
		}
		if len(buf) > MaxRecord {
			return Chunk{}, s.locate(s.line, fmt.Errorf("the row is longer than the limit of %d MiB", MaxRecord>>20))
		}
	}
}

func (s *Splitter) fill(buf []byte, size int) ([]byte, error) {
	if cap(buf) < size {
		buf = append(make([]byte, 0, size), buf...) // slices.Grow would touch pages that a small file never reaches.
	}
	for len(buf) < size && !s.ended {
		n, err := s.source.Read(buf[len(buf):size])
		buf, s.ended = buf[:len(buf)+n], errors.Is(err, io.EOF)
		if err != nil && !s.ended {
			return nil, err
		}
	}
	return buf, nil
}

// CountLines returns the number of line ends in text.
func CountLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// replaceLoneCarriageReturns converts old Macintosh line ends. A return at the very end waits for the byte after it.
func replaceLoneCarriageReturns(text []byte) {
	for {
		i := bytes.IndexByte(text, '\r')
		if i < 0 || i == len(text)-1 {
			return
		}
		if text[i+1] != '\n' {
			text[i] = '\n'
		}
		text = text[i+1:]
	}
}
