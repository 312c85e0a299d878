package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/exec/samplecodec"
)

// manifest is a batch as it is stored. Its hash is the batch ID, which names the workflow and the results.
type manifest struct {
	Version string
	Batch   exec.BatchRequest
}

// Put implements exec.Remote.
func (r *remote) Put(ctx context.Context, content []byte) (codec.Hash, error) {
	return r.store.putData(ctx, content)
}

// batchRun is the state of one call of [remote.Run].
type batchRun struct {
	*remote
	options          exec.RunOptions
	batchID          codec.Hash
	visit            func(task int, result []byte) error
	taskCount        int
	nextTask         int     // the first task that has not been visited
	reportedFraction float64 // the sum of the increments passed to options.Progress
}

// Run implements exec.Remote.
func (r *remote) Run(ctx context.Context, batch exec.BatchRequest, options exec.RunOptions, visit func(int, []byte) error) error {
	batchID, err := codec.Sink(r.Put).Put(ctx, manifest{r.version, batch})
	if err != nil {
		return err
	}
	b := &batchRun{remote: r, options: options, batchID: batchID, visit: visit, taskCount: len(batch.Tasks)}
	const maxRounds = 4 // Each round recomputes the results that are missing or corrupt.
	for range maxRounds {
		if err = b.runRound(ctx); !isMissingOrCorrupt(err) {
			break
		}
	}
	if err == nil {
		b.reportProgress(1)
	} else if options.Partial && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.HeartbeatTimeout)
		defer cancel()
		_ = b.collectResults(ctx, true) // Partial results are best effort.
	}
	return err
}

// runRound executes the tasks that have no result in the store, and then visits the results.
func (b *batchRun) runRound(ctx context.Context) error {
	finished, err := b.store.listFinishedTasks(ctx, b.batchID)
	if err != nil {
		return err
	}
	if assignments := b.assignTasks(finished); len(assignments) > 0 {
		if err := b.executeWorkflow(ctx, assignments); err != nil {
			return err
		}
	}
	return b.collectResults(ctx, false)
}

// affinityKey identifies the batches in which tasks with equal indices read the same part of some data.
type affinityKey struct {
	data      codec.Hash
	taskCount int
}

// assignTasks assigns each unfinished task to the worker that ran it in the previous batch, if any.
func (b *batchRun) assignTasks(finished map[int]bool) (assignments []assignment) {
	queues, indexOf := make([]string, b.taskCount), map[string]int{}
	if previous, found := b.affinities.Load(affinityKey{b.options.AffinityKey, b.taskCount}); found {
		queues = previous.([]string)
	}
	for task := b.nextTask; task < b.taskCount; task++ {
		if i, found := indexOf[queues[task]]; finished[task] {
			continue
		} else if found && queues[task] != "" {
			assignments[i].Tasks = append(assignments[i].Tasks, task)
		} else {
			indexOf[queues[task]], assignments = len(assignments), append(assignments, assignment{[]int{task}, queues[task]})
		}
	}
	return assignments
}

func (b *batchRun) recordAffinities(completed []assignment) {
	if b.options.AffinityKey == (codec.Hash{}) {
		return
	}
	queues := make([]string, b.taskCount)
	for _, a := range completed {
		for _, task := range a.Tasks {
			if task >= 0 && task < len(queues) {
				queues[task] = a.WorkerQueue
			}
		}
	}
	b.affinities.Store(affinityKey{b.options.AffinityKey, b.taskCount}, queues)
}

// collectResults visits the results in task order. If partial is set, it skips those that are missing or corrupt.
// Otherwise it waits for missing ones to become visible, and visits none after the first that it can't read.
func (b *batchRun) collectResults(ctx context.Context, partial bool) (unreadable error) {
	const chunkSize = 4 * samplecodec.MaxConcurrentTransfers
	var visibleBy time.Time
	if !partial {
		visibleBy = time.Now().Add(b.store.visibilityTimeout)
	}
	for first := b.nextTask; first < b.taskCount; first += chunkSize {
		errs := make([]error, min(chunkSize, b.taskCount-first))
		results, err := samplecodec.TransferChunks(ctx, len(errs), func(ctx context.Context, i int) (result []byte, err error) {
			if result, errs[i] = b.store.getResult(ctx, b.batchID, first+i, visibleBy); !isMissingOrCorrupt(errs[i]) {
				err = errs[i]
			}
			return result, err
		})
		if err != nil {
			return err
		}
		// Reading to the end deletes every corrupt result, so that one more round recomputes them all.
		for i, result := range results {
			if errs[i] != nil {
				unreadable = errs[i]
			} else if unreadable == nil || partial {
				if err := b.visit(first+i, result); err != nil {
					return err
				}
				b.nextTask = first + i + 1
			}
		}
	}
	return unreadable
}

func (b *batchRun) reportProgress(fraction float64) {
	if b.options.Progress != nil && fraction > b.reportedFraction {
		b.options.Progress(fraction - b.reportedFraction)
		b.reportedFraction = fraction
	}
}
