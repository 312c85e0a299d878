package weights

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// termBatch is a term's kernel matrix on one minibatch, with what its gradient needs.
type termBatch[T simd.Float] struct {
	*term
	// warped has the numeric features before mixing, and encoded after it. Each has a row for each feature.
	warped, encoded linalg.Matrix
	// The derivative of values by the distance (squared, unless it is Manhattan's) is slopeFactor·slopes.
	values, slopes *linalg.Symmetric[T]
	slopeFactor    float64

	tile         simd.Tile[T]
	panels       []T
	depth, lines int // of a row of the tile, and of a panel
}

func newTermBatch[T simd.Float](t *term, size int) *termBatch[T] {
	numericCount := len(t.table.numerics)
	b := &termBatch[T]{term: t, warped: linalg.New(numericCount, size), values: linalg.NewSymmetric[T](size), depth: max(1, numericCount)}
	b.encoded, b.slopes, b.lines = b.warped, b.values, b.depth+len(t.table.indicators)+1
	if t.mixedCount > 0 {
		b.encoded = linalg.New(numericCount, size)
	}
	if t.Profile != Manhattan && t.Profile != Gaussian {
		b.slopes = linalg.NewSymmetric[T](size)
	}
	b.panels = make([]T, size*b.lines)
	b.tile = simd.Tile[T]{Values: make([]T, size*b.depth), Depth: b.depth, RowTerm: make([]T, size),
		Slots: make([]int32, size*t.table.groupCount), Lookups: t.table.groupCount, Scale: -math.Log2E}
	return b
}

// encode sets warped and encoded for the given rows of the table.
func (b *termBatch[T]) encode(rows []int32) {
	table, numericCount := b.table, len(b.table.numerics)
	for i, row := range rows {
		for j, position := range table.positions[int(row)*numericCount:][:numericCount] {
			index, fraction := b.locate(j, position)
			b.warped[j][i] = b.starts[index] + fraction*b.rises[index]
		}
	}
	for j := range b.mixedCount {
		coefficients, output := b.mixing[j*b.width():][:b.width()], b.encoded[j]
		copy(output, b.warped[j])
		simd.Active.Double.AddRows(output, b.warped, 0, coefficients[:numericCount])
		shifts := append(floats.MulTo(make([]float64, len(table.indicators)), coefficients[numericCount:], b.indicatorRises()), 0)
		for i, row := range rows {
			for _, indicator := range table.activeIn(row) {
				output[i] += shifts[indicator]
			}
		}
	}
}

// pack lays the encoded rows out for the tile. An indicator of weight w adds w to the term of each row that has it, and
// −2w to each pair of such rows by a lookup, so its cost does not depend on the number of categories.
func (b *termBatch[T]) pack(rows []int32) {
	for j, line := range b.encoded {
		for i, value := range line {
			b.tile.Values[i*b.depth+j] = T(value)
		}
	}
	clear(b.panels)
	b.values.PackPanels(b.panels, b.tile.Values, len(rows), b.depth, b.lines)
	weights, width := b.indicatorRises(), simd.For[T]().DenseWidth
	for i, row := range rows {
		b.tile.RowTerm[i] = 0
		panel := b.panels[i/width*width*b.lines+i%width:]
		for group, indicator := range b.table.activeIn(row) {
			line := b.depth + int(indicator)
			if b.tile.Slots[i*b.tile.Lookups+group] = int32(line); int(indicator) < len(weights) {
				weight := T(weights[indicator])
				if b.Profile != Manhattan {
					weight *= weight
				}
				b.tile.RowTerm[i], panel[line*width] = b.tile.RowTerm[i]+weight, -2*weight
			}
		}
	}
}

// evaluate sets values, without the amplitude, and slopes. It overwrites scratch.
func (b *termBatch[T]) evaluate(rows []int32, scratch []T) {
	b.encode(rows)
	b.pack(rows)
	isExponential := b.slopes == b.values
	b.tile.Decay, b.tile.Root, b.slopeFactor = isExponential, !isExponential, -1
	if b.values.Fill(&b.tile, b.Profile.combination(), b.panels, b.lines); isExponential {
		return
	}
	r, distances, slopes := simd.For[T](), b.values.Values, b.slopes.Values
	copy(slopes, distances)
	r.Exp2(slopes, -math.Log2E)
	if b.slopeFactor = -0.5; b.Profile == Matern {
		r.Affine(distances, 1, 1)
		r.Mul(distances, slopes)
		return
	}
	// Laplace's slope e⁻ʳ/r is computed as e⁻ʳ·r/(r² + ε), which is 0 between equal rows.
	copy(scratch, distances)
	r.Mul(scratch, scratch)
	r.Affine(scratch, 1, T(100*simd.Roundoff[T]()))
	r.Invert(scratch)
	r.Mul(scratch, distances)
	copy(distances, slopes)
	r.Mul(slopes, scratch)
}

