package mercer_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/feature"
	"github.com/mercer-ml/mercer/kernel"
)

// scattered moves each row's values to a few of many features, and makes them 1 in every other row.
func scattered(x data.Slice[data.Vector], last int) {
	r := rand.New(rand.NewPCG(1, 1))
	for i, v := range x {
		if x[i].Index = []int{r.IntN(3), 3 + r.IntN(9), 20 + r.IntN(9), last - r.IntN(3)}; i%2 == 0 {
			copy(v.Value, []float64{1, 1, 1, 1})
		}
	}
}

func TestLiftedAndKernelisedFitsAgree(t *testing.T) {
	methods := []mercer.Method{mercer.SVC{}, mercer.SVC{NoBias: true}, mercer.NuSVC{Nu: 0.95}, mercer.SVR{}, mercer.NuSVR{}, mercer.OneClass{}, mercer.Logistic{}, mercer.Ridge{}}
	for i, expression := range []string{"linear", "poly(degree=3, coef0=1)", "linear", "cosine + 2*poly(degree=2)", "linear"} {
		k := succeeded(kernel.Parse(expression))
		for _, method := range methods {
			x, y := cloudsFor(method, 3, 150, 2+i%2)
			if i >= 2 {
				scattered(x, []int{40, 40, 1 << 30}[i-2])
			}
			var scores [3][][]float64
			for _, space := range []mercer.Space{mercer.SpaceKernel, mercer.SpaceLifted} {
				model := fitWith(t, mercer.Settings{Space: space, Tolerance: 1e-7}, method, k, x[:120], data.Numbers(y.Values[:120]...))
				if scores[space] = succeeded(model.Scores(t.Context(), x)); model.Summary().Space != space {
					t.Errorf("the fit's space was %v, not %v", model.Summary().Space, space)
				}
				wantTablesNear(t, "predictions", scores[space], scoresByEval(model, x), 1e-8)
			}
			wantTablesNear(t, method.Name()+" with "+expression, scores[mercer.SpaceLifted], scores[mercer.SpaceKernel], 1e-4)
		}
	}
}

func TestLiftedFitsOfManyRowsAgree(t *testing.T) {
	x, y := clouds(1, 6000, 2)
	byKernel := fitWith(t, mercer.Settings{Space: mercer.SpaceKernel}, mercer.SVC{}, kernel.Linear{}, x, y).Summary()
	got := fitWith(t, mercer.Settings{}, mercer.SVC{}, kernel.Linear{}, x, y).Summary()
	if got.Space != mercer.SpaceLifted || math.Abs(got.Objective/byKernel.Objective-1) > 1e-6 {
		t.Errorf("the default gives %+v, and kernel values %+v", got, byKernel)
	}
}

func TestImpossibleLiftsAreRefused(t *testing.T) {
	x, y := clouds(1, 50, 2)
	s := mercer.Settings{Space: mercer.SpaceLifted}
	if _, err := s.Fit(t.Context(), nil, kernel.RBF{}, x, y); !errors.Is(err, feature.ErrNoFiniteMap) {
		t.Errorf("RBF: %v", err)
	}
	_, err := s.Fit(t.Context(), nil, kernel.Polynomial{Degree: 200, Coef0: 1}, x, y)
	if _, ok := errors.AsType[*feature.SizeError](err); !ok {
		t.Errorf("degree 200: %v", err)
	}
	if s.Space.UnmarshalText([]byte("primal")) == nil || s.Space.UnmarshalText(succeeded(mercer.SpaceKernel.MarshalText())) != nil || s.Space != mercer.SpaceKernel {
		t.Errorf("the space's text gave %v", s.Space)
	}
}

func TestLinearModelsFarFromTheOrigin(t *testing.T) {
	for _, method := range []mercer.Method{mercer.SVC{}, mercer.NuSVC{Nu: 0.8}, mercer.SVR{}, mercer.Logistic{}, mercer.Ridge{}} {
		near, y := cloudsFor(method, 1, 200, 3)
		far, _ := cloudsFor(method, 1, 200, 3)
		for _, v := range far {
			v.Value[0], v.Value[2] = v.Value[0]+1e8, v.Value[2]-1e4
		}
		for _, space := range []mercer.Space{mercer.SpaceKernel, mercer.SpaceLifted} {
			s := mercer.Settings{Scale: data.ScaleNone, Tolerance: 1e-6, Space: space}
			want := succeeded(fitWith(t, s, method, kernel.Linear{}, near, y).Scores(t.Context(), near))
			wantTablesNear(t, method.Name(), succeeded(fitWith(t, s, method, kernel.Linear{}, far, y).Scores(t.Context(), far)), want, 1e-4)
		}
	}
}

func BenchmarkLinearPredictOne(b *testing.B) {
	x, y := clouds(1, 1000, 2)
	model := fitWith(b, mercer.Settings{}, mercer.SVC{}, kernel.Linear{}, x, y)
	b.ReportAllocs()
	for b.Loop() {
		succeeded(model.PredictOne(x[0]))
	}
}

