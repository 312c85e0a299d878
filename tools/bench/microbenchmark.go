package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/mercer-ml/mercer/internal/peer"
)

// microbenchmarkSeconds is how long work that takes milliseconds or less is repeated for.
const microbenchmarkSeconds = 0.1

// measureMedians returns the median time of each operation, or no time for a nil one. The runs are interleaved, so that
// changes in load affect all equally. One that takes over a second runs once, and any other at least three times.
func measureMedians(ctx context.Context, operations ...func() error) ([]timing, error) {
	samples := make([][]float64, len(operations))
	budget := microbenchmarkSeconds * float64(len(operations))
	for round, elapsedTotal := 0, 0.0; elapsedTotal < budget || round < 3 && elapsedTotal < 10*budget; round++ {
		for i, operation := range operations {
			if operation == nil {
				continue
			}
			start := time.Now()
			err := operation()
			elapsed := time.Since(start).Seconds()
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			} else if err != nil {
				return nil, err
			}
			samples[i], elapsedTotal = append(samples[i], elapsed), elapsedTotal+elapsed
		}
	}
	times := make([]timing, len(operations))
	for i, s := range samples {
		if slices.Sort(s); s != nil {
			times[i].seconds = s[(len(s)-1)/2]
		}
	}
	return times, nil
}

// newProcessOperation returns an operation that runs a process with its output discarded, so that no pipe or goroutine adds to its time.
func (l *runner) newProcessOperation(ctx context.Context, path string, args ...string) func() error {
	env := peer.Environ()
	return func() error {
		cmd := exec.Command(path, args...) //nolint:noctx // watching a context takes a goroutine
		cmd.Env = env
		if err := cmd.Run(); err != nil {
			_, again := l.runOnce(ctx, job{path: path, args: args})
			return fmt.Errorf("%w; with its messages kept: %v", err, again) //nolint:errorlint // it may be nil
		}
		return nil
	}
}

// newPeerOperation is newProcessOperation for a peer, and returns nil if Mercer runs alone.
func (l *runner) newPeerOperation(ctx context.Context, program peer.Program, args ...string) func() error {
	if l.Alone {
		return nil
	}
	path, err := program.Path()
	if err != nil {
		return func() error { return err }
	}
	return l.newProcessOperation(ctx, path, args...)
}

// newRemoveOperation returns an operation that removes some of the runner's temporary files. Mercer replaces an old file only once the new one is on the
// disk, which LIBSVM doesn't wait for, so processes are timed on new files.
func (l *runner) newRemoveOperation(names ...string) func() error {
	return func() (err error) {
		for _, name := range names {
			err = errors.Join(err, os.RemoveAll(l.path(name)))
		}
		return err
	}
}

// errorOf drops a result that is computed only to be timed.
func errorOf[T any](_ T, err error) error { return err }

// formatScaled writes a time in smaller units, such as 1e3 for milliseconds.
func formatScaled(t timing, perSecond float64) cell {
	return seconds(timing{seconds: t.seconds * perSecond})
}

// formatComparison gives Mercer's time and the peer's in milliseconds, and their ratio.
func formatComparison(ours, theirs timing) []cell {
	return []cell{formatScaled(ours, 1e3), formatScaled(theirs, 1e3), speedup(ours, theirs)}
}
