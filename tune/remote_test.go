package tune_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/tune"
)

// serialRemote is a cluster of one worker, on which a task takes a second. It returns only whole tasks.
type serialRemote map[codec.Hash][]byte

func (r serialRemote) Put(_ context.Context, content []byte) (codec.Hash, error) {
	r[codec.Sum(content)] = content
	return codec.Sum(content), nil
}

func (r serialRemote) Run(ctx context.Context, o exec.BatchRequest, _ exec.RunOptions, visit func(int, []byte) error) error {
	return r.serve(ctx, o, time.Second, visit)
}

func (r serialRemote) serve(ctx context.Context, o exec.BatchRequest, taskDuration time.Duration, visit func(int, []byte) error) error {
	workerEnv := exec.WorkerEnv{Pool: parallel.New(1), MemoryBudget: 1 << 30, Progress: func(float64) {},
		Source: func(_ context.Context, h codec.Hash) ([]byte, error) { return r[h], nil },
		Cache:  func(_ codec.Hash, open func() (any, error)) (any, error) { return open() }}
	for task := range o.Tasks {
		time.Sleep(taskDuration)
		result, err := exec.Serve(ctx, workerEnv, o, task)
		if err == nil {
			err = visit(task, result)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func TestTimeoutKeepsEveryFinishedTrialOnACluster(t *testing.T) {
	x, y := generateSet(generate.Moons, 60, 0.2)
	synctest.Test(t, func(t *testing.T) {
		s := tune.Settings{Threads: 1, Grid: tune.LIBSVMGrid(), Timeout: 22500 * time.Millisecond}
		m := must(s.Fit(exec.Attach(t.Context(), exec.Distributed{Remote: serialRemote{}}), nil, kernel.RBF{}, x, y))
		if search := m.Definition().Search; !search.TimedOut || len(search.Trials) != 4 {
			t.Errorf("22 fits make 4 trials of 5 folds, but the search is %+v", search)
		}
	})
}
