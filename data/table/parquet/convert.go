package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/big"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
)

// A converter adds a value, which is not null, to a table.
type converter func(*table.Builder, parquet.Value) error

const day = 24 * time.Hour

// getTick returns the unit of a duration or a time of day, and 0 for any other type.
func getTick(t parquet.Type, a annotation) time.Duration {
	if t.Kind() != parquet.Int32 && t.Kind() != parquet.Int64 {
		return 0
	}
	if logical := t.LogicalType(); logical != nil {
		if clock, ok := logical.Value.(*format.TimeType); ok {
			return clock.Unit.Value.Duration()
		}
	}
	return a.tick
}

func newConverter(t parquet.Type, a annotation) converter {
	if tick := getTick(t, a); tick != 0 && a.isDuration {
		return func(b *table.Builder, v parquet.Value) error {
			b.Number(batch.ConvertToSeconds(integer(v), tick))
			return nil
		}
	} else if tick != 0 {
		return func(b *table.Builder, v parquet.Value) error {
			b.TimeOfDay(time.Duration(integer(v)) * tick)
			return nil
		}
	}
	if logical := t.LogicalType(); logical != nil {
		if c := newLogicalConverter(logical.Value, t.Kind()); c != nil {
			return c
		}
	}
	if converted := t.ConvertedType(); converted != nil && *converted == deprecated.Interval {
		return addInterval
	}
	switch t.Kind() {
	case parquet.Boolean:
		return func(b *table.Builder, v parquet.Value) error { b.Bool(v.Boolean()); return nil }
	case parquet.Int32, parquet.Int64:
		return func(b *table.Builder, v parquet.Value) error { b.Integer(integer(v)); return nil }
	case parquet.Float:
		return func(b *table.Builder, v parquet.Value) error { b.Number(float64(v.Float())); return nil }
	case parquet.Double:
		return func(b *table.Builder, v parquet.Value) error { b.Number(v.Double()); return nil }
	case parquet.Int96:
		return addInt96
	default:
		return addBytes
	}
}

// newLogicalConverter returns nil where the physical type says enough.
func newLogicalConverter(logical format.LogicalTypeValue, kind parquet.Kind) converter {
	switch t := logical.(type) {
	case *format.DateType:
		return newTimeConverter(day)
	case *format.TimestampType:
		return newTimeConverter(t.Unit.Value.Duration())
	case *format.DecimalType:
		return func(b *table.Builder, v parquet.Value) error {
			if text := unscaled(v).String(); t.Scale == 0 {
				batch.AddNumber(b, text)
			} else {
				batch.AddNumber(b, fmt.Sprintf("%se%d", text, -t.Scale))
			}
			return nil
		}
	case *format.Float16Type:
		return func(b *table.Builder, v parquet.Value) error {
			b.Number(float64(float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32()))
			return nil
		}
	case *format.IntType:
		if !t.IsSigned && kind == parquet.Int32 {
			return func(b *table.Builder, v parquet.Value) error { b.Unsigned(uint64(v.Uint32())); return nil }
		} else if !t.IsSigned {
			return func(b *table.Builder, v parquet.Value) error { b.Unsigned(v.Uint64()); return nil }
		}
	}
	return nil
}

func newTimeConverter(tick time.Duration) converter {
	return func(b *table.Builder, v parquet.Value) error {
		b.Time(batch.ConvertToTime(integer(v), tick))
		return nil
	}
}

func addInt96(b *table.Builder, v parquet.Value) error {
	const julianDayOf1970 = 2440588
	words := v.Int96()
	b.Time(time.Unix((int64(words[2])-julianDayOf1970)*86400, int64(words[1])<<32|int64(words[0])))
	return nil
}

// addInterval adds months of 30 days, days and milliseconds as seconds.
func addInterval(b *table.Builder, v parquet.Value) error {
	word := func(index int) int64 { return int64(binary.LittleEndian.Uint32(v.ByteArray()[4*index:])) }
	b.Number(batch.ConvertToSeconds((30*word(0)+word(1))*day.Milliseconds()+word(2), time.Millisecond))
	return nil
}

func addBytes(b *table.Builder, v parquet.Value) error {
	if !utf8.Valid(v.ByteArray()) {
		return b.String("0x" + hex.EncodeToString(v.ByteArray()))
	}
	return b.String(string(v.ByteArray()))
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

// unscaled returns the digits of a decimal, which are an integer or big-endian bytes in two's complement.
func unscaled(v parquet.Value) *big.Int {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return big.NewInt(integer(v))
	}
	digits := v.ByteArray()
	n := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(digits))))
	}
	return n
}
