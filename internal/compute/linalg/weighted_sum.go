package linalg

import (
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// MinTiledSums is the number of sums from which a tile is faster than one pass over the rows for each sum.
const MinTiledSums = 3

// MaxRunLength is the most terms that AddWeighted and AddDots add up in sequence in T, before they go to float64.
const MaxRunLength = 96

// WeightedSumCost estimates the cycles that AddWeighted or AddDots takes for each value of its lines.
func WeightedSumCost[T simd.Float](sums int) float64 {
	return 0.1 + 0.6*float64(sums)/float64(simd.For[T]().Lanes)
}

type weightedSumScratch[T simd.Float] struct {
	workspace[T]
	coef, out Buffer[T]
}

var unitCoefficient = []float64{1}

// AddWeighted adds Σᵣ coef[c][r]·lines[r] to each sums[c]. With many sums it adds up to [MaxRunLength] lines in T.
func AddWeighted[T simd.Float](sums Matrix, lines [][]T, coef Matrix) {
	r := simd.For[T]()
	if len(sums) < MinTiledSums {
		for c, sum := range sums {
			r.AddRows(sum, lines, 0, coef[c])
		}
		return
	}
	s, columns, step := buffer.Get[weightedSumScratch[T]](), len(sums[0]), getBlockColumns[T]()
	defer buffer.Put(s)
	u := &s.update
	for from := 0; from < len(lines); from += MaxRunLength {
		depth := min(MaxRunLength, len(lines)-from)
		converted := s.coef.Convert(coef, from, from+depth)
		values, stride := buffer.FindStride(lines[from : from+depth])
		for lo := 0; lo < columns; lo += step {
			count := min(step, columns-lo)
			*u = simd.Update[T]{Coef: converted, Column: lo, Columns: count, From: from, Depth: depth}
			if stride > 0 {
				u.Panels, u.PanelSize, u.Stride = values[lo:], r.UpdateWidth(), stride
			} else {
				s.packRows(lines)
			}
			u.Sums, u.Column, u.From = s.out.Zeros(len(sums), count), 0, 0
			r.AddProduct(u)
			for c, sum := range sums {
				r.AddRows(sum[lo:lo+count], u.Sums[c:c+1], 0, unitCoefficient)
			}
		}
	}
	u.Panels = nil // The pool must not keep lines alive.
}

// AddDots adds the dot product of vectors[c] and lines[r] to sums[c][first+r]. It is the transpose of AddWeighted.
func AddDots[T simd.Float](sums Matrix, first int, lines, vectors [][]T) {
	r, s := simd.For[T](), buffer.Get[workspace[T]]()
	defer buffer.Put(s)
	out, step := buffer.Resize(&s.panels, len(vectors)*len(lines)), MaxRunLength*max(4, r.Lanes)
	for from := 0; from < len(vectors[0]); from += step {
		r.DotRows(out, vectors, lines, from, min(step, len(vectors[0])-from))
		for c, sum := range sums {
			sum = sum[first:][:len(lines)]
			for i, dot := range out[c*len(lines):][:len(lines)] {
				sum[i] += float64(dot)
			}
		}
	}
}
