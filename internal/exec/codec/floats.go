package codec

import (
	"encoding/binary"
	"math"
	"slices"
)

// Floats are many numbers, which are encoded in bulk: a byte gives their width, which is 4 if that loses nothing.
type Floats []float64

// MarshalBinary implements encoding.BinaryMarshaler.
func (f Floats) MarshalBinary() ([]byte, error) {
	if slices.ContainsFunc(f, func(x float64) bool { return float64(float32(x)) != x }) {
		return binary.Append([]byte{8}, binary.LittleEndian, []float64(f))
	}
	b := append(make([]byte, 0, 1+4*len(f)), 4)
	for _, x := range f {
		b = binary.LittleEndian.AppendUint32(b, math.Float32bits(float32(x)))
	}
	return b, nil
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler. No numbers come back as nil.
func (f *Floats) UnmarshalBinary(b []byte) error {
	if len(b) == 0 || b[0] != 4 && b[0] != 8 || (len(b)-1)%int(b[0]) != 0 {
		return ErrCorrupt
	}
	width, b := int(b[0]), b[1:]
	values := slices.Grow(Floats(nil), len(b)/width)
	for ; len(b) > 0; b = b[width:] {
		if width == 4 {
			values = append(values, float64(math.Float32frombits(binary.LittleEndian.Uint32(b))))
		} else {
			values = append(values, math.Float64frombits(binary.LittleEndian.Uint64(b)))
		}
	}
	*f = values
	return nil
}