// addGradient adds the derivatives of the loss by the term's parameters to gradient. The derivative of the loss by the
// kernel matrix is −w.sensitivity/2. It overwrites values and slopes.
func (b *termBatch[T]) addGradient(gradient []float64, w *minibatch[T]) {
	r := simd.For[T]()
	if r.Mul(b.values.Values, w.sensitivity.Values); b.slopes != b.values {
		r.Mul(b.slopes.Values, w.sensitivity.Values)
	}
	gradient[b.amplitudeIndex] -= b.amplitude * b.values.Sum() / 2
	b.slopes.Unpack(w.dense)
	// Each pair occurs twice, which cancels the half.
	factor := -b.amplitude * b.slopeFactor
	rowSums := make([]float64, len(w.rows))
	r.AddRows(rowSums, w.dense, 0, w.ones)
	byIncrement := make([]float64, len(b.increments))
	byIndicator := byIncrement[b.firstSegment[len(b.warped)]:]
	for k, members := range w.members[:len(byIndicator)] {
		if byIndicator[k] = w.sumAcross(members, rowSums); b.Profile != Manhattan {
			byIndicator[k] *= 2 * b.indicatorRises()[k]
		}
	}
	byValue := w.byValue
	if b.Profile == Manhattan {
		for j, line := range byValue {
			w.sumSigned(line, w.sorted[j], rowSums)
		}
	} else {
		w.multiply(byValue, b.encoded)
		for j, line := range byValue {
			for i, product := range line {
				line[i] = 2 * (rowSums[i]*b.encoded[j][i] - product)
			}
		}
	}
	if b.mixedCount > 0 {
		byValue = b.backpropagateMixing(gradient[b.mixingIndex:], byIndicator, byValue, w.members, factor)
	}
	b.backpropagateWarps(byIncrement, byValue, w.rows)
	for k, inc := range b.increments {
		for _, index := range inc.parameters {
			gradient[index] += factor * byIncrement[k] * b.rises[k]
		}
	}
}

// backpropagateMixing turns the derivatives by encoded into those by warped, which it returns in the memory of encoded.
// It adds to those by the indicators' weights and, times factor, to those by the mixing coefficients.
func (b *termBatch[T]) backpropagateMixing(byMixing, byIndicator []float64, byEncoded linalg.Matrix, members [][]int32, factor float64) linalg.Matrix {
	byWarped, weights := b.encoded, b.indicatorRises()
	for j, line := range byEncoded {
		copy(byWarped[j], line)
	}
	for j, line := range byEncoded {
		index := j * b.width()
		for k, input := range b.warped {
			byMixing[index+k] += factor * floats.Dot(line, input)
			floats.AddScaled(byWarped[k], b.mixing[index+k], line)
		}
		index += len(b.warped)
		for k, weight := range weights {
			var sum float64
			for _, i := range members[k] {
				sum += line[i]
			}
			byMixing[index+k] += factor * sum * weight
			byIndicator[k] += sum * b.mixing[index+k]
		}
	}
	return byWarped
}

// backpropagateWarps sets the derivatives by the rise of each segment. The loss does not change when a warp is shifted,
// so a rise counts as moving only the values above it.
func (b *termBatch[T]) backpropagateWarps(byIncrement []float64, byValue linalg.Matrix, rows []int32) {
	totals := make([]float64, len(byIncrement))
	for i, row := range rows {
		for j, position := range b.table.positions[int(row)*len(byValue):][:len(byValue)] {
			index, fraction := b.locate(j, position)
			byIncrement[index] += fraction * byValue[j][i]
			totals[index] += byValue[j][i]
		}
	}
	for j := range byValue {
		var above float64
		for k := b.firstSegment[j+1] - 1; k >= b.firstSegment[j]; k-- {
			byIncrement[k], above = byIncrement[k]+above, above+totals[k]
		}
	}
}
