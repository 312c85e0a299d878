package kernel

import (
	"fmt"
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"
	"sync"
	"unicode/utf8"
)

// Spectrum compares strings by their substrings of Length characters: it counts the pairs of offsets, one in each
// string, at which the same substring starts. Long strings score higher, unless it is [Normalized].
type Spectrum struct{ Length int }

// Validate reports a Length that is not positive.
func (k Spectrum) Validate() error {
	if k.Length < 1 {
		return fmt.Errorf("a spectrum kernel's length must be at least 1, not %d", k.Length)
	}
	return nil
}

// Eval returns k(a, b).
func (k Spectrum) Eval(a, b string) float64 {
	if len(b) < len(a) {
		a, b = b, a
	}
	if k.Length < 1 || len(a) < k.Length {
		return 0
	}
	counts := substringCountsPool.Get().(*substringCounts)
	defer substringCountsPool.Put(counts)
	counts.reset(len(a))
	for text := range substrings(a, k.Length) {
		entry := counts.find(text)
		entry.text = text
		entry.count++
	}
	pairs := 0
	for text := range substrings(b, k.Length) {
		pairs += counts.find(text).count
	}
	return float64(pairs)
}

func substrings(s string, length int) iter.Seq[string] {
	return func(yield func(string) bool) {
		for start, end, runeCount := 0, 0, 0; end < len(s); {
			_, size := utf8.DecodeRuneInString(s[end:])
			end += size
			if runeCount++; runeCount < length {
				continue
			}
			if !yield(s[start:end]) {
				return
			}
			_, size = utf8.DecodeRuneInString(s[start:])
			start += size
		}
	}
}

// substringCounts counts strings in an open hash table. Unlike a map's, its cost of reuse follows the present string's length,
// not that of the longest so far.
type substringCounts struct {
	seed    maphash.Seed
	entries []substringCount
}

type substringCount struct {
	text  string
	count int
}

var substringCountsPool = sync.Pool{New: func() any { return &substringCounts{seed: maphash.MakeSeed()} }}

func (t *substringCounts) reset(capacity int) {
	size := 2 << bits.Len(uint(capacity))
	t.entries = slices.Grow(t.entries[:0], size)[:size]
	clear(t.entries)
}

// find returns text's entry, or the empty one where it belongs.
func (t *substringCounts) find(text string) *substringCount {
	for i := maphash.String(t.seed, text); ; i++ {
		if entry := &t.entries[i&uint64(len(t.entries)-1)]; entry.count == 0 || entry.text == text {
			return entry
		}
	}
}
