package modelfile

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"path"
	"slices"
	"unsafe"

	"github.com/mercer-ml/mercer/internal/modelspec"
)

// arrayInfo describes one array of a model file.
type arrayInfo struct {
	Name  string      `json:"name"`
	Type  elementType `json:"type"`
	Count int64       `json:"count"`
}

// elementType is how an array stores its numbers. Each array gets the narrowest that loses nothing.
type elementType string

const (
	typeBit     elementType = "bit"
	typeUint8   elementType = "uint8"
	typeUint16  elementType = "uint16"
	typeUint32  elementType = "uint32"
	typeInt64   elementType = "int64"
	typeFloat32 elementType = "float32"
	typeFloat64 elementType = "float64"
)

// bits returns 0 for an unknown type.
func (t elementType) bits() int64 {
	switch t {
	case typeBit:
		return 1
	case typeUint8:
		return 8
	case typeUint16:
		return 16
	case typeUint32, typeFloat32:
		return 32
	case typeInt64, typeFloat64:
		return 64
	}
	return 0
}

func (a arrayInfo) size() int64 { return (a.Count*a.Type.bits() + 7) / 8 }

func totalSize(arrays []arrayInfo) (total int64, err error) {
	const maxSize = 1 << 50
	for _, a := range arrays {
		if a.Type.bits() == 0 {
			return 0, fmt.Errorf("the array %q has the unknown type %q", a.Name, a.Type)
		}
		if total += a.size(); a.Count < 0 || a.Count > maxSize || total > maxSize {
			return 0, fmt.Errorf("the array %q can't have %d entries", a.Name, a.Count)
		}
	}
	return total, nil
}

type element interface{ int | float64 | byte }

// pendingArray is an array that has not been written yet.
type pendingArray struct {
	arrayInfo
	write func(*fileWriter)
}

func arrayOf[E element](name string, values []E) pendingArray {
	return arrayOfParts(name, 1, func(int) []E { return values })
}

// arrayOfParts joins the parts without copying them.
func arrayOfParts[E element](name string, count int, part func(i int) []E) pendingArray {
	const chunkLength = 8192
	chunks := func(yield func([]E) bool) {
		for i := range count {
			for chunk := range slices.Chunk(part(i), chunkLength) {
				if !yield(chunk) {
					return
				}
			}
		}
	}
	info := arrayInfo{Name: name, Type: selectElementType(chunks)}
	for i := range count {
		info.Count += int64(len(part(i)))
	}
	return pendingArray{info, func(out *fileWriter) {
		var pendingBits []E // bits that don't yet fill a byte
		for chunk := range chunks {
			if info.Type == typeBit {
				pendingBits = append(pendingBits, chunk...)
				fullBits := len(pendingBits) &^ 7
				out.pending = appendElements(out.pending, typeBit, pendingBits[:fullBits])
				pendingBits = append(pendingBits[:0], pendingBits[fullBits:]...)
			} else {
				out.pending = appendElements(out.pending, info.Type, chunk)
			}
			if len(out.pending) >= 8*chunkLength {
				out.flush()
			}
		}
		out.pending = appendElements(out.pending, typeBit, pendingBits)
	}}
}

func selectElementType[E element](chunks iter.Seq[[]E]) elementType {
	var used, changed uint64
	for chunk := range chunks {
		for _, value := range chunk {
			integer := uint32(int64(value))
			used |= uint64(integer)
			changed |= math.Float64bits(float64(integer)) ^ math.Float64bits(float64(value)) // −0 is not an integer
		}
		if changed != 0 {
			return selectSignedType(chunks)
		}
	}
	switch {
	case used <= 1:
		return typeBit
	case used <= math.MaxUint8:
		return typeUint8
	case used <= math.MaxUint16:
		return typeUint16
	}
	return typeUint32
}

func selectSignedType[E element](chunks iter.Seq[[]E]) elementType {
	if _, isInteger := any(E(0)).(int); isInteger {
		return typeInt64
	}
	for chunk := range chunks {
		if slices.ContainsFunc(chunk, func(value E) bool { return E(float32(value)) != value }) {
			return typeFloat64
		}
	}
	return typeFloat32
}

