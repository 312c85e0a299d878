package psd

import (
	"context"
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/backend"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/kernel"
)

// matrix is a square matrix, stored by rows.
type matrix struct {
	n      int
	values []float64
}

func newMatrix(n int) matrix { return matrix{n, make([]float64, n*n)} }

func (m matrix) row(i int) []float64 { return m.values[i*m.n : (i+1)*m.n] }
func (m matrix) at(i, j int) float64 { return m.values[i*m.n+j] }

func (m matrix) submatrix(rows []int) matrix {
	sub := newMatrix(len(rows))
	for i, row := range rows {
		for j, column := range rows {
			sub.row(i)[j] = m.at(row, column)
		}
	}
	return sub
}

// computeMatrix returns the kernel matrix of the given rows under k.
func (t *test[S]) computeMatrix(ctx context.Context, k kernel.Kernel[S], rows []int) (matrix, error) {
	m := newMatrix(len(rows))
	if t.numbered != nil {
		for i, row := range rows {
			for j, column := range rows {
				m.row(i)[j] = t.eval(column, row)
			}
		}
		return m, nil
	}
	source, err := backend.New(k).Matrix(data.Subset(t.x, rows), t.pool)
	if err != nil {
		return m, err
	}
	return m, source.Double().Block(ctx, m.values, m.n, gram.Range(m.n), gram.Range(m.n))
}

// equilibrate adds shift to the diagonal, then divides each row and column by the root of its diagonal entry's size,
// and returns those roots. That keeps the signs of the eigenvalues, and lets one tolerance serve rows of any magnitude.
func (m matrix) equilibrate(shift float64) (scales []float64) {
	const (
		floor   = 0x1p-960 // below this a diagonal entry may have underflowed where the rest of its row did not
		ceiling = 0x1p100  // any entry above 1 refutes the kernel, so none needs to overflow
	)
	scales = make([]float64, m.n)
	for i := range scales {
		if m.row(i)[i] += shift; math.Abs(m.at(i, i)) < floor {
			m.row(i)[i] = floor
		}
		scales[i] = math.Sqrt(math.Abs(m.at(i, i)))
	}
	for i := range m.n {
		for j, value := range m.row(i) {
			m.row(i)[j] = max(-ceiling, min(value/(scales[i]*scales[j]), ceiling))
		}
	}
	return scales
}

// findMaxAsymmetry returns the pair of equilibrated entries whose difference most exceeds what rounding explains.
func (m matrix) findMaxAsymmetry(r rounding, scales []float64) (row, column int, excess float64) {
	for j := range m.n {
		for i, value := range m.row(j)[:j] {
			explained := 2 * (r.relative*max(1, math.Abs(value)) + r.absolute/(scales[i]*scales[j]))
			if d := math.Abs(value-m.at(i, j)) - explained; d > excess {
				row, column, excess = i, j, d
			}
		}
	}
	return row, column, excess
}
