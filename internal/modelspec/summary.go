package modelspec

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mercer-ml/mercer/internal/solver"
)

// Summary describes the fit that made a model.
type Summary struct {
	Rows int `json:"rows"`
	// Objective is that of the dual, as LIBSVM reports it, summed over the problems. For logistic and ridge regression
	// it is the one that they minimize.
	Objective float64 `json:"objective"`
	// Gap is the largest violation of the optimality conditions, over all rows and problems.
	Gap       float64 `json:"gap"`
	Tolerance float64 `json:"tolerance"`
	Converged bool    `json:"converged"`
	// Obstacle says why the fit did not converge.
	Obstacle string `json:"obstacle,omitempty"`
	// Indefinite reports that the kernel failed Mercer's test on the training samples. The problem is then not convex,
	// and the model may not be the best one. Package psd finds a witness.
	Indefinite bool `json:"indefinite,omitzero"`
	// OutlierShare is the share of the training rows, by weight, that a one-class model flags. Other models have none.
	OutlierShare *float64 `json:"outlier_share,omitzero"`
	// Eigenvalues has one for each component of kernel PCA, and Trace is the sum of all those of the centered kernel matrix.
	// Divided by the total weight of the rows, they are variances. Other models have neither.
	Eigenvalues []float64 `json:"eigenvalues,omitzero"`
	Trace       float64   `json:"trace,omitzero"`
	// Space is the one that the fit worked in.
	Space Space `json:"space,omitzero"`
	// Centers is the number that the fit chose, or 0 if it was exact. Those that depend on others are not vectors.
	// Objective is then the primal's, and Gap is in the sense of a fit on centers.
	Centers int `json:"centers,omitzero"`
	// Loss names the one that a fit on centers used in place of the method's own.
	Loss string `json:"loss,omitzero"`
	// ShrunkFrom is the number of vectors that the fit left, if the model was shrunk.
	ShrunkFrom int `json:"shrunk_from,omitzero"`
	// KernelValues counts those that the solver used, whether computed, cached or implied by explicit features.
	KernelValues int64 `json:"kernel_values"`
	// Double reports that float32 could not settle the optimum, so that the solver went on in float64.
	Double bool `json:"double"`
	// Problems has an entry for each optimization, such as each pair of classes.
	Problems []ProblemSummary `json:"problems,omitempty"`
}

// ProblemSummary describes one optimization.
type ProblemSummary struct {
	Objective  float64 `json:"objective"`
	Iterations int     `json:"iterations"`
	// Implied is the parameter that Nu stood for: C in ν-SVC, and Epsilon in ν-SVR.
	Implied float64 `json:"implied,omitzero"`
}

// Summarize returns the summary of one optimization.
func Summarize(status solver.Status, objective, gap float64, iterations int) Summary {
	return Summary{Objective: objective, Gap: gap, Converged: status == solver.Converged, Obstacle: status.Explain(gap, iterations),
		Problems: []ProblemSummary{{Objective: objective, Iterations: iterations}}}
}

// MergeSummary adds the summary of a further optimization to s.
func MergeSummary(s *Summary, other Summary) {
	s.Objective, s.Gap, s.KernelValues = s.Objective+other.Objective, max(s.Gap, other.Gap), s.KernelValues+other.KernelValues
	s.Converged, s.Obstacle, s.Double = s.Converged && other.Converged, cmp.Or(s.Obstacle, other.Obstacle), s.Double || other.Double
	s.Problems = append(s.Problems, other.Problems...)
}

// ErrNotConverged is wrapped by the error of a fit that stopped before it reached the tolerance.
var ErrNotConverged = errors.New("the fit did not converge")

// ConvergenceError returns nil if the fit converged.
func ConvergenceError(s Summary) error {
	if !s.Converged {
		return fmt.Errorf("%w: %s", ErrNotConverged, s.Obstacle)
	}
	return nil
}
