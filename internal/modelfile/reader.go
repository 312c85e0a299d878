package modelfile

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"unsafe"

	"github.com/mercer-ml/mercer/internal/compute/memlimit"
)

// fileReader reads the checksummed sections of a model file. It checks each against the process's memory limit before
// it allocates.
type fileReader struct {
	r        io.Reader
	fileSize int64 // or 0 for a stream
	checksum uint32
}

const (
	// A buffer for a stream starts with at maxCount initialBufferBytes, and grows by bufferGrowth each time it is full.
	initialBufferBytes = 64 << 10
	bufferGrowth       = 8
	// headerExpansion bounds the memory of a decoded header as a multiple of its JSON text.
	headerExpansion = 6
	loadOperation   = "loading the model"
)

// readBytes returns the next size bytes, aligned for float64. It allocates in proportion to the bytes that the input
// has, not to a size that the file only declares.
func (f *fileReader) readBytes(size int64) (content []byte, err error) {
	for filled := int64(0); filled < size && err == nil; filled = int64(len(content)) {
		capacity := size
		for capacity > max(initialBufferBytes, f.fileSize, bufferGrowth*filled) {
			capacity = (capacity + bufferGrowth - 1) / bufferGrowth
		}
		if capacity > math.MaxInt-8 {
			return content, fmt.Errorf("an array of %d bytes exceeds the address space", size)
		}
		words := make([]uint64, (capacity+7)/8)
		grown := unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), capacity)
		copy(grown, content)
		var count int
		count, err = io.ReadFull(f.r, grown[filled:])
		content = grown[:int(filled)+count]
	}
	if err == io.EOF || err == io.ErrUnexpectedEOF { // A decompressor's wrapped error has its own message.
		err = errTruncated
	}
	f.checksum = crc32.Update(f.checksum, crc32.IEEETable, content)
	return content, err
}

// verifyChecksum reads the checksum that ends a section.
func (f *fileReader) verifyChecksum(section string) error {
	computed := f.checksum
	stored, err := f.readBytes(checksumSize)
	if f.checksum = 0; err == nil && binary.LittleEndian.Uint32(stored) != computed {
		return corruptError(fmt.Errorf("the checksum of its %s is wrong", section))
	}
	return err
}

func incompleteSectionError(cause error, section string, actualSize, expectedSize int64) error {
	return fmt.Errorf("%w: it has %d of the %d bytes of its %s", cause, actualSize, expectedSize, section)
}

func (f *fileReader) readHeaderText(size int64) ([]byte, error) {
	if err := memlimit.CheckAllocation(loadOperation, headerExpansion*size); err != nil {
		return nil, err
	}
	text, err := f.readBytes(size)
	if err != nil {
		return nil, incompleteSectionError(err, "header", int64(len(text)), size)
	}
	return text, f.verifyChecksum("header")
}

func (f *fileReader) readArrays(infos []arrayInfo) (storedArrays, error) {
	size, err := totalSize(infos)
	if err != nil {
		return nil, corruptError(err)
	}
	requiredBytes := size
	if f.fileSize == 0 {
		requiredBytes += size / (bufferGrowth - 1)
	}
	for _, info := range infos {
		requiredBytes += info.decodedBytes()
	}
	if err := memlimit.CheckAllocation(loadOperation, requiredBytes); err != nil {
		return nil, err
	}
	arrays, bytesRead := storedArrays{}, int64(0)
	for _, info := range infos {
		content, err := f.readBytes(info.size())
		if bytesRead += int64(len(content)); err != nil {
			return nil, incompleteSectionError(err, "arrays", bytesRead, size)
		}
		arrays[info.Name] = storedArray{info, content}
	}
	return arrays, f.verifyChecksum("arrays")
}
