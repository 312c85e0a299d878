package psd

import (
	"fmt"
	"strings"
)

// Result is the outcome of Mercer's test. At most one of the witnesses is set. They number rows from 0.
type Result struct {
	// Tested is the number of rows whose kernel matrix was tested, out of Total.
	Tested, Total int
	// Tolerance is how far below zero rounding alone could put an eigenvalue of that matrix, scaled to a unit diagonal.
	Tolerance float64

	Asymmetric *Asymmetry
	Indefinite *Direction
}

// Asymmetry is a pair of rows with k(xᵢ,xⱼ) = IJ and k(xⱼ,xᵢ) = JI, which differ.
type Asymmetry struct {
	I, J   int
	IJ, JI float64
}

// Direction is a vector α on some rows with Value = Σᵢⱼ αᵢ·αⱼ·k(xᵢ,xⱼ) further below zero than rounding can explain.
type Direction struct {
	Rows  []int // in ascending order
	Alpha []float64
	Value float64
}

// Refuted reports whether the test showed that the function is not a kernel.
func (r Result) Refuted() bool { return r.Asymmetric != nil || r.Indefinite != nil }

// String states the result in a sentence, with rows numbered from 1.
func (r Result) String() string {
	if a := r.Asymmetric; a != nil {
		return fmt.Sprintf("not a kernel: k(row %d, row %d) = %v, but k(row %[2]d, row %[1]d) = %[4]v", a.I+1, a.J+1, a.IJ, a.JI)
	}
	if d := r.Indefinite; d != nil {
		rows, alpha := make([]string, len(d.Rows)), make([]string, len(d.Rows))
		for i, row := range d.Rows {
			rows[i], alpha[i] = fmt.Sprint(row+1), fmt.Sprint(d.Alpha[i])
		}
		if len(rows) == 1 {
			return fmt.Sprintf("not a kernel: k(row %s, row %[1]s) = %.6g, which is negative", rows[0], d.Value)
		}
		return fmt.Sprintf("not a kernel: on rows %s, α = (%s) gives αᵀKα = %.6g, which is negative",
			strings.Join(rows, ", "), strings.Join(alpha, ", "), d.Value)
	}
	return fmt.Sprintf("symmetric and positive semi-definite on %d of %d rows, to within %.1e; "+
		"this is not a proof for other samples", r.Tested, r.Total, r.Tolerance)
}
