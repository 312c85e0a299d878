package exec

import "context"

// Job is a small value that describes work on data of type In, which all jobs of a batch share. Its result depends on
// those two alone, so that it can run anywhere.
type Job[In, Out any] interface {
	Run(ctx context.Context, env Env, shared In) (Out, error)
}

// Batch is a list of independent jobs.
type Batch[In, Out any, J Job[In, Out]] struct {
	Shared In
	Jobs   []J
	// RequiredBytes is the maximum memory that one job needs.
	RequiredBytes int
	// OnRestored, if set, gives each local job its own checkpoint node, keyed by the job. It is called for each job whose
	// result the checkpoint already has.
	OnRestored func(J)
	// OnResult, if set, receives the results in order, and Run returns none.
	OnResult func(index int, result Out)
	// Remote is nil if the jobs can only run in this process.
	Remote *RemoteSpec[In, Out, J]
}

// Run runs the jobs on the executor of env, and returns their results in order. After an error, those are what the jobs
// had returned by then.
func (b Batch[In, Out, J]) Run(ctx context.Context, env Env) ([]Out, error) {
	executor, running := env.Executor, &runningBatch[In, Out, J]{b, make([]Out, len(b.Jobs))}
	if executor == nil {
		executor = Local{}
	}
	err := executor.execute(ctx, env, running)
	if b.OnResult != nil {
		return nil, err
	}
	return running.results, err
}

// ForEach calls run for each index below count, as the jobs of a batch that stays in this process.
func ForEach(ctx context.Context, env Env, count, requiredBytes int, run func(ctx context.Context, env Env, index int) error) error {
	jobs := make([]indexJob, count)
	for i := range jobs {
		jobs[i] = indexJob(i)
	}
	_, err := Batch[indexFunc, struct{}, indexJob]{Shared: run, Jobs: jobs, RequiredBytes: requiredBytes}.Run(ctx, env)
	return err
}

type (
	indexJob  int
	indexFunc = func(context.Context, Env, int) error
)

func (j indexJob) Run(ctx context.Context, env Env, run indexFunc) (struct{}, error) {
	return struct{}{}, run(ctx, env, int(j))
}

// anyBatch is a batch as an executor sees it, without its types.
type anyBatch interface {
	size() (jobCount, requiredBytes int)
	runJob(ctx context.Context, env Env, index int) error
	deliverResults()
	canSend() bool
	send(ctx context.Context, remote Remote) error
}

type runningBatch[In, Out any, J Job[In, Out]] struct {
	Batch[In, Out, J]
	results []Out
}

func (b *runningBatch[In, Out, J]) size() (jobCount, requiredBytes int) {
	return len(b.Jobs), b.RequiredBytes
}

func (b *runningBatch[In, Out, J]) runJob(ctx context.Context, env Env, index int) (err error) {
	job := b.Jobs[index]
	if b.OnRestored == nil || env.Checkpoint == nil {
		b.results[index], err = job.Run(ctx, env, b.Shared)
		return err
	}
	env = env.Child(job)
	var restored bool
	b.results[index], restored, err = env.Checkpoint.Once(ctx, func() (Out, error) { return job.Run(ctx, env, b.Shared) })
	if restored {
		b.OnRestored(job)
	}
	return err
}

func (b *runningBatch[In, Out, J]) deliverResults() {
	for i := 0; i < len(b.results) && b.OnResult != nil; i++ {
		b.OnResult(i, b.results[i])
	}
}
