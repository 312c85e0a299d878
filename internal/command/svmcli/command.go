// Package svmcli holds the flags and messages of svm-train, svm-predict and svm-scale.
package svmcli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Command is one of the three commands.
type Command struct {
	usage string
	run   func(ctx context.Context, c *console, args *arguments) error
}

// Main runs a command as the process.
func Main(command Command) {
	memlimit.TuneCollector()
	os.Exit(command.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// Run runs the command, and returns its exit status.
func (command Command) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := &console{stdin: stdin, stdout: bufio.NewWriter(stdout), unbuffered: stdout, stderr: stderr}
	err := command.run(ctx, c, &arguments{rest: args})
	if usage, ok := errors.AsType[usageError](err); ok {
		fmt.Fprint(c.stdout, command.usage)
		if usage == "" {
			_ = c.stdout.Flush()
			return 1
		}
	}
	if err = cmp.Or(err, c.stdout.Flush()); err == nil {
		return 0
	}
	if errors.Is(err, errInterrupted) {
		return 128 + int(syscall.SIGINT)
	}
	fmt.Fprintln(stderr, "ERROR:", err)
	return 1
}

// usageError is an error after which the usage is shown. It is empty if the usage says it all.
type usageError string

func (e usageError) Error() string { return string(e) }

// console is a command's standard streams.
type console struct {
	stdin      io.Reader
	stdout     *bufio.Writer
	unbuffered io.Writer // what stdout writes to
	stderr     io.Writer
	quiet      bool
}

// printInfo prints what -q leaves out.
func (c *console) printInfo(format string, args ...any) {
	if !c.quiet {
		fmt.Fprintf(c.stdout, format, args...)
	}
}

func (c *console) printWarning(format string, args ...any) {
	fmt.Fprintf(c.stderr, "WARNING: "+format+"\n", args...)
}

// read returns what parse makes of a file, or of standard input if the path is "-".
func (c *console) read[T any](ctx context.Context, path string, parse func(context.Context, io.Reader, string) (T, error)) (T, error) {
	if path == "-" {
		return parse(ctx, c.stdin, path)
	}
	file, err := os.Open(path)
	if err != nil {
		var none T
		return none, err
	}
	defer file.Close()
	return parse(ctx, file, path)
}

// addLineNumber turns an error in a row into one at its line of a file.
func addLineNumber(err error, path string, rows data.Batch) error {
	if rowErr, ok := errors.AsType[*mercer.RowError](err); ok {
		return &data.Error{File: path, Line: rows.Lines[rowErr.Row], Err: rowErr.Err}
	}
	return err
}

func checkNumericLabels(path string, rows data.Batch) error {
	if rows.Y.Names == nil {
		return nil
	}
	return &data.Error{File: path, Line: rows.Lines[0],
		Err: fmt.Errorf("the label %q is text, and a LIBSVM model holds only numbers: number the classes, or use the mercer command", rows.Y.Label(0))}
}

// arguments reads options as LIBSVM does: they come first, and are known by their first letter. Its methods record the
// first error.
type arguments struct {
	rest   []string
	option string // the current one
	err    error
}

// next moves to the next option, if there is one.
func (a *arguments) next() bool {
	if a.err != nil || len(a.rest) == 0 || len(a.rest[0]) < 2 || a.rest[0][0] != '-' {
		return false
	}
	a.option, a.rest = a.rest[0], a.rest[1:]
	return true
}

func (a *arguments) getLetter() byte { return a.option[1] }

func (a *arguments) rejectUnknown() {
	if a.err = usageError("unknown option " + a.option); a.option == "--help" {
		a.err = usageError("")
	}
}

func (a *arguments) takeValue() (value string) {
	if len(a.rest) == 0 {
		a.err = cmp.Or[error](a.err, usageError(""))
		return ""
	}
	value, a.rest = a.rest[0], a.rest[1:]
	return value
}

func (a *arguments) parseNumber() float64 { return a.parse(a.takeValue()) }

func (a *arguments) parse(text string) float64 {
	value, ok := number.Parse(strings.TrimSpace(text))
	if !ok && a.err == nil {
		a.err = fmt.Errorf("%s needs a finite number, not %q", a.option, text)
	}
	return value
}

func (a *arguments) parseInteger(low, high int) int {
	value := a.parseNumber()
	if (value != math.Trunc(value) || value < float64(low) || value > float64(high)) && a.err == nil {
		a.err = fmt.Errorf("%s needs an integer from %d to %d, not %v", a.option, low, high, value)
	}
	return int(value)
}

// getFiles returns the arguments after the options. Like LIBSVM it ignores any beyond maxCount, but not silently.
func (a *arguments) getFiles(c *console, minCount, maxCount int) ([]string, error) {
	if a.err == nil && len(a.rest) < minCount {
		a.err = usageError("")
	}
	if a.err == nil && len(a.rest) > maxCount {
		c.printWarning("options go before the files, so this is ignored: %s", strings.Join(a.rest[maxCount:], " "))
	}
	return a.rest, a.err
}

// appendG appends a number as C's %.*g does.
func appendG(text []byte, value float64, digits int) []byte {
	if math.IsNaN(value) {
		return append(text, "-nan"...)
	}
	return strconv.AppendFloat(text, value, 'g', digits, 64)
}

func formatG(value float64) []byte { return appendG(nil, value, 6) }
