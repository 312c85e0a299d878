// Package mmd is the permutation test of the maximum mean discrepancy between two samples (Gretton et al., 2012).
//
// Let K be the pooled kernel matrix with a zero diagonal, and a the 0/1 vector of one sample's rows. The unbiased estimate
// of MMD² is a function of aᵀKa and of aᵀK·1. One pass over the tiles of one triangle computes aᵀKa for all permutations, as
// matrix products, and stores no more than a tile of K.
package mmd

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/solver"
)

// A tile has tileSize rows and columns, and a task multiplies it by splitsPerTask vectors.
const tileSize, splitsPerTask = 512, 168

// Problem is the pooled rows of two samples.
type Problem struct {
	Matrix gram.Matrix[float64]
	// Indices has the index in Matrix of each row. Equal rows may share one.
	Indices []int32
	// Smaller lists the rows of the smaller sample, as positions in Indices. It has at least two.
	Smaller      []int
	Permutations int
	Seed         uint64
	Pool         *parallel.Pool
	// Progress is called after each tile with the fraction of the work that it was.
	Progress func(fraction float64)
}

// Bytes returns the memory that [Test] takes.
func Bytes(rowCount, permutations, threads int) float64 {
	return float64(permutations+1)*float64(simd.Padded(rowCount)/8+40) + 8*float64(rowCount) + 8*tileSize*float64(tileSize+3*splitsPerTask*threads)
}

// split is a bit set of the rows that are assigned to the smaller sample.
type split []byte

func (s split) contains(row int) bool { return s[row/8]>>(row%8)&1 != 0 }
func (s split) add(row int)           { s[row/8] |= 1 << (row % 8) }

// unpack sets dst to the bits from row first on. Both first and len(dst) are multiples of 8.
func (s split) unpack(dst []float64, first int, bitsOfByte *[256][8]float64) {
	for i, bits := range s[first/8:][:len(dst)/8] {
		*(*[8]float64)(dst[8*i:]) = bitsOfByte[bits]
	}
}

// accumulator sums over the pairs of distinct rows, each pair once.
type accumulator struct {
	Problem
	splits []split // the observed one, and then one for each permutation
	// withinSums has the sum over the pairs inside each split, and rowSums that over the pairs that include each row.
	withinSums, rowSums []float64
	maxAbsValue         float64
	bitsOfByte          [256][8]float64
}

// Test returns the unbiased estimate of MMD², and the fraction of all splits, the observed one included, whose estimate is
// at least as large. Neither depends on the number of threads.
func Test(ctx context.Context, p Problem) (statistic, pValue float64, err error) {
	a := newAccumulator(ctx, p)
	if err := a.addTiles(ctx); err != nil {
		return 0, 0, err
	}
	statistics, total := make([]float64, len(a.splits)), floats.Sum(a.rowSums)/2
	p.Pool.Ranges(len(statistics), splitsPerTask, func(lo, hi int) {
		for i := lo; i < hi && ctx.Err() == nil; i++ {
			statistics[i] = a.computeStatistic(i, total)
		}
	})
	if !number.AllFinite(statistics) {
		return 0, 0, solver.ErrOverflow
	}
	// Splits that tie with the observed one must count, whatever the order of their sums.
	const relativeTieTolerance = 0x1p-44
	threshold := statistics[0] - relativeTieTolerance*a.maxAbsValue
	count := floats.Count(func(value float64) bool { return value >= threshold }, statistics)
	return statistics[0], float64(count) / float64(len(statistics)), context.Cause(ctx)
}

