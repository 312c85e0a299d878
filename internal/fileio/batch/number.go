package batch

import (
	"errors"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// AddNumber adds the number that text spells, with a decimal point, and reports whether it spells one. An integer keeps
// all its digits.
func AddNumber(b *table.Builder, text string) bool {
	const exactDigits = 15 // that a float64 always holds
	if len(text) > exactDigits && strings.Trim(text[1:], "0123456789") == "" && strings.ContainsAny(text[:1], "-123456789") {
		return b.Text(text) == nil
	}
	x, ok := number.Parse(text)
	if !ok { // NaN, an infinity or an overflow
		var err error
		if x, err = strconv.ParseFloat(text, 64); err != nil && !errors.Is(err, strconv.ErrRange) {
			return false
		}
	}
	b.Number(x)
	return true
}
