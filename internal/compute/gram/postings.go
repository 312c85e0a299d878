package gram

import (
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// postings lists the columns that have each tail feature: those of feature f lie from starts[f] up to starts[f+1].
type postings[T simd.Float] struct {
	starts []uint32
	list   []posting[T]
}

type posting[T simd.Float] struct {
	column int32
	value  T
}

func (p *postings[T]) index(rows *entries[T], features int, cols []int32, factor T) {
	starts, total := buffer.Zeros(&p.starts, features+2), uint32(0)
	for _, sample := range cols {
		slots, _ := rows.of(int(sample))
		for _, slot := range slots {
			starts[slot+2]++
		}
	}
	for f, count := range starts {
		total += count
		starts[f] = total
	}
	if len(p.list) <= int(total) {
		p.list = make([]posting[T], total+total/2+1)
	}
	list := p.list[:total]
	// starts[f+1] is feature f's cursor, and so ends as the start of feature f+1.
	for c, sample := range cols {
		slots, values := rows.of(int(sample))
		for k, slot := range slots {
			list[starts[slot+1]] = posting[T]{int32(c), factor * values[k]}
			starts[slot+1]++
		}
	}
}

// multiply sets out to one row's products with every column.
func (p *postings[T]) multiply(out []T, slots []int32, values []T) {
	clear(out)
	// Finding a few lists first lets their cache misses overlap, which the mispredicted ends of the lists would prevent.
	var lists [32]struct {
		entries []posting[T]
		first   posting[T] // is read only to fetch it
	}
	for ; len(slots) > 0; slots, values = slots[min(len(slots), len(lists)):], values[min(len(values), len(lists)):] {
		count := min(len(slots), len(lists))
		for k, slot := range slots[:count] {
			lists[k].entries, lists[k].first = p.list[p.starts[slot]:p.starts[slot+1]], p.list[p.starts[slot]]
		}
		for k, value := range values[:count] {
			addPostings(out, lists[k].entries, value)
		}
	}
}

// addPostings is kept apart so that its loop has the registers to itself.
//
//go:noinline
func addPostings[T simd.Float](out []T, entries []posting[T], value T) {
	for ; len(entries) >= 4; entries = entries[4:] {
		out[entries[0].column] += value * entries[0].value
		out[entries[1].column] += value * entries[1].value
		out[entries[2].column] += value * entries[2].value
		out[entries[3].column] += value * entries[3].value
	}
	for _, entry := range entries {
		out[entry.column] += value * entry.value
	}
}
