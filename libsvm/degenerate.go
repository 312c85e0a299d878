package libsvm

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer"
)

// LIBSVM writes a rho of inf for a one-class model with nu = 1. It writes a rho, and perhaps coefficients, of inf or nan
// for a nu-SVC with no margin or with the largest feasible nu. Its svm-predict loads such a file, and the decision value
// then has the same sign for every sample. This file reads those degenerate functions as constants.

// degenerateRho replaces an infinite rho.
const degenerateRho = 1e30

func isNonFinite(value float64) bool { return !isFinite(value) }

var nonFiniteValues = map[string]float64{"inf": math.Inf(1), "-inf": math.Inf(-1), "nan": math.NaN(), "-nan": math.NaN(), "-nan(ind)": math.NaN()}

// parseNonFinite parses the first field of text if it is how C's printf writes an infinity or NaN. If not, length is 0.
func parseNonFinite(text []byte) (value float64, length int) {
	if end := bytes.IndexAny(text, " \t"); end >= 0 {
		text = text[:end]
	}
	if value, found := nonFiniteValues[string(text)]; found {
		return value, len(text)
	}
	return 0, 0
}

// readRho accepts a value that is not finite unless the model is a regression, whose predictions would be that value.
func (h *header) readRho(count int, kind Type) []float64 {
	rho := make([]float64, count)
	for i, field := range h.fields("rho", count) {
		if value, length := parseNonFinite(field); length > 0 && kind.Task() != mercer.Regression {
			rho[i] = value
		} else if err := parseNumbers(rho[i:], [][]byte{field}); err != nil {
			h.fail("rho", "is wrong: %w", err)
		}
	}
	return rho
}

// replaceDegenerateFunctions gives each function whose rho is not finite a constant value of the sign that LIBSVM
// computes. A decision value of NaN counts there as negative.
func (f *File) replaceDegenerateFunctions() error {
	if !slices.ContainsFunc(f.rho, isNonFinite) {
		return nil
	}
	for term := range f.terms {
		switch coef := &f.coef[term.coefIndex]; {
		case isFinite(*coef):
		case isFinite(f.rho[term.function]):
			return fmt.Errorf("support vector %d has the coefficient %v, but its function has a finite rho", term.vector+1, *coef)
		default:
			*coef, f.rho[term.function] = 0, math.NaN() // Infinite terms of both signs add up to NaN.
		}
	}
	for i, rho := range f.rho {
		if isFinite(rho) {
			continue
		}
		if f.rho[i] = degenerateRho; rho < 0 {
			f.rho[i] = -degenerateRho
		}
		if f.probB != nil {
			f.probA[i], f.probB[i] = -1, 0
		}
	}
	return nil
}
