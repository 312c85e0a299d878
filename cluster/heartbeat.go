package cluster

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
)

// superviseActivity returns a context that is cancelled when the activity's workflow closes or the server rejects its
// heartbeat. Heartbeats carry the last fraction passed to setProgress.
func (w *worker) superviseActivity(parent context.Context) (ctx context.Context, setProgress func(fraction float64), cancel func()) {
	// Tasks that wait for the same data share one error, which each must recognize as context.Canceled, so it has no cause.
	ctx, cancel = context.WithCancel(context.WithoutCancel(parent))
	context.AfterFunc(parent, cancel)
	info, progressBits := activity.GetInfo(parent), new(atomic.Uint64)
	go func() {
		defer cancel()
		w.sendHeartbeats(ctx, info, progressBits)
	}()
	go func() {
		defer cancel()
		w.waitForWorkflowClose(ctx, info)
	}()
	return ctx, func(fraction float64) { progressBits.Store(math.Float64bits(fraction)) }, cancel
}

// sendHeartbeats returns when ctx ends or the server no longer expects the activity's result.
//
// Temporal Cloud bills each heartbeat, so the interval is that of the SDK's throttle, 80% of the timeout. It does not call
// activity.RecordHeartbeat, which cancels the activity during any server outage.
func (w *worker) sendHeartbeats(ctx context.Context, info activity.Info, progressBits *atomic.Uint64) {
	interval, retryInterval := info.HeartbeatTimeout*8/10, info.HeartbeatTimeout/20
	for delay := interval; sleep(ctx, delay) == nil; {
		start := time.Now()
		switch err := w.temporal.RecordActivityHeartbeat(ctx, info.TaskToken, math.Float64frombits(progressBits.Load())); {
		case err == nil:
			delay = interval - time.Since(start)
		case hasType[*serviceerror.NotFound](err), hasType[*serviceerror.NamespaceNotFound](err), hasType[*temporal.CanceledError](err):
			return
		default:
			delay = retryInterval
		}
	}
}

// waitForWorkflowClose long-polls for the workflow's close event, so that a cancelled run frees its workers before their
// next heartbeat. It also returns when ctx ends. An activity that ends within a second makes no request.
func (w *worker) waitForWorkflowClose(ctx context.Context, info activity.Info) {
	for sleep(ctx, time.Second) == nil {
		events := w.temporal.GetWorkflowHistory(ctx, info.WorkflowExecution.ID, info.WorkflowExecution.RunID, true, enums.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT)
		if !events.HasNext() {
			continue
		}
		if _, err := events.Next(); err == nil {
			return
		}
	}
}
