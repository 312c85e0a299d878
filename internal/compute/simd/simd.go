// Package simd holds the vector routines. Each has a pure-Go reference, and versions in generated assembly that are chosen
// when the program starts. The environment variable MERCER_SIMD caps the choice: avx512, avx2, neon or purego.
package simd

//go:generate go run -C gen .

import (
	"os"
	"slices"
)

// Float is the precision that kernel values are computed in.
type Float interface{ float32 | float64 }

// Pad is a multiple of every vector's length. Slices that routines run along must have a multiple of it as length.
const Pad = 32

// Padded rounds n up to a multiple of Pad.
func Padded(n int) int { return (n + Pad - 1) / Pad * Pad }

// Routines is the dispatch table of one instruction set in one precision. The assembly checks no bounds.
type Routines[T Float] struct {
	// Lanes is the number of values that one instruction handles.
	Lanes int
	// The number of columns in a panel of each kind of tile. Each divides 128.
	DenseWidth, SparseWidth, IntegerWidth int
	// IntegersPerWord is 4 if Integer multiplies signed bytes in rows by unsigned bytes in the panel, and 2 if it
	// multiplies signed 16-bit halves.
	IntegersPerWord int

	// DenseRow stores the very values that Dense does, for one row and several panels.
	Dense, DenseRow   [combinations]func(*Tile[T])
	Sparse, Indicator func(*Tile[T])
	Integer           func(*IntegerTile[T])
	// Lookup is an indicator tile whose values are RowTerm·ColumnTerm·Table(features in common). It is nil in float64.
	Lookup func(*Tile[T])

	// Add sets x += y, Mul x *= y, Affine x = factor·x + offset, Invert x = 1/x, Root x = √max(x,0), and Exp2
	// x = 2^(scale·x).
	Add, Mul     func(x, y []T)
	Affine       func(x []T, factor, offset T)
	Invert, Root func(x []T)
	Exp2         func(x []T, scale T)
	// Subtract sets dst = x − y, rounded to T.
	Subtract   func(dst []T, x, y []float64)
	sumSquares func(x []T) float64
	// AddRows adds coef[r]·rows[r][from:] to sums for each r in turn, in float64. Splitting a call in two does
	// not change the result.
	AddRows func(sums []float64, rows [][]T, from int, coef []float64)
	// AddProduct runs an Update.
	AddProduct func(*Update[T])
	// AddSparseProduct adds a·b to sums. Both are row-major matrices of Pad columns.
	AddSparseProduct func(sums []T, a *SparseRows[T], b []T)
	// DotRows sets out[i·len(b) + j] to the dot product of a[i][from:][:depth] and b[j][from:][:depth]. Pad divides depth.
	DotRows func(out []T, a, b [][]T, from, depth int)

	// SelectUp and SelectLow are SMO's second-order working set selection of a pair. A mask is 0 for a candidate.
	//
	// SelectUp applies the previous step, score -= step·(upRow − lowRow), and returns the largest score + mask, tagged
	// with its position.
	SelectUp func(score, upRow, lowRow, mask []T, step T) (tagged T)
	// SelectLow returns the largest slope = max(0, upScore − (score + mask)), and the largest slope² / curvature tagged
	// with its position, where curvature = max(upHalfDiagonal + halfDiagonal − row, minCurvature).
	SelectLow func(score, mask, halfDiagonal, row []T, upScore, upHalfDiagonal, minCurvature T) (slope, tagged T)
}

// Set is every routine of one instruction set.
type Set struct {
	Name   string
	Single Routines[float32]
	Double Routines[float64]
	// MaxScore returns the largest sign·x + offset.
	MaxScore func(x, offset []float64, sign float64) float64
	// FindAbove writes the positions where sign·x + offset > limit to found, and returns how many there are.
	FindAbove func(found []int32, x, offset []float64, sign, limit float64) int
	// Transpose sets dst[f·len(rows) + r] = words[rows[r]·depth + f] ^ flip. Single.Lanes must divide len(rows).
	Transpose func(dst, words []uint32, depth int, rows []int32, flip uint32)

	computeStats func(x []float64) (negatedLow, high, fraction, sum, squares float64)
}

// Available lists the instruction sets that this processor runs, slowest first.
func Available() []*Set { return append([]*Set{&pureGo}, listAssemblySets()...) }

// Active is the instruction set in use. Only tests change it.
var Active = selectSet(Available(), os.Getenv("MERCER_SIMD"))

func selectSet(sets []*Set, limit string) *Set {
	if i := slices.IndexFunc(sets, func(s *Set) bool { return s.Name == limit }); i >= 0 {
		return sets[i]
	}
	return sets[len(sets)-1]
}

// For returns the active routines in precision T.
func For[T Float]() *Routines[T] { return routinesOf[T](Active) }

func routinesOf[T Float](s *Set) *Routines[T] {
	if single, ok := any(&s.Single).(*Routines[T]); ok {
		return single
	}
	return any(&s.Double).(*Routines[T])
}
