package spill

import (
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
)

// cachedBlocks is the size of a [Selection]'s cache, as a multiple of the file's block size.
const cachedBlocks = 4

// Selection is the rows of a [File] that have one of a few targets, such as those of a pair of classes. It caches them,
// so that only a solver's first pass scans the rows of all the other classes. It is safe for concurrent use.
type Selection struct {
	file    *File
	targets []float64
	// cache holds the selected rows of each block, each preceded by its number as a varint.
	cache       []atomic.Pointer[[]byte]
	cachedBytes atomic.Int64
}

// Select returns the rows of a flushed file whose Y is one of targets.
func (f *File) Select(targets []float64) *Selection {
	return &Selection{file: f, targets: targets, cache: make([]atomic.Pointer[[]byte], f.Len())}
}

// Read is [File.Read] for the selected rows.
func (s *Selection) Read(block int, visit func(rowIndex int, r Row) error) error {
	work := buffer.Get[scratch]()
	defer buffer.Put(work)
	encoded, err := s.loadBlock(block, work)
	for len(encoded) > 0 && err == nil {
		rowIndex, length := binary.Uvarint(encoded)
		var row Row
		row, encoded = work.decodeRow(encoded[length:])
		err = visit(int(rowIndex), row)
	}
	return err
}

func (s *Selection) loadBlock(block int, work *scratch) ([]byte, error) {
	if cached := s.cache[block].Load(); cached != nil {
		return *cached, nil
	}
	encoded, err := s.file.readBlock(block, work)
	if err != nil {
		return nil, err
	}
	work.selected = work.selected[:0]
	for rowIndex := s.file.firstRows[block]; len(encoded) > 0; rowIndex++ {
		y, length := measureRow(encoded)
		if slices.Contains(s.targets, y) {
			work.selected = append(binary.AppendUvarint(work.selected, uint64(rowIndex)), encoded[:length]...)
		}
		encoded = encoded[length:]
	}
	if s.cachedBytes.Add(int64(len(work.selected))) <= cachedBlocks*int64(s.file.blockBytes) {
		s.cache[block].Store(new(slices.Clone(work.selected)))
	}
	return work.selected, nil
}
