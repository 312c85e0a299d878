package mercer_test

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/peer"
	"github.com/mercer-ml/mercer/kernel"
	htmlreport "github.com/mercer-ml/mercer/report"
	"github.com/mercer-ml/mercer/tune"
)

// generateGaussianRows returns rows whose feature j, from 0, has the mean offset and the standard deviation 1/(1 + j/2).
func generateGaussianRows(seed uint64, rowCount, featureCount int, offset float64) data.Slice[data.Vector] {
	x, random := make(data.Slice[data.Vector], rowCount), rand.New(rand.NewPCG(seed, 1))
	for i := range x {
		x[i].Value = make([]float64, featureCount)
		for j := range x[i].Value {
			x[i].Value[j] = offset + random.NormFloat64()/(1+float64(j)/2)
		}
	}
	return x
}

func listValues(x data.Samples[data.Vector]) (rows [][]float64) {
	for i := range x.Len() {
		rows = append(rows, x.At(i).Value)
	}
	return rows
}

func computeKernelRows(k kernel.Numeric, x, training data.Slice[data.Vector]) (rows data.Slice[data.Vector]) {
	for _, v := range x {
		var row data.Vector
		for _, other := range training {
			row.Value = append(row.Value, k.Eval(v, other))
		}
		rows = append(rows, row)
	}
	return rows
}

func fitPCA(t *testing.T, s mercer.Settings, componentCount int, k kernel.Numeric, x data.Slice[data.Vector]) *mercer.Model[data.Vector] {
	t.Helper()
	s.Scale = data.ScaleNone
	return fitWith(t, s, mercer.KernelPCA{Components: componentCount}, k, x, data.Target{})
}

// scikitLearnPCAScript fits KernelPCA or, given centers, PCA on their Nyström features.
const scikitLearnPCAScript = `
import json, sys
import numpy as np
from sklearn.decomposition import KernelPCA
from sklearn.kernel_approximation import Nystroem

def fit(x, new, parameters, centers):
    x, new = np.array(x), np.array(new)
    if centers:
        features = Nystroem(gamma=parameters["gamma"], n_components=len(centers)).fit(np.array(centers))
        x, new, parameters = features.transform(x), features.transform(new), {"n_components": parameters["n_components"]}
    model = KernelPCA(**parameters, random_state=0).fit(x)
    return {"Values": model.eigenvalues_.tolist(), "Vectors": model.eigenvectors_.T.tolist(), "Components": model.transform(new).tolist()}

print(json.dumps([fit(**case) for case in json.load(open(sys.argv[1]))]))
`

func TestKernelPCAMatchesScikitLearn(t *testing.T) {
	type parameters = map[string]any
	rbf, small, newRows := kernel.RBF{Gamma: 0.3}, generateGaussianRows(1, 60, 4, 1), generateGaussianRows(2, 10, 4, 1)
	medium := generateGaussianRows(3, 520, 4, 1)
	cases := []struct {
		name       string
		kernel     kernel.Numeric
		parameters parameters
		x          data.Slice[data.Vector]
		count      int
		centers    int
		tolerance  float64
	}{
		{"rbf", rbf, parameters{"kernel": "rbf", "gamma": 0.3}, small, 5, 0, 1e-10},
		{"all components", rbf, parameters{"kernel": "rbf", "gamma": 0.3}, small, 0, 0, 1e-7},
		{"duplicates", rbf, parameters{"kernel": "rbf", "gamma": 0.3}, slices.Concat(small, small[:20], small[5:9]), 5, 0, 1e-10},
		{"linear", kernel.Linear{}, parameters{"kernel": "linear"}, small, 0, 0, 1e-10},
		{"past the rank", kernel.Linear{}, parameters{"kernel": "linear"}, medium, 6, 0, 1e-8},
		{"poly", kernel.Polynomial{Degree: 2, Gamma: 0.5, Coef0: 1}, parameters{"kernel": "poly", "degree": 2, "gamma": 0.5}, small, 0, 0, 1e-9},
		{"sigmoid", kernel.Sigmoid{Gamma: 0.05}, parameters{"kernel": "sigmoid", "gamma": 0.05, "coef0": 0}, small, 3, 0, 1e-10},
		{"precomputed", kernel.Precomputed{}, parameters{"kernel": "precomputed"}, computeKernelRows(rbf, small, small), 4, 0, 1e-10},
		{"Lanczos", rbf, parameters{"kernel": "rbf", "gamma": 0.3}, medium, 8, 0, 1e-8},
		{"Lanczos in float32", rbf, parameters{"kernel": "rbf", "gamma": 0.3}, generateGaussianRows(4, 3000, 4, 1), 3, 0, 1e-5},
		{"centers", rbf, parameters{"kernel": "rbf", "gamma": 0.3}, generateGaussianRows(5, 600, 4, 1), 5, 40, 1e-8},
	}
	var requests []parameters
	var models []*mercer.Model[data.Vector]
	var inputs []data.Slice[data.Vector]
	for _, c := range cases {
		m, input := fitPCA(t, mercer.Settings{Centers: c.centers}, c.count, c.kernel, c.x), newRows
		if c.name == "precomputed" {
			input = computeKernelRows(rbf, newRows, small)
		}
		if c.count > 0 {
			c.parameters["n_components"] = c.count
		}
		request := parameters{"x": listValues(c.x), "new": listValues(input), "parameters": c.parameters, "centers": nil}
		if c.centers > 0 {
			request["centers"] = listValues(data.Subset(c.x, m.Definition().Rows))
		}
		requests, models, inputs = append(requests, request), append(models, m), append(inputs, input)
	}
	path := filepath.Join(t.TempDir(), "cases.json")
	if err := os.WriteFile(path, succeeded(json.Marshal(requests)), 0o600); err != nil {
		t.Fatal(err)
	}
	var expected []struct {
		Values              []float64
		Vectors, Components [][]float64
	}
	if err := json.Unmarshal([]byte(peer.ScikitLearn.Run(t, "-c", scikitLearnPCAScript, path)), &expected); err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			m, e := succeeded(mercer.Read(bytes.NewReader(fileBytes(t, models[i])))), expected[i]
			if m.Summary().Double == (c.name == "Lanczos in float32") {
				t.Errorf("Summary.Double is %v", m.Summary().Double)
			}
			wantTablesNear(t, "eigenvalues", [][]float64{m.Summary().Eigenvalues}, [][]float64{e.Values}, c.tolerance*e.Values[0])
			wantTablesNear(t, "components", succeeded(m.Transform(t.Context(), inputs[i])), e.Components, c.tolerance)
			if c.centers == 0 {
				rank := floats.Count(func(value float64) bool { return value > 0 }, e.Values)
				wantTablesNear(t, "eigenvectors", succeeded(m.Eigenvectors())[:rank], e.Vectors[:rank], c.tolerance)
			}
		})
	}
}

