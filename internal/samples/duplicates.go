package samples

import (
	"hash/maphash"
	"iter"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// Duplicates groups equal rows. A group counts as one sample with their total weight, which is exact and, on
// categorical data, often saves half of the kernel values.
type Duplicates struct {
	First []int // row of each group, in ascending order
	next  []int // row of each row's group, or 0
}

// RowCount returns the number of rows, including those of weight zero.
func (c Duplicates) RowCount() int { return len(c.next) }

// Rows yields the rows of a group, in ascending order.
func (c Duplicates) Rows(group int) iter.Seq[int] {
	return func(yield func(int) bool) {
		row := c.First[group]
		for yield(row) && !c.IsLast(row) {
			row = c.next[row]
		}
	}
}

// IsLast reports whether a row is the last of its group.
func (c Duplicates) IsLast(row int) bool { return c.next[row] == 0 }

// FindDuplicates groups the vectors that have equal features and targets, and leaves out rows of weight zero. Samples of
// other types are all distinct. y and weights may be nil.
func FindDuplicates[S any](samples data.Samples[S], y, weights []float64, pool *parallel.Pool) Duplicates {
	n := samples.Len()
	c := Duplicates{First: make([]int, 0, n), next: make([]int, n)}
	x, numeric := any(samples).(data.Samples[data.Vector])
	if _, isNumbered := x.(*NumberedRows); isNumbered {
		numeric = false // Their serial numbers differ.
	}
	hashes := make([]uint64, n)
	if y == nil {
		y = make([]float64, n)
	}
	if numeric {
		hashRows(hashes, x, y, pool)
	}
	same := func(a, b int) bool {
		return hashes[a] == hashes[b] && y[a] == y[b] && slices.Equal(x.At(a).Value, x.At(b).Value) && slices.Equal(x.At(a).Index, x.At(b).Index)
	}
	isDuplicate, hasWeight := make([]bool, n), func(row int) bool { return weights == nil || weights[row] != 0 }
	// Each thread takes a share of the hashes. Its open-addressed table has the latest row of each group, plus one.
	shares := uint64(min(pool.Threads(), n/RowsPerScan+1))
	if !numeric {
		shares = 0
	}
	pool.For(int(shares), func(share int) {
		latest := make([]int32, 2<<bits.Len64(uint64(n)/shares))
		mask := uint64(len(latest) - 1)
		for row, hash := range hashes {
			if own, _ := bits.Mul64(hash, shares); int(own) != share || !hasWeight(row) {
				continue
			}
			for latest[hash&mask] != 0 && !same(int(latest[hash&mask]-1), row) {
				hash++
			}
			if previous := latest[hash&mask]; previous != 0 {
				c.next[previous-1], isDuplicate[row] = row, true
			}
			latest[hash&mask] = int32(row + 1)
		}
	})
	for row := range isDuplicate {
		if !isDuplicate[row] && hasWeight(row) {
			c.First = append(c.First, row)
		}
	}
	return c
}

// hashRows gives equal rows equal hashes. It hashes all of a long row only if the hash of a part collides.
func hashRows(hashes []uint64, x data.Samples[data.Vector], y []float64, pool *parallel.Pool) {
	const partLength = 32 // values
	seed := maphash.MakeSeed()
	hashVector := func(v data.Vector) uint64 { return hashOf(seed, v.Value) + 3*hashOf(seed, v.Index) }
	var hasPartialHash atomic.Bool
	pool.Ranges(len(hashes), RowsPerCheck, func(lo, hi int) {
		for row := lo; row < hi; row++ {
			v := x.At(row)
			if middle := len(v.Value) / 2; middle > 2*partLength {
				if v.Value = v.Value[middle:][:partLength]; v.Index != nil {
					v.Index = v.Index[middle:][:partLength]
				}
				if !hasPartialHash.Load() {
					hasPartialHash.Store(true)
				}
			}
			hashes[row] = hashVector(v) + 5*maphash.Comparable(seed, math.Float64bits(y[row]))
		}
	})
	if !hasPartialHash.Load() {
		return
	}
	counts := make([]uint8, 16<<bits.Len(uint(len(hashes))))
	mask := uint64(len(counts) - 1)
	for _, hash := range hashes {
		counts[hash&mask] = min(2, counts[hash&mask]+1)
	}
	pool.Ranges(len(hashes), RowsPerCheck, func(lo, hi int) {
		for row := lo; row < hi; row++ {
			if counts[hashes[row]&mask] > 1 {
				hashes[row] += 7 * hashVector(x.At(row))
			}
		}
	})
}

func hashOf[E int | float64](seed maphash.Seed, s []E) uint64 {
	return maphash.Bytes(seed, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(E(0)))))
}
