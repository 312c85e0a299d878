package input

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

func locate(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

func readAll(ctx context.Context, r io.Reader) (string, error) {
	s, err := Open(ctx, r)
	if err != nil {
		return "", err
	}
	defer s.Close()
	text, err := io.ReadAll(s)
	return string(text), err
}

func TestCompressedInput(t *testing.T) {
	const text = "1 1:2\n"
	files := map[string][]byte{}
	files["bzip2"], _ = hex.DecodeString("425a6839314159265359563a7d1b0000015800001040003010200030cd00c340531c5dc914e1424158e9f46c")
	files["xz"], _ = hex.DecodeString("fd377a585a000004e6d6b4460200210116000000742fe5a30100053120313a32" +
		"0a0000007b14ac29610dcdf500011e06c12fa41d1fb6f37d010000000004595a")
	for name, open := range map[string]func(io.Writer) (io.WriteCloser, error){
		"gzip": func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
		"zstd": func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) },
	} {
		var file bytes.Buffer
		w, _ := open(&file)
		if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
			t.Fatal(name, "could not be written")
		}
		files[name] = file.Bytes()
	}
	for name, file := range files {
		if actual, err := readAll(t.Context(), bytes.NewReader(bytes.Repeat(file, 2))); actual != text+text || err != nil {
			t.Errorf("%s: got %q, %v", name, actual, err)
		}
		for length := 6; length < len(file); length++ {
			if actual, err := readAll(t.Context(), bytes.NewReader(file[:length])); err == nil {
				t.Errorf("%s cut to %d of %d bytes gave %q and no error", name, length, len(file), actual)
			}
		}
	}
}

type infiniteReader byte

func (e infiniteReader) Read(p []byte) (int, error) {
	for filled := copy(p, []byte{byte(e)}); filled < len(p); {
		filled += copy(p[filled:], p[:filled])
	}
	return len(p), nil
}

func TestExpansionIsLimited(t *testing.T) {
	e := &expansionLimiter{decompressed: countingReader{Reader: infiniteReader('0'), stopErr: t.Context().Err}, compressed: &countingReader{bytes: 1000}}
	if n, err := io.Copy(io.Discard, e); err == nil || n < minExpansionLimit || n > 2*minExpansionLimit {
		t.Errorf("read %d bytes, with error %v", n, err)
	}
}

func TestLineLengthIsLimited(t *testing.T) {
	if _, err := NewSplitter(infiniteReader('0'), locate).Next(nil); err == nil || !strings.Contains(err.Error(), "line 1: the row is longer") {
		t.Error(err)
	}
}

func TestCancelEndsAWaitingRead(t *testing.T) {
	silent, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := readAll(ctx, silent); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestChunksKeepLinesWholeAndNumbered(t *testing.T) {
	var text strings.Builder
	const lines = 600_000
	for line := 1; line <= lines; line++ {
		fmt.Fprint(&text, line, []string{"\n", "\r\n", "\r"}[line%3])
	}
	next := 1
	splitter := NewSplitter(strings.NewReader(text.String()), locate)
	for span, err := range Parse(t.Context(), splitter, 0, true, func(_ *struct{}, c Chunk) (span [3]int, err error) {
		_, err = fmt.Sscan(string(c.Text[:min(20, len(c.Text))]), &span[0])
		return [3]int{span[0], c.Line, CountLines(c.Text)}, err
	}) {
		if err != nil || span[0] != next || span[1] != next {
			t.Fatalf("chunk %v, %v; expected it to start at line %d", span, err, next)
		}
		next += span[2]
	}
	if next != lines+1 {
		t.Errorf("%d lines, expected %d", next-1, lines)
	}
}
