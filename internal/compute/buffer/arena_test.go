package buffer

import (
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

func TestAdviceDoesNotChangeRowsInUse(t *testing.T) {
	// The longer rows get pages that end within one of the system's.
	for _, length := range []int{1000, 70_001} {
		var inUse, idle Arena[uint64]
		var rows [][]uint64
		for i := range 5 * pageBytes / 8 / length {
			rows = append(rows, inUse.Take(length))
			copy(rows[i], slices.Repeat([]uint64{uint64(i + 1)}, length))
			idle.Take(length)
		}
		inUse.Populate(parallel.New(0))
		idle.Release()
		ReleaseIdlePages(100 * pageBytes)
		for i, row := range rows {
			if slices.Min(row) != uint64(i+1) || slices.Max(row) != uint64(i+1) {
				t.Fatalf("row %d of length %d has changed", i, length)
			}
		}
	}
}
