package svmcli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/mercer-ml/mercer/internal/fileio/output"
)

var errInterrupted = errors.New("interrupted")

// checkOutput finds, before any work, a path that can't be written or that would replace one of the inputs.
func (c *console) checkOutput(path string, inputs ...string) error {
	if err := output.CheckDistinct(c.stdin, c.unbuffered, path, inputs...); err != nil || output.IsStandard(path) {
		return err
	}
	return output.Check(path)
}

// isSmall reports whether a file is so small that its output is written in a few milliseconds.
func isSmall(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() <= 256<<10
}

// write writes a file atomically. SIGINT is handled only to remove the temporary file, which is not
// worth the two threads that signal handling starts if the write is small.
func (c *console) write(ctx context.Context, path string, isSmallWrite bool, writeContent func(context.Context, io.Writer) error) error {
	if output.IsStandard(path) {
		return writeContent(ctx, c.stdout)
	}
	signalCtx := ctx
	if info, err := os.Stat(path); !isSmallWrite && (err != nil || info.Mode().IsRegular()) {
		var stop func()
		signalCtx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
	}
	err := output.Write(path, func(w io.Writer) error { return cmp.Or(writeContent(signalCtx, w), signalCtx.Err()) })
	if err != nil && signalCtx.Err() != nil && ctx.Err() == nil {
		return errInterrupted
	}
	return err
}