func ExampleModel_Quadrics() {
	x := data.Slice[data.Vector]{data.Point(1, 1), data.Point(-1, -1), data.Point(1, -1), data.Point(-1, 1)}
	model, err := mercer.Settings{Tolerance: 1e-9}.Fit(context.Background(), mercer.SVC{}, kernel.Polynomial{Degree: 2, Gamma: 1, Coef0: 1}, x, data.Numbers(-1, -1, 1, 1))
	if err != nil {
		panic(err)
	}
	quadrics, err := model.Quadrics()
	fmt.Printf("%.3f %v\n", quadrics[0].Q[0][1], err)
	// Output: -0.500 <nil>
}

func TestXORGivesItsQuadricInEitherSpace(t *testing.T) {
	x := data.Slice[data.Vector]{data.Point(1, 1), data.Point(-1, -1), data.Point(1, -1), data.Point(-1, 1)}
	y := data.Numbers(-1, -1, 1, 1)
	for _, space := range []mercer.Space{mercer.SpaceKernel, mercer.SpaceLifted} {
		model := fitWith(t, mercer.Settings{Space: space, Tolerance: 1e-9}, mercer.SVC{}, kernel.Polynomial{Degree: 2, Gamma: 1, Coef0: 1}, x, y)
		q := succeeded(model.Quadrics())[0]
		wantTablesNear(t, "Q, p, b and the margins", append(q.Q, q.P, []float64{q.B}, succeeded(model.Margins(t.Context(), x, y))),
			[][]float64{{0, -0.5}, {-0.5, 0}, {0, 0}, {0}, {1, 1, 1, 1}}, 1e-8)
		if _, err := model.Hyperplanes(); !errors.Is(err, mercer.ErrDegree) {
			t.Errorf("a quadratic model's hyperplanes: %v", err)
		}
	}
}

func TestModelsAreWrittenOutInTheUsersUnits(t *testing.T) {
	x, y := clouds(1, 90, 3)
	for _, v := range x {
		v.Value[0], v.Value[1], v.Value[3] = 300*v.Value[0]+50, v.Value[1]/100-2, 7
	}
	for i, expression := range []string{"linear", "3*linear + 1", "poly(degree=2, coef0=2)", "linear*(linear+1) + linear"} {
		model := fitWith(t, mercer.Settings{Scale: data.ScaleStandard}, mercer.SVC{}, succeeded(kernel.Parse(expression)), x, y)
		scores := succeeded(model.Scores(t.Context(), x))
		for row, v := range x {
			var values []float64
			for f, q := range succeeded(model.Quadrics()) {
				value := q.B
				for a, first := range q.Features {
					value += math.Sqrt2 * q.P[a] * v.Value[first-1]
					for b, second := range q.Features {
						value += q.Q[a][b] * v.Value[first-1] * v.Value[second-1]
					}
				}
				if values = append(values, value); i < 2 {
					plane := succeeded(model.Hyperplanes())[f]
					wantTablesNear(t, expression, [][]float64{{kernel.Linear{}.Eval(plane.W, v) + plane.B}}, [][]float64{{value}}, 1e-8)
				}
			}
			wantTablesNear(t, expression, [][]float64{values}, scores[row:row+1], 1e-8)
		}
		vectors := model.SupportVectors()
		for i, row := range model.Definition().Rows {
			wantTablesNear(t, "a support vector", [][]float64{vectors.At(i).Value}, [][]float64{x[row].Value}, 1e-9)
		}
	}
}

func TestSquareMatrixNeedsNoSerials(t *testing.T) {
	x, y := clouds(1, 60, 2)
	k, rows := kernel.RBF{Gamma: 0.5}, make(data.Slice[data.Vector], len(x))
	for i, a := range x {
		for _, b := range x {
			rows[i].Value = append(rows[i].Value, k.Eval(a, b))
		}
	}
	s := mercer.Settings{Scale: data.ScaleNone, Tolerance: 1e-7}
	for _, method := range []mercer.Method{mercer.SVC{}, mercer.Logistic{}} {
		wantTablesNear(t, method.Name(), succeeded(fitWith(t, s, method, kernel.Precomputed{}, rows, y).Scores(t.Context(), rows)),
			succeeded(fitWith(t, s, method, k, x, y).Scores(t.Context(), x)), 1e-5)
	}
	if _, err := mercer.Fit(t.Context(), nil, kernel.Precomputed{}, x, y); err == nil || !strings.Contains(err.Error(), "square") {
		t.Errorf("a matrix that is not square: %v", err)
	}
}

func TestColumnOutsideTheData(t *testing.T) {
	x, y := clouds(1, 20, 2)
	for _, features := range [][]int{{0, 1}, {2, 5}} {
		k := kernel.Sum[data.Vector]{kernel.Linear{}, &kernel.Columns{Kernel: kernel.RBF{}, Features: features}}
		if _, err := mercer.Fit(t.Context(), nil, k, x, y); err == nil || !strings.Contains(err.Error(), "have features 1 to 4") {
			t.Errorf("columns %v: %v", features, err)
		}
	}
}
