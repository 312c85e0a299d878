package exec

import (
	"context"
	"sync/atomic"
)

// Executor runs every job of a batch. It returns the first error, after which it starts no more jobs.
type Executor interface {
	execute(ctx context.Context, env Env, b anyBatch) error
}

// Local runs as many jobs concurrently as the threads and the memory budget allow. Threads without a job of their own
// work on the parallel loops inside the others.
type Local struct{}

func (Local) execute(ctx context.Context, env Env, b anyBatch) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	jobCount, requiredBytes := b.size()
	concurrency := max(1, min(env.Pool.Threads(), jobCount, env.MemoryBudget/max(1, requiredBytes)))
	env.MemoryBudget = max(0, env.MemoryBudget/concurrency-requiredBytes)
	var next atomic.Int64
	env.Pool.For(concurrency, func(int) {
		for i := int(next.Add(1) - 1); i < jobCount && ctx.Err() == nil; i = int(next.Add(1) - 1) {
			if err := b.runJob(ctx, env, i); err != nil {
				cancel(err)
			}
		}
	})
	if ctx.Err() == nil {
		b.deliverResults()
	}
	return context.Cause(ctx)
}

// Distributed sends each batch that has a [RemoteSpec] to a cluster, and runs the others like [Local].
type Distributed struct{ Remote Remote }

func (d Distributed) execute(ctx context.Context, env Env, b anyBatch) error {
	if !b.canSend() {
		return Local{}.execute(ctx, env, b)
	}
	return b.send(ctx, d.Remote)
}
