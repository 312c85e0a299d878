package tune

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/exec/samplecodec"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

const (
	trialJobs exec.Kind[*study[data.Vector], []foldResult, pathJob[data.Vector]] = "trials"
	learnJobs exec.Kind[*study[data.Vector], learnResult, learnJob]              = "learn"
)

// serializedStudy is the form in which a worker receives a study.
type serializedStudy struct {
	// Samples has the pieces of the samples or, for a table, Folds has those that each fold makes of it.
	Samples  []codec.Hash
	Folds    [][]codec.Hash
	Y        data.Target
	FoldOf   []int
	Settings dataset.Settings
	Method   modelspec.SerializedMethod
	Kernel   string
	Gammas   []float64
	Scoring  scoring
}

// putFolds returns nil unless the rows are a table.
func (c *searchState[S]) putFolds(ctx context.Context, sink codec.Sink) (folds [][]codec.Hash, err error) {
	if _, isTable := any(c.rows).(tableSource); !isTable {
		return nil, nil
	}
	for fold := range c.Folds {
		x, err := c.study.samples(ctx, fold)
		if err != nil {
			return nil, err
		}
		pieces, err := samplecodec.PutSamples(ctx, sink, any(x).(data.Samples[data.Vector]))
		if err != nil {
			return nil, err
		}
		folds = append(folds, pieces)
	}
	return folds, nil
}

// serializeStudy stores the samples for the workers.
func (c *searchState[S]) serializeStudy(ctx context.Context, sink codec.Sink) (_ serializedStudy, err error) {
	s := c.study
	sent := serializedStudy{Y: s.y, FoldOf: s.foldOf, Settings: s.settings, Method: modelspec.SerializeMethod(s.method), Gammas: s.gammas, Scoring: s.scoring}
	if sent.Kernel, err = samplecodec.Expression(s.kernel); err != nil {
		return sent, err
	}
	if plain, ok := any(c.rows).(sampleSource[data.Vector]); ok {
		sent.Samples, err = samplecodec.PutSamples(ctx, sink, plain.x)
	} else {
		sent.Folds, err = c.putFolds(ctx, sink)
	}
	return sent, err
}

// describeRemote says how to send jobs to a cluster. For samples that are not vectors, the kernel then fails to serialize.
func (c *searchState[S]) describeRemote[Out any, J exec.Job[*study[S], Out]](kind exec.Kind[*study[S], Out, J], jobCount, fits int) *exec.RemoteSpec[*study[S], Out, J] {
	rowCount, fitCount := float64(len(c.study.foldOf)), float64(fits)
	spec := &exec.RemoteSpec[*study[S], Out, J]{
		Kind: kind,
		Share: func(ctx context.Context, sink codec.Sink, _ *exec.RunOptions) (any, error) {
			return c.shareStudy(ctx, sink)
		},
		KernelValues: 4 * rowCount * rowCount * fitCount / float64(jobCount),
		Progress:     func(fraction float64) { c.progress.addFits(fraction * fitCount) },
		Partial:      true,
	}
	if !c.deadline.IsZero() { // A task that is cut off loses all its jobs, so each job gets its own.
		spec.KernelValues = math.Inf(1)
	}
	return spec
}

func countFits[S any](jobs []pathJob[S]) (fits int) {
	for _, j := range jobs {
		fits += len(j.Points)
	}
	return fits
}

func init() {
	trialJobs.Register(func(_ context.Context, worker exec.WorkerEnv, sent serializedStudy, jobs []pathJob[data.Vector]) (*study[data.Vector], error) {
		return sent.deserialize(worker, countFits(jobs))
	})
	learnJobs.Register(func(_ context.Context, worker exec.WorkerEnv, sent serializedStudy, jobs []learnJob) (*study[data.Vector], error) {
		return sent.deserialize(worker, len(jobs))
	})
}

// deserialize returns the study for a task with the given number of fits.
func (sent serializedStudy) deserialize(worker exec.WorkerEnv, fits int) (*study[data.Vector], error) {
	method, errMethod := sent.Method.Method()
	k, errKernel := kernel.Parse(sent.Kernel)
	s := &study[data.Vector]{y: sent.Y, settings: sent.Settings, method: method, kernel: k, gammas: sent.Gammas, scoring: sent.Scoring, foldOf: sent.FoldOf}
	var done atomic.Int64
	s.settings.Threads, s.onFit = 1, func() { worker.Progress(float64(done.Add(1)) / float64(fits)) }
	s.samples = func(ctx context.Context, fold int) (data.Samples[data.Vector], error) {
		pieces := sent.Samples
		if sent.Folds != nil {
			pieces = sent.Folds[fold]
		}
		key, err := codec.Key("samples", pieces)
		if err != nil {
			return nil, err
		}
		return worker.Open(key, func() (data.Slice[data.Vector], error) { return samplecodec.GetSamples(ctx, worker.Source, pieces) })
	}
	return s, cmp.Or(errMethod, errKernel)
}
