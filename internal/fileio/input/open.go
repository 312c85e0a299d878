// Package input turns a stream of bytes into chunks of text that are parsed in parallel.
package input

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// HeadSize is how much of a Stream can be peeked at.
	HeadSize = 64 << 10

	// MaxExpansion is how many times its size a compressed stream may expand to, once it is past minExpansionLimit bytes.
	MaxExpansion      = 500
	minExpansionLimit = 256 << 20
	maxWindow         = 512 << 20 // of xz; zstd's own limit is the same
)

// Stream is decompressed input whose reads end when its context does.
type Stream struct {
	*bufio.Reader
	Compressed bool
	cancel     context.CancelFunc
}

// Open returns the content of r, which may be compressed with gzip, bzip2, xz or zstd. Closing it leaves r open.
func Open(ctx context.Context, r io.Reader) (*Stream, error) {
	s, err := OpenBinary(ctx, r)
	if err != nil {
		return nil, err
	}
	if magic, _ := s.Peek(len(ZipSignature)); string(magic) == ZipSignature {
		s.Close()
		return nil, errors.New("this is a zip archive (as .xlsx and .npz files are): unpack it, or save the table as CSV")
	}
	return s, nil
}

// ZipSignature starts a zip archive.
const ZipSignature = "PK\x03\x04"

// OpenBinary is [Open] for a caller that can read a zip archive.
func OpenBinary(ctx context.Context, r io.Reader) (*Stream, error) {
	if open, ok := r.(*Stream); ok {
		return &Stream{Reader: open.Reader, Compressed: open.Compressed, cancel: func() {}}, nil
	}
	cancellable := ctx.Done() != nil
	ctx, cancel := context.WithCancel(ctx)
	if cancellable && !IsRegularFile(r) {
		r = newCancellableReader(ctx, r)
	}
	compressed := &countingReader{Reader: r, stopErr: ctx.Err}
	s := &Stream{Reader: bufio.NewReaderSize(compressed, HeadSize), cancel: cancel}
	decompressed, err := newDecompressor(s.Reader)
	if err != nil {
		cancel()
		return nil, err
	}
	if decompressed != nil {
		s.Reader = bufio.NewReaderSize(&expansionLimiter{countingReader{Reader: decompressed, stopErr: ctx.Err}, compressed}, HeadSize)
		s.Compressed = true
	}
	return s, nil
}

// Close releases the stream.
func (s *Stream) Close() { s.cancel() }

// IsRegularFile reports whether r is a file that allows random access and never blocks.
func IsRegularFile(r io.Reader) bool {
	file, ok := r.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// newCancellableReader lets ctx end a read that is blocked on a pipe.
func newCancellableReader(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	return out
}

// newDecompressor returns nil if r is not compressed.
func newDecompressor(r *bufio.Reader) (io.Reader, error) {
	magic, err := r.Peek(6)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(r)
	case len(magic) == 6 && string(magic[:3]) == "BZh" && (string(magic[4:]) == "1A" || magic[4] == 0x17):
		return bzip2.NewReader(r), nil
	case bytes.HasPrefix(magic, []byte("\xfd7zXZ\x00")):
		return xz.NewReader(r, maxWindow)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(magic, []byte("\x50\x2a\x4d\x18")):
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) // starts no goroutine, so it needs no closing
	}
	return nil, nil
}

// countingReader counts bytes. It repeats its first error, which a bufio.Reader reports only once.
type countingReader struct {
	io.Reader
	stopErr func() error
	bytes   int64
	err     error
}

func (c *countingReader) Read(p []byte) (n int, err error) {
	if c.err == nil {
		c.err = c.stopErr()
	}
	if c.err == nil {
		n, c.err = c.Reader.Read(p)
		c.bytes += int64(n)
	}
	return n, c.err
}

// MaxExpanded is the limit on what so many compressed bytes may expand to.
func MaxExpanded(compressed int64) int64 { return max(minExpansionLimit, MaxExpansion*compressed) }

type expansionLimiter struct {
	decompressed countingReader
	compressed   *countingReader
}

func (e *expansionLimiter) Read(p []byte) (int, error) {
	if e.decompressed.bytes > MaxExpanded(e.compressed.bytes) {
		return 0, fmt.Errorf("the data expands more than %d times: if that is right, decompress it first", MaxExpansion)
	}
	n, err := e.decompressed.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the compressed data is cut short: %w", err)
	}
	return n, err
}

// Decode returns r as UTF-8. A byte-order mark decides its encoding; without one it is e, or UTF-8 if e is nil.
func Decode(r io.Reader, e encoding.Encoding) io.Reader {
	if s, ok := r.(*Stream); ok && e == nil {
		if first, _ := s.Peek(1); len(first) > 0 && first[0] < utf8.RuneSelf {
			return s // which saves two copies of every byte
		}
	}
	if e == nil {
		e = encoding.Nop
	}
	return transform.NewReader(r, unicode.BOMOverride(e.NewDecoder()))
}

// Quote returns the start of text, quoted for a message.
func Quote[Text string | []byte](text Text) string {
	const limit = 60
	if len(text) > limit {
		return strconv.Quote(string(text[:limit])) + "…"
	}
	return strconv.Quote(string(text))
}
