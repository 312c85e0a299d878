package weights

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// minibatch computes the Gaussian marginal likelihood of some rows, and its gradient, in precision T.
type minibatch[T simd.Float] struct {
	table *Table
	terms []*termBatch[T]
	// rows has count rows of the table. Copies of the first, with paddingNoise, fill it up to the order of the matrices.
	rows  []int32
	count int
	// targets has a row for each output. noise is the variance of each row's targets.
	targets linalg.Matrix
	noise   []float64
	// coefficients are K⁻¹·targets, and inverseDiagonal is the diagonal of K⁻¹, where K includes the noise.
	coefficients    linalg.Matrix
	inverseDiagonal []float64

	// sensitivity holds K, then −K⁻¹, and then the mean of coefficients·coefficientsᵀ − K⁻¹ over the outputs.
	sensitivity, scratch *linalg.Symmetric[T]
	dense                [][]T
	partialSums          []T
	byValue              linalg.Matrix
	ones                 []float64
	// sorted has, for each numeric feature, the bits of each row's position above its index, in ascending order.
	sorted [][]uint64
	// members has the indices in rows at which each indicator is 1.
	members [][]int32
}

const (
	// paddingNoise makes a row's influence negligible.
	paddingNoise = 1e12
	// biasVariance is the constant term of the kernel, which stands for the model's bias.
	biasVariance = 0.5
)

func newMinibatch[T simd.Float](table *Table, terms []*term, count, outputCount int) *minibatch[T] {
	size := (count + linalg.SymmetricPad - 1) / linalg.SymmetricPad * linalg.SymmetricPad
	b := &minibatch[T]{table: table, rows: make([]int32, size), count: count, targets: linalg.New(outputCount, size),
		noise: slices.Repeat([]float64{paddingNoise}, size), coefficients: linalg.New(outputCount, size), inverseDiagonal: make([]float64, size),
		sensitivity: linalg.NewSymmetric[T](size), scratch: linalg.NewSymmetric[T](size), partialSums: make([]T, size),
		byValue: linalg.New(len(table.numerics), size), ones: slices.Repeat([]float64{1}, size),
		sorted: make([][]uint64, len(table.numerics)), members: make([][]int32, len(table.indicators)+1)}
	// The stride is not a power of two, which would map the rows to the same cache sets.
	for row := range slices.Chunk(make([]T, size*(size+16)), size+16) {
		b.dense = append(b.dense, row[:size])
	}
	for _, t := range terms {
		b.terms = append(b.terms, newTermBatch[T](t, size))
	}
	return b
}

// load takes count rows of the table, and evaluates the terms on them.
func (b *minibatch[T]) load(rows []int32) {
	for i := copy(b.rows, rows); i < len(b.rows); i++ {
		b.rows[i] = rows[0]
	}
	for k := range b.members {
		b.members[k] = b.members[k][:0]
	}
	for i, row := range b.rows {
		for _, indicator := range b.table.activeIn(row) {
			b.members[indicator] = append(b.members[indicator], int32(i))
		}
	}
	for _, t := range b.terms {
		t.evaluate(b.rows, b.scratch.Values)
	}
	if !slices.ContainsFunc(b.terms, func(t *termBatch[T]) bool { return t.Profile == Manhattan }) {
		return
	}
	for j, keys := range b.sorted {
		keys = keys[:0]
		for i, row := range b.rows { // Non-negative floats are ordered as their bits are.
			keys = append(keys, uint64(math.Float32bits(b.table.positions[int(row)*len(b.sorted)+j]))<<32|uint64(i))
		}
		slices.Sort(keys)
		b.sorted[j] = keys
	}
}

