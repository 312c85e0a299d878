package exec

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mercer-ml/mercer/internal/exec/codec"
)

// Remote is the transport to other processes, which pass each task to [Serve].
type Remote interface {
	// Put is the codec.Sink for the data that jobs refer to.
	Put(ctx context.Context, content []byte) (codec.Hash, error)
	// Run runs a request's tasks, and visits their results in order.
	Run(ctx context.Context, request BatchRequest, options RunOptions, visit func(task int, result []byte) error) error
}

// BatchRequest is a serialized batch. Equal requests have equal results.
type BatchRequest struct {
	Kind   string
	Shared codec.Hash
	// Tasks are runs of jobs. Each is executed by one process.
	Tasks []codec.Raw
	// RequiredBytes is the maximum memory that one job needs.
	RequiredBytes int
}

// RunOptions say how to run a request. They do not affect its results.
type RunOptions struct {
	// AffinityKey, unless it is zero, names data of which the same task of each request reads the same part. The task
	// should then go to the process that has cached that part.
	AffinityKey codec.Hash
	// Progress, if set, receives each further fraction of the request that has finished.
	Progress func(fraction float64)
	// Partial asks for the finished results if the context's deadline passes.
	Partial bool
	// OutageDeadline, unless it is zero, is the time after which Run returns ErrUnavailable instead of waiting for a
	// server or a worker.
	OutageDeadline time.Time
}

// MaxTasks limits a request, however many jobs it has.
const MaxTasks = 500

// taskKernelValues is an amount of work that takes much longer than sending a task.
const taskKernelValues = 1e8

// RemoteSpec says how to send a batch.
type RemoteSpec[In, Out any, J Job[In, Out]] struct {
	Kind Kind[In, Out, J]
	// Share stores the data of the batch. It returns the value from which the function given to [Kind.Register] rebuilds
	// Batch.Shared. It may set options that depend on the stored data.
	Share func(ctx context.Context, sink codec.Sink, options *RunOptions) (any, error)
	// KernelValues estimates the work of one job. Small jobs are sent together.
	KernelValues float64
	RunOptions
}

func countJobsPerTask(jobCount int, kernelValues float64) int {
	const minTasks = 8 // in case the work is far more than its estimate
	jobs := float64(jobCount)
	return int(math.Ceil(max(1, jobs/MaxTasks, min(jobs/minTasks, taskKernelValues/max(1, kernelValues)))))
}

func (b *runningBatch[In, Out, J]) canSend() bool { return b.Remote != nil && len(b.Jobs) > 0 }

func (b *runningBatch[In, Out, J]) send(ctx context.Context, remote Remote) error {
	request, options := BatchRequest{Kind: string(b.Remote.Kind), RequiredBytes: b.RequiredBytes}, b.Remote.RunOptions
	shared, err := b.Remote.Share(ctx, remote.Put, &options)
	if err != nil {
		return err
	}
	if request.Shared, err = codec.Sink(remote.Put).Put(ctx, shared); err != nil {
		return err
	}
	size := countJobsPerTask(len(b.Jobs), b.Remote.KernelValues)
	for jobs := range slices.Chunk(b.Jobs, size) {
		task, err := codec.Encode(jobs)
		if err != nil {
			return err
		}
		request.Tasks = append(request.Tasks, task)
	}
	return remote.Run(ctx, request, options, func(task int, content []byte) error {
		results, err := codec.Decode[[]Out](content)
		if err != nil {
			return err
		} else if jobCount := min(size, len(b.Jobs)-task*size); len(results) != jobCount {
			return fmt.Errorf("a task of %d jobs has %d results", jobCount, len(results))
		}
		if b.OnResult == nil {
			copy(b.results[task*size:], results)
			return nil
		}
		for i, result := range results {
			b.OnResult(task*size+i, result)
		}
		return nil
	})
}
