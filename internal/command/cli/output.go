package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/fileio/output"
)

func isStdout(path string) bool { return path == "" || output.IsStandard(path) }

// checkOutput finds, before any work, a path that can't be written or that would replace one of the inputs.
func (a *app) checkOutput(path string, inputs ...string) error {
	if err := output.CheckDistinct(a.stdin, a.stdout, cmp.Or(path, "-"), inputs...); err != nil || isStdout(path) {
		return err
	}
	return output.Check(path)
}

// write sends a result to standard output, or to a file that appears only if the result is complete.
func (a *app) write(ctx context.Context, path string, write func(io.Writer) error) error {
	if !isStdout(path) {
		return output.Write(path, func(w io.Writer) error { return write(cancellableWriter{ctx.Err, w}) })
	}
	buffered := bufio.NewWriterSize(a.stdout, output.BufferSize)
	err := write(cancellableWriter{ctx.Err, buffered})
	return cmp.Or(err, buffered.Flush()) // After a failure too, so that the output ends with a whole row.
}

type cancellableWriter struct {
	checkCancelled func() error
	w              io.Writer
}

func (c cancellableWriter) Write(p []byte) (int, error) {
	if err := c.checkCancelled(); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}

// printJSON prints null for a number that is not finite.
func (a *app) printJSON(report any) error {
	nonFinite := json.MarshalToFunc(func(out *jsontext.Encoder, x float64) error {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return out.WriteToken(jsontext.Null)
		}
		return errors.ErrUnsupported
	})
	return json.MarshalEncode(jsontext.NewEncoder(a.stdout, jsontext.AllowInvalidUTF8(true)), report,
		json.Deterministic(true), json.WithMarshalers(nonFinite))
}

// summaryLines are the lines of a summary: a name and a value each.
type summaryLines []string

func (f *summaryLines) addf(name, format string, args ...any) {
	*f = append(*f, name+"\t"+fmt.Sprintf(format, args...)+"\n")
}

func (f summaryLines) print(w io.Writer) error {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(aligned, strings.Join(f, ""))
	return aligned.Flush()
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// escapeControlCodes keeps a user's text from sending control codes to a terminal.
func escapeControlCodes(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// csvWriter writes cells that a spreadsheet takes as numbers or as text, and never as formulas.
type csvWriter struct {
	w   io.Writer
	row []byte
}

func (c *csvWriter) text(cells ...string) *csvWriter {
	for _, cell := range cells {
		if start := strings.TrimLeft(cell, " "); start != "" && strings.ContainsAny(start[:1], "=+-@\t\r\n") {
			if _, numeric := number.Parse(cell); !numeric {
				cell = "'" + cell
			}
		}
		c.appendQuoted(cell)
	}
	return c
}

// identifierPattern matches a cell such as @name, -Ab_c or +44 20 7946, which calls nothing and computes nothing useful.
var identifierPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[-+@][-\pL\pN_. ]*$`) })

// copies writes cells of the input. They are keys for a join, so it escapes only what could be a harmful formula.
func (c *csvWriter) copies(cells ...string) *csvWriter {
	for _, cell := range cells {
		if cell != "" && strings.ContainsAny(cell[:1], "-+@") && identifierPattern().MatchString(cell) {
			c.appendQuoted(cell)
		} else {
			c.text(cell)
		}
	}
	return c
}

func (c *csvWriter) appendQuoted(cell string) {
	// In some countries a spreadsheet splits at semicolons.
	if strings.ContainsAny(cell, "\",;\t\r\n") {
		cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	c.row = append(append(c.row, cell...), ',')
}

func (c *csvWriter) numbers(cells ...float64) *csvWriter {
	for _, cell := range cells {
		c.row = append(number.Append(c.row, cell+0), ',') // −0 + 0 is 0
	}
	return c
}

// end writes the row, which must have a cell.
func (c *csvWriter) end() error {
	c.row[len(c.row)-1] = '\n'
	_, err := c.w.Write(c.row)
	c.row = c.row[:0]
	return err
}

func (c *csvWriter) label(y data.Target, i int) *csvWriter {
	if y.Names != nil {
		return c.text(y.Label(i))
	}
	return c.numbers(y.Values[i])
}
