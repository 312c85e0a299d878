package spill

import (
	"math/rand/v2"
	"slices"
)

// Sample is a uniform, seeded sample of a sequence of unknown length, in limited memory. It is all of a short one.
type Sample[T any] struct {
	// Items are in the order of the sequence.
	Items []Item[T]
	// Seen is the length of the sequence so far.
	Seen int

	random          *rand.Rand
	keepProbability float64
	bytes, limit    int
}

// Item is a value with its position in the sequence.
type Item[T any] struct {
	Value T
	Index int
	key   float64
	bytes int
}

// NewSample returns an empty sample, which will take no more than the given bytes.
func NewSample[T any](seed uint64, bytes int) *Sample[T] {
	return &Sample[T]{random: rand.New(rand.NewPCG(seed, 2)), keepProbability: 1, limit: bytes}
}

// Add counts an item of the sequence, and calls get for it and its size if it is drawn.
func (s *Sample[T]) Add(get func() (value T, bytes int)) {
	const overhead = 160 // for an item, and the slack in the list of them
	if key := s.random.Float64(); key < s.keepProbability {
		value, bytes := get()
		s.Items, s.bytes = append(s.Items, Item[T]{value, s.Seen, key, bytes + overhead}), s.bytes+bytes+overhead
	}
	s.Seen++
}

// IsFull reports whether the sample exceeds its limit.
func (s *Sample[T]) IsFull() bool { return s.bytes > s.limit }

// EvictToLimit drops items until the sample is within its limit.
func (s *Sample[T]) EvictToLimit() {
	for s.IsFull() {
		s.keepProbability *= 0.7
		s.Items = slices.DeleteFunc(s.Items, func(item Item[T]) bool {
			if item.key >= s.keepProbability {
				s.bytes -= item.bytes
			}
			return item.key >= s.keepProbability
		})
	}
}
