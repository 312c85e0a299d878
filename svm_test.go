package mercer_test

import (
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

func TestSVCClassWeightsAreRowWeights(t *testing.T) {
	c := ringCase(100, 2, 2)
	c.x, c.y.Values = c.x[:99], c.y.Values[:99] // 50 rows of class 0, and 49 of class 1
	weighted := c
	for _, class := range c.y.Values {
		weighted.settings.Weights = append(weighted.settings.Weights, []float64{99.0 / 100, 3 * 99.0 / 98}[int(class)])
	}
	c.method = mercer.SVC{C: 10, ClassWeights: mercer.ClassWeights{Balanced: true, ByLabel: map[string]float64{"1": 3}}}
	c.settings.Tolerance, weighted.settings.Tolerance = 1e-8, 1e-8
	wantTablesNear(t, "class weights", c.ownScores(t), weighted.ownScores(t), 1e-6)
}

func TestSVCLambdaIsOneOverTwoCN(t *testing.T) {
	c := ringCase(100, 2, 2)
	want := c.ownScores(t)
	c.method = mercer.SVC{Lambda: 1.0 / (2 * 10 * 100)}
	wantTablesNear(t, "lambda", c.ownScores(t), want, 1e-9)
}

func TestSVRDefaultsFollowTheTargetsUnit(t *testing.T) {
	c := ringCase(100, 3, 2)
	c.method = mercer.SVR{}
	want := c.ownScores(t)
	for i := range want {
		c.y.Values[i], want[i][0] = 1e9+1e5*c.y.Values[i], 1e9+1e5*want[i][0]
	}
	wantTablesNear(t, "the unit", c.ownScores(t), want, 1e5*0.005)
}

// Points on the boundary have scores far below the error of float32.
func TestPredictAgreesWithExactScoresEvenOnTheBoundary(t *testing.T) {
	for classes := 2; classes <= 4; classes++ {
		c := ringCase(300, classes, 2)
		model := c.mustFit(t)
		var x data.Slice[data.Vector]
		var want []float64
		for ray := range 10 {
			for inner, outer := 1.0, 2.2; outer-inner > 1e-10; {
				radius := (inner + outer) / 2
				point := data.Point(radius*math.Cos(float64(ray)), radius*math.Sin(float64(ray)))
				class, err := model.PredictOne(point)
				if err != nil {
					t.Fatal(err)
				}
				if x, want = append(x, point), append(want, class); class == 0 {
					inner = radius
				} else {
					outer = radius
				}
			}
		}
		var group sync.WaitGroup
		for range 3 {
			group.Go(func() {
				if got, err := model.Predict(t.Context(), x); err != nil || !slices.Equal(got.Values, want) {
					t.Errorf("%d classes: a batch differs from single rows (%v)", classes, err)
				}
			})
		}
		group.Wait()
	}
}

func TestMethodForTellsClassesFromQuantities(t *testing.T) {
	var hundred, counts []float64
	for i := range 500 {
		hundred, counts = append(hundred, float64(i%100)), append(counts, math.Floor(math.Exp(float64(i)/100)))
	}
	for want, targets := range map[mercer.Task][]data.Target{
		mercer.Classification: {data.Labels("a", "b", "c"), data.Numbers(0.2, 0.7), data.Numbers(hundred...)},
		mercer.Regression:     {data.Numbers(1.5, 2, 3.25), data.Numbers(10, 25, 31, 47), data.Numbers(counts...)},
	} {
		for _, y := range targets {
			if got := mercer.MethodFor(y); got.Task() != want {
				t.Errorf("%v… gets %s", y.Values[:2], got.Name())
			}
		}
	}
}

func TestXORHasItsClosedFormSolution(t *testing.T) {
	c := problem{method: mercer.SVC{C: 1000}, kernel: kernel.Polynomial{Degree: 2, Gamma: 1, Coef0: 1},
		x: data.Slice[data.Vector]{data.Point(-1, -1), data.Point(-1, 1), data.Point(1, -1), data.Point(1, 1)},
		y: data.Numbers(-1, 1, 1, -1), settings: mercer.Settings{Tolerance: 1e-12}}
	for i, a := range c.x {
		for j, b := range c.x {
			if got := c.kernel.Eval(a, b); i == j && got != 9 || i != j && got != 1 {
				t.Errorf("K[%d,%d] = %v", i, j, got)
			}
		}
	}
	model := c.mustFit(t)
	d := model.Definition()
	if len(d.Functions[0].Coef) != 4 {
		t.Fatalf("coefficients %v", d.Functions[0].Coef)
	}
	for i, coef := range d.Functions[0].Coef {
		if alpha := coef * c.y.Values[d.Rows[d.Functions[0].Vectors[i]]]; math.Abs(alpha-1.0/8) > 1e-12 {
			t.Errorf("α = %v, want 1/8", alpha)
		}
	}
	points := data.Slice[data.Vector]{data.Point(0.3, -2), data.Point(5, 0.25), data.Point(0, 1), c.x[0]}
	scores, err := model.Scores(t.Context(), points)
	if err != nil {
		t.Fatal(err)
	}
	for i, p := range points {
		if want := -p.Value[0] * p.Value[1]; math.Abs(scores[i][0]-want) > 1e-10 {
			t.Errorf("f(%v) = %v, want %v", p.Value, scores[i][0], want)
		}
	}
}
