// Package modelfile reads and writes model files: a JSON header (header.go) and typed arrays (array.go), each with a
// checksum. It reads every earlier version.
package modelfile

import (
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// The layout is described in docs/model-file.md.
const (
	fileMagic    = "\x89MERCER\n"
	fileVersion  = 3
	preambleSize = len(fileMagic) + 8
	checksumSize = crc32.Size
)

// ErrNotModel is the cause when [Load] or [Read] is given some other kind of file.
var ErrNotModel = errors.New("this is not a Mercer model file")

var errTruncated = errors.New("the model file is truncated")

func corruptError(cause error) error { return fmt.Errorf("the model file is corrupt: %w", cause) }

// Write writes the model file of a definition to w.
func Write[S any](w io.Writer, d *modelspec.Definition[S]) (int64, error) {
	header, arrays, err := encode(d, d.Vectors)
	if err != nil {
		return 0, err
	}
	return writeSections(w, header, arrays)
}

func writeSections(w io.Writer, header any, arrays []pendingArray) (int64, error) {
	text, err := json.Marshal(header, fileJSON())
	if err != nil {
		return 0, err
	}
	if uint64(len(text)) > math.MaxUint32 {
		return 0, errors.New("the model's description is larger than 4 GiB")
	}
	out := fileWriter{w: w, pending: []byte(fileMagic)}
	out.pending = binary.LittleEndian.AppendUint32(out.pending, fileVersion)
	out.pending = binary.LittleEndian.AppendUint32(out.pending, uint32(len(text)))
	out.pending = append(out.pending, text...)
	out.appendChecksum()
	for _, array := range arrays {
		array.write(&out)
	}
	out.appendChecksum()
	return out.written, out.err
}

// fileWriter buffers and checksums. It keeps the first error.
type fileWriter struct {
	w        io.Writer
	pending  []byte
	checksum uint32
	written  int64
	err      error
}

func (f *fileWriter) flush() {
	f.checksum = crc32.Update(f.checksum, crc32.IEEETable, f.pending)
	if f.err == nil {
		var n int
		n, f.err = f.w.Write(f.pending)
		f.written += int64(n)
	}
	f.pending = f.pending[:0]
}

// appendChecksum writes the checksum of everything since the last one.
func (f *fileWriter) appendChecksum() {
	f.flush()
	f.pending = binary.LittleEndian.AppendUint32(f.pending, f.checksum)
	f.flush()
	f.checksum = 0
}

// Load reads a model file. k is nil unless the file can't hold the kernel. An error in the file is a [*data.Error].
func Load[S any](path string, k kernel.Kernel[S]) (*modelspec.Definition[S], error) {
	return loadFile(path, func(in *fileReader) (*modelspec.Definition[S], error) { return readModel(in, k) })
}

func loadFile[M any](path string, read func(*fileReader) (*M, error)) (*M, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	m, err := read(&fileReader{r: file, fileSize: info.Size()})
	if err != nil {
		return nil, &data.Error{File: path, Err: err}
	}
	if extra, _ := file.Read(make([]byte, 1)); extra > 0 {
		return nil, &data.Error{File: path, Err: corruptError(errors.New("it has data after the model's end"))}
	}
	return m, nil
}

// Read is [Load] for a stream. It reads no further than the model's end.
func Read[S any](r io.Reader, k kernel.Kernel[S]) (*modelspec.Definition[S], error) {
	return readModel(&fileReader{r: r}, k)
}

func readModel[S any](in *fileReader, k kernel.Kernel[S]) (*modelspec.Definition[S], error) {
	header, err := in.header()
	if err != nil {
		return nil, err
	} else if header.Targets != nil {
		return nil, fmt.Errorf("%w: open it with LoadMulti or ReadMulti", ErrSeveralTargets)
	}
	arrays, err := in.readArrays(header.Arrays)
	if err != nil {
		return nil, err
	}
	return decodeModel(header, arrays, k, nil)
}

func (f *fileReader) header() (*fileHeader, error) {
	preamble, err := f.readBytes(int64(preambleSize))
	start := string(preamble[:min(len(preamble), len(fileMagic))])
	switch {
	case start != fileMagic[:len(start)]:
		return nil, ErrNotModel
	case start == "" && errors.Is(err, errTruncated):
		return nil, fmt.Errorf("%w: it is empty", ErrNotModel)
	case err != nil:
		return nil, err
	}
	fields := preamble[len(fileMagic):]
	text, err := f.readHeaderText(int64(binary.LittleEndian.Uint32(fields[4:])))
	if err != nil {
		return nil, err
	}
	if version := binary.LittleEndian.Uint32(fields); version > fileVersion {
		return nil, fmt.Errorf("the model file has version %d, and needs a newer Mercer: this one reads up to %d", version, fileVersion)
	}
	header := new(fileHeader)
	if err := json.Unmarshal(text, header, fileJSON()); err != nil {
		return nil, corruptError(err)
	}
	return header, nil
}
