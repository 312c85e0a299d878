package dataset

import (
	"math"
	"slices"

	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
)

// BuildSampleDefinition returns the definition of a solution whose functions still refer to d.Samples. It has no vectors.
func (d *Dataset[S]) BuildSampleDefinition(method modelspec.Method, s Solution) modelspec.Definition[S] {
	d.restoreOrigin(s.Functions)
	s.Summary.Space, s.Summary.Rows, s.Summary.Indefinite = d.Space, d.duplicates.RowCount(), s.Summary.Indefinite || d.IsIndefinite
	return modelspec.Definition[S]{Method: method, Kernel: d.Kernel, Input: d.Input, Scaling: d.Scaling, FeatureWeights: d.featureWeights, Classes: d.Classes,
		Functions: s.Functions, Calibration: s.Calibration, Summary: s.Summary}
}

// BuildDefinition returns the model of a solution, with a copy of the rows that it uses.
func (d *Dataset[S]) BuildDefinition(method modelspec.Method, s Solution) modelspec.Definition[S] {
	definition := d.BuildSampleDefinition(method, s)
	if slices.ContainsFunc(s.Functions, d.UsesAxes) {
		return d.withAxisVectors(definition)
	}
	sampleOf := make([]int, d.duplicates.RowCount()) // of each row that is used, plus one
	for i := range s.Functions {
		var bounds []float64
		if s.Bounds != nil {
			bounds = s.Bounds[i]
		}
		d.distributeCoefficients(&s.Functions[i], bounds, sampleOf)
	}
	usedSamples, vectorOf := []int{}, make([]int, len(sampleOf))
	for row, sample := range sampleOf {
		if sample > 0 {
			vectorOf[row], definition.Rows, usedSamples = len(usedSamples), append(definition.Rows, row), append(usedSamples, sample-1)
		}
	}
	for _, f := range s.Functions {
		for i, row := range f.Vectors {
			f.Vectors[i] = vectorOf[row]
		}
	}
	definition.Vectors = samples.CopySubset(d.Kernel, d.Samples, usedSamples, d.Env.Pool)
	return definition
}

// distributeCoefficients turns a function of samples into one of the duplicate rows that they stand for, and records
// each row's sample. The rows are filled to their bounds in turn or, without bounds, in proportion to their weights. A
// center is one row.
func (d *Dataset[S]) distributeCoefficients(f *modelspec.Function, bounds []float64, sampleOf []int) {
	if len(f.Vectors) == 0 {
		f.Vectors, f.Coef = nil, nil // as a model file returns them
		return
	}
	firstRows := d.duplicates.First
	if !slices.ContainsFunc(f.Vectors, func(sample int) bool { return !d.duplicates.IsLast(firstRows[sample]) }) {
		rows := make([]int, len(f.Vectors))
		for k, sample := range f.Vectors {
			rows[k], sampleOf[firstRows[sample]] = firstRows[sample], sample+1
		}
		f.Vectors = rows
		return
	}
	rows, coef := make([]int, 0, len(f.Coef)*9/8), make([]float64, 0, len(f.Coef)*9/8)
	for k, sample := range f.Vectors {
		remaining, perWeight := f.Coef[k], math.Abs(f.Coef[k])/d.Weights[sample]
		if bounds != nil {
			perWeight = bounds[k] / d.Weights[sample]
		}
		for row := range d.duplicates.Rows(sample) {
			part := math.Copysign(perWeight*d.rowWeight(row), remaining)
			if d.Centers > 0 || math.Abs(remaining) <= math.Abs(part)*(1+1e-12) || d.duplicates.IsLast(row) {
				part = remaining
			}
			sampleOf[row], rows, coef = sample+1, append(rows, row), append(coef, part)
			if remaining -= part; remaining == 0 {
				break
			}
		}
	}
	f.Vectors, f.Coef = rows, coef
}

// CompactVectors renumbers the vectors of the functions from 0, in the order of their first use, and returns the
// previous index of each. All those are below vectorCount.
func CompactVectors(functions []modelspec.Function, vectorCount int) (used []int) {
	newIndex := slices.Repeat([]int{-1}, vectorCount)
	for _, f := range functions {
		for k, vector := range f.Vectors {
			if newIndex[vector] < 0 {
				newIndex[vector], used = len(used), append(used, vector)
			}
			f.Vectors[k] = newIndex[vector]
		}
	}
	return used
}

// VectorIndices returns f.Vectors as indices into a kernel matrix.
func VectorIndices(f modelspec.Function) []int32 {
	indices := make([]int32, len(f.Vectors))
	for k, vector := range f.Vectors {
		indices[k] = int32(vector)
	}
	return indices
}
