package bench

import (
	"context"
	_ "embed"
	"encoding/json/v2"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/feature"
	"github.com/mercer-ml/mercer/internal/peer"
	"github.com/mercer-ml/mercer/kernel"
)

//go:embed eigen.py
var eigenScript string

// eigenProblem is an eigendecomposition of the RBF kernel's matrix on generated rows.
type eigenProblem struct {
	name           string
	rows, features int
	gamma          float64
	components     int // of kernel PCA, or 0 for the eigen lift
}

// eigenResult is the time and the descending eigenvalues of one of the peer's solvers.
type eigenResult struct {
	Seconds     float64   `json:"seconds"`
	Eigenvalues []float64 `json:"eigenvalues"`
}

func eigenSuite() suite {
	s := suite{
		name: "eigen", title: "Eigendecompositions",
		legend: "Seconds, with the rows in memory. The pca cases fit kernel PCA to 10,000 rows; the peer is the faster of scikit-learn's " +
			"arpack\nand randomized solvers, and a case fails if an eigenvalue differs from arpack's by 1e-5 of itself. The eigh cases " +
			"build the\neigenvector map of 1,000 rows and lift them, kernel matrix included; the peer is NumPy's eigh on the finished matrix.",
		tables: [][]string{{"Mercer", "Peer", "Ratio"}},
		peers:  []peer.Program{peer.ScikitLearn},
	}
	for _, p := range []eigenProblem{
		{"pca-2", 10_000, 20, 0.05, 2}, {"pca-10", 10_000, 20, 0.05, 10}, {"pca-50", 10_000, 20, 0.05, 50}, {"pca-wide", 10_000, 384, 0.0025, 10},
		{"eigh-narrow", 1000, 20, 1, 0}, {"eigh-smooth", 1000, 20, 0.05, 0},
	} {
		s.cases = append(s.cases, benchCase{p.name, p.compare})
	}
	return s
}

func (p eigenProblem) compare(ctx context.Context, l *runner) (r row, err error) {
	set, err := l.load(ctx, dataset{source: "mixture", rows: p.rows,
		generatorConfig: &generatorConfig{values: gaussian, rows: p.rows, features: p.features, classes: 2, separation: 3}})
	if err != nil {
		return r, err
	}
	var eigenvalues []float64
	k := kernel.RBF{Gamma: p.gamma}
	ours, err := measureMedians(ctx, func() error {
		if p.components == 0 {
			lift, err := feature.Eigen(ctx, k, set.train.X, feature.Options{})
			if err != nil {
				return err
			}
			return errorOf(lift.Lift(ctx, set.train.X, feature.Options{}))
		}
		m, err := mercer.Settings{Scale: data.ScaleNone}.Fit(ctx, mercer.KernelPCA{Components: p.components}, k, set.train.X, data.Target{})
		if err == nil {
			eigenvalues = m.Summary().Eigenvalues
		}
		return err
	})
	if err != nil {
		return r, err
	}
	results, err := p.runPeer(ctx, l, set.files.train)
	if err != nil {
		return r, err
	}
	var fastest timing
	for _, result := range results {
		if fastest.seconds == 0 || result.Seconds < fastest.seconds {
			fastest.seconds = result.Seconds
		}
	}
	for i := 0; i < len(eigenvalues) && len(results) > 0; i++ {
		r.checkClose("an eigenvalue", &eigenvalues[i], &results[0].Eigenvalues[i], func(expected float64) float64 { return 1e-5 * expected })
	}
	r.cells = [][]cell{{seconds(ours[0]), seconds(fastest), speedup(ours[0], fastest)}}
	return r, nil
}

// runPeer leaves out scikit-learn's dense solver, which takes minutes on 10,000 rows.
func (p eigenProblem) runPeer(ctx context.Context, l *runner, path string) (results []eigenResult, err error) {
	if l.Alone {
		return nil, nil
	}
	interpreter, err := peer.ScikitLearn.Path()
	if err != nil {
		return nil, err
	}
	solvers := []string{"arpack", "randomized"}
	if p.components == 0 {
		solvers = []string{"eigh"}
	}
	request, err := json.Marshal(map[string]any{"path": path, "gamma": p.gamma, "components": p.components, "solvers": solvers, "runs": l.Runs, "budget": repeatSeconds})
	if err != nil {
		return nil, err
	}
	run, err := l.runOnce(ctx, job{path: interpreter, args: []string{"-c", eigenScript, string(request)}})
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal([]byte(run.stdout), &results)
	return results, err
}
