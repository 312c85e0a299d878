package samples

import (
	"sync/atomic"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/kernel"
)

// NumberedRows gives the rows of a square kernel matrix the serial numbers of [kernel.Precomputed], in their order. At
// has to copy a row to do so, and keeps the copy. The passes over all rows read Matrix instead.
type NumberedRows struct {
	Matrix   data.Samples[data.Vector]
	features []int // 0, 1, 2, …
	copies   []atomic.Pointer[data.Vector]
}

// NumberRows returns a view of matrix, whose rows must not have feature 0 or more features than there are rows.
func NumberRows(matrix data.Samples[data.Vector]) *NumberedRows {
	r := &NumberedRows{Matrix: matrix, features: make([]int, matrix.Len()+1), copies: make([]atomic.Pointer[data.Vector], matrix.Len())}
	for feature := range r.features {
		r.features[feature] = feature
	}
	return r
}

// Len returns the number of rows.
func (r *NumberedRows) Len() int { return len(r.copies) }

// At returns row i, with the serial number i + 1.
func (r *NumberedRows) At(i int) data.Vector {
	if v := r.copies[i].Load(); v != nil {
		return *v
	}
	row := r.Matrix.At(i)
	v := data.Vector{Index: r.features[:len(row.Value)+1], Value: append([]float64{float64(i + 1)}, row.Value...)}
	if row.Index != nil {
		v.Index = append([]int{0}, row.Index...)
	}
	r.copies[i].Store(&v)
	return v
}

// Eval returns the value of [kernel.Precomputed] on rows i and j, without copying them.
func (r *NumberedRows) Eval(i, j int) float64 { return r.Matrix.At(j).ValueOf(i + 1) }

// CopyDiagonal returns the diagonal of the matrix.
func (r *NumberedRows) CopyDiagonal() []float64 {
	diagonal := make([]float64, r.Len())
	for i := range diagonal {
		diagonal[i] = r.Eval(i, i)
	}
	return diagonal
}

// CopySubset is [Copy] for the samples of x with the given indices.
func CopySubset[S any](k kernel.Kernel[S], x data.Samples[S], indices []int, pool *parallel.Pool) data.Samples[S] {
	if _, isNumbered := any(x).(*NumberedRows); !isNumbered {
		return Copy(k, data.Subset(x, indices), pool)
	}
	serials := make(data.Slice[data.Vector], len(indices))
	for i, index := range indices {
		serials[i] = data.Vector{Index: []int{0}, Value: []float64{float64(index + 1)}}
	}
	return Copy(k, any(serials).(data.Samples[S]), pool)
}
