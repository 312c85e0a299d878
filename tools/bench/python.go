package bench

import (
	"context"
	_ "embed"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mercer-ml/mercer/internal/peer"
)

//go:embed peers.py
var peersScript string

// An estimator is a class with scikit-learn's interface, and how to time it.
type estimator struct {
	Module     string     `json:"module"`
	Class      string     `json:"class"`
	Parameters parameters `json:"parameters"`
	Caches     []int      `json:"caches"` // the sizes to try, in MB and rising, if it has a cache
	Precision  string     `json:"precision"`
	Regression bool       `json:"regression"`
}

// parameters are an estimator's keyword arguments.
type parameters struct {
	Kernel    string  `json:"kernel,omitzero"`
	C         float64 `json:"C,omitzero"`
	Gamma     float64 `json:"gamma,omitzero"`
	Nu        float64 `json:"nu,omitzero"`
	Epsilon   float64 `json:"epsilon,omitzero"`
	Alpha     float64 `json:"alpha,omitzero"`
	Tolerance float64 `json:"tol,omitzero"`
	Centers   int     `json:"centers,omitzero"`
}

// python times an estimator on data that is already in memory. All its runs share one process.
func (l *runner) python(ctx context.Context, program peer.Program, f files, e estimator) (result, error) {
	if l.Alone {
		return result{}, nil
	}
	interpreter, err := program.Path()
	if err != nil {
		return result{}, err
	}
	script := func(args ...string) (process, error) {
		return l.runOnce(ctx, job{path: interpreter, args: append([]string{"-c", peersScript}, args...)})
	}
	// Converting takes its own process, once, so that the parser's memory isn't charged to the estimator.
	arrays := filepath.Join(filepath.Dir(f.train), e.Precision+".npz")
	err = createCached(arrays, func(file *os.File) error {
		_, err := script("convert", file.Name(), f.train, f.test, e.Precision)
		return err
	})
	if err != nil {
		return result{}, err
	}

	request, err := json.Marshal(e)
	if err != nil {
		return result{}, err
	}
	p, err := script("measure", arrays, string(request), fmt.Sprint(l.Runs), fmt.Sprint(repeatSeconds))
	if err != nil {
		return result{}, err
	}
	var reply struct {
		Fit, Predict, Score float64
		Peak                int64
	}
	if err := json.Unmarshal([]byte(p.stdout), &reply); err != nil {
		return result{}, fmt.Errorf("%s: %w", e.Class, err)
	}
	fmt.Fprintf(l.log, "  %s.%s: %v s\n", e.Module, e.Class, seconds(p.timing))
	return result{
		fit: timing{seconds: reply.Fit}, predict: timing{seconds: reply.Predict}, peak: reply.Peak, score: &reply.Score,
	}, nil
}
