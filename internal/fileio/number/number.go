// Package number converts between decimal text and float64.
package number

import (
	"math"
	"strconv"
	"strings"
)

var powersOfTen = [...]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// Parse returns the value of s, and whether all of s is a decimal number that float64 can hold.
func Parse[Text string | []byte](s Text) (float64, bool) {
	value, length := Prefix(s)
	return value, length > 0 && length == len(s)
}

// Prefix returns the correctly rounded value of the decimal number that s starts with, and its length. The length is
// 0 if there is no such number or it is too large. NaN, infinities and hexadecimal are not decimal numbers.
func Prefix[Text string | []byte](s Text) (value float64, length int) {
	value, length, _ = Scan(s)
	return
}

// Scan is [Prefix] that also returns the number of digits after the decimal point. That is -1 if the number has an
// exponent, or more digits than float64 holds exactly.
func Scan[Text string | []byte](s Text) (value float64, length, decimals int) {
	i, sign := 0, uint64(0)
	if len(s) > 0 {
		// Signs are unpredictable, so this is written to compile without branches.
		if s[0] == '-' {
			sign = 1
		}
		if s[0] == '+' {
			i = 1
		}
		i += int(sign)
	}
	start, mantissa := i, uint64(0)
	for ; i < len(s) && s[i]-'0' <= 9; i++ {
		mantissa = mantissa*10 + uint64(s[i]-'0')
	}
	digits := i - start
	if i < len(s) && s[i] == '.' {
		i++
		for start = i; i < len(s) && s[i]-'0' <= 9; i++ {
			mantissa = mantissa*10 + uint64(s[i]-'0')
		}
		decimals = i - start
	}
	if digits+decimals == 0 {
		return 0, 0, 0
	}
	if digits+decimals >= len(powersOfTen) || mantissa > 1<<53 || i < len(s) && s[i]|0x20 == 'e' {
		value, length = parseSlowPath(s, i)
		return value, length, -1
	}
	// Both operands are exact, so the one rounding in the division is the right one (Clinger, 1990).
	value = float64(int64(mantissa))
	if decimals > 0 {
		value /= powersOfTen[decimals]
	}
	return math.Float64frombits(math.Float64bits(value) | sign<<63), i, decimals
}

// parseSlowPath converts a number whose mantissa ends at s[end].
func parseSlowPath[Text string | []byte](s Text, end int) (float64, int) {
	if i := end + 1; i < len(s) && s[end]|0x20 == 'e' {
		if s[i] == '-' || s[i] == '+' {
			i++
		}
		for ; i < len(s) && s[i]-'0' <= 9; i++ {
			end = i + 1
		}
	}
	value, err := strconv.ParseFloat(string(s[:end]), 64)
	if err != nil {
		return 0, 0
	}
	return value, end
}

// MaxExactInteger is the largest integer up to which float64 holds every one.
const MaxExactInteger = 1 << 53

// IsLongInteger reports whether text is an integer beyond [MaxExactInteger], or one of more than 19 digits.
func IsLongInteger(text string) bool {
	const limit = "9007199254740992"
	if text = strings.TrimPrefix(text, "-"); len(text) < len(limit) || strings.TrimLeft(text, "0123456789") != "" {
		return false
	}
	digits := strings.TrimLeft(text, "0")
	return len(text) >= len(powersOfTen) || len(digits) > len(limit) || len(digits) == len(limit) && digits > limit
}

// Append appends the shortest text that identifies x. Integers below 2⁵³ have no exponent.
func Append(text []byte, x float64) []byte {
	if math.Abs(x) < 1<<53 && x == math.Trunc(x) {
		return strconv.AppendInt(text, int64(x), 10)
	}
	return strconv.AppendFloat(text, x, 'g', -1, 64)
}

// Format returns the text that Append appends.
func Format(x float64) string { return string(Append(nil, x)) }
