package dataset

import (
	"cmp"
	"context"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/exec/samplecodec"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// fitInputs holds the arguments of a fit. Their hash identifies a checkpoint, and a worker rebuilds the problem from them.
type fitInputs[S any] struct {
	settings Settings
	method   modelspec.Method
	x        data.Samples[S]
	y        data.Target
}

// Identity hashes everything that the optimum depends on. streamBlocks are the hashes of the stream's blocks, if any.
func (d *Dataset[S]) Identity(ctx context.Context, streamBlocks []codec.Hash) (codec.Hash, error) {
	fingerprint, err := samplecodec.Fingerprint(ctx, d.Kernel, d.inputs.x)
	if err != nil {
		return codec.Hash{}, err
	}
	s := d.inputs.settings
	s.Memory = 0
	return codec.Key(s, modelspec.SerializeMethod(d.inputs.method), fingerprint, d.inputs.y, streamBlocks)
}

// serializedProblem is the form in which a worker receives fitInputs.
type serializedProblem struct {
	Settings Settings
	Method   modelspec.SerializedMethod
	Kernel   string
	X        []codec.Hash
	Y        data.Target
}

func (d *Dataset[S]) serialize(ctx context.Context, sink codec.Sink) (_ codec.Hash, err error) {
	serialized := serializedProblem{Settings: d.inputs.settings, Method: modelspec.SerializeMethod(d.inputs.method), Y: d.inputs.y}
	// Another machine might select the other space, and has its own memory limit.
	serialized.Settings.Space, serialized.Settings.Memory = d.Space, 0
	if serialized.Kernel, err = samplecodec.Expression(d.Kernel); err != nil {
		return codec.Hash{}, err
	}
	if serialized.X, err = samplecodec.PutSamples(ctx, sink, any(d.inputs.x).(data.Samples[data.Vector])); err != nil {
		return codec.Hash{}, err
	}
	return sink.Put(ctx, serialized)
}

// OpenProblem returns the problem that [Problem.Share] stored, from the worker's cache if it is there.
func OpenProblem(ctx context.Context, worker exec.WorkerEnv, hash codec.Hash) (*Problem, error) {
	return worker.Open(hash, func() (*Problem, error) {
		serialized, err := worker.Get[serializedProblem](ctx, hash)
		if err != nil {
			return nil, err
		}
		method, errMethod := serialized.Method.Method()
		k, errKernel := kernel.Parse(serialized.Kernel)
		x, errSamples := samplecodec.GetSamples(ctx, worker.Source, serialized.X)
		if err := cmp.Or(errMethod, errKernel, errSamples); err != nil {
			return nil, err
		}
		serialized.Settings.Threads = worker.Pool.Threads()
		// Other tasks may be waiting for the same problem, so this task's cancellation must not end it.
		d, err := New(context.WithoutCancel(ctx), worker.Env, serialized.Settings, method, k, x, serialized.Y)
		if err != nil {
			return nil, err
		}
		return &d.Problem, nil
	})
}