// checkPrincipalComponents checks the defining properties on the training rows: the components have mean zero, are
// uncorrelated, and have the eigenvalues as their sums of squares.
func checkPrincipalComponents(t *testing.T, m *mercer.Model[data.Vector], x data.Slice[data.Vector], weights []float64, tolerance float64) {
	t.Helper()
	scores, eigenvalues := succeeded(m.Transform(t.Context(), x)), m.Summary().Eigenvalues
	for j := range eigenvalues {
		products, sum := make([]float64, len(eigenvalues)), 0.0
		for i, row := range scores {
			floats.AddScaled(products, weights[i]*row[j], row)
			sum += weights[i] * row[j]
		}
		products[j] -= eigenvalues[j]
		if limit := tolerance * math.Sqrt(eigenvalues[0]*eigenvalues[j]); !(floats.Norm(products, math.Inf(1)) <= limit) || !(math.Abs(sum) <= tolerance*math.Sqrt(eigenvalues[j]*floats.Sum(weights))) {
			t.Fatalf("component %d with the eigenvalue %v has the sum %v, and errors in its products of %v", j+1, eigenvalues[j], sum, products)
		}
	}
}

func TestKernelPCAGivesUncorrelatedComponentsWithAnyKernel(t *testing.T) {
	x, weights := generateGaussianRows(6, 500, 3, 5), make([]float64, 500)
	for i := range weights {
		weights[i] = 1e-3 * float64(i%4+i%7)
	}
	for _, expression := range []string{"rbf", "rbf(gamma=1e-5)", "rbf(gamma=1000)", "laplace", "manhattan", "matern", "chi2", "cosine", "linear", "poly", "rbf[1]*linear+1"} {
		for _, centers := range []int{0, 30} {
			t.Run(fmt.Sprint(expression, " on ", centers), func(t *testing.T) {
				m := fitPCA(t, mercer.Settings{Weights: weights, Centers: centers}, 4, succeeded(kernel.Parse(expression)), x)
				checkPrincipalComponents(t, m, x, weights, 1e-5)
			})
		}
	}
}

// A wide kernel's matrix is nearly constant, so float32 would lose its later components.
func TestKernelPCAContinuesInFloat64(t *testing.T) {
	x := generateGaussianRows(7, 3000, 2, 0)
	m := fitPCA(t, mercer.Settings{}, 4, kernel.RBF{Gamma: 1e-3}, x)
	if !m.Summary().Double {
		t.Error("the fit ended in float32")
	}
	checkPrincipalComponents(t, m, x, slices.Repeat([]float64{1}, len(x)), 1e-6)
}

func TestLinearKernelPCAIgnoresAnOffset(t *testing.T) {
	x, shifted := generateGaussianRows(8, 500, 3, 0), generateGaussianRows(8, 500, 3, 1e7)
	for _, centers := range []int{0, 10} {
		m, far := fitPCA(t, mercer.Settings{}, 3, kernel.Linear{}, x), fitPCA(t, mercer.Settings{Centers: centers}, 3, kernel.Linear{}, shifted)
		wantTablesNear(t, "components", succeeded(far.Transform(t.Context(), shifted)), succeeded(m.Transform(t.Context(), x)), 1e-6)
		if s := far.Summary(); math.Abs(floats.Sum(s.Eigenvalues)/s.Trace-1) > 1e-9 {
			t.Errorf("all eigenvalues %v do not add up to the trace %v", s.Eigenvalues, s.Trace)
		}
	}
}

