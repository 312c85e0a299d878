package outofcore

import (
	"cmp"
	"context"

	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/exec/samplecodec"
	"github.com/mercer-ml/mercer/internal/fileio/spill"
	"github.com/mercer-ml/mercer/internal/solver/nystrom"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

// SerializedBlocks is the form in which a worker receives Blocks, apart from their rows.
type SerializedBlocks struct {
	Layout  layout
	Kernel  string
	Centers samplecodec.Rows
}

// serializedBlock is one block of a stream's file.
type serializedBlock struct {
	FirstRow   int
	X          samplecodec.Rows
	Y, Weights codec.Floats
}

// PutBlocks stores each block of the stream's file, if it has one, and returns their hashes.
func (s *Stream) PutBlocks(ctx context.Context, sink codec.Sink) ([]codec.Hash, error) {
	if s.file == nil {
		return nil, nil
	}
	return samplecodec.TransferChunks(ctx, s.file.Len(), func(ctx context.Context, block int) (codec.Hash, error) {
		var b serializedBlock
		err := s.file.Read(block, func(rowIndex int, row spill.Row) error {
			b.X.Add(row.X)
			b.FirstRow, b.Y, b.Weights = rowIndex-len(b.Y), append(b.Y, row.Y), append(b.Weights, row.Weight)
			return nil
		})
		if err != nil {
			return codec.Hash{}, err
		}
		return sink.Put(ctx, b)
	})
}

// Share stores the rows for the workers, and returns the hash of the list of their blocks.
func (b *Blocks) Share(ctx context.Context, sink codec.Sink) (serialized *SerializedBlocks, list codec.Hash, err error) {
	serialized = &SerializedBlocks{Layout: b.layout}
	if serialized.Kernel, err = samplecodec.Expression(b.kernel); err != nil {
		return nil, list, err
	}
	for _, center := range b.centers {
		serialized.Centers.Add(center)
	}
	list, err = b.rows.share(ctx, sink)
	return serialized, list, err
}

// Open is the inverse of [Blocks.Share].
func (s *SerializedBlocks) Open(ctx context.Context, worker exec.WorkerEnv, list codec.Hash, mapping dataset.TargetMapping) (nystrom.Blocks, error) {
	hashes, errList := worker.Open(list, func() ([]codec.Hash, error) { return worker.Get[[]codec.Hash](ctx, list) })
	k, errKernel := kernel.Parse(s.Kernel)
	centers, errCenters := s.Centers.Vectors()
	blocks := &Blocks{layout: s.Layout, mapping: mapping, kernel: k, centers: centers}
	blocks.read = func(ctx context.Context, block int, visit func(int, spill.Row) error) error {
		b, err := worker.Get[serializedBlock](ctx, hashes[block])
		if err != nil {
			return err
		}
		x, err := b.X.Vectors()
		for i := 0; i < len(x) && err == nil; i++ {
			err = visit(b.FirstRow+i, spill.Row{X: x[i], Y: b.Y[i], Weight: b.Weights[i]})
		}
		return err
	}
	return blocks, cmp.Or(errList, errKernel, errCenters)
}
