package svm

import (
	"cmp"
	"context"

	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/exec/progress"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

const pairJobs exec.Kind[trainer, pairResult, pairJob] = "pairs"

// serializedTrainer is the form in which a worker receives a trainer.
type serializedTrainer struct {
	Problem     codec.Hash
	Formulation codec.Variant
	Tolerance   float64
}

func (t trainer) describeRemoteJobs(maxSamples int) *exec.RemoteSpec[trainer, pairResult, pairJob] {
	// A quadratic program takes about as long as computing its kernel matrix four times.
	kernelValues := 4 * float64(maxSamples) * float64(maxSamples)
	if t.folds != nil {
		kernelValues *= 1 + dataset.CalibrationFoldCount
	}
	return &exec.RemoteSpec[trainer, pairResult, pairJob]{Kind: pairJobs, KernelValues: kernelValues, Progress: t.progress.AddFraction,
		Share: func(ctx context.Context, sink codec.Sink, _ *exec.RunOptions) (any, error) {
			problem, errProblem := t.Share(ctx, sink)
			packed, errFormulation := codec.Pack(t.formulation)
			return serializedTrainer{problem, packed, t.tolerance}, cmp.Or(errProblem, errFormulation)
		}}
}

func init() {
	pairJobs.Register(func(ctx context.Context, worker exec.WorkerEnv, serialized serializedTrainer, jobs []pairJob) (trainer, error) {
		f, err := serialized.Formulation.Unpack(formulations...)
		if err != nil {
			return trainer{}, err
		}
		p, err := dataset.OpenProblem(ctx, worker, serialized.Problem)
		if err != nil {
			return trainer{}, err
		}
		return newTrainer(p, f, serialized.Tolerance, len(jobs), func(r progress.Report) { worker.Progress(r.Fraction) }), nil
	})
}
