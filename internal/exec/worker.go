package exec

import (
	"context"
	"fmt"

	"github.com/mercer-ml/mercer/internal/exec/codec"
)

// WorkerEnv is the environment of a task in a worker process.
type WorkerEnv struct {
	Env
	codec.Source
	// Uncached is the Source for data that no other task reads.
	Uncached codec.Source
	// CacheBytes is the memory that data may keep between tasks, where that saves time.
	CacheBytes int
	// Cache returns the value that open recently returned for the key, or else calls open.
	Cache func(key codec.Hash, open func() (any, error)) (any, error)
	// Progress receives the fraction of the task that has finished.
	Progress func(fraction float64)
}

// Open is Cache with a type.
func (w WorkerEnv) Open[T any](key codec.Hash, open func() (T, error)) (T, error) {
	value, err := w.Cache(key, func() (any, error) { return open() })
	opened, _ := value.(T)
	return opened, err
}

// Kind names a type of job that can be sent. Only the exported fields of a job and of its result are serialized.
type Kind[In, Out any, J Job[In, Out]] string

var handlers = map[string]func(ctx context.Context, worker WorkerEnv, request BatchRequest, task int) ([]byte, error){}

// Register tells [Serve] how to rebuild the shared data of some jobs of this kind. Call it during package initialization.
func (k Kind[In, Out, J]) Register[Shared any](open func(ctx context.Context, worker WorkerEnv, shared Shared, jobs []J) (In, error)) {
	handlers[string(k)] = func(ctx context.Context, worker WorkerEnv, request BatchRequest, task int) ([]byte, error) {
		jobs, err := codec.Decode[[]J](request.Tasks[task])
		if err != nil {
			return nil, err
		}
		serialized, err := worker.Get[Shared](ctx, request.Shared)
		if err != nil {
			return nil, err
		}
		shared, err := open(ctx, worker, serialized, jobs)
		if err != nil {
			return nil, err
		}
		results, err := Batch[In, Out, J]{Shared: shared, Jobs: jobs, RequiredBytes: request.RequiredBytes}.Run(ctx, worker.Env)
		if err != nil {
			return nil, err
		}
		return codec.Encode(results)
	}
}

// Serve runs one task of a request, and returns its serialized results.
func Serve(ctx context.Context, worker WorkerEnv, request BatchRequest, task int) ([]byte, error) {
	handler, known := handlers[request.Kind]
	if !known || task < 0 || task >= len(request.Tasks) {
		return nil, fmt.Errorf("there is no task %d of kind %q", task, request.Kind)
	}
	return handler(ctx, worker, request, task)
}
