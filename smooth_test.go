package mercer_test

import (
	"encoding/json/v2"
	"errors"
	"fmt"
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
)

const scikitLearnSmooth = `
import json, os, sys
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel

def answer(case):
    x, y, C, n = np.array(case["X"]), np.array(case["Y"]), case["C"], len(case["Y"])
    values, vectors = np.linalg.eigh(rbf_kernel(x, gamma=0.3))
    root = vectors * np.sqrt(values.clip(0))
    if case["Method"] == "logistic":
        model = LogisticRegression(C=C, fit_intercept=case["Bias"], class_weight=case["Balance"] or None, solver="newton-cg", tol=1e-10, max_iter=1000)
        return model.fit(root[:n], y).predict_proba(root).tolist()
    if case["Bias"]:
        return Ridge(alpha=1 / (2 * C)).fit(root[:n], y).predict(root)[:, None].tolist()
    return KernelRidge(alpha=1 / (2 * C), kernel="rbf", gamma=0.3).fit(x[:n], y).predict(x)[:, None].tolist()

print(json.dumps([answer(case) for case in json.load(open(sys.argv[1]))]))
`

func TestSmoothFitsAgreeWithScikitLearn(t *testing.T) {
	peer.ScikitLearn.Require(t)
	type question struct {
		Method, Balance string
		X               [][]float64 // The rows beyond those of Y are only predicted.
		Y               []float64
		C               float64
		Bias            bool
	}
	var questions []question
	var answers [][][]float64
	pose := func(q question, method mercer.Method, classes int) {
		const rows = 200
		x, y := clouds(uint64(len(questions)), rows+50, classes)
		q.Method, q.Y = method.Name(), y.Values[:rows]
		for i, v := range x {
			if q.X = append(q.X, v.Value); q.Balance != "" && i%4 == 0 {
				y.Values[i] = 0
			}
		}
		model := fitWith(t, mercer.Settings{Scale: data.ScaleNone}, method, kernel.RBF{Gamma: 0.3}, x[:rows], data.Numbers(q.Y...))
		predict := model.Scores
		if classes > 0 {
			predict = model.Probabilities
		}
		questions, answers = append(questions, q), append(answers, succeeded(predict(t.Context(), x)))
	}
	for _, c := range []float64{0.1, 300} {
		for _, bias := range []bool{true, false} {
			pose(question{C: c, Bias: bias}, mercer.Logistic{C: c, NoBias: !bias}, 2)
			pose(question{C: c, Bias: bias}, mercer.Logistic{C: c, NoBias: !bias}, 4)
			pose(question{C: c, Bias: bias}, mercer.Ridge{C: c, NoBias: !bias}, 0)
		}
	}
	pose(question{C: 1, Bias: true, Balance: "balanced"}, mercer.Logistic{ClassWeights: mercer.ClassWeights{Balanced: true}}, 3)
	pose(question{C: 2.5, Bias: true}, mercer.Logistic{Lambda: 1e-3}, 2)

	path := filepath.Join(t.TempDir(), "questions.json")
	if err := os.WriteFile(path, succeeded(json.Marshal(questions)), 0o600); err != nil {
		t.Fatal(err)
	}
	var wanted [][][]float64
	if err := json.Unmarshal([]byte(peer.ScikitLearn.Run(t, "-c", scikitLearnSmooth, path)), &wanted); err != nil {
		t.Fatal(err)
	}
	for i, q := range questions {
		wantTablesNear(t, fmt.Sprint(q.Method, " ", i), answers[i], wanted[i], map[string]float64{"logistic": 1e-3, "ridge": 1e-4}[q.Method])
	}
}

