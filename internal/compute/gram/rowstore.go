package gram

import (
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// rowStore keeps rows of one width within a budget, and evicts by the clock algorithm.
type rowStore[T simd.Float] struct {
	budget, width int     // in values
	slotOf        []int32 // of each sample's row, plus one
	slots         []slot[T]
	hand          int // the next slot to consider for eviction
	batch         int

	memory buffer.Arena[T]
}

type slot[T simd.Float] struct {
	sample int32
	batch  int // the last that used it
	recent bool
	values []T
}

func (s *rowStore[T]) reset(width int) {
	clear(s.slotOf)
	s.width, s.slots, s.hand = width, s.slots[:0], 0
	s.memory.Release()
}

// capacity is the number of rows that fit. A tile's worth always does.
func (s *rowStore[T]) capacity() int { return min(len(s.slotOf), max(6, s.budget/s.width)) }

// row returns nil if the sample's row is not cached.
func (s *rowStore[T]) row(sample int32) []T {
	if s.slotOf[sample] == 0 {
		return nil
	}
	return s.slots[s.slotOf[sample]-1].values
}

func (s *rowStore[T]) countMissing(samples []int32) (count int) {
	for _, sample := range samples {
		if s.slotOf[sample] == 0 {
			count++
		}
	}
	return count
}

// reserveRows returns the rows of up to capacity samples. The caller must fill the empty ones, of the missing samples.
func (s *rowStore[T]) reserveRows(samples []int32) (lines [][]T, missing []int32, empty [][]T) {
	s.batch++
	for _, sample := range samples {
		if at := s.slotOf[sample] - 1; at >= 0 {
			s.slots[at].batch, s.slots[at].recent = s.batch, true
		}
	}
	lines = make([][]T, len(samples))
	for i, sample := range samples {
		if s.slotOf[sample] == 0 {
			at := s.evictSlot()
			s.slotOf[sample], s.slots[at].sample, s.slots[at].batch = int32(at+1), sample, s.batch
			missing, empty = append(missing, sample), append(empty, s.slots[at].values)
		}
		lines[i] = s.row(sample)
	}
	return lines, missing, empty
}

// evictSlot returns a new slot, or one that has not been used since the hand last passed it.
func (s *rowStore[T]) evictSlot() int {
	if len(s.slots) < s.capacity() {
		s.slots = append(s.slots, slot[T]{values: s.memory.Take(s.width)})
		return len(s.slots) - 1
	}
	at := s.hand
	for ; s.slots[at].recent || s.slots[at].batch == s.batch; at = (at + 1) % len(s.slots) {
		s.slots[at].recent = false
	}
	s.slotOf[s.slots[at].sample], s.hand = 0, (at+1)%len(s.slots)
	return at
}
