package number

import (
	"fmt"
	"strconv"
)

// IsFinite reports whether value is neither infinite nor NaN.
func IsFinite(value float64) bool { return value-value == 0 }

// AllFinite reports whether every value is finite.
func AllFinite[T float32 | float64](values []T) bool {
	var sum, otherSum T // Two sums hide the latency of an addition.
	for ; len(values) >= 4; values = values[4:] {
		sum, otherSum = sum+(values[0]*0+values[1]*0), otherSum+(values[2]*0+values[3]*0)
	}
	for _, value := range values {
		sum += value * 0
	}
	return sum+otherSum == 0
}

// CheckNonNegative returns an error that names the value unless it is finite and at least 0.
func CheckNonNegative(name string, value float64) error {
	if value < 0 || !IsFinite(value) {
		return fmt.Errorf("%s is %v, but must be finite and not negative", name, value)
	}
	return nil
}

// Round keeps the given number of significant digits. It removes the last digits of a default that is computed from the
// data, which depend on the order of the rows.
func Round(value float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', digits-1, 64), 64) // An overflow gives ±Inf.
	return rounded
}
