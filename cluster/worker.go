package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	sdk "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/semaphore"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	_ "github.com/mercer-ml/mercer/tune" // registers the jobs of a search
)

type worker struct {
	*connection
	name        string
	ownQueue    string // the task queue that only this worker polls
	pool        *parallel.Pool
	memory      *semaphore.Weighted // counts bytes of Config.Memory, if that is set
	diskCache   *diskCache
	memoryCache memoryCache
}

// Work runs tasks for the cluster's clients until the context is cancelled, and then returns nil. The tasks that it
// leaves unfinished go to other workers. It caches data from the store in a temporary file.
func Work(ctx context.Context, c Config) error {
	conn, err := connect(ctx, c, sdkLogger{c})
	if err != nil {
		return err
	}
	defer conn.close()
	host, _ := os.Hostname() // It only labels the worker.
	w := &worker{connection: conn, name: fmt.Sprintf("%d@%s", os.Getpid(), host), ownQueue: discoveryQueue + "-" + rand.Text(), pool: parallel.NewShared(c.Threads),
		memory: semaphore.NewWeighted(c.Memory), diskCache: &diskCache{source: conn.store.getData}}
	defer w.diskCache.close()

	running, fail := context.WithCancelCause(ctx)
	var stopping sync.WaitGroup
	defer stopping.Wait()
	defer fail(nil)
	for _, queue := range []string{w.taskQueue(), w.ownQueue, discoveryQueue} {
		poller := w.newPoller(running, queue, fail)
		if err := poller.Start(); err != nil {
			return fmt.Errorf("can't work in the namespace %q at %s: %w", w.namespace, w.Address, err)
		}
		stopping.Go(func() {
			<-running.Done()
			poller.Stop()
		})
	}
	w.logf("worker %s is ready: Mercer %s, threads %d, %s", w.name, w.version, w.pool.Threads(), mercer.InstructionSet())
	for sleep(running, cacheTTL) == nil {
		w.diskCache.rotate()
		w.memoryCache.evictIdle()
	}
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}

func (w *worker) newPoller(ctx context.Context, queue string, fail func(error)) sdk.Worker {
	poller := sdk.New(w.temporal, queue, sdk.Options{
		Identity: w.name + " " + w.version, BackgroundActivityContext: ctx, OnFatalError: fail, DisableWorkflowWorker: queue != w.taskQueue(),
		MaxConcurrentActivityExecutionSize: w.pool.Threads(), MaxConcurrentActivityTaskPollers: 1,
		DeadlockDetectionTimeout: time.Minute, // Jobs keep every thread busy.
		// A worker that stops has time to fail its activities, and one that dies delays its workflows only briefly.
		WorkerStopTimeout: 500 * time.Millisecond, StickyScheduleToStartTimeout: time.Second,
	})
	if queue == w.taskQueue() {
		poller.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: workflowName})
	}
	poller.RegisterActivityWithOptions(w.runActivity, activity.RegisterOptions{Name: activityName})
	return poller
}

// runActivity runs the tasks of one assignment, and returns the worker's own queue.
func (w *worker) runActivity(ctx context.Context, input activityInput) (string, error) {
	ctx, setProgress, cancel := w.superviseActivity(ctx)
	defer cancel()
	lease := w.memoryCache.newLease()
	defer lease.release()
	workerEnv := exec.WorkerEnv{Pool: w.pool, Source: w.diskCache.get, Uncached: w.store.getData, Cache: lease.load, Progress: setProgress}
	m, err := workerEnv.Get[manifest](ctx, input.BatchID)
	if err == nil && m.Version != w.version {
		err = fmt.Errorf("the work is for Mercer %s, but worker %s has %s", m.Version, w.name, w.version)
	}
	if err != nil {
		return "", w.classifyError(ctx, err)
	}
	errs := make([]error, len(input.Tasks))
	w.pool.Join(func() {
		w.pool.For(len(input.Tasks), func(i int) { errs[i] = w.runTask(ctx, workerEnv, input.BatchID, m.Batch, input.Tasks[i]) })
	})
	return w.ownQueue, w.classifyError(ctx, cmp.Or(errs...))
}

func (w *worker) runTask(ctx context.Context, workerEnv exec.WorkerEnv, batchID codec.Hash, batch exec.BatchRequest, task int) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("a job panicked on worker %s: %v", w.name, value)
		}
	}()
	// An earlier attempt may have finished without reporting to the server.
	if _, err := w.store.getResult(ctx, batchID, task, time.Time{}); !isMissingOrCorrupt(err) {
		return err
	}
	// The tasks that may run at once share half of the memory limit. The rest is for cached data.
	concurrency := min(w.pool.Threads(), len(batch.Tasks))
	workerEnv.MemoryBudget, workerEnv.CacheBytes = memlimit.ExtraBytes()/concurrency+batch.RequiredBytes*(w.pool.Threads()/concurrency), memlimit.ExtraBytes()
	if limit := int(min(w.Memory, math.MaxInt)); limit > 0 {
		if workerEnv.MemoryBudget, workerEnv.CacheBytes = max(batch.RequiredBytes, limit/2/concurrency), limit/4; batch.RequiredBytes > limit {
			return fmt.Errorf("a job needs %d MB, but the memory limit of worker %s leaves %d MB", batch.RequiredBytes>>20+1, w.name, limit>>20)
		}
		if err := w.memory.Acquire(ctx, int64(workerEnv.MemoryBudget)); err != nil {
			return err
		}
		defer w.memory.Release(int64(workerEnv.MemoryBudget))
	}
	start := time.Now()
	result, err := exec.Serve(ctx, workerEnv, batch, task)
	if err == nil {
		err = w.store.putResult(ctx, batchID, task, result)
	}
	if err == nil {
		w.logf("finished %s %.12s/%d in %.3f s", batch.Kind, batchID, task, time.Since(start).Seconds())
	}
	return err
}

// classifyError converts err to an activity error that tells Temporal whether to retry.
func (w *worker) classifyError(ctx context.Context, err error) error {
	options := temporal.ApplicationErrorOptions{NonRetryable: true}
	switch rowErr, isRowError := errors.AsType[*mercer.RowError](err); {
	case err == nil:
		return nil
	case ctx.Err() != nil || errors.Is(err, context.Canceled):
		return fmt.Errorf("the task was stopped on worker %s", w.name)
	case isMissingOrCorrupt(err):
		err = fmt.Errorf("worker %s can't read its input data: run again, with the same store everywhere: %w", w.name, err)
	case hasType[*storeError](err):
		return fmt.Errorf("worker %s: %w", w.name, err)
	case isRowError:
		err, options.Details = rowErr.Err, []any{rowErr.Row}
	}
	return temporal.NewApplicationErrorWithOptions(err.Error(), jobErrorType, options)
}
