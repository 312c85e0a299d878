package linalg

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// reduction is the factorization A = Q·T·Qᵀ, where T is tridiagonal and Q = H₀·H₁·… is a product of Householder
// reflectors Hⱼ = I − tau[j]·v·vᵀ. Row j of reflectors is that v, which is zero up to and including column j.
type reduction struct {
	diagonal, offDiagonal, tau []float64
	reflectors                 Matrix
	partialSums                Matrix // of the tasks of multiplyTrailing
}

// reduceToTridiagonal overwrites the symmetric matrix a with the reflectors. It is the blocked algorithm of Dongarra,
// Hammarling and Sorensen (1989): the rank-2 updates of a panel of simd.Pad rows are applied as one matrix product. It
// reads and updates only the blocks of order simd.Pad on and above the diagonal.
func reduceToTridiagonal(ctx context.Context, a Matrix, pool *parallel.Pool) (*reduction, error) {
	order := len(a)
	r := &reduction{make([]float64, order), make([]float64, order), make([]float64, order), a, New(countProductTasks(order), order)}
	updates, left := New(simd.Pad, order), New(order, 2*simd.Pad)
	for first := 0; first < order; first += simd.Pad {
		end := min(order, first+simd.Pad)
		// The pending update is A += Σ v·wᵀ + w·vᵀ. pairs lists each v and w, and swapped each w and v.
		var pairs, swapped Matrix
		for j := first; j < end; j++ {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			v, w := a[j][first:], updates[j-first][first:]
			r.reduceRow(j, first, w, pairs, swapped, pool)
			pairs, swapped = append(pairs, v, w), append(swapped, w, v)
		}
		if end < order {
			swapped.transposeTo(left[end:], simd.Pad)
			right := pairs.Columns(simd.Pad, len(pairs[0]))
			multiply(a[end:].Columns(end, len(a[0])), left[end:], len(right), true, pool, func(w *workspace[float64]) { w.packRows(right) })
		}
	}
	return r, nil
}

// reduceRow replaces row j by its reflector v, and sets w so that reflecting adds v·wᵀ + w·vᵀ to the trailing matrix. All
// vectors start at column first.
func (r *reduction) reduceRow(j, first int, w []float64, pairs, swapped Matrix, pool *parallel.Pool) {
	routines, order, offset := simd.For[float64](), len(r.reflectors), j-first
	v := r.reflectors[j][first:]
	var coefficients [2 * simd.Pad]float64
	for p, row := range swapped {
		coefficients[p] = row[offset]
	}
	routines.AddRows(v, pairs, 0, coefficients[:])
	r.diagonal[j] = v[offset]
	clear(r.reflectors[j][:j+1])
	clear(w)
	tail := v[offset+1 : order-first]
	if r.offDiagonal[j], r.tau[j] = generateReflector(tail); r.tau[j] == 0 {
		return
	}
	r.multiplyTrailing(j, first, w, pool)
	routines.DotRows(coefficients[:], Matrix{v}, swapped, 0, len(v))
	routines.AddRows(w, pairs, 0, coefficients[:])
	clear(w[:offset+1])
	routines.Affine(w, -r.tau[j], 0)
	floats.AddScaled(w, -r.tau[j]/2*floats.Dot(w, v), v)
}

// countProductTasks returns the number of tasks for the product with a trailing matrix. It does not depend on the number
// of threads, since it determines the order of the sums.
func countProductTasks(order int) int {
	const minParallelOrder, maxTaskCount = 160, 32
	if order < minParallelOrder {
		return 1
	}
	return min(maxTaskCount, 2<<bits.Len(uint(order*order>>21)))
}

// multiplyTrailing adds to w, which starts at column first, the product of reflector j with the rows and columns after j.
// Each group of rows is read once from memory, for itself and for its mirror image.
func (r *reduction) multiplyTrailing(j, first int, w []float64, pool *parallel.Pool) {
	const groupRows = 4
	routines, order, firstRow := simd.For[float64](), len(r.reflectors), j+1
	partialSums := r.partialSums[:countProductTasks(order-firstRow)]
	pool.For(len(partialSums), func(task int) {
		sums := partialSums[task]
		clear(sums[first:])
		var dots [groupRows]float64
		// A row keeps its task, and the direction alternates, so that a step starts on rows that are still in the cache.
		stride := len(partialSums) * groupRows
		lowest, highest := firstRow/stride, (order-1)/stride
		for step := range highest - lowest + 1 {
			lo := [...]int{lowest + step, highest - step}[j%2]*stride + task*groupRows
			if lo >= order || lo+groupRows <= firstRow {
				continue
			}
			from, block := max(lo, firstRow), lo/simd.Pad*simd.Pad
			rows := r.reflectors[from:min(order, lo+groupRows)]
			routines.DotRows(dots[:], r.reflectors[j:j+1], rows, block, len(sums)-block)
			routines.AddRows(sums[block+simd.Pad:], rows, block+simd.Pad, r.reflectors[j][from:])
			for i := range rows {
				sums[from+i] += dots[i]
			}
		}
	})
	for _, sums := range partialSums {
		routines.Add(w, sums[first:])
	}
}

