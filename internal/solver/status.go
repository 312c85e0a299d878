// Package solver has what the solvers in its subdirectories share. A solver sees sample indices and a kernel matrix,
// never samples or files.
package solver

import (
	"errors"
	"fmt"
)

// Status is the reason why a solver stopped.
type Status int

// The statuses, from best to worst.
const (
	Converged      Status = iota
	IterationLimit        // The problem is too ill-conditioned for the iterations allowed.
	Stalled               // The rounding error of float64 is as large as the tolerance.
	Indefinite            // The objective has a direction of negative curvature.
	Overflow              // A kernel value, or a sum of them, is not finite.
)

// ErrOverflow is the error for the status Overflow.
var ErrOverflow = errors.New("the kernel's values overflow or are not numbers: scale the features, or lower C or the kernel's degree or gamma")

// Explain says why a solver stopped at the given gap, and what to change. It is empty for Converged.
func (s Status) Explain(gap float64, iterations int) string {
	const advice = "scale the features, or lower C"
	switch s {
	case Converged:
		return ""
	case IterationLimit:
		return fmt.Sprintf("the gap is still %.3g at the limit of %d iterations: the limit is too low, or the problem is ill-conditioned: %s", gap, iterations, advice)
	default:
		return fmt.Sprintf("at a gap of %.3g, the rounding error of float64 hides any further progress: raise the tolerance, %s", gap, advice)
	}
}
