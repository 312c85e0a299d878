package smo

import (
	"cmp"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// The values are whole numbers, so that many tie and a key holds each exactly.
func TestLongScansFindTheWorstViolatorsOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	const size, first = 3*variablesPerScanTask + 5*simd.Pad, 7
	r, x, offsets := rand.New(rand.NewPCG(1, 2)), make([]float64, size), make([]float64, size)
	for i := range x {
		x[i], offsets[i] = float64(r.IntN(1000)), boundOffsets[r.IntN(2)]
	}
	x[size-1], offsets[size-1] = -1, 0 // The worst of all is in the last, short part.
	var ranked []int32
	for i, offset := range offsets {
		if offset == 0 {
			ranked = append(ranked, int32(first+i))
		}
	}
	slices.SortStableFunc(ranked, func(a, b int32) int { return cmp.Compare(x[a-first], x[b-first]) })

	for _, c := range []struct {
		keepCount int
		floor     float64
	}{{0, -2000}, {1, -2000}, {300, -2000}, {300, -2}, {300, 1}} {
		want := slices.DeleteFunc(slices.Clone(ranked[:c.keepCount]), func(i int32) bool { return -x[i-first] <= c.floor })
		slices.Sort(want)
		var orders [][]uint64
		for _, pool := range []*parallel.Pool{nil, parallel.New(5)} {
			s := &state{Pool: pool, workspace: new(workspace)}
			s.top.reset(c.keepCount, c.floor)
			s.scan(x, offsets, -1, first)
			var got []int32
			for _, key := range s.top.selectTop() {
				got = append(got, indexOf(key))
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("the best %d above %v are %v, want %v", c.keepCount, c.floor, got, want)
			}
			if peak := s.maxScore(x, offsets, -1); peak != 1 {
				t.Errorf("the peak is %v, want 1", peak)
			}
			if peak := s.maxScore(x, slices.Repeat(boundOffsets[:1], size), 1); !math.IsInf(peak, -1) {
				t.Errorf("the peak of variables that can't move is %v", peak)
			}
			orders = append(orders, s.top.keys)
		}
		if !slices.Equal(orders[0], orders[1]) {
			t.Errorf("threads change the order of the best %d", c.keepCount)
		}
	}
}
