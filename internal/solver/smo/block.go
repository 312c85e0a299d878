package smo

import (
	"context"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// kernelBlock is a working set's square part of the kernel matrix, whose rows are computed when they are requested.
type kernelBlock[T simd.Float] struct {
	samples  []int32 // by slot
	rows     [][]T   // or nil
	computed int     // rows
	values   int64

	columns gram.Columns[T]
	slack   int // the slot whose row and column are zero, or -1
	memory  buffer.Arena[T]
	pool    *parallel.Pool

	pendingSamples []int32
	pendingRows    [][]T
}

func (b *kernelBlock[T]) isFinite() bool {
	return !slices.ContainsFunc(b.rows, func(row []T) bool { return !number.AllFinite(row) })
}

// takeCount returns the number of kernel values computed since the last call.
func (b *kernelBlock[T]) takeCount() (values int64) {
	values, b.values = b.values, 0
	return values
}

// open prepares the block of the given samples. The previous one must have been closed.
func (b *kernelBlock[T]) open(m gram.Matrix[T], samples []int32, slack int, pool *parallel.Pool) {
	b.samples, b.columns, b.slack, b.computed, b.pool = samples, m.Columns(samples), slack, 0, pool
	b.rows = append(b.rows[:0], make([][]T, len(samples))...)
	if slack >= 0 {
		clear(b.allocateRow(slack))
	}
}

func (b *kernelBlock[T]) close() {
	if b.columns != nil {
		b.columns.Release()
		b.columns = nil
		b.memory.Release()
		clear(b.rows)
		b.pendingSamples, b.pendingRows = b.pendingSamples[:0], b.pendingRows[:0] // An error or a panic in the kernel leaves them for the next fit.
	}
}

func (b *kernelBlock[T]) allocateRow(slot int) []T {
	b.rows[slot] = b.memory.Take(len(b.samples))
	b.computed++
	return b.rows[slot]
}

// request queues a row, which the next call of compute fills.
func (b *kernelBlock[T]) request(slot int) {
	if b.rows[slot] == nil {
		b.pendingSamples, b.pendingRows = append(b.pendingSamples, b.samples[slot]), append(b.pendingRows, b.allocateRow(slot))
	}
}

func (b *kernelBlock[T]) compute(ctx context.Context) error {
	b.memory.Populate(b.pool)
	if err := b.columns.Fill(ctx, b.pendingRows, b.pendingSamples); err != nil {
		return err
	}
	if b.slack >= 0 {
		for _, row := range b.pendingRows {
			row[b.slack] = 0
		}
	}
	b.values += int64(len(b.pendingSamples) * len(b.samples))
	b.pendingSamples, b.pendingRows = b.pendingSamples[:0], b.pendingRows[:0]
	return nil
}
