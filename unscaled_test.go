package mercer_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

// newUnscaledProblem has equally informative columns whose scales rise from 1 to maxScale.
func newUnscaledProblem(method mercer.Method, k kernel.Numeric, rowCount int, maxScale float64) problem {
	const featureCount = 6
	r, p := rand.New(rand.NewPCG(1, 1)), problem{method: method, kernel: k}
	for range rowCount {
		values, y := make([]float64, featureCount), r.NormFloat64()
		for j := range values {
			value := r.NormFloat64()
			values[j], y = (4+value)*math.Pow(maxScale, float64(j)/(featureCount-1)), y+value
		}
		if method.Task() == mercer.Classification {
			y = indicator(y > 0)
		}
		p.x, p.y.Values = append(p.x, data.Point(values...)), append(p.y.Values, y)
	}
	return p
}

func TestLinearFitsOnUnscaledColumnsReachTheOptimum(t *testing.T) {
	for _, method := range []mercer.Method{mercer.Ridge{}, mercer.Ridge{NoBias: true}, mercer.Logistic{}} {
		for _, maxScale := range []float64{1e2, 1e3, 1e4, 1e6, 1e12} {
			for _, centers := range []int{0, 20} {
				t.Run(fmt.Sprint(method, maxScale, centers), func(t *testing.T) {
					p := newUnscaledProblem(method, kernel.Linear{}, 300, maxScale)
					p.settings.Centers = centers
					model := p.mustFit(t)
					a := p.audit(succeeded(mercer.NewModel(model.Definition())))
					a.checkAgainstReference(t, []int{0})
					wantTablesNear(t, "scores", succeeded(model.Scores(t.Context(), p.x)), scoresByEval(model, p.x), 1e-6+4*a.rounding)
				})
			}
		}
	}
}

func TestNoFitIsWorseThanTheConstant(t *testing.T) {
	for _, method := range []mercer.Method{mercer.Ridge{}, mercer.SVR{}, mercer.Logistic{}, mercer.SVC{}} {
		for _, k := range []kernel.Numeric{kernel.Linear{}, kernel.Polynomial{Degree: 2, Gamma: 1, Coef0: 1}, kernel.Sigmoid{Gamma: 1e-19, Coef0: -2}} {
			p := newUnscaledProblem(method, k, 40, 1e9)
			model, err := p.fit(t)
			if err != nil && !errors.Is(err, mercer.ErrNotConverged) {
				t.Fatal(err)
			}
			var loss, constantLoss float64
			mean := stat.Mean(p.y.Values, nil)
			for row, predicted := range succeeded(model.Predict(t.Context(), p.x)).Values {
				y := p.y.Values[row]
				switch method.(type) {
				case mercer.Ridge:
					loss, constantLoss = loss+(predicted-y)*(predicted-y), constantLoss+(mean-y)*(mean-y)
				case mercer.SVR:
					loss, constantLoss = loss+math.Abs(predicted-y), constantLoss+math.Abs(mean-y)
				default:
					loss, constantLoss = loss+math.Abs(predicted-y), constantLoss+math.Abs(math.Round(mean)-y)
				}
			}
			if !(loss <= constantLoss*(1+1e-9)) {
				t.Errorf("%s with %#v: loss = %g, the constant's = %g", method.Name(), k, loss, constantLoss)
			}
		}
	}
}
