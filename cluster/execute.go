package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/exec"
)

func (b *batchRun) workflowID() string { return "mercer-" + b.batchID.String() }

// executeWorkflow starts or joins the batch's workflow, and waits for it to close. It retries during a server outage.
func (b *batchRun) executeWorkflow(ctx context.Context, assignments []assignment) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var monitor sync.WaitGroup
	defer monitor.Wait()
	defer cancel(nil)
	monitor.Go(func() { cancel(b.monitorWorkflow(ctx)) })
	var workflow client.WorkflowRun
	for logged := false; ; {
		var completed []assignment
		var err error
		if workflow == nil {
			workflow, err = b.startWorkflow(ctx, assignments)
		}
		if err == nil {
			err = workflow.Get(ctx, &completed)
		}
		// The server can report an expired deadline slightly before the context does.
		if isServerOutage(err) && sleep(ctx, 250*time.Millisecond) == nil && !logged {
			b.logf("waiting for the Temporal server at %s: %v", b.Address, err)
			logged = true
		}
		switch {
		case ctx.Err() != nil:
			b.terminateWorkflow(ctx)
			return context.Cause(ctx)
		case hasType[*serviceerror.NotFound](err) && workflow != nil: // The server lost its state; finished results are in the store.
			workflow = nil
		case err == nil:
			b.recordAffinities(completed)
			return nil
		case !isServerOutage(err):
			return unwrapWorkflowError(err)
		}
	}
}

func (b *batchRun) startWorkflow(ctx context.Context, assignments []assignment) (client.WorkflowRun, error) {
	options := client.StartWorkflowOptions{ID: b.workflowID(), TaskQueue: b.taskQueue(), WorkflowExecutionErrorWhenAlreadyStarted: true,
		WorkflowTaskTimeout: min(b.HeartbeatTimeout, 10*time.Second)}
	workflow, err := b.temporal.ExecuteWorkflow(ctx, options, workflowName, workflowInput{b.batchID, assignments, b.HeartbeatTimeout})
	if running, ok := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); ok {
		b.logf("joining the run that is in progress")
		return b.temporal.GetWorkflow(ctx, options.ID, running.RunId), nil
	}
	return workflow, err
}

// terminateWorkflow terminates rather than cancels, because cancellation needs a live worker.
func (b *batchRun) terminateWorkflow(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 700*time.Millisecond)
	defer cancel()
	if err := b.temporal.TerminateWorkflow(ctx, b.workflowID(), "", "stopped by its client"); err != nil && !hasType[*serviceerror.NotFound](err) {
		b.logf("the workers may still be running %s: %v", b.workflowID(), err)
	}
}

func isServerOutage(err error) bool {
	return !hasType[*temporal.WorkflowExecutionError](err) && (errors.Is(err, context.DeadlineExceeded) || hasType[*serviceerror.DeadlineExceeded](err) ||
		hasType[*serviceerror.Unavailable](err) || hasType[*serviceerror.Canceled](err) || hasType[*serviceerror.ResourceExhausted](err))
}

// unwrapWorkflowError returns the cause of a workflow's failure, without Temporal's wrappers.
func unwrapWorkflowError(err error) error {
	if jobErr := asJobError(err); jobErr != nil {
		var row int
		if jobErr.HasDetails() && jobErr.Details(&row) == nil && row >= 0 {
			return &mercer.RowError{Row: row, Err: errors.New(jobErr.Message())}
		}
		return errors.New(jobErr.Message())
	}
	if last, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return fmt.Errorf("a task failed %d times, most recently with: %s", maxAttempts, last.Message())
	}
	switch {
	case hasType[*temporal.TerminatedError](err), hasType[*temporal.CanceledError](err):
		return errors.New("the workflow was terminated on the Temporal server, or by another client")
	case hasType[*temporal.TimeoutError](err):
		return fmt.Errorf("a task's heartbeat timed out %d times: its workers may be running out of memory", maxAttempts)
	}
	return fmt.Errorf("the Temporal server: %w", err)
}

// monitorWorkflow reports progress until ctx ends. It returns exec.ErrUnavailable once options.OutageDeadline has passed
// and no task has been seen to run for HeartbeatTimeout.
func (b *batchRun) monitorWorkflow(ctx context.Context) error {
	lastActive, lastPendingCount, logged := time.Now(), 0, false
	for sleep(ctx, min(time.Second, b.HeartbeatTimeout/4)) == nil {
		pendingCount, isRunning, err := b.pollProgress(ctx)
		if err == nil && (isRunning || pendingCount != lastPendingCount) {
			lastActive, lastPendingCount, logged = time.Now(), pendingCount, false
		}
		switch deadline := b.options.OutageDeadline; {
		case time.Since(lastActive) <= b.HeartbeatTimeout:
		case !deadline.IsZero() && time.Now().After(deadline):
			b.logf("the timeout has expired and the cluster has run no task for %v: continuing on this machine", b.HeartbeatTimeout)
			return exec.ErrUnavailable
		case err == nil && !logged:
			b.logf("waiting for a worker: none has started a task for %v", b.HeartbeatTimeout)
			logged = true
		}
	}
	return nil
}

// pollProgress reports the progress in the pending activities' heartbeats, and returns whether a worker has started any.
func (b *batchRun) pollProgress(ctx context.Context) (pendingCount int, isRunning bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, b.HeartbeatTimeout/2)
	defer cancel()
	description, err := b.temporal.DescribeWorkflow(ctx, b.workflowID(), "")
	if err != nil {
		return 0, false, err
	}
	pending := description.RawResponse.GetPendingActivities()
	completed := float64(b.taskCount - len(pending))
	for _, a := range pending {
		var fraction float64
		if converter.GetDefaultDataConverter().FromPayloads(a.GetHeartbeatDetails(), &fraction) == nil {
			completed += min(max(fraction, 0), 1)
		}
		isRunning = isRunning || a.GetState() == enums.PENDING_ACTIVITY_STATE_STARTED
	}
	if len(pending) > 0 {
		b.reportProgress(completed / float64(b.taskCount))
	}
	return len(pending), isRunning, nil
}
