package cluster

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/mercer-ml/mercer/internal/exec/codec"
)

// A batch is one workflow. It has at most exec.MaxTasks pending activities, and twice that many in all, at six
// events each. That is inside Temporal's limits of 2,000 pending activities and 51,200 events, whatever its jobs.
const workflowName, activityName = "mercer.batch", "mercer.tasks"

// workflowInput is the argument of the workflow.
type workflowInput struct {
	BatchID          codec.Hash
	Assignments      []assignment
	HeartbeatTimeout time.Duration
}

// assignment lists the tasks of one activity.
type assignment struct {
	Tasks []int
	// WorkerQueue is one worker's own task queue, or empty for the shared queue.
	WorkerQueue string `json:",omitzero"`
}

// activityInput is the argument of an activity.
type activityInput struct {
	BatchID codec.Hash
	Tasks   []int
}

// jobErrorType is the type of an error that a retry would repeat. Its details are a row index, if it has one.
const jobErrorType = "JobError"

const maxAttempts = 8

// runWorkflow is the workflow. It returns the worker queue of each completed task.
func runWorkflow(ctx workflow.Context, input workflowInput) (completed []assignment, err error) {
	selector := workflow.NewSelector(ctx)
	pending := 0
	var startActivity func(a assignment)
	startActivity = func(a assignment) {
		const year = 365 * 24 * time.Hour // Heartbeats distinguish a long task from a dead worker.
		options := workflow.ActivityOptions{StartToCloseTimeout: year, HeartbeatTimeout: input.HeartbeatTimeout, DisableEagerExecution: true,
			RetryPolicy: &temporal.RetryPolicy{InitialInterval: 250 * time.Millisecond, MaximumAttempts: maxAttempts}}
		if a.WorkerQueue != "" {
			options.TaskQueue, options.ScheduleToStartTimeout, options.RetryPolicy.MaximumAttempts = a.WorkerQueue, input.HeartbeatTimeout, 1
		}
		pending++
		selector.AddFuture(workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), activityName, activityInput{input.BatchID, a.Tasks}), func(f workflow.Future) {
			var workerQueue string
			switch activityErr := f.Get(ctx, &workerQueue); {
			case activityErr == nil:
				completed = append(completed, assignment{a.Tasks, workerQueue})
			case a.WorkerQueue == "" || ctx.Err() != nil || asJobError(activityErr) != nil:
				err = activityErr
			default: // The worker is unavailable, so its tasks go to the shared queue.
				for _, task := range a.Tasks {
					startActivity(assignment{Tasks: []int{task}})
				}
			}
		})
	}
	for _, a := range input.Assignments {
		startActivity(a)
	}
	for ; pending > 0 && err == nil; pending-- {
		selector.Select(ctx)
	}
	return completed, err
}

func asJobError(err error) *temporal.ApplicationError {
	if jobErr, ok := errors.AsType[*temporal.ApplicationError](err); ok && jobErr.Type() == jobErrorType {
		return jobErr
	}
	return nil
}