func TestKernelPCAOnAllRowsAsCentersIsExact(t *testing.T) {
	x := generateGaussianRows(9, 150, 3, 0)
	exact, onCenters := fitPCA(t, mercer.Settings{}, 6, kernel.RBF{}, x), fitPCA(t, mercer.Settings{Centers: 1000}, 6, kernel.RBF{}, x)
	wantTablesNear(t, "components", succeeded(onCenters.Transform(t.Context(), x)), succeeded(exact.Transform(t.Context(), x)), 1e-6)
	if actual, expected := onCenters.Summary().Trace, exact.Summary().Trace; math.Abs(actual/expected-1) > 1e-6 {
		t.Errorf("the trace is %v, expected %v", actual, expected)
	}
}

func TestKernelPCAIsIndependentOfThreads(t *testing.T) {
	x := generateGaussianRows(10, 1100, 3, 0)
	for _, centers := range []int{0, 50} {
		one, many := fitPCA(t, mercer.Settings{Centers: centers, Threads: 1}, 2, kernel.RBF{}, x), fitPCA(t, mercer.Settings{Centers: centers}, 2, kernel.RBF{}, x)
		if !bytes.Equal(fileBytes(t, one), fileBytes(t, many)) {
			t.Errorf("with %d centers, the model depends on the number of threads", centers)
		}
	}
}

func TestKernelPCAOfConstantRowsIsZero(t *testing.T) {
	x := data.Slice[data.Vector]{data.Point(1, 2), data.Point(1, 2), data.Point(1, 2)}
	for _, centers := range []int{0, 2} {
		for _, k := range []kernel.Numeric{kernel.RBF{}, kernel.Linear{}} {
			for _, count := range []int{0, 5} {
				m := fitPCA(t, mercer.Settings{Centers: centers}, count, k, x)
				wantTablesNear(t, "components", succeeded(m.Transform(t.Context(), x[:1])), [][]float64{make([]float64, max(1, count))}, 0)
			}
		}
	}
}

func TestKernelPCARejectsWhatDoesNotApply(t *testing.T) {
	ctx, x, method := t.Context(), generateGaussianRows(11, 30, 2, 0), mercer.KernelPCA{Components: 2}
	m, y := fitPCA(t, mercer.Settings{}, 2, kernel.RBF{}, x), data.Numbers(slices.Repeat([]float64{1, -1}, 15)...)
	getError := func(_ any, err error) error { return err }
	fit := func(s mercer.Settings, method mercer.Method, k kernel.Numeric) error {
		return getError(s.Fit(ctx, method, k, x, y))
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	for i, c := range []struct {
		err      error
		expected string
	}{
		{getError(m.Predict(ctx, x)), "Transform"},
		{getError(m.PredictOne(x[0])), "Transform"},
		{getError(m.Decide([]float64{1, 2})), "Transform"},
		{getError(m.Probabilities(ctx, x)), "Transform"},
		{getError(m.ClassScores(ctx, x)), "Transform"},
		{getError(m.Margins(ctx, x, y)), "Transform"},
		{htmlreport.Write(ctx, io.Discard, m, x, y, htmlreport.Options{}), "Transform"},
		{getError(tune.Fit(ctx, method, kernel.RBF{}, x, y)), "no predictions to score"},
		{getError(succeeded(mercer.Fit(ctx, nil, kernel.RBF{}, x, y)).Transform(ctx, x)), "only kernel PCA"},
		{getError(fitPCA(t, mercer.Settings{Centers: 5}, 2, kernel.RBF{}, x).Eigenvectors()), "on centers"},
		{fit(mercer.Settings{}, mercer.KernelPCA{Components: -1}, kernel.RBF{}), "number of components"},
		{fit(mercer.Settings{}, mercer.KernelPCA{Components: mercer.MaxComponents + 1}, kernel.RBF{}), "number of components"},
		{fit(mercer.Settings{Probability: true}, method, kernel.RBF{}), "no probabilities"},
		{fit(mercer.Settings{LearnWeights: true}, method, kernel.RBF{}), "learned from a target"},
		{fit(mercer.Settings{}, method, kernel.Polynomial{Degree: 90, Gamma: 1e9}), "overflow"},
		{getError(mercer.Fit(ctx, mercer.KernelPCA{}, kernel.RBF{}, generateGaussianRows(1, 30_000, 1, 0), data.Target{})), "fewer components"},
		{getError(mercer.Fit(cancelled, method, kernel.RBF{}, x, y)), context.Canceled.Error()},
	} {
		if c.err == nil || errors.Is(c.err, mercer.ErrNotConverged) || !strings.Contains(c.err.Error(), c.expected) {
			t.Errorf("case %d returned the error %v, expected one with %q", i, c.err, c.expected)
		}
	}
}
