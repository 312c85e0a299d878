package smo

import (
	"context"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// errorState tracks the rounding error of the outputs.
type errorState struct {
	// sumSquaredSteps is the sum of the squared steps since the outputs were zero or recomputed.
	sumSquaredSteps float64
	// rowError is that of the matrix's traits, or nil, and sumSquaredRowErrors is Σ (βᵢ·rowError(i))².
	rowError            func(sample int32) float64
	sumSquaredRowErrors float64
	outputError         float64 // bounds the error
	// hasFloat32Error is nil until float32 has proved too coarse. It then marks the outputs that have not been recomputed
	// in float64, whose error is up to float32Error.
	hasFloat32Error []bool
	float32Error    float64
	float64Error    float64 // of a recomputed output
}

// trackRowErrors starts sumSquaredRowErrors for a matrix.
func (s *state) trackRowErrors(traits gram.Traits) {
	s.rowError, s.sumSquaredRowErrors = traits.RowError, 0
	for sample := range int32(s.samples) {
		s.recordRowError(sample, 0)
	}
}

// recordRowError is called after a sample's coefficient has changed from the given value.
func (s *state) recordRowError(sample int32, before float64) {
	if after := s.coef(sample); s.rowError != nil && after != before {
		scale := s.rowError(sample)
		s.sumSquaredRowErrors += scale * scale * (after*after - before*before)
	}
}

// boundOutputError bounds the rounding error of an output. Each move adds the errors of one kernel row, and these are
// nearly independent, so they grow with the root of the sum of the squared moves. If a row always has the same errors, moves
// in opposite directions cancel them, and only those of the sums remain. Traits.RoundingError is several standard
// deviations of the largest value's error. An error that all values share grows with the output itself.
func boundOutputError[T simd.Float](s *state, traits gram.Traits, bounds []violationBounds) float64 {
	var level float64
	for _, g := range bounds {
		level = max(level, math.Abs(g.middle()))
	}
	moveError := traits.RoundingError * math.Sqrt(s.sumSquaredSteps)
	if s.rowError != nil && s.hasFloat32Error == nil {
		sumError := 2 * simd.Roundoff[T]() * traits.MaxAbsValue * math.Sqrt(s.sumSquaredSteps)
		moveError = min(moveError, math.Hypot(math.Sqrt(max(0, s.sumSquaredRowErrors)), sumError))
	}
	return moveError + s.float64Error + 2*simd.Roundoff[T]()*level + simd.Underflow[T]()*(1+traits.MaxAbsValue)*float64(s.samples)
}

// interleaveSigns reorders weighted rows so that the partial sums of the weights stay near zero. A tile adds up several rows
// in float32. If their weights share a sign, as in data that is sorted by class, its error exceeds boundOutputError.
func interleaveSigns(rows []int32, weights []float64) ([]int32, []float64) {
	orderedRows, orderedWeights := make([]int32, len(rows)), make([]float64, len(rows))
	var positive, other int // the next index of each sign
	var sum float64
	for i := range rows {
		for positive < len(rows) && !(weights[positive] > 0) {
			positive++
		}
		for other < len(rows) && weights[other] > 0 {
			other++
		}
		next := &positive
		if positive == len(rows) || sum > 0 && other < len(rows) {
			next = &other
		}
		orderedRows[i], orderedWeights[i], sum = rows[*next], weights[*next], sum+weights[*next]
		*next++
	}
	return orderedRows, orderedWeights
}

// errorAffectsObjective reports whether errors of the given size in the outputs could show in the objective's fifth digit,
// or in a later one under a tight tolerance. It adds up the outputs of all support vectors, whose errors mostly cancel.
// Every sample must be active.
func (s *state) errorAffectsObjective(outputError float64) bool {
	s.saveOutputs()
	return outputError*math.Sqrt(s.squaredCoefNorm()) > 0.03*min(s.Tolerance, 1e-3)*math.Abs(s.objective())
}

// squaredCoefNorm returns ‖β‖².
func (s *state) squaredCoefNorm() (sum float64) {
	for sample := range int32(s.samples) {
		sum += s.coef(sample) * s.coef(sample)
	}
	return sum
}

// markFloat32Errors has every output recomputed in float64 before it can decide anything.
func (s *state) markFloat32Errors(exact gram.Traits) {
	s.stats.Double, s.float32Error = true, s.float32Error+s.outputError
	if s.float32Error > 0 {
		s.hasFloat32Error, s.sumSquaredSteps = slices.Repeat([]bool{true}, s.samples), 0
		s.float64Error = exact.RoundingError * math.Sqrt(s.squaredCoefNorm())
	}
}

// recomputeInFloat64 recomputes the float32 outputs that are near enough to a violation for their error to matter. Every
// sample must be active. It reports whether there were any.
func (s *state) recomputeInFloat64(ctx context.Context, bounds []violationBounds) (bool, error) {
	if s.hasFloat32Error == nil {
		return false, nil
	}
	const safetyFactor = 4
	nearViolation, _ := s.markActive(bounds, safetyFactor*s.float32Error)
	support := s.errorAffectsObjective(s.float32Error)
	var samples []int32
	for sample, isFloat32 := range s.hasFloat32Error {
		if isFloat32 && (nearViolation[sample] || support && s.coef(int32(sample)) != 0) {
			samples, s.hasFloat32Error[sample], s.outputs[sample] = append(samples, int32(sample)), false, 0
		}
	}
	if len(samples) == 0 {
		return false, nil
	}
	if err := addOutputs(ctx, s, s.source.Double(), samples, s.active.samples, s.coef); err != nil {
		return false, err
	}
	for _, sample := range samples {
		s.active.outputs[sample] = s.outputs[sample]
	}
	return true, nil
}
