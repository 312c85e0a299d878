package cli

import (
	"errors"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/metric"
)

// A one-class model is scored on labels of 1 (inlier) and −1, or on outlier flags: 0 and 1 (outlier), or boolean words. A
// stream can start with rows that are all 1, so both readings are accumulated until a label decides.

var outlierFlagClasses = data.Numbers(0, 1)

// resolveLabels validates the target of a batch, and returns it as the accumulators take it.
func (e *evaluation) resolveLabels(y data.Target) (data.Target, error) {
	err := checkTarget(e.model.Definition().Method.Task(), y)
	if !e.usesOutlierFlags && e.flagAccumulator == nil {
		return y, err
	}
	hasSignedLabels := err == nil
	switch flags, areFlags := modelspec.ToOutlierFlags(y); {
	case !areFlags && e.usesOutlierFlags:
		return y, errors.New("the labels start as 0 and 1 (outlier), but later rows have others")
	case !areFlags:
		e.flagAccumulator = nil
	case e.usesOutlierFlags:
		return flags, nil
	case !hasSignedLabels:
		e.Accumulator, e.flagAccumulator, e.classes, e.usesOutlierFlags = e.flagAccumulator, nil, outlierFlagClasses, true
		return flags, nil
	}
	return y, err
}

// addResults adds a batch whose truth comes from resolveLabels.
func (e *evaluation) addResults(r metric.Results) error {
	if e.usesOutlierFlags {
		r = convertToOutlierFlags(r)
	} else if e.flagAccumulator != nil {
		if err := e.flagAccumulator.AddBatch(convertToOutlierFlags(r)); err != nil {
			return err
		}
	}
	return e.AddBatch(r)
}

// convertToOutlierFlags returns a one-class model's results with the classes 0 and 1 in place of 1 and −1.
func convertToOutlierFlags(r metric.Results) metric.Results {
	swapColumns := func(table [][]float64) (swapped [][]float64) {
		for _, row := range table {
			swapped = append(swapped, []float64{row[1], row[0]})
		}
		return swapped
	}
	flags := make([]float64, r.Predicted.Len())
	for row, prediction := range r.Predicted.Values {
		flags[row] = (1 - prediction) / 2
	}
	r.Classes, r.Predicted, r.Scores, r.Probabilities = outlierFlagClasses, data.Numbers(flags...), swapColumns(r.Scores), swapColumns(r.Probabilities)
	return r
}
