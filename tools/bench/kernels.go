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

//go:embed kernels.py
var kernelsScript string

// kernelRows is the number of rows of each case of kernelSuite.
const kernelRows = 2000

func kernelSuite() suite {
	const chi2Gamma = 2e-5
	return suite{
		name: "kernels", title: "The chi2 and precomputed kernels",
		legend: "Median milliseconds to fit an SVC with C = 1 to 2,000 rows in memory. scikit-learn's time for chi2 is " +
			"chi2_kernel plus SVC.\nFor a precomputed kernel, both are given the same square RBF matrix in float64.",
		tables: [][]string{{"Go API", "scikit-learn", "Ratio"}},
		peers:  []peer.Program{peer.ScikitLearn},
		cases: []benchCase{
			newKernelCase("chi2", fashion06, chi2Gamma),
			newKernelCase("precomputed", fashion06, fashion06.gamma),
			newKernelCase("precomputed", covtype, covtype.gamma),
		},
	}
}

func newKernelCase(name string, p problem, gamma float64) benchCase {
	return benchCase{name + "-" + p.name, func(ctx context.Context, l *runner) (r row, err error) {
		set, err := l.load(ctx, p.first(kernelRows).dataset())
		if err != nil {
			return r, err
		}
		x, k := set.train.X, kernel.Numeric(kernel.ChiSquared{Gamma: gamma})
		if name == "precomputed" {
			k = kernel.Precomputed{}
			if x, err = computeGram(ctx, kernel.RBF{Gamma: gamma}, x); err != nil {
				return r, err
			}
		}
		var m *model
		ours, err := measureMedians(ctx, func() (err error) {
			m, err = mercer.Settings{Scale: data.ScaleNone}.Fit(ctx, mercer.SVC{}, k, x, set.train.Y)
			return err
		})
		if err != nil {
			return r, err
		}
		theirs, err := l.fitKernelInPython(ctx, set.files.train, name, gamma)
		if err == nil && !l.Alone {
			r.checkClose("objective", &m.Summary().Problems[0].Objective, &theirs.Objective, objectiveTolerance)
		}
		r.cells = [][]cell{formatComparison(ours[0], timing{seconds: theirs.Seconds})}
		return r, err
	}}
}

func computeGram(ctx context.Context, k kernel.Numeric, x *data.Matrix) (*data.Matrix, error) {
	gram, err := feature.Gram(k, x)
	if err != nil {
		return nil, err
	}
	var blocks []*data.Matrix
	for block, err := range feature.Blocks(ctx, gram, x, feature.Options{}) {
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
	return data.Stack(blocks...), nil
}

type kernelFit struct {
	Seconds   float64 `json:"seconds"`
	Objective float64 `json:"objective"`
}

func (l *runner) fitKernelInPython(ctx context.Context, path, name string, gamma float64) (reply kernelFit, err error) {
	if l.Alone {
		return reply, nil
	}
	interpreter, err := peer.ScikitLearn.Path()
	if err != nil {
		return reply, err
	}
	run, err := l.runOnce(ctx, job{path: interpreter, args: []string{"-c", kernelsScript, path, name, decimal(gamma)}})
	if err != nil {
		return reply, err
	}
	err = json.Unmarshal([]byte(run.stdout), &reply)
	return reply, err
}
