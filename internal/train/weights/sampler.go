package weights

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// candidate is a row with a sort key.
type candidate struct {
	key float32
	row int32
}

// selectSmallest reorders candidates so that the first count have the smallest keys, and returns those.
func selectSmallest(candidates []candidate, count int) []candidate {
	if count >= len(candidates) {
		return candidates
	}
	for lo, hi := 0, len(candidates)-1; lo < hi; {
		pivot, i, j := candidates[(lo+hi)/2].key, lo, hi
		for i <= j {
			for candidates[i].key < pivot {
				i++
			}
			for candidates[j].key > pivot {
				j--
			}
			if i <= j {
				candidates[i], candidates[j] = candidates[j], candidates[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case count <= j:
			hi = j
		case count >= i:
			lo = i
		default:
			return candidates[:count]
		}
	}
	return candidates[:count]
}

// drawRows samples count of the candidates without replacement, with probabilities in proportion to priorities
// (Efraimidis and Spirakis, 2006).
func drawRows(candidates []candidate, count int, priorities []float64, random *rand.Rand) []int32 {
	for i, c := range candidates {
		candidates[i].key = float32(random.ExpFloat64() / priorities[c.row])
	}
	rows := make([]int32, 0, count)
	for _, c := range selectSmallest(candidates, count) {
		rows = append(rows, c.row)
	}
	return rows
}

// listCandidates returns the rows, with their entries of keys if that is not nil, in the memory of candidates.
func listCandidates(candidates []candidate, rows []int32, keys []float32) []candidate {
	candidates = slices.Grow(candidates[:0], len(rows))[:len(rows)]
	for i, row := range rows {
		if candidates[i].row = row; keys != nil {
			candidates[i].key = keys[row]
		}
	}
	return candidates
}

// measureDistances returns, for each anchor, a distance to each row of the table: the sum of the terms' distances.
func measureDistances(b *minibatch[float32], anchors []int32) [][]float32 {
	routines, size, rowCount := simd.For[float32](), len(b.rows), b.table.rowCount
	stride := (rowCount + size - 1) / size * size
	distances, block := make([][]float32, len(anchors)), make([]float32, len(anchors)*size)
	indices := make([]int32, len(anchors))
	for a := range anchors {
		distances[a], indices[a] = make([]float32, stride), int32(a)
	}
	for _, t := range b.terms {
		copy(b.rows, anchors)
		t.encode(b.rows)
		t.pack(b.rows)
		tile := simd.Tile[float32]{Rows: indices, Depth: t.depth, Lookups: t.tile.Lookups, Root: t.Profile != Manhattan, Stride: size,
			Values: slices.Clone(t.tile.Values), Slots: slices.Clone(t.tile.Slots), RowTerm: slices.Clone(t.tile.RowTerm)}
		for first := 0; first < rowCount; first += size {
			for i := range b.rows {
				b.rows[i] = int32(min(first+i, rowCount-1))
			}
			t.encode(b.rows)
			t.pack(b.rows)
			for col := 0; col < size; col += routines.DenseWidth {
				tile.Panel, tile.ColumnTerm, tile.Out = t.panels[col*t.lines:], t.tile.RowTerm[col:], block[col:]
				routines.Dense[t.Profile.combination()](&tile)
			}
			for a := range anchors {
				routines.Add(distances[a][first:first+size], block[a*size:])
			}
		}
	}
	return distances
}

// drawNeighborhoodSize is log-uniform from batchSize to the geometric mean of the two, so that the minibatches see the
// kernel at several scales.
func drawNeighborhoodSize(batchSize, rowCount int, random *rand.Rand) int {
	return int(float64(batchSize) * math.Pow(float64(rowCount)/float64(batchSize), random.Float64()/2))
}
