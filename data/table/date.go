package table

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// DateOrder says what a date like 01/02/2024 means. If it is empty, the other dates of the column decide.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

func (o DateOrder) valid() bool { return o == "" || o == DayFirst || o == MonthFirst }

// date holds the days since 1970 that a text means in each order, or NaN. Most spellings mean the same in both.
type date struct{ dayFirst, monthFirst float64 }

func (d date) valid() bool { return !math.IsNaN(d.dayFirst) || !math.IsNaN(d.monthFirst) }

// in returns NaN if the date needs an order and has none.
func (d date) in(order DateOrder) float64 {
	switch {
	case math.IsNaN(d.dayFirst), order == MonthFirst && !math.IsNaN(d.monthFirst):
		return d.monthFirst
	case math.IsNaN(d.monthFirst), order == DayFirst, d.dayFirst == d.monthFirst:
		return d.dayFirst
	}
	return math.NaN()
}

// detectOrder returns the order that some of the dates prove, and whether others contradict it.
func detectOrder(dates []date) (order DateOrder, mixed bool) {
	var day, month bool
	for _, d := range dates {
		if d.valid() {
			day, month = day || math.IsNaN(d.monthFirst), month || math.IsNaN(d.dayFirst)
		}
	}
	switch {
	case day == month:
		return "", day
	case day:
		return DayFirst, false
	}
	return MonthFirst, false
}

var (
	// Punctuation is replaced by spaces before these are tried.
	namedLayouts = []string{
		"2 Jan 2006", "Jan 2 2006", "2 January 2006", "January 2 2006", "2 Jan 06", "2006 Jan 2", "Jan 2006",
		"January 2006", "Mon 2 Jan 2006", "Mon Jan 2 2006", "Monday 2 January 2006", "Monday January 2 2006",
	}
	clockLayouts = []string{
		"15:04:05", "15:04:05Z07:00", "15:04", "15:04Z07:00", "3:04PM", "3:04:05PM", "15:04:05Z0700", "15:04:05Z07",
	}
)

func parseDate(text string) date {
	none := date{math.NaN(), math.NaN()}
	if len(text) < 6 || len(text) > 48 || countDigits(text) < 3 {
		return none
	}
	if days := compactDate(text); !math.IsNaN(days) {
		return date{days, days}
	}
	clock := 0.0
	if colon := strings.IndexByte(text, ':'); colon >= 0 {
		start := strings.LastIndexAny(text[:colon], " T")
		if start < 0 {
			return none
		}
		text, clock = text[:start], clockSeconds(text[start+1:])
	}
	fields := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,./-", r) })
	if len(fields) < 2 {
		return none
	}
	spaced := strings.Join(fields, " ")
	days := func(layouts ...string) float64 {
		return (secondsSince(time.Unix(0, 0), spaced, layouts...) + clock) / 86400
	}
	var only float64
	switch dots := strings.Contains(text, "."); {
	case strings.Trim(spaced, "0123456789 ") != "":
		if !slices.ContainsFunc(fields, startsWithMonth) {
			return none
		}
		only = days(namedLayouts...)
	case len(fields[0]) == 4:
		only = days("2006 1 2", "2006 01")
	case dots && len(text) >= 8: // shorter ones are more likely versions
		only = days("2 1 2006", "02 01 06")
	case strings.Contains(text, "/"):
		return date{days("2 1 2006", "2 1 06"), days("1 2 2006", "1 2 06")}
	default:
		return date{days("2 1 2006"), days("1 2 2006")}
	}
	return date{only, only}
}

