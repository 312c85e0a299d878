package dataset

import (
	"fmt"
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
)

// addSerialNumbers checks the serial numbers of a precomputed kernel's training rows. A square matrix that has none gets
// them, in the order of its rows.
func addSerialNumbers[S any](k kernel.Kernel[S], rows data.Samples[S]) (data.Samples[S], error) {
	if !kerneltree.IsPrecomputed(k) {
		return rows, nil
	}
	x := any(rows).(data.Samples[data.Vector])
	first, columnCount := samples.FeatureRange(x)
	if first == 1 {
		if columnCount != x.Len() {
			return nil, fmt.Errorf("a precomputed kernel needs a square matrix, or rows that start with 0:serial, but this has %d rows and %d columns", x.Len(), columnCount)
		}
		return any(samples.NumberRows(x)).(data.Samples[S]), nil
	}
	for row := range x.Len() {
		if err := kernel.CheckTrainingSample(k, rows.At(row)); err != nil {
			return nil, &data.RowError{Row: row, Err: err}
		}
		if serial := x.At(row).Value[0]; serial != math.Trunc(serial) || serial > float64(columnCount) {
			return nil, &data.RowError{Row: row, Err: fmt.Errorf("the serial number %v is not one of the kernel's columns, 1 to %d", serial, columnCount)}
		}
	}
	return rows, nil
}
