package gram

import (
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// term is the part of a sum that falls into one run of vectors.
type term struct {
	sum   int
	lines []int32 // the vectors, counted from the run's first
	coef  []float64
}

// splitSums returns the terms of each run, given where the runs end.
func splitSums(sums []Sum, ends []int) [][]term {
	var runOf, lineOf []int32
	for run, end := range ends {
		for line := int32(0); len(runOf) < end; line++ {
			runOf, lineOf = append(runOf, int32(run)), append(lineOf, line)
		}
	}
	// A run's terms lie one after another in one list.
	sizes, lists, byRun := make([]int, len(ends)), make([]term, len(ends)), make([][]term, len(ends))
	for _, sum := range sums {
		for _, vector := range sum.Vectors {
			sizes[runOf[vector]]++
		}
	}
	for run, size := range sizes {
		lists[run] = term{lines: make([]int32, 0, size), coef: make([]float64, 0, size)}
	}
	var touched []int32
	for s, sum := range sums {
		touched = touched[:0]
		for i, vector := range sum.Vectors {
			list := &lists[runOf[vector]]
			if len(list.lines) == 0 {
				touched = append(touched, runOf[vector])
			}
			list.lines, list.coef = append(list.lines, lineOf[vector]), append(list.coef, sum.Coef[i])
		}
		for _, run := range touched {
			list := lists[run]
			byRun[run] = append(byRun[run], term{s, list.lines, list.coef})
			lists[run] = term{lines: list.lines[len(list.lines):], coef: list.coef[len(list.coef):]}
		}
	}
	return byRun
}

// listPassEnds cuts the vectors into the passes of a batch prediction.
func listPassEnds(vectors int) (ends []int) {
	for lo := 0; lo < vectors; lo += passRows {
		ends = append(ends, min(vectors, lo+passRows))
	}
	return ends
}

// table has the coefficients of a run of vectors in the sums that it serves, laid out for one sample at a time: a row for
// each vector, which one instruction adds to several sums.
type table[T simd.Float] struct {
	first int // vector
	sums  []int
	rows  [][]T
}

// newTables returns nil if they would be so empty that adding up each sum by itself is quicker.
func newTables[T simd.Float](sums []Sum, ends []int) []table[T] {
	const entryCells, sumCells = 6, 60 // that take as long as one of those
	byRun, direct, cells, first := splitSums(sums, ends), 0, 0, 0
	for _, sum := range sums {
		direct += sumCells + entryCells*len(sum.Coef)
	}
	for run, terms := range byRun {
		cells, first = cells+(ends[run]-first)*simd.Padded(len(terms)), ends[run]
	}
	if direct < cells {
		return nil
	}
	var tables []table[T]
	first = 0
	for run, terms := range byRun {
		t, width := table[T]{first: first, rows: make([][]T, ends[run]-first)}, simd.Padded(len(terms))
		memory := make([]T, len(t.rows)*width)
		for line := range t.rows {
			t.rows[line] = memory[line*width:][:width]
		}
		for column, term := range terms {
			t.sums = append(t.sums, term.sum)
			for i, line := range term.lines {
				t.rows[line][column] += T(term.coef[i])
			}
		}
		tables, first = append(tables, t), ends[run]
	}
	return tables
}

// of returns the sum, given each vector's kernel value.
func (s Sum) of(values []float64) float64 {
	var a, b, c, d float64
	vectors, coef := s.Vectors, s.Coef
	for ; len(vectors) >= 4 && len(coef) >= 4; vectors, coef = vectors[4:], coef[4:] {
		a, b = a+coef[0]*values[vectors[0]], b+coef[1]*values[vectors[1]]
		c, d = c+coef[2]*values[vectors[2]], d+coef[3]*values[vectors[3]]
	}
	for i, vector := range vectors {
		a += coef[i] * values[vector]
	}
	return a + b + (c + d)
}
