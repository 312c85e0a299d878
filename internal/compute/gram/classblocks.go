package gram

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
)

// ShareClassBlocks returns s for a fit of one problem for each pair of classes. Half of a pair's kernel values lie within a
// class, and are the same in all of that class's pairs. The result stores those in float32 as they are computed, and so has the
// same values as s. It also returns the most memory that they take, or s and 0 if that would exceed maxBytes or save no time.
func ShareClassBlocks(s Source, members [][]int32, maxBytes int) (shared Source, bytes int) {
	const minCost = 18 // cycles for a value, from which the half that is saved clearly exceeds storing and copying it
	var totalBytes float64
	for _, samples := range members {
		totalBytes += 4 * float64(len(samples)) * float64(len(samples))
	}
	inner := s.Single()
	if len(members) < 3 || totalBytes > float64(maxBytes) || inner == nil || inner.Traits().Cost < minCost {
		return s, 0
	}
	m := &classBlocks{Matrix: inner, members: members, entries: make([]classEntry, len(s.Diagonal()))}
	for class, samples := range members {
		for index, sample := range samples {
			m.entries[sample].class, m.entries[sample].index = int32(class), int32(index)
		}
	}
	return classBlockSource{s, m}, int(totalBytes)
}

type classBlockSource struct {
	Source
	single *classBlocks
}

func (s classBlockSource) Single() Matrix[float32] { return s.single }

type classBlocks struct {
	Matrix[float32]
	members [][]int32
	entries []classEntry // by sample
}

type classEntry struct {
	class, index int32                     // index is among the members of the class.
	row          atomic.Pointer[[]float32] // the values with those members, once they are computed
}

func (m *classBlocks) Block(ctx context.Context, dst []float32, stride int, rows, cols []int32) error {
	return fillBlock(ctx, m, dst, stride, rows, cols)
}

// Columns uses the stored rows only for columns that make up most of their classes.
func (m *classBlocks) Columns(cols []int32) Columns[float32] {
	c, memberCount := &classColumns{matrix: m, cols: cols}, 0
	for position, sample := range cols {
		entry := &m.entries[sample]
		at := slices.IndexFunc(c.parts, func(p classPart) bool { return p.class == entry.class })
		if at < 0 {
			at, c.parts = len(c.parts), append(c.parts, classPart{class: entry.class})
			if memberCount += len(m.members[entry.class]); 3*memberCount > 4*len(cols) {
				return m.Matrix.Columns(cols)
			}
		}
		c.parts[at].targets = append(c.parts[at].targets, classTarget{entry.index, int32(position)})
	}
	return c
}

type classColumns struct {
	matrix *classBlocks
	cols   []int32
	parts  []classPart
	direct Columns[float32] // for Accumulate, once they are needed

	// These are scratch.
	lines, missingLines [][]float32
	missing             []int32
	values              []float32
}

// classPart is the columns of one class.
type classPart struct {
	class   int32
	targets []classTarget
	columns Columns[float32] // of all its members, once they are needed
}

// classTarget maps a member's index in its class to its position among the columns.
type classTarget struct{ index, position int32 }

func (c *classColumns) Fill(ctx context.Context, dst [][]float32, rows []int32) error {
	const maxBatchRows = 3 * passRows // limits the scratch memory
	for lo := 0; lo < len(rows); lo += maxBatchRows {
		for i := range c.parts {
			if err := c.fillPart(ctx, &c.parts[i], dst[lo:], rows[lo:min(len(rows), lo+maxBatchRows)]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *classColumns) fillPart(ctx context.Context, part *classPart, dst [][]float32, rows []int32) error {
	m, members := c.matrix, c.matrix.members[part.class]
	scratch := buffer.Resize(&c.values, len(rows)*len(members))
	c.lines, c.missing, c.missingLines = c.lines[:0], c.missing[:0], c.missingLines[:0]
	for i, sample := range rows {
		line := scratch[i*len(members):][:len(members)]
		if entry := &m.entries[sample]; entry.class == part.class {
			if stored := entry.row.Load(); stored != nil {
				c.lines = append(c.lines, *stored)
				continue
			}
			line = make([]float32, len(members))
		}
		c.lines, c.missing, c.missingLines = append(c.lines, line), append(c.missing, sample), append(c.missingLines, line)
	}
	if len(c.missing) > 0 {
		if part.columns == nil {
			part.columns = m.Matrix.Columns(members)
		}
		if err := part.columns.Fill(ctx, c.missingLines, c.missing); err != nil {
			return err
		}
	}
	for i, sample := range c.missing {
		if entry := &m.entries[sample]; entry.class == part.class {
			entry.row.Store(new(c.missingLines[i]))
		}
	}
	for i, line := range c.lines {
		out := dst[i]
		for _, target := range part.targets {
			out[target.position] = line[target.index]
		}
	}
	return nil
}

func (c *classColumns) Accumulate(ctx context.Context, dst []float64, rows []int32, coef []float64) error {
	if c.direct == nil {
		c.direct = c.matrix.Matrix.Columns(c.cols)
	}
	return c.direct.Accumulate(ctx, dst, rows, coef)
}

func (c *classColumns) Release() {
	if c.direct != nil {
		c.direct.Release()
	}
	for _, part := range c.parts {
		if part.columns != nil {
			part.columns.Release()
		}
	}
}
