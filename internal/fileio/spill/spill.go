// Package spill keeps rows in a temporary file, in a form that is faster to read back than text is to parse.
package spill

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
)

// Temp is a temporary file. Where the system allows, it has no name, so that nothing is left however the process ends.
type Temp struct {
	*os.File
	isLinked bool
}

// NewTemp makes one in [os.TempDir].
func NewTemp() (*Temp, error) {
	file, err := os.CreateTemp("", "mercer-*")
	if err != nil {
		return nil, WrapError(err)
	}
	return &Temp{file, os.Remove(file.Name()) != nil}, nil
}

// Close removes the file.
func (t *Temp) Close() error {
	err := t.File.Close()
	if t.isLinked {
		return os.Remove(t.Name())
	}
	return err
}

// WrapError adds advice to an error of a temporary file.
func WrapError(err error) error {
	return fmt.Errorf("the rows need space in a temporary file (TMPDIR names its directory): %w", err)
}

// Row is a sample with its target and weight.
type Row struct {
	X         data.Vector
	Y, Weight float64
}

// Bytes is the memory that a row's values take.
func (r Row) Bytes() int { return 8 * (len(r.X.Index) + len(r.X.Value)) }

// File holds blocks of rows. They can be read concurrently once it has been flushed.
type File struct {
	temp       *Temp
	blockBytes int
	ends       []int64 // of each block in the file
	firstRows  []int   // the number of each block's first row, and of the next to come

	pending     []byte
	rows, bytes int // that are pending

	// MaxBlockRows is the maximum row count of a block, and MaxBlockValueBytes the maximum bytes of its values.
	MaxBlockRows, MaxBlockValueBytes int
}

const blockRows = 8192

// New returns an empty file, whose blocks end once their values take the given memory.
func New(blockBytes int) (*File, error) {
	temp, err := NewTemp()
	return &File{temp: temp, blockBytes: blockBytes, ends: []int64{0}, firstRows: []int{0}}, err
}

// Close removes the file.
func (f *File) Close() error { return f.temp.Close() }

// Len returns the number of blocks.
func (f *File) Len() int { return len(f.ends) - 1 }

// A row starts with the number of its values, above these flags.
const (
	sparse    = 1 << iota
	isFloat32 // Every value is a float32.
	weighted  // The weight is not 1.
	flagBits  = iota
)

// Append adds a row, without rounding anything.
func (f *File) Append(r Row) error {
	head, b := uint64(len(r.X.Value))<<flagBits, f.pending
	if r.X.Index != nil {
		head |= sparse
	}
	if !slices.ContainsFunc(r.X.Value, func(v float64) bool { return float64(float32(v)) != v }) {
		head |= isFloat32
	}
	if r.Weight != 1 {
		head |= weighted
	}
	if b = appendFloat(binary.AppendUvarint(b, head), r.Y); r.Weight != 1 {
		b = appendFloat(b, r.Weight)
	}
	last := 0
	for _, index := range r.X.Index {
		b, last = binary.AppendUvarint(b, uint64(index-last)), index
	}
	for _, value := range r.X.Value {
		if head&isFloat32 != 0 {
			b = binary.LittleEndian.AppendUint32(b, math.Float32bits(float32(value)))
		} else {
			b = appendFloat(b, value)
		}
	}
	if f.pending, f.rows, f.bytes = b, f.rows+1, f.bytes+r.Bytes(); f.rows == blockRows || f.bytes >= f.blockBytes {
		return f.Flush()
	}
	return nil
}

func appendFloat(b []byte, value float64) []byte {
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(value))
}

func decodeFloat(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) }

// Flush ends the current block.
func (f *File) Flush() error {
	if f.rows == 0 {
		return nil
	}
	if _, err := f.temp.Write(f.pending); err != nil {
		return WrapError(err)
	}
	f.ends, f.firstRows = append(f.ends, f.ends[f.Len()]+int64(len(f.pending))), append(f.firstRows, f.firstRows[f.Len()]+f.rows)
	f.MaxBlockRows, f.MaxBlockValueBytes = max(f.MaxBlockRows, f.rows), max(f.MaxBlockValueBytes, f.bytes)
	f.pending, f.rows, f.bytes = f.pending[:0], 0, 0
	return nil
}

type scratch struct {
	encoded, selected []byte
	index             []int
	values            []float64
}

// Read visits the rows of a block, with their numbers in the file. A row is valid only during its visit.
func (f *File) Read(block int, visit func(rowIndex int, r Row) error) error {
	s := buffer.Get[scratch]()
	defer buffer.Put(s)
	encoded, err := f.readBlock(block, s)
	for rowIndex := f.firstRows[block]; len(encoded) > 0 && err == nil; rowIndex++ {
		var row Row
		row, encoded = s.decodeRow(encoded)
		err = visit(rowIndex, row)
	}
	return err
}

func (f *File) readBlock(block int, s *scratch) ([]byte, error) {
	encoded := buffer.Resize(&s.encoded, int(f.ends[block+1]-f.ends[block]))
	_, err := f.temp.ReadAt(encoded, f.ends[block])
	return encoded, err
}

// decodeRow decodes the row at the start of b into s, and returns the bytes after it.
func (s *scratch) decodeRow(b []byte) (row Row, rest []byte) {
	head, size := binary.Uvarint(b)
	r := Row{data.Vector{Value: buffer.Resize(&s.values, int(head>>flagBits))}, decodeFloat(b[size:]), 1}
	if b = b[size+8:]; head&weighted != 0 {
		r.Weight, b = decodeFloat(b), b[8:]
	}
	if head&sparse != 0 {
		r.X.Index = buffer.Resize(&s.index, len(r.X.Value))
	}
	last := 0
	for k := range r.X.Index {
		step, size := binary.Uvarint(b)
		last, b = last+int(step), b[size:]
		r.X.Index[k] = last
	}
	for k := range r.X.Value {
		if head&isFloat32 != 0 {
			r.X.Value[k], b = float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), b[4:]
		} else {
			r.X.Value[k], b = decodeFloat(b), b[8:]
		}
	}
	return r, b
}

// measureRow returns the target and the length of the row at the start of b, without decoding its features.
func measureRow(b []byte) (y float64, length int) {
	head, length := binary.Uvarint(b)
	y, length = decodeFloat(b[length:]), length+8
	if head&weighted != 0 {
		length += 8
	}
	valueCount := int(head >> flagBits)
	for remaining := valueCount; head&sparse != 0 && remaining > 0; length++ {
		if b[length] < 0x80 { // the last byte of a varint
			remaining--
		}
	}
	if head&isFloat32 != 0 {
		return y, length + 4*valueCount
	}
	return y, length + 8*valueCount
}
