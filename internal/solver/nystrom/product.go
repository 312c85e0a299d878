package nystrom

import (
	"cmp"
	"context"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// A product multiplies by the kernel values between a block's rows and its centers, in float32 unless double is set.
type product struct {
	Block
	double bool
	// cache, if set, is where the values stay for the next product. That never changes a result.
	cache *valueCache
}

// valueCache has a line of kernel values for each row of a block, or none yet.
type valueCache struct {
	lines [][]float32
	arena buffer.Arena[float32]
}

func (c *valueCache) release() {
	c.lines = nil
	c.arena.Release()
}

// productRequest names the rows and the vectors of a product.
type productRequest struct {
	// selected has the positions in the block of the rows to use, or is nil for all. Row i is then the i-th of those.
	selected []int32
	// Σⱼ coef[c][j]·k(center j, row i) is added to each scores[c][i].
	scores, coef linalg.Matrix
	// transform, if set, then changes the scores of the rows from lo up to hi, and Σᵢ scores[c][i]·k(center j, row i) is added
	// to each sums[c][j]. It is called on consecutive ranges.
	transform func(lo, hi int)
	sums      linalg.Matrix
}

func (p product) run(ctx context.Context, r productRequest) error {
	rows := p.Rows
	if r.selected != nil {
		rows = gather(rows, r.selected)
	}
	switch {
	case len(rows) == 0 || len(p.Centers) == 0:
		if r.transform != nil {
			r.transform(0, len(rows))
		}
		return nil
	case p.double || p.Matrix.Single() == nil:
		return multiply(ctx, p.Matrix.Double(), rows, p.Centers, nil, r)
	}
	if p.cache == nil {
		return multiply(ctx, p.Matrix.Single(), rows, p.Centers, nil, r)
	}
	if _, isFused := estimateProductCost(p.Matrix.Single(), len(r.coef), len(p.Centers)); !isFused && p.cache.lines == nil {
		if err := p.fillCache(ctx); err != nil {
			return err
		}
	}
	return multiply(ctx, p.Matrix.Single(), rows, p.Centers, p.cache.lines, r)
}

func (p product) fillCache(ctx context.Context) error {
	c := p.cache
	for range p.Rows {
		c.lines = append(c.lines, c.arena.Take(simd.Padded(len(p.Centers))))
	}
	c.arena.Populate(nil)
	for _, line := range c.lines {
		clear(line[len(p.Centers):])
	}
	columns := p.Matrix.Single().Columns(p.Centers)
	defer columns.Release()
	err := columns.Fill(ctx, c.lines, p.Rows)
	if err != nil {
		c.release()
	}
	return err
}

// readCost is the cycles that it takes to fetch a cached value from memory.
const readCost = 1

// isWorthCaching reports whether values are faster to fetch than to compute. A fit has enough passes to repay storing them.
func isWorthCaching[T simd.Float](m gram.Matrix[T]) bool {
	return simd.IsSingle[T]() && m.Traits().Cost > readCost
}

// estimateProductCost estimates the cycles that a product in both directions takes for each value, and says whether it is
// best left to the matrix, which never stores a value but computes it again for each direction and score.
func estimateProductCost[T simd.Float](m gram.Matrix[T], width, centerCount int) (cycles float64, isFused bool) {
	const storeCost = 0.25
	each, inStrips := m.Traits().Cost, 2*linalg.WeightedSumCost[T](width)
	if isWorthCaching(m) {
		inStrips += readCost
	} else {
		inStrips += each + storeCost
	}
	inStrips *= float64(simd.Padded(centerCount)) / float64(max(1, centerCount))
	if fused := 2 * each * float64(width); fused <= inStrips || gram.PassCostOf(m) > 0 {
		return fused, true
	}
	return inStrips, false
}

// The values of a strip's rows stay in the L2 cache between the two directions. A tall strip is for tiles that need many
// rows: those of wide samples, and those that add up several scores.
const tallStripRows, shortStripRows = 48, 12

type stripScratch[T simd.Float] struct {
	coef, values linalg.Buffer[T]
	lines        [tallStripRows][]T
}

// multiply runs a request on the given rows. cached has the lines of all the block's rows, or is nil.
func multiply[T simd.Float](ctx context.Context, m gram.Matrix[T], rows, centers []int32, cached [][]T, r productRequest) error {
	if _, isFused := estimateProductCost(m, len(r.coef), len(centers)); isFused {
		err := accumulate(ctx, m, r.scores, rows, r.coef, centers)
		if r.transform == nil || err != nil {
			return err
		}
		r.transform(0, len(rows))
		return accumulate(ctx, m, r.sums, centers, r.scores, rows)
	}
	s := buffer.Get[stripScratch[T]]()
	defer buffer.Put(s)
	defer clear(s.lines[:])
	stripRows := tallStripRows
	if len(r.coef) < linalg.MinTiledSums && !m.Traits().Batched {
		stripRows = shortStripRows
	}
	var columns gram.Columns[T]
	if cached == nil {
		columns = m.Columns(centers)
		defer columns.Release()
		copy(s.lines[:], s.values.Zeros(stripRows, len(centers)))
	}
	coef, sums, weights := s.coef.Convert(r.coef, 0, len(centers)), r.sums.Columns(0, simd.Padded(len(centers))), make(linalg.Matrix, len(r.scores))
	var err error
	for lo := 0; lo < len(rows) && err == nil && ctx.Err() == nil; lo += stripRows {
		hi := min(len(rows), lo+stripRows)
		lines := s.lines[:hi-lo]
		switch {
		case cached == nil:
			err = columns.Fill(ctx, lines, rows[lo:hi])
		case r.selected == nil:
			lines = cached[lo:hi]
		default:
			for i, position := range r.selected[lo:hi] {
				lines[i] = cached[position]
			}
		}
		if linalg.AddDots(r.scores, lo, lines, coef); r.transform != nil {
			r.transform(lo, hi)
			for c, row := range r.scores {
				weights[c] = row[lo:hi]
			}
			linalg.AddWeighted(sums, lines, weights)
		}
	}
	return cmp.Or(err, context.Cause(ctx))
}

// accumulate adds Σᵢ coef[c][i]·K[rows[i], cols[j]] to each dst[c][j].
func accumulate[T simd.Float](ctx context.Context, m gram.Matrix[T], dst linalg.Matrix, cols []int32, coef linalg.Matrix, rows []int32) error {
	columns := m.Columns(cols)
	defer columns.Release()
	for c := range dst {
		if err := columns.Accumulate(ctx, dst[c][:len(cols)], rows, coef[c][:len(rows)]); err != nil {
			return err
		}
	}
	return nil
}