func appendElements[E element](b []byte, t elementType, values []E) []byte {
	start, size := len(b), int(arrayInfo{Type: t, Count: int64(len(values))}.size())
	b = append(b, make([]byte, size)...)
	out := b[start:]
	switch t {
	case typeBit:
		for i, value := range values {
			out[i>>3] |= byte(value) << (i & 7)
		}
	case typeUint8:
		for i, value := range values {
			out[i] = byte(value)
		}
	case typeUint16:
		for i, value := range values {
			binary.LittleEndian.PutUint16(out[2*i:], uint16(value))
		}
	case typeUint32:
		for i, value := range values {
			binary.LittleEndian.PutUint32(out[4*i:], uint32(value))
		}
	case typeInt64:
		for i, value := range values {
			binary.LittleEndian.PutUint64(out[8*i:], uint64(value))
		}
	case typeFloat32:
		for i, value := range values {
			binary.LittleEndian.PutUint32(out[4*i:], math.Float32bits(float32(value)))
		}
	case typeFloat64:
		for i, value := range values {
			binary.LittleEndian.PutUint64(out[8*i:], math.Float64bits(float64(value)))
		}
	}
	return b
}

// storedArray is an array as a file holds it.
type storedArray struct {
	arrayInfo
	content []byte
}

// storedArrays are found by name. One that is absent is empty.
type storedArrays map[string]storedArray

// checkCounts rejects impossible element counts before the decoded arrays are allocated.
func (a storedArrays) checkCounts(vectors int) error {
	const maxFunctions = modelspec.MaxClasses * (modelspec.MaxClasses - 1) / 2
	distinct := func(name string) int64 { return 1 << min(a[name].Type.bits(), 62) }
	for _, limit := range []struct {
		name     string
		maxCount int64
	}{
		{"rows", int64(vectors)}, {"functions.length", maxFunctions}, {"functions.bias", maxFunctions},
		{"shifted.feature", distinct("shifted.feature")}, {"scaled.feature", distinct("scaled.feature")},
	} {
		if count := a[limit.name].Count; count > max(0, limit.maxCount) {
			return fmt.Errorf("the array %q can't have %d entries", limit.name, count)
		}
	}
	return nil
}

// decodedBytes estimates the memory that decoding an array allocates in addition to its content.
func (a arrayInfo) decodedBytes() int64 {
	var bytesPerElement int64
	if a.Type != typeFloat64 {
		bytesPerElement = 8
	}
	switch path.Base(a.Name) {
	case "vectors.length":
		bytesPerElement += 8 // the row's offset
	case "functions.length":
		bytesPerElement += 72 // the Function, its offset and its bias
	case "shifted.feature", "scaled.feature":
		bytesPerElement += 64 // the FeatureMap, in a slice that grows
	}
	return bytesPerElement * a.Count
}

// elements decodes an array, and returns nil for an absent one. It decodes float64 values in place, so that a large
// model is not held twice, and must therefore be called only once for each array.
func elements[E element](a storedArray) []E {
	if a.Type == "" {
		return nil
	}
	var values []E
	in := a.content
	if _, isFloat := any(E(0)).(float64); isFloat && a.Type == typeFloat64 {
		values = unsafe.Slice((*E)(unsafe.Pointer(unsafe.SliceData(in))), a.Count) // readBytes aligns the content.
	} else {
		values = make([]E, a.Count)
	}
	switch a.Type {
	case typeBit:
		for i := range values {
			values[i] = E(in[i>>3] >> (i & 7) & 1)
		}
	case typeUint8:
		for i := range values {
			values[i] = E(in[i])
		}
	case typeUint16:
		for i := range values {
			values[i] = E(binary.LittleEndian.Uint16(in[2*i:]))
		}
	case typeUint32:
		for i := range values {
			values[i] = E(binary.LittleEndian.Uint32(in[4*i:]))
		}
	case typeInt64:
		for i := range values {
			values[i] = E(int64(binary.LittleEndian.Uint64(in[8*i:])))
		}
	case typeFloat32:
		for i := range values {
			values[i] = E(math.Float32frombits(binary.LittleEndian.Uint32(in[4*i:])))
		}
	case typeFloat64:
		for i := range values {
			values[i] = E(math.Float64frombits(binary.LittleEndian.Uint64(in[8*i:])))
		}
	}
	return values
}

// startsOf returns where each of the parts with the given lengths starts, and then their total, which it checks.
func startsOf(lengths storedArray, total int) ([]int, error) {
	starts := make([]int, 1, lengths.Count+1)
	for i, length := range elements[int](lengths) {
		if length < 0 || length > total-starts[i] {
			break
		}
		starts = append(starts, starts[i]+length)
	}
	if last := len(starts) - 1; int64(last) != lengths.Count || starts[last] != total {
		return nil, fmt.Errorf("the array %q does not add up to %d", lengths.Name, total)
	}
	return starts, nil
}
