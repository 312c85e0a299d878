package mercer_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

// normalRows returns three standard normal features, the sum of the first two, and whether it is above threshold.
func normalRows(seed uint64, rowCount int, threshold float64) (x data.Slice[data.Vector], sums, classes data.Target) {
	random := rand.New(rand.NewPCG(seed, 14))
	for range rowCount {
		v := data.Point(random.NormFloat64(), random.NormFloat64(), random.NormFloat64())
		sum := v.Value[0] + v.Value[1]
		x, sums.Values, classes.Values = append(x, v), append(sums.Values, sum), append(classes.Values, math.Copysign(1, sum-threshold))
	}
	return x, sums, classes
}

func expectAccuracy(t *testing.T, m *mercer.Model[data.Vector], x data.Slice[data.Vector], y data.Target, minAccuracy float64) {
	t.Helper()
	errorCount := floats.Distance(succeeded(m.Predict(t.Context(), x)).Values, y.Values, 1) / 2
	if accuracy := 1 - errorCount/float64(len(x)); accuracy < minAccuracy {
		t.Errorf("%s with %T: accuracy %v, expected at least %v", m.Definition().Method.Name(), m.Definition().Kernel, accuracy, minAccuracy)
	}
}

func TestOneFeatureOutlierKeepsTheSignal(t *testing.T) {
	testX, _, testY := normalRows(2, 400, 0)
	for _, outlier := range []float64{-999, 1e4, 1e6, 1e12, 3.4e38} {
		x, _, y := normalRows(1, 300, 0)
		x[5].Value[0] = -outlier * y.Values[5]
		for _, k := range []kernel.Numeric{kernel.RBF{}, kernel.Linear{}, kernel.Polynomial{Degree: 3, Coef0: 1}} {
			m := fitWith(t, mercer.Settings{}, mercer.SVC{}, k, x, y)
			if expectAccuracy(t, m, testX, testY, 0.93); m.Definition().Scaling.CheckAffine() != nil {
				t.Error("an isolated outlier made the scaling nonlinear")
			}
		}
	}
}

func TestLogNormalFeatures(t *testing.T) {
	x, _, y := normalRows(1, 400, 0)
	testX, _, testY := normalRows(2, 400, 0)
	for _, v := range slices.Concat(x, testX) {
		for j, value := range v.Value {
			v.Value[j] = math.Exp(2.5 * value)
		}
	}
	m := fitWith(t, mercer.Settings{}, mercer.SVC{}, kernel.RBF{}, x, y)
	expectAccuracy(t, succeeded(mercer.Read(bytes.NewReader(fileBytes(t, m)))), testX, testY, 0.92)
	if _, err := fitWith(t, mercer.Settings{}, mercer.SVC{}, kernel.Linear{}, x, y).Hyperplanes(); err != nil {
		t.Error(err)
	}
}

func TestTermWeightsBesideANumber(t *testing.T) {
	const termCount, stopWordCount = 600, 20
	random := rand.New(rand.NewPCG(3, 14))
	x, y := make(data.Slice[data.Vector], 400), data.Target{Values: make([]float64, 400)}
	for i := range x {
		values := make([]float64, termCount+1)
		for range 30 {
			values[1+random.IntN(stopWordCount)] += 0.3
			values[1+random.IntN(termCount)]++
		}
		for range 8 {
			values[100+40*(i%2)+random.IntN(40)]++
		}
		floats.Scale(1/floats.Norm(values, 2), values)
		values[0] = 1000 + 200*random.NormFloat64()
		x[i], y.Values[i] = data.Point(values...), float64(2*(i%2)-1)
	}
	m := fitWith(t, mercer.Settings{}, mercer.SVC{}, kernel.RBF{}, x[:200], data.Numbers(y.Values[:200]...))
	expectAccuracy(t, m, x[200:], data.Numbers(y.Values[200:]...), 0.9)
	if s := m.Definition().Scaling; len(s.Shifted) != 1 || len(s.Scaled) != 0 {
		t.Errorf("expected only the number to be scaled, got %+v", s)
	}
}

func TestRegressionIgnoresUnitAndTargetOutlier(t *testing.T) {
	x, y, _ := normalRows(1, 300, 0)
	testX, testY, _ := normalRows(2, 300, 0)
	y.Values[9] = 99999
	for _, centers := range []int{0, 60} {
		var scores []float64
		for _, unit := range []float64{1, 2.2, 3e4} {
			m := fitWith(t, mercer.Settings{Centers: centers}, mercer.SVR{}, kernel.RBF{}, x, data.Numbers(floats.ScaleTo(make([]float64, len(x)), unit, y.Values)...))
			predicted := succeeded(m.Predict(t.Context(), testX)).Values
			floats.Scale(1/unit, predicted)
			scores = append(scores, stat.RSquaredFrom(predicted, testY.Values, nil))
		}
		if low := slices.Min(scores); low < 0.85 || slices.Max(scores)-low > 1e-3 {
			t.Errorf("%d centers: r² is %v in three units", centers, scores)
		}
	}
}

