package input

import (
	"context"
	"errors"
	"io"
	"iter"
	"sync"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// Parse yields the result of parse for each chunk, in order, and ends after the first error. Each thread has a Scratch
// of its own. While one thread reads or decompresses, the others parse. If the results are streamed rather than
// kept, it reads less far ahead.
func Parse[Scratch, T any](
	ctx context.Context, s *Splitter, threads int, streamed bool, parse func(*Scratch, Chunk) (T, error),
) iter.Seq2[T, error] {
	type worker struct {
		scratch Scratch
		buf     []byte
	}
	return func(yield func(T, error) bool) {
		pool := parallel.New(threads)
		workers := make([]*worker, pool.Threads())
		batchSize := 16 * len(workers) // chunks parsed before their results are yielded
		if streamed {
			batchSize /= 4
		}
		q := queue[T]{splitter: s, results: make([]result[T], 0, batchSize)}
		work := func(thread, chunks int) {
			if workers[thread] == nil {
				workers[thread] = new(worker)
			}
			w := workers[thread]
			for range chunks {
				chunk, r := q.take(ctx, w.buf)
				if r == nil {
					return
				}
				w.buf = chunk.Text
				r.value, r.err = parse(&w.scratch, chunk)
			}
		}
		// The first chunk is parsed alone, so that a small file starts no thread.
		for work(0, 1); len(q.results) > 0; {
			for _, r := range q.results {
				if !yield(r.value, r.err) || r.err != nil {
					return
				}
			}
			if q.results = q.results[:0]; q.stopErr == nil && !s.Done() {
				pool.For(len(workers), func(thread int) { work(thread, batchSize) })
			}
		}
		if q.stopErr != nil && !errors.Is(q.stopErr, io.EOF) {
			var none T
			yield(none, q.stopErr)
		}
	}
}

type result[T any] struct {
	value T
	err   error
}

// queue yields chunks, each with the slot for its result, until results is full.
type queue[T any] struct {
	mu       sync.Mutex
	splitter *Splitter
	results  []result[T]
	stopErr  error
}

func (q *queue[T]) take(ctx context.Context, buf []byte) (chunk Chunk, slot *result[T]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stopErr == nil {
		q.stopErr = ctx.Err()
	}
	if q.stopErr != nil || len(q.results) == cap(q.results) {
		return chunk, nil
	}
	if chunk, q.stopErr = q.splitter.Next(buf); q.stopErr != nil {
		return chunk, nil
	}
	q.results = append(q.results, result[T]{})
	return chunk, &q.results[len(q.results)-1]
}

// First returns the first pair of a sequence that has at least one.
func First[T any](sequence iter.Seq2[T, error]) (first T, err error) {
	for first, err = range sequence {
		break
	}
	return first, err
}