func TestRidgeFollowsTheTargetsUnit(t *testing.T) {
	x, y := clouds(1, 100, 0)
	want := succeeded(fitWith(t, mercer.Settings{}, mercer.Ridge{}, kernel.RBF{}, x, y).Predict(t.Context(), x))
	for _, unit := range []float64{1e-200, 1e-6, 1e9} {
		moved := slices.Clone(y.Values)
		floats.AddConst(1e6, moved)
		floats.Scale(unit, moved)
		got := succeeded(fitWith(t, mercer.Settings{}, mercer.Ridge{}, kernel.RBF{}, x, data.Numbers(moved...)).Predict(t.Context(), x))
		floats.Scale(1/unit, got.Values)
		floats.AddConst(-1e6, got.Values)
		wantTablesNear(t, fmt.Sprint(unit), [][]float64{got.Values}, [][]float64{want.Values}, 1e-4)
	}
}

func TestSmoothFitsKeepToTheirSettings(t *testing.T) {
	x, y := clouds(1, 700, 3)
	costly := kernel.Func[data.Vector](kernel.RBF{Gamma: 0.2}.Eval) // Its values are worth storing.
	var fractions []float64
	s := mercer.Settings{Progress: func(p mercer.Progress) { fractions = append(fractions, p.Fraction) }}
	roomy := fitWith(t, s, mercer.Logistic{}, costly, x, y)
	if len(fractions) < 3 || !slices.IsSorted(fractions) || fractions[len(fractions)-1] < 0.999 {
		t.Errorf("the progress was %v", fractions)
	}
	tight := fitWith(t, mercer.Settings{Memory: 6 << 20}, mercer.Logistic{}, costly, x, y)
	wantTablesNear(t, "with little memory", succeeded(tight.Probabilities(t.Context(), x)), succeeded(roomy.Probabilities(t.Context(), x)), 1e-3)
	if _, err := (mercer.Settings{Memory: 1 << 16}).Fit(t.Context(), mercer.Logistic{}, kernel.RBF{}, x, y); err == nil || !strings.Contains(err.Error(), "memory limit") {
		t.Errorf("with too little memory: %v", err)
	}
}

func TestIndefiniteKernelsEndAndSaySo(t *testing.T) {
	for _, method := range []mercer.Method{mercer.SVC{C: 100}, mercer.Logistic{C: 100}, mercer.Logistic{C: 1e-4}, mercer.Ridge{C: 100}} {
		x, y := cloudsFor(method, 1, 200, 2)
		for _, k := range []kernel.Numeric{kernel.Sigmoid{Gamma: 1, Coef0: -1}, kernel.Polynomial{Degree: 2, Gamma: 1, Coef0: -1}} {
			model, err := mercer.Fit(t.Context(), method, k, x, y)
			if err != nil && (!errors.Is(err, mercer.ErrNotConverged) || !strings.Contains(err.Error(), "indefinite")) || !model.Summary().Indefinite {
				t.Errorf("%#v, %#v: %v", method, k, err)
			}
		}
		if fitWith(t, mercer.Settings{}, method, kernel.Func[data.Vector](kernel.Linear{}.Eval), x, y).Summary().Indefinite {
			t.Error("a valid kernel was called indefinite")
		}
	}
}

func TestSmoothFitsAlongAPathStartWarm(t *testing.T) {
	for _, base := range []problem{everyShape[0].problem(variant{method: mercer.Logistic{}}, 200), everyShape[1].problem(variant{method: mercer.Logistic{}}, 200),
		everyShape[0].problem(variant{method: mercer.Ridge{}}, 200)} {
		base = base.with("rbf")
		path, products := succeeded(base.settings.NewPath(t.Context(), base.method, base.kernel, base.x, base.y)), 0
		for i, penalty := range []float64{0.01, 1, 300, 1e4, 1e4, 7000, 0.5} {
			c := base.penalised(penalty)
			model := succeeded(path.Fit(c.method))
			if c.checkOptimal(t, model); i == 4 {
				products = model.Summary().Problems[0].Iterations
			}
		}
		if products > 3 {
			t.Errorf("%s: the same C again took %d products", base.method.Name(), products)
		}
	}
}
