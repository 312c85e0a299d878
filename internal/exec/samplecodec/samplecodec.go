// Package samplecodec packs samples and kernels for another process.
package samplecodec

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/kernel"
)

// Rows are vectors end to end. Each stays dense or sparse, so that it is computed with in the same way.
type Rows struct {
	Sizes  []int // the number of values, or its complement for a sparse vector
	Index  []int
	Values codec.Floats
	Padded bool // set if any vector is padded
}

// Add appends a copy of v.
func (r *Rows) Add(v data.Vector) {
	size := len(v.Value)
	r.Padded = r.Padded || v.Padded
	if v.Index != nil {
		size = ^size
	}
	r.Sizes, r.Index, r.Values = append(r.Sizes, size), append(r.Index, v.Index...), append(r.Values, v.Value...)
}

// Vectors returns the rows, which share r's memory.
func (r Rows) Vectors() (data.Slice[data.Vector], error) {
	vectors, index, values := make(data.Slice[data.Vector], len(r.Sizes)), r.Index, r.Values
	if index == nil {
		index = []int{}
	}
	for i, size := range r.Sizes {
		n, sparse := max(size, ^size), size < 0
		if n > len(values) || sparse && n > len(index) {
			return nil, codec.ErrCorrupt
		}
		vectors[i].Padded = r.Padded && !sparse
		if vectors[i].Value, values = values[:n:n], values[n:]; sparse {
			vectors[i].Index, index = index[:n:n], index[n:]
		}
	}
	return vectors, nil
}

// MaxConcurrentTransfers is the number of chunks that are uploaded or downloaded concurrently.
const MaxConcurrentTransfers = 4

// PutSamples stores well-formed samples, in chunks of a few megabytes.
func PutSamples(ctx context.Context, sink codec.Sink, x data.Samples[data.Vector]) ([]codec.Hash, error) {
	const chunkValues = 1 << 19
	starts := []int{0}
	for i, values := 0, 0; i < x.Len(); i++ {
		if values += 1 + len(x.At(i).Value); values >= chunkValues || i == x.Len()-1 {
			starts, values = append(starts, i+1), 0
		}
	}
	return TransferChunks(ctx, len(starts)-1, func(ctx context.Context, chunk int) (codec.Hash, error) {
		var rows Rows
		for i := starts[chunk]; i < starts[chunk+1]; i++ {
			rows.Add(x.At(i))
		}
		return sink.Put(ctx, rows)
	})
}

// GetSamples is the inverse of PutSamples.
func GetSamples(ctx context.Context, source codec.Source, chunks []codec.Hash) (all data.Slice[data.Vector], err error) {
	parts, err := TransferChunks(ctx, len(chunks), func(ctx context.Context, chunk int) (data.Slice[data.Vector], error) {
		rows, err := source.Get[Rows](ctx, chunks[chunk])
		if err != nil {
			return nil, err
		}
		return rows.Vectors()
	})
	for _, part := range parts {
		all = append(all, part...)
	}
	return all, err
}

// TransferChunks calls transfer for each chunk, with limited concurrency, and returns the results in order.
func TransferChunks[T any](ctx context.Context, chunks int, transfer func(ctx context.Context, chunk int) (T, error)) ([]T, error) {
	results := make([]T, chunks)
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(MaxConcurrentTransfers)
	for i := 0; i < chunks && inner.Err() == nil; i++ {
		group.Go(func() (err error) {
			results[i], err = transfer(inner, i)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, context.Cause(ctx)
}

// Expression returns the expression of k, or an error if k can't be sent to a worker.
func Expression[S any](k kernel.Kernel[S]) (string, error) {
	numeric, ok := any(k).(kernel.Numeric)
	if !ok {
		return "", errors.New("a cluster takes only numeric samples")
	}
	expression, err := kernel.Format(numeric)
	if err != nil {
		return "", fmt.Errorf("a cluster's workers can't run a kernel of your own: %w", err)
	}
	return expression, nil
}

// Fingerprint hashes a resolved kernel and its samples. A kernel without an expression is identified by its type, and by
// its values for each sample with itself and with the next.
func Fingerprint[S any](ctx context.Context, k kernel.Kernel[S], x data.Samples[S]) (codec.Hash, error) {
	var chunks []codec.Hash
	if vectors, numeric := any(x).(data.Samples[data.Vector]); numeric {
		var err error
		if chunks, err = PutSamples(ctx, codec.Discard, vectors); err != nil {
			return codec.Hash{}, err
		}
	}
	if expression, err := Expression(k); err == nil {
		return codec.Key(expression, chunks)
	}
	var values codec.Floats
	for i := 0; i < x.Len() && ctx.Err() == nil; i++ {
		values = append(values, k.Eval(x.At(i), x.At(i)), k.Eval(x.At(i), x.At((i+1)%x.Len())))
	}
	return codec.Sink(codec.Discard).Put(ctx, []any{fmt.Sprintf("%T", k), chunks, values})
}