// compactDate returns the days since 1970 of a date in ISO 8601's basic format, such as 20141013T153000, or NaN.
func compactDate(text string) float64 {
	const dateLength = len("20060102")
	if len(text) <= dateLength || text[dateLength] != 'T' && text[dateLength] != ' ' && text[dateLength] != '_' {
		return math.NaN()
	}
	day := secondsSince(time.Unix(0, 0), text[:dateLength], "20060102")
	if math.IsNaN(day) {
		return day
	}
	clock := text[dateLength+1:]
	if strings.IndexByte(clock, ':') == len("15") {
		return (day + clockSeconds(clock)) / 86400
	}
	return (day + secondsSince(midnight, clock, "150405", "150405Z0700", "150405Z07:00", "150405Z07", "1504", "1504Z0700")) / 86400
}

// midnight is the start of the day that [time.Parse] assumes for a layout without a date.
var midnight = time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)

// clockSeconds returns the seconds since midnight in UTC of a time such as 17:24 or 5:24:00 pm, or NaN.
func clockSeconds(text string) float64 {
	text = strings.ToUpper(strings.ReplaceAll(text, " ", ""))
	return secondsSince(midnight, strings.TrimSuffix(strings.TrimSuffix(text, "UTC"), "GMT"), clockLayouts...)
}

// parseTime returns a time of day as a fraction of the day, or NaN. It also takes a duration such as 36:15:00, in days.
func parseTime(text string) float64 {
	hours, rest, found := strings.Cut(text, ":")
	if !found || len(hours) > 4 || !isDigits(hours) || len(rest) > 32 {
		return math.NaN()
	}
	if count, _ := number.Parse(hours); count >= 24 {
		return (count*3600 + secondsSince(midnight, rest, "04:05", "04")) / 86400
	}
	return math.Mod(clockSeconds(text)+86400, 86400) / 86400 // An offset can move it to another day.
}

func countDigits(text string) (count int) {
	for i := range len(text) {
		if text[i]-'0' <= 9 {
			count++
		}
	}
	return count
}

// numericDate returns the days since 1970 of a number that stands for a date from 1930 to 2099, or NaN. That is a
// spreadsheet's count of days, which it shows once a cell has lost its format, or digits such as 20240131
// and 20240131153000, or Unix time in seconds or milliseconds.
func numericDate(x float64) float64 {
	const serialOf1970, first, last = 25569, -14610, 47482
	days := x - serialOf1970
	switch {
	case isUnixTime(x):
		days = x / 86400
	case isUnixTime(x / 1000):
		days = x / 1000 / 86400
	case days >= last && x < 1e14:
		days = secondsSince(time.Unix(0, 0), number.Format(x), "20060102", "20060102150405") / 86400
	}
	if days >= first && days < last {
		return days
	}
	return math.NaN()
}

// isUnixTime reports whether x is the seconds since 1970 of an instant from 1989 to 2099.
func isUnixTime(x float64) bool { return x >= 6e8 && x < 4.1e9 }

// soundsLikeDate reports whether a column's name says that it holds dates, as "Date of sale" and "orderDate" do. After a
// preposition, as in "sales_to_date", the word only qualifies some other quantity.
func soundsLikeDate(name string) bool {
	parts := splitName(name)
	at := slices.IndexFunc(parts, func(word string) bool {
		return slices.Contains([]string{"date", "datetime", "timestamp", "birthdate", "dob", "datum", "fecha"}, word)
	})
	prepositions := []string{"to", "at", "on", "by", "per", "of", "for", "from", "since", "until", "till", "before", "after"}
	return at >= 0 && !slices.ContainsFunc(parts[:at], func(word string) bool { return slices.Contains(prepositions, word) }) ||
		at == 1 && len(parts) == 2 // "to_date" alone is the end of a period
}

func startsWithMonth(field string) bool {
	for month := time.January; month <= time.December && len(field) >= 3; month++ {
		if strings.EqualFold(field[:3], month.String()[:3]) {
			return true
		}
	}
	return false
}

// secondsSince returns NaN if text has none of the layouts.
func secondsSince(origin time.Time, text string, layouts ...string) float64 {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return float64(t.Unix()-origin.Unix()) + float64(t.Nanosecond())/1e9
		}
	}
	return math.NaN()
}
