package centers

import (
	"context"

	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/solver/nystrom"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/internal/train/outofcore"
)

// serializedSubproblem is what a worker needs to load a subproblem's blocks.
type serializedSubproblem struct {
	Mapping dataset.TargetMapping
	Centers []int32
	// Stream is set if the address's data is a stream's list of blocks. Otherwise that is a dataset.Problem.
	Stream *outofcore.SerializedBlocks
}

// share stores the subproblem's rows for the workers.
func (q *subproblem) share(ctx context.Context, sink codec.Sink, p *dataset.Problem, rows nystrom.Blocks) (address nystrom.Address, err error) {
	serialized := serializedSubproblem{Mapping: q.TargetMapping, Centers: q.centers}
	if stream, ok := rows.(*outofcore.Blocks); ok {
		serialized.Stream, address.Data, err = stream.Share(ctx, sink)
	} else {
		address.Data, err = p.Share(ctx, sink)
	}
	if err == nil {
		address.Subproblem, err = sink.Put(ctx, serialized)
	}
	return address, err
}

func init() { nystrom.Register(openSubproblem) }

func openSubproblem(ctx context.Context, worker exec.WorkerEnv, address nystrom.Address) (nystrom.Blocks, error) {
	serialized, err := worker.Get[serializedSubproblem](ctx, address.Subproblem)
	if err != nil {
		return nil, err
	}
	if serialized.Stream != nil {
		return serialized.Stream.Open(ctx, worker, address.Data, serialized.Mapping)
	}
	p, err := dataset.OpenProblem(ctx, worker, address.Data)
	if err != nil {
		return nil, err
	}
	return worker.Open(address.Subproblem, func() (nystrom.Blocks, error) {
		q := newSubproblem(p, serialized.Mapping)
		q.centers = serialized.Centers
		return q.allRows(p, worker.Pool), nil
	})
}
