package table

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// amount is the parts of a text such as "USD 1,234.50", "39.1 mm", "<1" or "10,000+". A bound counts as its number.
type amount struct {
	digits string // a number, if the text is an amount
	unit   string // the currency or the unit, as written
}

// splitAmount removes a bound, and a currency before the digits or a unit after them.
func splitAmount(text string) amount {
	const maxLength = 64
	if len(text) > maxLength {
		return amount{digits: text}
	}
	text = strings.TrimLeft(text, "<>=≤≥~≈ ")
	sign := ""
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		sign, text = "-", rest
	}
	letters := len(text) - len(strings.TrimLeftFunc(text, unicode.IsLetter))
	if unit, rest := text[:letters], text[letters:]; unit != "" && isCurrency(unit, rest) {
		return amount{sign + strings.Trim(strings.TrimPrefix(rest, "."), " +"), unit}
	}
	end := strings.IndexFunc(text, func(r rune) bool { return unicode.IsLetter(r) || r == '°' })
	if end <= 0 || !unitPattern().MatchString(text[end:]) {
		return amount{digits: sign + strings.TrimRight(text, " +")}
	}
	return amount{sign + strings.TrimRight(text[:end], " +"), strings.TrimRight(text[end:], " +")}
}

var (
	// unitPattern matches one or two words, such as "km/h", "m2", "°C" and "sq. ft".
	unitPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL°][\pL°./]*[23²³]?(?: [\pL.]+)?\+?$`) })
	// lakhPattern matches the digit groups of India, such as 12,34,567.
	lakhPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\D*\d\d?(?:,\d\d)+,\d\d\d(?:\.\d+)?$`) })
)

// isCurrency reports whether the letters before a number name a currency. Any other prefix makes a code, such as "PC 17599".
func isCurrency(letters, rest string) bool {
	if next, _ := utf8.DecodeRuneInString(rest); unicode.Is(unicode.Sc, next) { // US$, R$
		return len(letters) <= 3
	}
	if _, err := currency.ParseISO(letters); err == nil && letters == strings.ToUpper(letters) {
		return strings.HasPrefix(rest, " ") || strings.HasPrefix(rest, "\u00a0") || strings.ContainsAny(rest, ".,")
	}
	return slices.Contains([]string{"Rs", "Rp", "RM", "kr", "Kr", "Fr", "Ksh", "KSh", "Tk", "Php", "zł", "Kč"}, letters)
}

// value returns the number of an amount. The error is that of an ambiguous decimal mark.
func (a amount) value(decimal rune) (x float64, ok bool, err error) {
	if strings.Count(a.digits, ",") > 1 && lakhPattern().MatchString(a.digits) {
		return formattedNumber(strings.ReplaceAll(a.digits, ",", ""), '.')
	}
	return formattedNumber(a.digits, decimal)
}

// unitKey is the same for "Year", "years" and "years.". A short symbol keeps its case, since mW is not MW.
func unitKey(unit string) string {
	if unit = strings.TrimSuffix(unit, "."); len(unit) <= 2 && !strings.EqualFold(unit, "kg") && !strings.EqualFold(unit, "km") {
		return unit
	}
	if unit = strings.ToLower(unit); len(unit) > 3 || unit == "lbs" || unit == "hrs" || unit == "yrs" {
		return strings.TrimSuffix(unit, "s")
	}
	return unit
}

// isMultiplier reports whether a unit's key may be a factor, as in 15k, so that a number without it has another scale.
func isMultiplier(unit string) bool {
	return slices.Contains([]string{"k", "m", "b", "mn", "bn", "thousand", "million", "billion", "lakh", "lac", "cr", "crore"}, strings.ToLower(unit))
}
