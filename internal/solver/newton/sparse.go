package newton

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// A block's columns of simd.Pad vectors stay in the L2 cache.
const sparseBlockRows, sparseBlockColumns = 768, 1024

// The cycles of a product for each entry and each simd.Pad vectors, and the memory of an entry.
const sparseEntryCycles, sparseEntryBytes = 4, 8

// sparseMatrix holds the entries of K whose magnitude is above a threshold.
type sparseMatrix struct {
	blocks     [][]simd.SparseRows[float32] // by rows, and then by columns
	pool       *parallel.Pool
	entryCount int
	cycles     float64 // of a product
	// input and output have simd.Pad scores of each sample in turn.
	input, output []float32
}

// sparsify returns the large entries of K, or nil if those that the time and the memory allow would be a poor surrogate.
func (s *optimizer) sparsify(ctx context.Context) *sparseMatrix {
	const speedup = 14 // of a product
	k, n := s.source.Single(), len(s.Weights)
	entryCycles := sparseEntryCycles * float64(simd.Padded(s.width())/simd.Pad)
	maxEntries := min(s.productCycles/speedup/entryCycles, float64(s.getProductBytes()/2-8*simd.Pad*n)/sparseEntryBytes)
	if s.productCycles < speedup*iterationOverhead*float64(n*s.width()) || maxEntries < float64(n) {
		return nil
	}
	threshold, isAccurate := s.chooseThreshold(ctx, k, maxEntries/float64(n)/float64(n))
	if !isAccurate {
		return nil
	}
	s.product.Release()
	s.setProduct(0) // Few exact products remain, and the entries need the memory of their cache.
	m, err := newSparseMatrix(ctx, k, n, threshold, 1.5*maxEntries, s.Pool)
	if s.abortOnError(err); m != nil {
		m.cycles = entryCycles * float64(m.entryCount)
	}
	s.stats.Iterations++
	return m
}

// newSparseMatrix returns the entries of k whose magnitude is above threshold, or nil if there are over maxEntries.
func newSparseMatrix(ctx context.Context, k gram.Matrix[float32], order int, threshold float32, maxEntries float64, pool *parallel.Pool) (*sparseMatrix, error) {
	m := &sparseMatrix{blocks: make([][]simd.SparseRows[float32], (order+sparseBlockRows-1)/sparseBlockRows), pool: pool,
		input: make([]float32, order*simd.Pad), output: make([]float32, order*simd.Pad)}
	all := gram.Range(order)
	for cols := range slices.Chunk(all, sparseBlockColumns) {
		errs := pool.Parts(order, sparseBlockRows, func(lo, hi int) error {
			block, err := sparsifyBlock(ctx, k, all[lo:hi], cols, threshold)
			m.blocks[lo/sparseBlockRows] = append(m.blocks[lo/sparseBlockRows], block)
			return err
		})
		for _, blocks := range m.blocks {
			m.entryCount += len(blocks[len(blocks)-1].Values)
		}
		if err := cmp.Or(errs...); err != nil || float64(m.entryCount) > maxEntries {
			return nil, err
		}
	}
	return m, nil
}

// chooseThreshold returns the magnitude that the given share of K's entries exceed, from a sample of its rows. It also reports
// whether the other entries matter little, both to smooth vectors and to rough ones.
func (s *optimizer) chooseThreshold(ctx context.Context, k gram.Matrix[float32], share float64) (threshold float32, isAccurate bool) {
	const sampledRows, sampledColumns, maxDroppedMass, maxRoughError = 96, 1024, 0.3, 1
	n := len(s.Weights)
	sampleEvenly := func(count int) (indices []int32) {
		for i := range min(n, count) {
			indices = append(indices, int32(int64(i)*int64(n)/int64(min(n, count))))
		}
		return indices
	}
	rows, cols := sampleEvenly(sampledRows), sampleEvenly(sampledColumns)
	values := make([]float32, len(rows)*len(cols))
	s.abortOnError(k.Block(ctx, values, len(cols), rows, cols))
	magnitudes := make([]float64, 0, len(values))
	for index, value := range values {
		if rows[index/len(cols)] != cols[index%len(cols)] {
			magnitudes = append(magnitudes, math.Abs(float64(value)))
		}
	}
	slices.Sort(magnitudes)
	dropped := magnitudes[:1+int(float64(len(magnitudes)-1)*max(0, 1-share))]
	// As a random matrix, the dropped entries have a norm of twice that of a row. W⁻¹ must outweigh it.
	meanCurvature := s.at.meanCurvature / s.weightScale
	roughError := 2 * meanCurvature * floats.Norm(dropped, 2) * math.Sqrt(float64(n)/float64(len(magnitudes)))
	return float32(dropped[len(dropped)-1]), floats.Sum(dropped) < maxDroppedMass*floats.Sum(magnitudes) && roughError < maxRoughError
}

type sparseScratch struct {
	lines  linalg.Buffer[float32]
	slots  []int32
	values []float32
}

// sparsifyBlock returns the entries of a block whose magnitude is above threshold. Their slots are sample indices.
func sparsifyBlock(ctx context.Context, k gram.Matrix[float32], rows, cols []int32, threshold float32) (block simd.SparseRows[float32], err error) {
	const rowsPerFill = 24
	scratch, columns := buffer.Get[sparseScratch](), k.Columns(cols)
	defer buffer.Put(scratch)
	defer columns.Release()
	slots, values, limit := scratch.slots[:0], scratch.values[:0], math.Float32bits(threshold)<<1
	block.Starts = make([]int32, 1, len(rows)+1)
	for part := range slices.Chunk(rows, rowsPerFill) {
		lines := scratch.lines.Resize(len(part), len(cols))
		if err := columns.Fill(ctx, lines, part); err != nil {
			return block, err
		}
		for _, line := range lines {
			first, count := len(slots), 0
			slots = slices.Grow(slots, len(cols))
			found := slots[first:][:len(cols)]
			for j, value := range line[:len(cols)] {
				// The shift drops the sign. The loop has no branch, which would often be mispredicted.
				found[count] = int32(j)
				count += int((uint64(limit) - uint64(math.Float32bits(value)<<1)) >> 63)
			}
			for i, j := range found[:count] {
				found[i], values = cols[j], append(values, line[j])
			}
			slots, block.Starts = slots[:first+count], append(block.Starts, int32(first+count))
		}
	}
	scratch.slots, scratch.values = slots, values
	block.Slots, block.Values = slices.Clone(slots), slices.Clone(values)
	return block, nil
}

func (m *sparseMatrix) multiply(dst, v linalg.Matrix) {
	routines, n := simd.For[float32](), len(m.input)/simd.Pad
	for first := 0; first < len(v); first += simd.Pad {
		end := min(len(v), first+simd.Pad)
		m.pool.Ranges(n, sparseBlockRows/4, func(lo, hi int) {
			for c, row := range v[first:end] {
				for i, value := range row[lo:hi] {
					m.input[(lo+i)*simd.Pad+c] = float32(value)
				}
			}
		})
		m.pool.Ranges(n, sparseBlockRows, func(lo, hi int) {
			output := m.output[lo*simd.Pad : hi*simd.Pad]
			clear(output)
			for b := range m.blocks[lo/sparseBlockRows] {
				routines.AddSparseProduct(output, &m.blocks[lo/sparseBlockRows][b], m.input)
			}
			for c, row := range dst[first:end] {
				for i := range row[lo:hi] {
					row[lo+i] = float64(output[i*simd.Pad+c])
				}
			}
		})
	}
}