func newAccumulator(ctx context.Context, p Problem) *accumulator {
	rowCount := len(p.Indices)
	a := &accumulator{Problem: p, splits: make([]split, p.Permutations+1), withinSums: make([]float64, p.Permutations+1), rowSums: make([]float64, rowCount)}
	for bits := range a.bitsOfByte {
		for bit := range 8 {
			a.bitsOfByte[bits][bit] = float64(bits >> bit & 1)
		}
	}
	a.splits[0] = make(split, simd.Padded(rowCount)/8)
	for _, row := range p.Smaller {
		a.splits[0].add(row)
	}
	p.Pool.Ranges(p.Permutations, splitsPerTask, func(lo, hi int) {
		random := rand.New(rand.NewPCG(p.Seed, uint64(hi)))
		for i := lo; i < hi && ctx.Err() == nil; i++ {
			s := make(split, len(a.splits[0]))
			for last := rowCount - len(p.Smaller); last < rowCount; last++ { // Floyd's algorithm for a uniform subset.
				if row := random.IntN(last + 1); s.contains(row) {
					s.add(last)
				} else {
					s.add(row)
				}
			}
			a.splits[i+1] = s
		}
	})
	return a
}

func (a *accumulator) addTiles(ctx context.Context) error {
	rowCount := len(a.Indices)
	storage, stripCount := linalg.NewSquare(min(tileSize, rowCount)), (rowCount+tileSize-1)/tileSize
	addStrip := func(firstColumn int) error {
		cols := a.Indices[firstColumn:min(rowCount, firstColumn+tileSize)]
		columns := a.Matrix.Columns(cols)
		defer columns.Release()
		for firstRow := 0; firstRow <= firstColumn; firstRow += tileSize {
			rows := a.Indices[firstRow:min(rowCount, firstRow+tileSize)]
			tile := storage[:len(rows)].Columns(0, simd.Padded(len(cols)))
			if err := columns.Fill(ctx, tile, rows); err != nil {
				return err
			}
			for i, row := range tile {
				if clear(row[len(cols):]); firstRow == firstColumn {
					clear(row[:i+1])
				}
				a.rowSums[firstRow+i] += floats.Sum(row)
				floats.Add(a.rowSums[firstColumn:][:len(cols)], row[:len(cols)])
				a.maxAbsValue = max(a.maxAbsValue, floats.Norm(row, math.Inf(1)))
			}
			a.addWithinSums(ctx, tile, firstRow, firstColumn)
			a.Progress(2 / float64(stripCount*(stripCount+1)))
		}
		return context.Cause(ctx)
	}
	for strip := range stripCount {
		if err := addStrip(strip * tileSize); err != nil {
			return err
		}
	}
	return nil
}

type taskScratch struct {
	bits, products linalg.Matrix
}

// addWithinSums adds aᵀ·tile·a to the sum of each split a.
func (a *accumulator) addWithinSums(ctx context.Context, tile linalg.Matrix, firstRow, firstColumn int) {
	a.Pool.Ranges(len(a.splits), splitsPerTask, func(lo, hi int) {
		if ctx.Err() != nil {
			return
		}
		s := buffer.Get[taskScratch]()
		defer buffer.Put(s)
		if s.bits == nil {
			s.bits, s.products = linalg.New(splitsPerTask, tileSize), linalg.New(splitsPerTask, tileSize)
		}
		products := s.products[:hi-lo].Columns(0, len(tile[0]))
		for i, row := range products {
			clear(row)
			a.splits[lo+i].unpack(s.bits[i][:simd.Padded(len(tile))], firstRow, &a.bitsOfByte)
		}
		linalg.AddProduct(products, s.bits[:hi-lo], tile, a.Pool)
		for i, row := range products {
			bits := s.bits[0][:len(row)]
			a.splits[lo+i].unpack(bits, firstColumn, &a.bitsOfByte)
			a.withinSums[lo+i] += floats.Dot(row, bits)
		}
	})
}

// computeStatistic returns the estimate of MMD² for a split, given the sum over all pairs.
func (a *accumulator) computeStatistic(index int, total float64) float64 {
	var incident float64
	for row, sum := range a.rowSums {
		incident += a.bitsOfByte[a.splits[index][row/8]][row%8] * sum
	}
	m := float64(len(a.Smaller))
	n := float64(len(a.Indices)) - m
	within := a.withinSums[index]
	between := incident - 2*within
	return 2 * (within/(m*(m-1)) + (total-within-between)/(n*(n-1)) - between/(m*n))
}
