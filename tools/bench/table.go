package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const missingCell = "–"

// A row is the outcome of a case.
type row struct {
	name     string
	cells    [][]cell // for each of the suite's tables; nil for one that the case isn't in
	failures []string // why its times don't count
	notes    []string
	point    *spacePoint    // for a figure
	tradeoff *tradeoffPoint // likewise
}

func (r *row) addFailure(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func (r *row) addNote(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// checkClose records a failure unless actual is within the tolerance of expected. Without a reference it says so in a note.
func (r *row) checkClose(what string, actual, expected *float64, tolerance func(expected float64) float64) {
	switch {
	case expected == nil:
		r.addNote("no reference to check the %s against", what)
	case actual == nil:
		r.addFailure("no %s was reported", what)
	case !(math.Abs(*actual-*expected) <= tolerance(*expected)):
		r.addFailure("the %s is %.9g, not %.9g", what, *actual, *expected)
	}
}

func objectiveTolerance(expected float64) float64 { return 1e-4 * math.Abs(expected) }

func exactly(float64) float64 { return 0 }

// scoreTolerance is relative only for an RMSE in large units.
func scoreTolerance(expected float64) float64 { return max(0.003, 1e-4*math.Abs(expected)) }

// A cell is text, or a ratio that goes into its column's geometric mean.
type cell struct {
	text    string
	ratio   float64
	atLeast bool
}

func (c cell) String() string {
	switch {
	case c.ratio > 0:
		return formatLowerBound(c.atLeast) + significant(c.ratio) + "×"
	case c.text == "":
		return missingCell
	}
	return c.text
}

func formatLowerBound(bound bool) string {
	if bound {
		return "> "
	}
	return ""
}

// significant writes a positive number to three digits or more, without an exponent.
func significant(v float64) string {
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Floor(math.Log10(v)))), 64)
}

func seconds(t timing) cell {
	if t.seconds <= 0 {
		return cell{}
	}
	return cell{text: formatLowerBound(t.timedOut) + significant(t.seconds)}
}

func megabytes(bytes int64) cell {
	if bytes == 0 {
		return cell{}
	}
	return cell{text: fmt.Sprintf("%.0f", float64(bytes)/1e6)}
}

func number(format string, v *float64) cell {
	if v == nil {
		return cell{}
	}
	return cell{text: fmt.Sprintf(format, *v)}
}

// speedup returns how many times as long as Mercer the fastest of the measured peers took.
func speedup(mercer timing, peers ...timing) cell {
	var fastest timing
	for _, t := range peers {
		if t.seconds > 0 && (fastest.seconds == 0 || t.seconds < fastest.seconds) {
			fastest = t
		}
	}
	if mercer.seconds <= 0 {
		return cell{}
	}
	return cell{ratio: fastest.seconds / mercer.seconds, atLeast: fastest.timedOut}
}

// geometricMean summarises the ratios in a column, and says so if some cases have none.
func geometricMean(column []cell) cell {
	var logs, count float64
	var atLeast bool
	for _, c := range column {
		if c.ratio > 0 {
			logs, count, atLeast = logs+math.Log(c.ratio), count+1, atLeast || c.atLeast
		}
	}
	if count == 0 {
		return cell{}
	}
	mean := cell{ratio: math.Exp(logs / count), atLeast: atLeast}
	if int(count) < len(column) {
		return cell{text: fmt.Sprintf("%v (%v of %d)", mean, count, len(column))}
	}
	return mean
}

func (s suite) print(out io.Writer, rows []row) {
	fmt.Fprintf(out, "## %s\n\n%s\n\n", s.title, s.legend)
	for t, headings := range s.tables {
		present := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.cells != nil && r.cells[t] == nil })
		if slices.ContainsFunc(present, func(r row) bool { return r.cells != nil }) {
			printColumns(out, formatColumns(t, headings, present))
		}
	}
	var notes strings.Builder
	for _, r := range rows {
		for _, failure := range r.failures {
			fmt.Fprintf(&notes, "- **%s failed:** %s\n", r.name, strings.Join(strings.Fields(failure), " "))
		}
		if r.notes != nil {
			fmt.Fprintf(&notes, "- %s: %s\n", r.name, strings.Join(r.notes, "; "))
		}
	}
	if notes.Len() > 0 {
		fmt.Fprintln(out, &notes)
	}
}

// formatColumns returns the columns of table t as text, each under its heading.
func formatColumns(t int, headings []string, rows []row) [][]string {
	names := []string{"Case"}
	for _, r := range rows {
		names = append(names, r.name)
	}
	columns, means := [][]string{names}, []string{"Geometric mean"}
	for j, heading := range headings {
		texts, cells := []string{heading}, make([]cell, len(rows))
		for i, r := range rows {
			if r.cells != nil {
				cells[i] = r.cells[t][j]
			}
			if r.failures != nil && cells[i].ratio > 0 {
				cells[i] = cell{text: "failed"}
			}
			texts = append(texts, cells[i].String())
		}
		columns = append(columns, texts)
		means = append(means, strings.TrimPrefix(geometricMean(cells).String(), missingCell))
	}
	if len(rows) > 1 && slices.Max(means[1:]) != "" {
		for j := range columns {
			columns[j] = append(columns[j], means[j])
		}
	}
	return columns
}

// printColumns writes a Markdown table that lines up in a terminal too.
func printColumns(out io.Writer, columns [][]string) {
	lines := make([]string, len(columns[0])+1)
	for j, column := range columns {
		width := 0
		for _, text := range column {
			width = max(width, utf8.RuneCountInString(text))
		}
		rule := strings.Repeat("-", width-1) + ":"
		if j == 0 {
			rule, width = strings.Repeat("-", width), -width
		}
		for i, text := range slices.Insert(column, 1, rule) {
			lines[i] += fmt.Sprintf("| %*s ", width, text)
		}
	}
	fmt.Fprint(out, strings.Join(lines, "|\n"), "|\n\n")
}
