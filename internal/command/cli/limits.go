package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/fileio/output"
)

// limits are the resources that every command may use.
type limits struct {
	threads int
	memory  int64
	timeout time.Duration
	device  string
	// overhead is the resident memory, in bytes, that the Go runtime does not manage: mostly the executable's code.
	overhead int64
	// memoryExhausted is closed when the heap has grown so far that cancelled work can't be given time to return.
	memoryExhausted chan struct{}
}

// The values of limits.overhead in mercer and in mercer-cluster.
const localOverhead, clusterOverhead = 16 << 20, 32 << 20

// runtimeBytes is the part of the heap limit that goes to stacks, the collector's metadata and partly filled spans.
const runtimeBytes = 6 << 20

// threadBytes is the part of a limit that each thread needs, so that its text and tiles leave room for the job.
const threadBytes = 12 << 20

func (l *limits) addLimits(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.Var(value(&l.threads, "N", atLeast(1)), "threads", "most threads to use (default: all)")
	flags.Var(value(&l.memory, "SIZE", l.parseSize), "memory", "most memory for the whole process, such as 500MB or 4GiB")
	flags.Var(value(&l.timeout, "TIME", parseTime), "timeout", "fail after this long, such as 90s or 2h")
	addChoice(root, flags, &l.device, "device", "where to compute (default: auto)", "auto", "cpu", "cuda")
}

func (l *limits) parseSize(text string) (int64, error) {
	minSize := uint64(l.overhead + 16<<20)
	size, err := humanize.ParseBytes(text)
	if err != nil || size < minSize || size > math.MaxInt64 {
		return 0, fmt.Errorf("give a size of at least %s, such as 500MB", humanize.IBytes(minSize))
	}
	return int64(size), nil
}

func parseTime(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit <= 0 {
		return 0, errors.New("give a positive time, such as 90s or 2h")
	}
	return limit, nil
}

// applyLimits returns a context that ends, with the cause, when a limit is passed.
func (l *limits) applyLimits(parent context.Context) (ctx context.Context, release func(), err error) {
	if l.device == "cuda" {
		return nil, nil, errors.New("this build has no GPU support: use --device cpu")
	}
	ctx, cancel := context.WithCancelCause(parent)
	timer := time.AfterFunc(math.MaxInt64, func() { cancel(fmt.Errorf("stopped by --timeout after %v", l.timeout)) })
	if l.timeout > 0 {
		timer.Reset(l.timeout)
	}
	before := debug.SetMemoryLimit(-1)
	var processLimit *memlimit.ProcessLimit
	released := make(chan struct{})
	if l.memory > 0 {
		l.threads = int(min(int64(parallel.New(l.threads).Threads()), (l.memory-l.overhead)/threadBytes))
		debug.SetMemoryLimit(l.heapLimit())
		processLimit, l.memoryExhausted = &memlimit.ProcessLimit{TotalBytes: l.memory, HeapBytes: l.heapLimit() - runtimeBytes}, make(chan struct{})
		go l.watchMemory(released, cancel)
	}
	previousLimit := memlimit.SetProcessLimit(processLimit)
	return ctx, func() {
		timer.Stop()
		cancel(nil)
		close(released)
		debug.SetMemoryLimit(before)
		memlimit.SetProcessLimit(previousLimit)
	}, nil
}

// heapLimit is a little low, because Go's limit is soft.
func (l *limits) heapLimit() int64 { return (l.memory - l.overhead) / 16 * 15 }

func liveHeap() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// watchMemory stops work that has no budget of its own, such as reading, once what it holds no longer fits.
func (l *limits) watchMemory(released <-chan struct{}, cancel context.CancelCauseFunc) {
	start := liveHeap()
	for tick := time.Tick(2 * time.Millisecond); ; {
		select {
		case <-released:
			return
		case <-tick:
		}
		if live := liveHeap(); live != start && live > l.memory-l.overhead {
			cancel(fmt.Errorf("this job needs more than the %s that --memory allows", humanize.Bytes(uint64(l.memory))))
			if live > l.memory-l.overhead/2 {
				close(l.memoryExhausted)
				return
			}
		}
	}
}

// abandonWork cleans up after cancelled work that has not returned, since the process is about to exit.
func abandonWork(ctx context.Context) error {
	output.RemoveTemporaryFiles()
	return ctx.Err()
}

// availableMemory returns what the next step may take beyond all that is held now, or 0 if there is no limit.
func (l *limits) availableMemory() int64 {
	if l.memory == 0 {
		return 0
	}
	debug.FreeOSMemory()
	// The rest is room for garbage, without which the collector would run all the time.
	return max(1, (l.heapLimit()-liveHeap())/8*7)
}
