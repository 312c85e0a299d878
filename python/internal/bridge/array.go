package bridge

import (
	"fmt"
	"unsafe"
)

// array is an aligned NumPy array in native byte order. Its memory is the caller's, and is only read.
type array struct {
	Address uintptr `json:"address"`
	// Type is NumPy's kind and size, such as "f8".
	Type  string `json:"type"`
	Shape []int  `json:"shape"`
	// Strides are in bytes, and nil if the array is contiguous in C order.
	Strides []int `json:"strides"`
}

func (a *array) getPointer() unsafe.Pointer {
	return unsafe.Pointer(a.Address) //nolint:govet // The address is of memory outside Go's heap, which never moves.
}

// view returns the elements of a contiguous array, without copying them. It returns nil if a is nil.
func view[T any](a *array, typeName string) []T {
	if a == nil {
		return nil
	} else if a.Type != typeName || a.Strides != nil {
		panic(fmt.Sprintf("expected a contiguous array of type %s, got type %s with strides %v", typeName, a.Type, a.Strides))
	}
	size := 1
	for _, length := range a.Shape {
		size *= length
	}
	return unsafe.Slice((*T)(a.getPointer()), size)
}

func (a *array) viewFloats() []float64 { return view[float64](a, "f8") }
func (a *array) viewBytes() []byte     { return view[byte](a, "u1") }
func (a *array) viewIntegers() []int64 { return view[int64](a, "i8") }

// convertInto sets dst to the elements from start on of a one-dimensional array, plus offset.
func convertInto[T int | float64](dst []T, a *array, start int, offset T) {
	switch a.Type {
	case "i4":
		addConverted(dst, view[int32](a, "i4")[start:], offset)
	case "i8":
		addConverted(dst, a.viewIntegers()[start:], offset)
	default:
		addConverted(dst, view[float32](a, "f4")[start:], offset)
	}
}

func addConverted[T int | float64, S int32 | int64 | float32](dst []T, source []S, offset T) {
	for i, value := range source[:len(dst)] {
		dst[i] = T(value) + offset
	}
}

// gatherRows copies rows lo to hi of a two-dimensional array of T to dst, in C order.
func gatherRows[T float32 | float64](dst []float64, a *array, lo, hi int) {
	width, size := a.Shape[1], int(unsafe.Sizeof(T(0)))
	rowStride, columnStride := width*size, size
	if a.Strides != nil {
		rowStride, columnStride = a.Strides[0], a.Strides[1]
	}
	if columnStride == size {
		for row := lo; row < hi; row++ {
			out := dst[(row-lo)*width:][:width]
			for column, value := range unsafe.Slice((*T)(unsafe.Add(a.getPointer(), row*rowStride)), width) {
				out[column] = float64(value)
			}
		}
		return
	}
	const tileWidth = 16 // The cache lines of so many columns serve the following rows.
	for first := 0; first < width; first += tileWidth {
		for row := lo; row < hi; row++ {
			out := dst[(row-lo)*width:][first:min(width, first+tileWidth)]
			for k := range out {
				out[k] = float64(*(*T)(unsafe.Add(a.getPointer(), row*rowStride+(first+k)*columnStride)))
			}
		}
	}
}
