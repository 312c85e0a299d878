// Package exec runs independent jobs, such as pairs of classes, folds and blocks of rows, on this machine or on a
// cluster. An [Env] holds the resources, a [Batch] lists the jobs, and an [Executor] runs them.
package exec

import (
	"context"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/exec/checkpoint"
)

// Env is the execution environment of a fit, a search or a job. No result depends on it.
type Env struct {
	Pool *parallel.Pool
	// MemoryBudget is in bytes. A batch shares it among its concurrent jobs, and each job receives what is left of its
	// share beyond Batch.RequiredBytes.
	MemoryBudget int
	// Executor runs batches. Nil stands for [Local].
	Executor Executor
	// Checkpoint is nil if nothing is stored.
	Checkpoint *checkpoint.Node
}

// Child returns the environment of a part of the work, which has its own checkpoint node.
func (e Env) Child(key ...any) Env {
	e.Checkpoint = e.Checkpoint.Child(key...)
	return e
}

// IsDistributed reports whether the batches that can be sent run on a cluster.
func (e Env) IsDistributed() bool {
	_, distributed := e.Executor.(Distributed)
	return distributed
}

type executorKey struct{}

// Attach returns a context that carries an executor from a user's program to [EnvFrom].
func Attach(ctx context.Context, executor Executor) context.Context {
	return context.WithValue(ctx, executorKey{}, executor)
}

// EnvFrom returns the environment of a call to the public API, which has only the attached executor. Only the entry
// points of packages mercer and tune call it: below them, a context carries nothing but cancellation.
func EnvFrom(ctx context.Context) Env {
	executor, _ := ctx.Value(executorKey{}).(Executor)
	return Env{Executor: executor}
}
