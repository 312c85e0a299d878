package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

func newRandomMatrix(r *rand.Rand, rows, cols int) Matrix {
	m := New(rows, cols)
	for _, row := range m {
		for j := range cols {
			row[j] = r.NormFloat64()
		}
	}
	return m
}

// computeGram returns a·aᵀ, by dot products.
func computeGram(a Matrix) Matrix {
	g := New(len(a), len(a))
	for i := range a {
		for j := range a {
			g[i][j] = floats.Dot(a[i], a[j])
		}
	}
	return g
}

func TestProductsOnEveryInstructionSet(t *testing.T) {
	defer func(active *simd.Set) { simd.Active = active }(simd.Active)
	r := rand.New(rand.NewPCG(1, 1))
	for _, simd.Active = range simd.Available() {
		for _, size := range [][3]int{{1, 1, 1}, {7, 129, 33}, {193, 5, 257}, {601, 130, 40}} {
			a, b := newRandomMatrix(r, size[0], size[1]), newRandomMatrix(r, size[1], size[2])
			product, gram, expectedGram := newRandomMatrix(r, size[0], size[2]), NewUpper(size[0]), computeGram(a)
			expected := slices.Concat(product...)
			AddProduct(product, a, b, parallel.New(0))
			AddGram(gram, a.Columns(0, size[1]), parallel.New(0))
			for i, row := range product {
				for f := range b {
					floats.AddScaled(expected[i*len(row):][:len(row)], a[i][f], b[f])
				}
				if !floats.EqualApprox(row, expected[i*len(row):][:len(row)], 1e-11) || !floats.EqualApprox(gram[i][i:size[0]], expectedGram[i][i:size[0]], 1e-11) {
					t.Fatalf("%s, %v: row %d is wrong", simd.Active.Name, size, i)
				}
			}
		}
	}
}

func TestFactorSolves(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{1, 33, 200} {
		root := newRandomMatrix(r, n, 2*n)
		a, upper, expected, x := computeGram(root), computeGram(root), newRandomMatrix(r, 1, n)[0][:n], make([]float64, n)
		for i := range x {
			x[i] = floats.Dot(a[i][:n], expected)
			floats.AddConst(math.NaN(), upper[i][:i])
		}
		compact := NewUpper(n)
		AddGram(compact, root, nil)
		for _, matrix := range []Matrix{upper, compact} {
			actual := slices.Clone(x)
			if Factor(matrix, parallel.New(0), nil).Solve(actual); !floats.EqualApprox(actual, expected, 1e-9) {
				t.Errorf("size %d: got %v, expected %v", n, actual, expected)
			}
		}
	}
}

func TestExtendFindsTheRank(t *testing.T) {
	const n, rank = 150, 70
	r := rand.New(rand.NewPCG(1, 1))
	root := newRandomMatrix(r, n, rank)
	a, rows := computeGram(root), computeGram(root)
	var c Cholesky
	for indices := range slices.Chunk(r.Perm(n), Block) {
		var block Matrix
		for _, index := range indices {
			block = append(block, rows[index])
		}
		c.Extend(block, indices, slices.Repeat([]float64{1e-8}, Block), nil)
	}
	for i, row := range a {
		for _, factor := range c.R {
			floats.AddScaled(row, -factor[i], factor)
		}
		if left := floats.Norm(row, math.Inf(1)); len(c.R) != rank || left > 1e-8 {
			t.Fatalf("%d pivots leave %g of row %d", len(c.R), left, i)
		}
	}
}
