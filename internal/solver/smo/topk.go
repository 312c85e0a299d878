package smo

import (
	"math"
	"math/bits"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// topK keeps the largest values that it has seen above a floor. A key has a value's height above the floor in its
// upper half, and the complement of its index in the lower, so that keys are distinct and ties go to the first.
type topK struct {
	keepCount    int
	floor, limit float64
	keys         []uint64
	found        []int32
}

func (t *topK) scratch(size int) []int32 { return buffer.Resize(&t.found, size) }

func (t *topK) reset(keepCount int, floor float64) {
	t.keepCount, t.floor, t.limit, t.keys = keepCount, floor, floor, t.keys[:0]
}

// scan pushes each sign·x + offset. The limit rises as the list fills, so the vector routine soon passes over most.
func (t *topK) scan(x, offsets []float64, sign float64, firstIndex int) {
	const stride = 512
	found := t.scratch(stride)
	for lo := 0; lo < len(x) && t.keepCount > 0; lo += stride {
		x, offsets := x[lo:min(len(x), lo+stride)], offsets[lo:]
		for _, i := range found[:simd.Active.FindAbove(found, x, offsets, sign, t.limit)] {
			t.push(sign*x[i]+offsets[i], firstIndex+lo+int(i))
		}
		t.raiseThreshold()
	}
}

// push takes a value above the floor.
func (t *topK) push(value float64, index int) {
	t.keys = append(t.keys, math.Float64bits(value-t.floor)&^math.MaxUint32|uint64(^uint32(index)))
}

func indexOf(key uint64) int32 { return int32(^uint32(key)) }

// raiseThreshold raises the limit if the list has grown long.
func (t *topK) raiseThreshold() {
	if len(t.keys) >= 3*t.keepCount {
		t.limit = t.floor + math.Float64frombits(t.selectTop()[t.keepCount-1]|math.MaxUint32)
	}
}

// selectTop cuts the list down to keepCount keys. If it had more, the least of them comes last.
func (t *topK) selectTop() []uint64 {
	if len(t.keys) <= t.keepCount {
		return t.keys
	}
	// Quickselect, with a partition that has no branch to mispredict.
	for keys, rank := t.keys, t.keepCount-1; len(keys) > 1; {
		last, middle := len(keys)-1, len(keys)/2
		a, b, c := keys[0], keys[middle], keys[last]
		pivot := max(min(a, b), min(max(a, b), c))
		keys[0], keys[middle], keys[last] = max(a, b, c), min(a, b, c), pivot
		if len(keys) == 2 {
			keys[0], keys[1] = max(a, c), min(a, c)
			break
		}
		above := 0
		for i, key := range keys[:last] {
			keys[i], keys[above] = keys[above], key
			_, borrow := bits.Sub64(pivot, key, 0)
			above += int(borrow)
		}
		keys[last], keys[above] = keys[above], pivot
		if rank == above {
			break
		}
		if rank < above {
			keys = keys[:above]
		} else {
			keys, rank = keys[above+1:], rank-above-1
		}
	}
	t.keys = t.keys[:t.keepCount]
	return t.keys
}
