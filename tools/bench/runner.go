package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mercer-ml/mercer/internal/peer"
)

// repeatSeconds is the time after which a measurement is long enough not to be repeated.
const repeatSeconds = 2

// runner runs the processes of one benchmark run, one at a time.
type runner struct {
	Options
	tempDirectory  string
	log            io.Writer
	instructionSet string   // as Mercer last reported it
	env            []string // added to each process's environment
	baselinePeak   int64    // of a process that does nothing
	oneCore        bool
}

// path names a file that lasts until the end of the run.
func (l *runner) path(name string) string { return filepath.Join(l.tempDirectory, name) }

// A timing is a duration. The zero value is one that wasn't measured.
type timing struct {
	seconds  float64
	timedOut bool // the work would have taken longer
}

func (t timing) finished() bool { return t.seconds > 0 && !t.timedOut }

// A job is a command to time.
type job struct {
	path    string
	args    []string
	timeout float64 // the seconds after which it is killed, or 0
	output  string  // a file for its standard output, if that is too large to keep
}

// A process is one run of a job.
type process struct {
	timing
	peak           int64 // resident bytes
	stdout, stderr string
}

func (l *runner) runOnce(ctx context.Context, j job) (process, error) {
	timeoutCtx := ctx
	if j.timeout > 0 {
		var cancel context.CancelFunc
		timeoutCtx, cancel = context.WithTimeout(ctx, time.Duration(j.timeout*float64(time.Second)))
		defer cancel()
	}
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(timeoutCtx, j.path, j.args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(peer.Environ(), l.env...), &stdout, &stderr
	if j.output != "" {
		file, err := os.Create(j.output)
		if err != nil {
			return process{}, err
		}
		defer file.Close()
		cmd.Stdout = file
	}
	run := (*exec.Cmd).Run
	if l.oneCore {
		run, cmd.Env = runOnOneCore, append(cmd.Env, "GOMAXPROCS=1")
	}
	start := time.Now()
	err := run(cmd)
	elapsed := timing{seconds: time.Since(start).Seconds()}
	switch {
	case ctx.Err() != nil:
		return process{}, context.Cause(ctx)
	case err != nil && timeoutCtx.Err() != nil:
		return process{seconds: j.timeout, timedOut: true}, nil
	case err != nil:
		return process{}, fmt.Errorf("%s: %w: %s", filepath.Base(j.path), err, strings.TrimSpace(stderr.String()))
	}
	return process{elapsed, peakMemory(cmd.ProcessState), stdout.String(), stderr.String()}, nil
}

// runRepeatedly runs a job until it has run Options.Runs times or for repeatSeconds, and returns the runs, fastest first. Only the first can
// time out, so the files of a job that finished once are whole.
func (l *runner) runRepeatedly(ctx context.Context, label string, j job) ([]process, error) {
	var runs []process
	for elapsedTotal := 0.0; len(runs) < l.Runs && elapsedTotal < repeatSeconds; j.timeout = 0 {
		p, err := l.runOnce(ctx, j)
		if err != nil {
			return nil, err
		}
		runs, elapsedTotal = append(runs, p), elapsedTotal+p.seconds
		if p.timedOut {
			break
		}
	}
	slices.SortFunc(runs, func(a, b process) int { return cmp.Compare(a.seconds, b.seconds) })
	fmt.Fprintf(l.log, "  %s: %v s\n", label, seconds(runs[0].timing))
	return runs, nil
}

// runOurs returns the fastest run of one of Mercer's commands.
func (l *runner) runOurs(ctx context.Context, command string, j job) (process, error) {
	j.path = filepath.Join(l.Bin, command)
	runs, err := l.runRepeatedly(ctx, "Mercer's "+command, j)
	if err != nil {
		return process{}, err
	}
	return runs[0], nil
}

// runPeer returns the fastest run of a peer, or an unmeasured one if Mercer runs alone.
func (l *runner) runPeer(ctx context.Context, program peer.Program, j job) (p process, err error) {
	if l.Alone {
		return process{}, nil
	}
	if l.Full {
		j.timeout = 0
	}
	if j.path, err = program.Path(); err != nil {
		return process{}, err
	}
	runs, err := l.runRepeatedly(ctx, "the peer's "+filepath.Base(j.path), j)
	if err != nil {
		return process{}, err
	}
	return runs[0], nil
}

// A result is what one program achieved on a problem. What it didn't measure is zero.
type result struct {
	fit, predict     timing
	peak             int64
	objective, score *float64
}
