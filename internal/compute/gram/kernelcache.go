package gram

import (
	"context"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// The cycles for each byte of a value that the processor's caches don't hold.
const (
	ReadCost  = 0.5
	StoreCost = 3 // in memory that is touched for the first time
)

// WorthCaching reports whether reading a value of m back is clearly quicker than computing it again.
func WorthCaching[T simd.Float](m Matrix[T]) bool { return m.Traits().Cost > 1.5*ReadCost*sizeOf[T]() }

// countUsesBeforeCaching returns the uses after which a row is worth caching: none if that pays for a typical row, and otherwise as
// many as show that it is not typical.
func countUsesBeforeCaching[T simd.Float](cost float64) uint8 {
	const typicalUses = 3
	read, store := ReadCost*sizeOf[T](), StoreCost*sizeOf[T]()
	if cost+store+typicalUses*read < typicalUses*cost {
		return 0
	}
	return uint8(typicalUses + min(100, store/max(cost-read, 0)))
}

// Cache is the kernel cache: a Matrix that stores the frequently used rows of another, and evicts them by the clock
// algorithm. One goroutine uses it at a time.
//
// Cached rows span one set of columns, the frame, and serve any subset of it. As shrinking removes columns, part of each
// row goes unused; once that has wasted as many cycles as recomputing the rows would, the cache is cleared and takes
// the narrower frame. Frequently used rows are added in the same order whether they were cached or not, so results
// don't depend on the size of the cache.
type Cache[T simd.Float] struct {
	inner Matrix[T]
	pool  *parallel.Pool
	uses  []uint8 // of each sample's row, up to usesBeforeCaching
	// usesBeforeCaching is the number of uses after which a row is worth caching.
	usesBeforeCaching uint8

	frame        *cachedColumns[T] // the columns that cached rows span, or nil
	position     []int32           // of each sample in the frame, or -1
	wastedCycles float64           // cycles spent outside the columns asked for
	rows         rowStore[T]

	// These are scratch.
	sums          []float64
	cachedIndices []int
	missing       []int32
	missingRows   [][]T
}

// NewCache caches m, which has the given number of samples, in about the given memory.
func NewCache[T simd.Float](m Matrix[T], samples, bytes int, pool *parallel.Pool) *Cache[T] {
	c := &Cache[T]{inner: m, pool: pool, uses: make([]uint8, samples), position: make([]int32, samples)}
	c.usesBeforeCaching = countUsesBeforeCaching[T](m.Traits().Cost)
	c.rows = rowStore[T]{budget: bytes / int(sizeOf[T]()), slotOf: make([]int32, samples)}
	return c
}

// Release lets the cache's memory be reused.
func (c *Cache[T]) Release() {
	c.releaseFrame()
	c.rows.memory.Release()
}

// StoresFirstUse reports whether a row is cached as soon as it is computed.
func (c *Cache[T]) StoresFirstUse() bool { return c.usesBeforeCaching == 0 }

// Traits returns those of the inner matrix.
func (c *Cache[T]) Traits() Traits { return c.inner.Traits() }

// Block implements Matrix.
func (c *Cache[T]) Block(ctx context.Context, dst []T, stride int, rows, cols []int32) error {
	return fillBlock(ctx, c, dst, stride, rows, cols)
}

// Columns implements Matrix.
func (c *Cache[T]) Columns(cols []int32) Columns[T] { return &cachedColumns[T]{cache: c, cols: cols} }

// isWorthReading reports whether columns that may be used only once should go through the frame: if it has most of the rows,
// or has room for the others and would store them at their next use anyway.
func (c *Cache[T]) isWorthReading(rows []int32) bool {
	missingCount := c.rows.countMissing(rows)
	return 4*missingCount <= len(rows) || c.StoresFirstUse() && len(c.rows.slots)+missingCount <= c.rows.capacity()
}

func (c *Cache[T]) releaseFrame() {
	if old := c.frame; old != nil {
		if c.frame = nil; old.released {
			old.Release()
		}
	}
}

func (c *Cache[T]) setFrame(frame *cachedColumns[T]) {
	c.releaseFrame()
	for i := range c.position {
		c.position[i] = -1
	}
	for j, sample := range frame.cols {
		c.position[sample] = int32(j)
	}
	frame.inner() // Its columns belong to the caller, so they can't be packed later.
	c.frame, c.wastedCycles = frame, 0
	c.rows.reset(simd.Padded(len(frame.cols)))
}

type cachedColumns[T simd.Float] struct {
	cache          *Cache[T]
	cols           []int32
	direct         Columns[T]
	used, released bool
	found          []int32
	foundIn        *cachedColumns[T]
}

// inner returns the same columns of the inner matrix.
func (c *cachedColumns[T]) inner() Columns[T] {
	if c.direct == nil {
		c.direct = c.cache.inner.Columns(c.cols)
	}
	return c.direct
}

// positions returns where the columns are in the frame, or nil if it lacks any.
func (c *cachedColumns[T]) positions() []int32 {
	if c.foundIn != c.cache.frame {
		c.foundIn, c.found = c.cache.frame, gather(&c.found, c.cache.position, c.cols)
		if slices.Contains(c.found, -1) {
			c.found = nil
		}
	}
	return c.found
}

func (c *cachedColumns[T]) Release() {
	if c.released = true; c.direct != nil && c != c.cache.frame {
		c.direct.Release()
		c.direct = nil
	}
}

// Fill gathers values from cached rows, if that is quicker than computing them. It adds no row to the cache.
func (c *cachedColumns[T]) Fill(ctx context.Context, dst [][]T, rows []int32) error {
	const missCycles = 16 // for a value that has a cache line to itself
	store, positions := &c.cache.rows, c.positions()
	gatherCost := 1 + min(missCycles, ReadCost*sizeOf[T]()*float64(store.width)/float64(len(c.cols)))
	cachedIndices, missing, missingRows := c.cache.cachedIndices[:0], c.cache.missing[:0], c.cache.missingRows[:0]
	for i, sample := range rows {
		if positions != nil && gatherCost < c.cache.Traits().Cost && store.row(sample) != nil {
			cachedIndices = append(cachedIndices, i)
		} else {
			missing, missingRows = append(missing, sample), append(missingRows, dst[i])
		}
	}
	if c.cache.cachedIndices, c.cache.missing, c.cache.missingRows = cachedIndices, missing, missingRows; len(missing) > 0 {
		if err := c.inner().Fill(ctx, missingRows, missing); err != nil {
			return err
		}
	}
	c.cache.pool.Ranges(len(cachedIndices), rowsPerTask(int(gatherCost)*len(positions)), func(lo, hi int) {
		for _, i := range cachedIndices[lo:hi] {
			out, line := dst[i][:len(positions)], store.row(rows[i])
			for j, position := range positions {
				out[j] = line[position]
			}
		}
	})
	return nil
}

func (c *cachedColumns[T]) Accumulate(ctx context.Context, dst []float64, rows []int32, coef []float64) error {
	type weighted struct {
		rows []int32
		coef []float64
	}
	var rare, frequent weighted
	for i, sample := range rows {
		list := &frequent
		if c.cache.uses[sample] < c.cache.usesBeforeCaching {
			list = &rare
			c.cache.uses[sample]++
		}
		list.rows, list.coef = append(list.rows, sample), append(list.coef, coef[i])
	}
	if len(rare.rows) > 0 {
		if err := c.inner().Accumulate(ctx, dst, rare.rows, rare.coef); err != nil {
			return err
		}
	}
	if len(frequent.rows) > 0 && len(c.cols) > 0 {
		if err := c.addCachedRows(ctx, dst, frequent.rows, frequent.coef); err != nil {
			return err
		}
	}
	c.used = true
	return nil
}

func (c *cachedColumns[T]) addCachedRows(ctx context.Context, dst []float64, rows []int32, coef []float64) error {
	cache, cost := c.cache, c.cache.Traits().Cost
	positions := c.positions()
	refill := float64(min(len(cache.rows.slots), len(c.cols))) * float64(len(c.cols)+cache.rows.width) / 2
	// Columns that may be used only once get no frame, unless they are all and so serve any others.
	if (c.used || cache.StoresFirstUse() && len(c.cols) == len(cache.uses)) && (positions == nil || cache.wastedCycles > cost*refill) {
		cache.setFrame(c)
		positions = c.positions()
	}
	if positions == nil || !c.used && c != cache.frame && !cache.isWorthReading(rows) {
		return c.addUncachedRows(ctx, dst, rows, coef)
	}
	buffer.Zeros(&cache.sums, cache.rows.width)
	misses := 0
	for at, size := 0, cache.rows.capacity(); at < len(rows); at += size {
		lines, missing, missingRows := cache.rows.reserveRows(rows[at:min(len(rows), at+size)])
		cache.rows.memory.Populate(cache.pool)
		if err := cache.frame.direct.Fill(ctx, missingRows, missing); err != nil {
			cache.rows.reset(cache.rows.width) // The reserved rows are incomplete.
			return err
		}
		AddRows(cache.sums, lines, coef[at:], cache.pool)
		misses += len(missing)
	}
	for j, position := range positions {
		dst[j] += cache.sums[position]
	}
	if unused := cache.rows.width - len(c.cols); unused > cache.rows.width/3 {
		cache.wastedCycles += float64(unused) * (float64(len(rows))*ReadCost*sizeOf[T]() + float64(misses)*(cost+StoreCost*sizeOf[T]()))
	}
	return nil
}

func (c *cachedColumns[T]) addUncachedRows(ctx context.Context, dst []float64, rows []int32, coef []float64) error {
	cache, width := c.cache, simd.Padded(len(c.cols))
	var memory buffer.Arena[T]
	defer memory.Release()
	lines := make([][]T, min(len(rows), max(6, min(passRows, 1<<20/width))))
	for i := range lines {
		lines[i] = memory.Take(width)
	}
	buffer.Zeros(&cache.sums, width)
	for at := 0; at < len(rows); at += len(lines) {
		count := min(len(lines), len(rows)-at)
		if err := c.inner().Fill(ctx, lines[:count], rows[at:at+count]); err != nil {
			return err
		}
		AddRows(cache.sums, lines[:count], coef[at:], cache.pool)
	}
	addTo(dst[:len(c.cols)], cache.sums)
	return nil
}
