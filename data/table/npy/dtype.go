package npy

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/x448/float16"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// A converter adds an element, given as its bytes, to a table.
type converter func(*table.Builder, []byte) error

// field is a scalar within an element of the array. Only those of a structured dtype have names.
type field struct {
	name         string
	offset, size int
	add          converter
}

var errRowSize = fmt.Errorf("the row is longer than the limit of %d MiB", input.MaxRecord>>20)

// parseDescr returns the fields of a dtype, and the size of an element in bytes.
func parseDescr(descr any) (fields []field, size int, err error) {
	items, structured := descr.([]any)
	if !structured {
		items = []any{tuple{"", descr}}
	}
	for _, item := range items {
		var name, dtype string
		if pair, _ := item.(tuple); len(pair) == 2 {
			name, _ = pair[0].(string)
			dtype, _ = pair[1].(string)
		}
		f := field{name: name, offset: size}
		f.size, f.add = parseScalar(dtype)
		isPadding := structured && name == "" && strings.HasPrefix(dtype, "|V")
		if f.size <= 0 || f.add == nil && !isPadding {
			return nil, 0, fmt.Errorf("the array holds %s, not plain numbers, strings or dates: convert it with astype(float) or astype(str)",
				input.Quote(cmp.Or(dtype, "nested fields")))
		}
		if size += f.size; size > input.MaxRecord {
			return nil, 0, errRowSize
		}
		if !isPadding {
			fields = append(fields, f)
		}
	}
	return fields, size, nil
}

// expandAlias returns the kind and size for a dtype's name or character code, such as "f8" for "float64" or "d".
func expandAlias(dtype string) string {
	for _, kind := range []string{"int", "uint", "float"} {
		if suffix, found := strings.CutPrefix(dtype, kind); found {
			bits, _ := strconv.Atoi(cmp.Or(suffix, "64"))
			return kind[:1] + strconv.Itoa(bits/8)
		}
	}
	return cmp.Or(map[string]string{
		"?": "b1", "bool": "b1", "b": "i1", "B": "u1", "h": "i2", "H": "u2", "i": "i4", "I": "u4", "l": "i8", "L": "u8",
		"q": "i8", "Q": "u8", "e": "f2", "half": "f2", "f": "f4", "single": "f4", "d": "f8", "double": "f8",
	}[dtype], dtype)
}

// parseScalar returns the size of a dtype in bytes, and its converter, which is nil if the dtype is unsupported.
func parseScalar(dtype string) (size int, add converter) {
	var order binary.ByteOrder = binary.LittleEndian
	if strings.HasPrefix(dtype, ">") {
		order = binary.BigEndian
	}
	dtype, unit, _ := strings.Cut(expandAlias(strings.TrimLeft(dtype, "<>|=")), "[")
	if dtype == "" {
		return 0, nil
	}
	if size, _ = strconv.Atoi(dtype[1:]); size <= 0 || size > input.MaxRecord {
		return 0, nil
	}
	switch dtype[0] {
	case 'S':
		return size, func(b *table.Builder, element []byte) error {
			return b.String(string(bytes.TrimRight(element, "\x00")))
		}
	case 'U':
		return 4 * size, func(b *table.Builder, element []byte) error {
			runes := make([]rune, len(element)/4)
			for i := range runes {
				runes[i] = rune(order.Uint32(element[4*i:]))
			}
			return b.String(strings.TrimRight(string(runes), "\x00"))
		}
	}
	if dtype == "M8" || dtype == "m8" {
		return size, newTimeConverter(order, strings.TrimSuffix(unit, "]"), dtype == "m8")
	}
	return size, newNumberConverter(order, dtype)
}

func newNumberConverter(order binary.ByteOrder, dtype string) converter {
	switch dtype {
	case "b1":
		return func(b *table.Builder, e []byte) error { b.Number(float64(min(e[0], 1))); return nil }
	case "u1":
		return func(b *table.Builder, e []byte) error { b.Number(float64(e[0])); return nil }
	case "u2":
		return func(b *table.Builder, e []byte) error { b.Number(float64(order.Uint16(e))); return nil }
	case "u4":
		return func(b *table.Builder, e []byte) error { b.Number(float64(order.Uint32(e))); return nil }
	case "u8":
		return func(b *table.Builder, e []byte) error { b.Unsigned(order.Uint64(e)); return nil }
	case "i1":
		return func(b *table.Builder, e []byte) error { b.Number(float64(int8(e[0]))); return nil }
	case "i2":
		return func(b *table.Builder, e []byte) error { b.Number(float64(int16(order.Uint16(e)))); return nil }
	case "i4":
		return func(b *table.Builder, e []byte) error { b.Number(float64(int32(order.Uint32(e)))); return nil }
	case "i8":
		return func(b *table.Builder, e []byte) error { b.Integer(int64(order.Uint64(e))); return nil }
	case "f2":
		return func(b *table.Builder, e []byte) error {
			b.Number(float64(float16.Frombits(order.Uint16(e)).Float32()))
			return nil
		}
	case "f4":
		return func(b *table.Builder, e []byte) error {
			b.Number(float64(math.Float32frombits(order.Uint32(e))))
			return nil
		}
	case "f8":
		return func(b *table.Builder, e []byte) error { b.Number(math.Float64frombits(order.Uint64(e))); return nil }
	}
	return nil
}

// newTimeConverter converts datetime64 to instants, and timedelta64 to seconds. It returns nil for an unsupported unit.
func newTimeConverter(order binary.ByteOrder, unit string, isDuration bool) converter {
	tick := map[string]time.Duration{
		"W": 7 * 24 * time.Hour, "D": 24 * time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second,
		"ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond,
	}[unit]
	months := map[string]int{"Y": 12, "M": 1}[unit]
	if tick == 0 && (months == 0 || isDuration) {
		return nil
	}
	return func(b *table.Builder, element []byte) error {
		switch count := int64(order.Uint64(element)); {
		case count == math.MinInt64: // NaT
			b.Missing()
		case isDuration:
			b.Number(batch.ConvertToSeconds(count, tick))
		case months > 0:
			b.Time(time.Unix(0, 0).UTC().AddDate(0, months*int(count), 0))
		default:
			b.Time(batch.ConvertToTime(count, tick))
		}
		return nil
	}
}