// generateReflector overwrites x with the v for which (I − tau·v·vᵀ)·x is beta times the first unit vector.
func generateReflector(x []float64) (beta, tau float64) {
	// Entries this small beside a matrix norm of 1 count as zero, so that no sum of squares is subnormal.
	const negligibleSquares = 0x1p-400
	if len(x) == 0 {
		return 0, 0
	}
	head, squares := x[0], floats.Dot(x[1:], x[1:])
	if squares < negligibleSquares {
		clear(x)
		return head, 0
	}
	beta = -math.Copysign(math.Sqrt(head*head+squares), head)
	floats.Scale(1/(head-beta), x)
	x[0] = 1
	return beta, (beta - head) / beta
}

// blockReflector is a product of reflectors, which maps the part z of a row from column first on to z + (z·columns)·update.
// This is the WY representation (Bischof and Van Loan, 1987).
type blockReflector struct {
	first                       int
	columns, update             Matrix
	columnsBuffer, updateBuffer Buffer[float64]
}

// setBlockReflector sets b to the product of the reflectors from first up to end, applied last to first.
func (r *reduction) setBlockReflector(b *blockReflector, first, end int) {
	order, routines := len(r.reflectors), simd.For[float64]()
	rows := r.reflectors[first:end].Columns(first, simd.Padded(order))
	b.first, b.columns, b.update = first, b.columnsBuffer.Zeros(order-first, len(rows)), b.updateBuffer.Resize(len(rows), order-first)
	rows.transposeTo(b.columns, 0)
	products := New(len(rows), len(rows))
	AddProduct(products, rows, b.columns, nil)
	for i, row := range b.update {
		copy(row, rows[i])
		routines.AddRows(row, b.update[:i], 0, products[i])
		routines.Affine(row, -r.tau[first+i], 0)
	}
}

// backTransform turns eigenvectors of T into those of A. It leaves them undefined if ctx is cancelled.
func (r *reduction) backTransform(ctx context.Context, vectors Matrix, pool *parallel.Pool) {
	const blockSize, blocksPerBatch = 2 * simd.Pad, 4
	order, projections, batch := len(r.reflectors), New(len(vectors), blockSize), buffer.Get[[blocksPerBatch]blockReflector]()
	defer buffer.Put(batch)
	// Only a batch of block reflectors is in memory at a time.
	for end := order; end > 0 && len(vectors) > 0; {
		start := (end - 1) / (blockSize * blocksPerBatch) * (blockSize * blocksPerBatch)
		blocks := batch[:(end-start+blockSize-1)/blockSize]
		pool.Ranges(end-start, blockSize, func(lo, hi int) { r.setBlockReflector(&blocks[lo/blockSize], start+lo, start+hi) })
		pool.Ranges(len(vectors), selectTaskRows(len(vectors), pool), func(lo, hi int) {
			for _, b := range slices.Backward(blocks) {
				if ctx.Err() != nil {
					return
				}
				for _, row := range projections[lo:hi] {
					clear(row)
				}
				part := vectors[lo:hi].Columns(b.first, simd.Padded(order))
				AddProduct(projections[lo:hi].Columns(0, len(b.columns[0])), part, b.columns, nil)
				AddProduct(part, projections[lo:hi], b.update, nil)
			}
		})
		end = start
	}
}

// selectTaskRows divides the rows of a product evenly among the threads, in tasks of whole tiles.
func selectTaskRows(rowCount int, pool *parallel.Pool) int {
	const tileRows, maxTaskRows = 6, 192
	taskCount := (rowCount/(maxTaskRows*pool.Threads()) + 1) * pool.Threads()
	return (rowCount/(taskCount*tileRows) + 1) * tileRows
}
