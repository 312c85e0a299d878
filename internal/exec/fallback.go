package exec

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/mercer-ml/mercer/internal/exec/codec"
)

// ErrUnavailable is returned by a Remote that can't run tasks after RunOptions.OutageDeadline.
var ErrUnavailable = errors.New("the cluster is unavailable")

// RunWithLocalFallback calls run. If the cluster of env is unavailable after deadline, it calls run again with the local
// executor. A zero deadline never expires.
func RunWithLocalFallback(env Env, deadline time.Time, run func(Env) error) error {
	distributed, ok := env.Executor.(Distributed)
	if !ok || deadline.IsZero() {
		return run(env)
	}
	remote := &deadlineRemote{Remote: distributed.Remote, deadline: deadline}
	env.Executor = Distributed{remote}
	if err := run(env); !remote.isUnavailable.Load() {
		return err
	}
	env.Executor = Local{}
	return run(env)
}

// deadlineRemote stops waiting for an unavailable Remote after a deadline.
type deadlineRemote struct {
	Remote
	deadline      time.Time
	isUnavailable atomic.Bool
}

func (r *deadlineRemote) Put(ctx context.Context, content []byte) (codec.Hash, error) {
	const putTimeout = 20 * time.Second // after the deadline; an object is a few megabytes
	ctx, cancel := context.WithTimeoutCause(ctx, max(0, time.Until(r.deadline))+putTimeout, ErrUnavailable)
	defer cancel()
	h, err := r.Remote.Put(ctx, content)
	return h, r.recordError(err)
}

func (r *deadlineRemote) Run(ctx context.Context, request BatchRequest, options RunOptions, visit func(int, []byte) error) error {
	options.OutageDeadline = r.deadline
	return r.recordError(r.Remote.Run(ctx, request, options, visit))
}

func (r *deadlineRemote) recordError(err error) error {
	if errors.Is(err, ErrUnavailable) {
		r.isUnavailable.Store(true)
	}
	return err
}
