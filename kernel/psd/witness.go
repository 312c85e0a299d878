package psd

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/kernel"
)

// maxEigenRows is the largest witness for which the most negative direction is worth an eigendecomposition.
const maxEigenRows = 200

// confirmCandidate recomputes a candidate with Eval, and returns it as a witness with few digits, or nil if it does not hold.
func (t *test[S]) confirmCandidate(ctx context.Context, c candidate, scales []float64) (*Direction, error) {
	rows, unscaled := make([]int, len(c.rows)), make([]float64, len(c.rows))
	for i, row := range c.rows {
		rows[i], unscaled[i] = t.rows[row], c.alpha[i]/scales[row]
	}
	m, err := t.computeMatrix(ctx, kernel.Func[S](t.k.Eval), rows)
	if err != nil {
		return nil, err
	}
	for _, alpha := range [][]float64{m.findLowestEigenvector(ctx), unscaled} {
		if alpha == nil {
			continue
		}
		largest := slices.MaxFunc(alpha, func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) })
		exact, _ := m.quadraticForm(roundScaled(alpha, largest, 17))
		for digits := 1; digits <= 17; digits++ {
			short := roundScaled(alpha, largest, digits)
			value, size := m.quadraticForm(short)
			length := floats.Norm(short, 1)
			if value <= 0.9*exact && value < -t.relativeErrorBound(m.n)*size-t.absolute*length*length {
				return &Direction{Rows: rows, Alpha: short, Value: value}, nil
			}
		}
	}
	return nil, nil
}

// findLowestEigenvector returns nil if m is too large, or can't be decomposed.
func (m matrix) findLowestEigenvector(ctx context.Context) []float64 {
	if m.n > maxEigenRows {
		return nil
	}
	padded := linalg.NewSquare(m.n)
	for i, row := range padded {
		copy(row, m.row(i))
	}
	eigen, err := linalg.DecomposeSymmetric(ctx, padded, m.n, nil)
	if err != nil {
		return nil
	}
	return eigen.Vectors[m.n-1][:m.n]
}

// quadraticForm returns αᵀmα, and the size that its rounding error is relative to.
func (m matrix) quadraticForm(alpha []float64) (value, size float64) {
	var sumOfSizes, sumOfRoots float64
	for i, a := range alpha {
		value += a * floats.Dot(m.row(i), alpha)
		sumOfRoots += math.Abs(a) * math.Sqrt(math.Abs(m.at(i, i)))
		for j, entry := range m.row(i) {
			sumOfSizes += math.Abs(a * entry * alpha[j])
		}
	}
	return value, max(sumOfSizes, sumOfRoots*sumOfRoots)
}

// roundScaled returns values divided by divisor, to some significant digits.
func roundScaled(values []float64, divisor float64, digits int) []float64 {
	result := make([]float64, len(values))
	for i, value := range values {
		result[i], _ = strconv.ParseFloat(strconv.FormatFloat(value/divisor, 'e', digits-1, 64), 64)
	}
	return result
}
