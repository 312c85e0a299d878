// Package samples has the passes over samples that training, prediction and export share: validation, duplicate
// detection, copying and simple statistics.
package samples

import (
	"cmp"
	"fmt"
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// MaxRows is the maximum number of rows of one exact fit.
const MaxRows = 1 << 29

const (
	// RowsPerCheck is the number of rows in one task of a light pass over the samples.
	RowsPerCheck = 2048
	// RowsPerScan is that of a pass that reads only a number or two for each row.
	RowsPerScan = 1 << 15
)

// CheckRows returns an error unless the target and the weights, which may be nil, are valid for that many rows.
func CheckRows(rows int, y data.Target, weights []float64) error {
	switch {
	case rows > MaxRows:
		return fmt.Errorf("there are %d rows, and the limit is %d", rows, MaxRows)
	case y.Len() != rows:
		return fmt.Errorf("there are %d rows, but %d target values", rows, y.Len())
	case weights != nil && len(weights) != rows:
		return fmt.Errorf("there are %d rows, but %d weights", rows, len(weights))
	}
	for i := 1; i < len(y.Names); i++ {
		if y.Names[i-1] >= y.Names[i] {
			return fmt.Errorf("the target's names must be sorted and distinct, but %q comes before %q", y.Names[i-1], y.Names[i])
		}
	}
	for row, value := range y.Values {
		if !number.IsFinite(value) {
			return &data.RowError{Row: row, Err: fmt.Errorf("the target is %v", value)}
		}
		if y.Names != nil && (value != math.Trunc(value) || value < 0 || value >= float64(len(y.Names))) {
			return &data.RowError{Row: row, Err: fmt.Errorf("the target %v is not a position among its %d names", value, len(y.Names))}
		}
	}
	for row, weight := range weights {
		if err := number.CheckNonNegative("the weight", weight); err != nil {
			return &data.RowError{Row: row, Err: err}
		}
	}
	return nil
}

// CheckEach returns the error of the first sample that is malformed, or that fails check.
func CheckEach[S any](x data.Samples[S], pool *parallel.Pool, check func(S) error) error {
	vectors, numeric := any(x).(data.Samples[data.Vector])
	_, isValidated := vectors.(*data.Matrix)
	needsValidation, rowsPerTask := numeric && !isValidated, RowsPerCheck
	if needsValidation && x.Len() > 0 {
		const valuesPerTask = 1 << 17
		rowsPerTask = min(rowsPerTask, 1+valuesPerTask/(1+len(vectors.At(0).Value)))
	}
	return cmp.Or(pool.Parts(x.Len(), rowsPerTask, func(lo, hi int) (err error) {
		for row := lo; row < hi; row++ {
			if needsValidation {
				err = checkVector(vectors.At(row))
			}
			if err == nil {
				err = check(x.At(row))
			}
			if err != nil {
				return &data.RowError{Row: row, Err: err}
			}
		}
		return nil
	})...)
}

// checkVector is [data.Vector.Check], with SIMD for a long dense vector: if its norm is finite, so is each value.
func checkVector(v data.Vector) error {
	if v.Index == nil && len(v.Value) >= 2*simd.Pad && number.IsFinite(simd.Active.Double.SquaredNorm(v.Value)) {
		return nil
	}
	return v.Check()
}
