package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"golang.org/x/text/encoding/charmap"
)

// maxHeaderBytes is the limit on the length of a header.
const maxHeaderBytes = 1 << 20

// header describes an array. See numpy.lib.format for the specification.
type header struct {
	descr        any
	fortranOrder bool
	shape        []int
}

func readHeader(r io.Reader) (h header, err error) {
	text, err := readHeaderText(r)
	if err != nil {
		return h, fmt.Errorf("reading the NumPy header: %w", err)
	}
	literal, err := parseLiteral(text)
	if err != nil {
		return h, fmt.Errorf("the NumPy header is corrupt: %w", err)
	}
	dict, _ := literal.(map[string]any)
	shape, hasShape := dict["shape"].(tuple)
	fortranOrder, hasOrder := dict["fortran_order"].(bool)
	if len(dict) != 3 || !hasShape || !hasOrder || dict["descr"] == nil {
		return h, errors.New("the NumPy header is corrupt: expected a dict with descr, a boolean fortran_order and a tuple shape")
	}
	h = header{descr: dict["descr"], fortranOrder: fortranOrder}
	for _, item := range shape {
		length, isInteger := item.(int64)
		if !isInteger || length < 0 || length > math.MaxInt {
			return h, fmt.Errorf("the shape %v is impossible", shape)
		}
		h.shape = append(h.shape, int(length))
	}
	return h, nil
}

func readHeaderText(r io.Reader) (string, error) {
	const magic = "\x93NUMPY"
	var prefix [len(magic) + 2]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return "", err
	}
	version := prefix[len(magic)]
	if string(prefix[:len(magic)]) != magic || version < 1 || version > 3 {
		return "", fmt.Errorf("expected the signature of format version 1, 2 or 3, got %q", prefix)
	}
	var length [4]byte // Version 1 has only the two low bytes.
	if _, err := io.ReadFull(r, length[:2*min(version, 2)]); err != nil {
		return "", err
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > maxHeaderBytes {
		return "", fmt.Errorf("it is longer than the limit of %d MiB", maxHeaderBytes>>20)
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(r, text); err != nil || version == 3 {
		return string(text), err
	}
	return charmap.ISO8859_1.NewDecoder().String(string(text))
}