// solve sets coefficients and inverseDiagonal from targets and noise. It returns the negative log marginal likelihood
// for each output, up to a constant. If the matrix is not numerically positive definite, ok is false.
func (b *minibatch[T]) solve() (loss float64, ok bool) {
	r, k := simd.For[T](), b.sensitivity
	for index, t := range b.terms {
		if index == 0 {
			copy(k.Values, t.values.Values)
			r.Affine(k.Values, T(t.amplitude), biasVariance)
			continue
		}
		copy(b.scratch.Values, t.values.Values)
		r.Affine(b.scratch.Values, T(t.amplitude), 0)
		r.Add(k.Values, b.scratch.Values)
	}
	for i, noise := range b.noise {
		*k.Diagonal(i) += T(noise)
	}
	if loss, ok = k.NegateInverse(); !ok {
		return 0, false
	}
	for i := range b.inverseDiagonal {
		b.inverseDiagonal[i] = -float64(*k.Diagonal(i))
	}
	k.Unpack(b.dense)
	b.multiply(b.coefficients, b.targets)
	for c, line := range b.coefficients {
		floats.Scale(-1, line)
		loss += floats.Dot(line, b.targets[c]) / float64(len(b.targets))
	}
	return loss / 2, !math.IsNaN(loss)
}

// addGradient adds the derivatives of solve's loss by the terms' parameters to gradient. It returns the derivative by a
// variance that is added to the noise of every row.
func (b *minibatch[T]) addGradient(gradient []float64) (byNoise float64) {
	size, depth := len(b.rows), len(b.coefficients)
	tile, panels := simd.Tile[T]{Values: make([]T, size*depth), Depth: depth}, make([]T, size*depth)
	for c, line := range b.coefficients {
		for i, value := range line {
			tile.Values[i*depth+c] = T(value / math.Sqrt(float64(depth)))
		}
	}
	b.scratch.PackPanels(panels, tile.Values, size, depth, depth)
	b.scratch.Fill(&tile, simd.Product, panels, depth)
	simd.For[T]().Add(b.sensitivity.Values, b.scratch.Values)
	for i := range b.count {
		byNoise -= float64(*b.sensitivity.Diagonal(i)) / 2
	}
	for _, t := range b.terms {
		t.addGradient(gradient, b)
	}
	return byNoise
}

// multiply sets each row of products to dense times that row of vectors.
func (b *minibatch[T]) multiply(products, vectors linalg.Matrix) {
	for _, line := range products {
		clear(line)
	}
	if len(products) > 0 {
		linalg.AddWeighted(products, b.dense, vectors)
	}
}

// sumAcross returns the sum of dense[i][k] over each i that is a member and each k that is not.
func (b *minibatch[T]) sumAcross(members []int32, rowSums []float64) (sum float64) {
	if len(members) == 0 {
		return 0
	}
	add := simd.For[T]().Add
	clear(b.partialSums)
	for _, i := range members {
		add(b.partialSums, b.dense[i])
	}
	for _, i := range members {
		sum += rowSums[i] - float64(b.partialSums[i])
	}
	return sum
}

// sumSigned sets sums[i] to Σₖ dense[i][k]·sign(xᵢ − xₖ), for the feature x whose sorted keys are given. It adds up the
// rows of dense in the order of x: by symmetry, entry i of that prefix sum covers the k with a smaller x.
func (b *minibatch[T]) sumSigned(sums []float64, sorted []uint64, rowSums []float64) {
	add := simd.For[T]().Add
	clear(b.partialSums)
	for len(sorted) > 0 {
		tied := 1
		for tied < len(sorted) && sorted[tied]>>32 == sorted[0]>>32 {
			tied++
		}
		for _, key := range sorted[:tied] {
			sums[uint32(key)] = float64(b.partialSums[uint32(key)])
		}
		for _, key := range sorted[:tied] {
			add(b.partialSums, b.dense[uint32(key)])
		}
		for _, key := range sorted[:tied] {
			sums[uint32(key)] += float64(b.partialSums[uint32(key)]) - rowSums[uint32(key)]
		}
		sorted = sorted[tied:]
	}
}