func TestWeightsThatSumToOne(t *testing.T) {
	x, _, y := normalRows(1, 300, 0.5)
	for _, method := range []mercer.Method{mercer.SVC{}, mercer.Logistic{}} {
		s := mercer.Settings{Probability: true}
		expected := succeeded(fitWith(t, s, method, kernel.RBF{}, x, y).Probabilities(t.Context(), x))
		s.Weights = slices.Repeat([]float64{1.0 / 300}, 300)
		wantTablesNear(t, method.Name(), succeeded(fitWith(t, s, method, kernel.RBF{}, x, y).Probabilities(t.Context(), x)), expected, 0.01)
	}
}

func TestClassWeightsSurviveCalibration(t *testing.T) {
	for _, classCount := range []int{2, 3} {
		x, sums, y := normalRows(1, 900, 0)
		random := rand.New(rand.NewPCG(4, 14))
		for i, sum := range sums.Values { // Class 0 is rare, and less likely than another nearly everywhere.
			if y.Values[i] = float64(1 + i%(classCount-1)); random.Float64() < 0.3/(1+math.Exp(2-2*sum)) {
				y.Values[i] = 0
			}
		}
		for _, centers := range []int{0, 30} {
			method := mercer.SVC{ClassWeights: mercer.ClassWeights{Balanced: true}}
			m := fitWith(t, mercer.Settings{Probability: true, Centers: centers}, method, kernel.RBF{}, x, y)
			var found, total float64
			for i, predicted := range succeeded(m.Predict(t.Context(), x)).Values {
				if y.Values[i] == 0 {
					found, total = found+1-min(predicted, 1), total+1
				}
			}
			if found < 0.6*total {
				t.Errorf("%d classes, %d centers: found %v of %v rare rows", classCount, centers, found, total)
			}
		}
	}
}

func TestOneClassDefaults(t *testing.T) {
	x, _, _ := normalRows(1, 400, 0)
	for i, v := range x {
		x[i] = data.Point(v.Value[0], 50+10*v.Value[1], 0, 7)
	}
	for _, k := range []kernel.Numeric{kernel.RBF{}, kernel.Linear{}} {
		m := fitWith(t, mercer.Settings{}, mercer.OneClass{}, k, x, data.Target{})
		share := (1 - stat.Mean(succeeded(m.Predict(t.Context(), x)).Values, nil)) / 2
		if reported := *m.Summary().OutlierShare; share < 0.02 || share > 0.0501 || math.Abs(reported-share) > 1e-9 {
			t.Errorf("%T flags a share of %v, and reports %v", k, share, reported)
		}
	}
	m := fitWith(t, mercer.Settings{}, mercer.OneClass{}, kernel.RBF{}, x, data.Target{})
	inlier := x[floats.MaxIdx(succeeded(m.Margins(t.Context(), x, data.Target{})))].Value
	probes := data.Slice[data.Vector]{data.Point(inlier...), data.Point(inlier[0], inlier[1], 1, 7), data.Point(inlier[0], inlier[1], 0, 8)}
	expectAccuracy(t, m, probes, data.Numbers(1, -1, -1), 1)
}

func TestSampleLengthsAreChecked(t *testing.T) {
	x, _, y := normalRows(1, 40, 0)
	m := succeeded(mercer.Read(bytes.NewReader(fileBytes(t, fitWith(t, mercer.Settings{}, mercer.SVC{}, kernel.RBF{}, x, y)))))
	for _, v := range []data.Vector{data.Point(1, 60), data.Point(1, 2, 3, 4)} {
		_, errOne := m.PredictOne(v)
		_, errBatch := m.Predict(t.Context(), data.Slice[data.Vector]{v})
		_, errScores := m.Scores(t.Context(), succeeded(data.Dense([][]float64{v.Value})))
		if errOne == nil || errBatch == nil || errScores == nil {
			t.Errorf("%v gave the errors %v, %v and %v", v, errOne, errBatch, errScores)
		}
	}
	short := data.Collect(data.Slice[data.Vector]{{Index: []int{1, 2}, Value: []float64{1, 60}}})
	if _, err := m.PredictOne(short.At(0)); err != nil || short.Sparse() {
		t.Errorf("a sparse sample in dense storage: %v", err)
	}
	matrix := make(data.Slice[data.Vector], len(x))
	for i := range x {
		for _, z := range x {
			matrix[i].Value = append(matrix[i].Value, kernel.Linear{}.Eval(x[i], z))
		}
	}
	m = fitWith(t, mercer.Settings{}, mercer.SVC{}, kernel.Precomputed{}, matrix, y)
	if _, err := m.PredictOne(data.Vector{Index: []int{0, 1, 2}, Value: []float64{1, 0.5, 0.5}}); err == nil || !strings.Contains(err.Error(), "40 columns") {
		t.Errorf("a short precomputed row: %v", err)
	}
	x[7] = data.Point(1, 2)
	if _, err := mercer.Fit(t.Context(), mercer.SVC{}, kernel.RBF{}, x, y); err == nil || !strings.Contains(err.Error(), "row 8") {
		t.Errorf("ragged training rows: %v", err)
	}
}
