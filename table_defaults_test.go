package mercer_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/kernel"
)

// generateDataset returns the rows from first up to end of a CSV file.
func generateDataset(t *testing.T, header, target string, first, end int, row func(i int) string) *table.Dataset {
	t.Helper()
	lines := []string{header}
	for i := first; i < end; i++ {
		lines = append(lines, row(i))
	}
	parsed, err := table.Read(t.Context(), strings.NewReader(strings.Join(lines, "\n")), "f", table.Options{Header: new(true)})
	if err != nil {
		t.Fatal(err)
	}
	d, err := parsed.Assign(table.Roles{Target: target})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func fitAndPredictTable(t *testing.T, method mercer.Method, k kernel.Numeric, train, test *table.Dataset) []float64 {
	t.Helper()
	m, err := mercer.FitTable(t.Context(), method, k, train)
	if err != nil {
		t.Fatal(err)
	}
	predicted, err := m.PredictTable(t.Context(), test.Table)
	if err != nil {
		t.Fatal(err)
	}
	return predicted.Values
}

func formatHour(hour int) string {
	return time.Unix(1.7e9+3600*int64(hour), 0).UTC().Format(time.DateTime)
}

func TestLaterDatesAreNotOutliers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	row := func(i int) string { return fmt.Sprint(formatHour(i), ",", random.NormFloat64()) }
	predicted := fitAndPredictTable(t, mercer.OneClass{Nu: 0.02}, kernel.RBF{},
		generateDataset(t, "when,load", "", 0, 600, row), generateDataset(t, "when,load", "", 600, 1200, row))
	if outliers := len(slices.DeleteFunc(predicted, func(y float64) bool { return y > 0 })); outliers > 72 {
		t.Errorf("%d of 600 later rows are outliers", outliers)
	}
}

func TestRegressionOnLaterDates(t *testing.T) {
	for name, c := range map[string]struct {
		kernel kernel.Numeric
		trend  float64
	}{"rbf without a trend": {kernel.RBF{}, 0}, "linear with a trend": {kernel.Linear{}, 0.01}} {
		random := rand.New(rand.NewPCG(1, 2))
		row := func(i int) string {
			x := 2*random.Float64() - 1
			return fmt.Sprint(formatHour(24*i), ",", x, ",", 3*x+c.trend*float64(i))
		}
		test := generateDataset(t, "when,x,y", "y", 900, 1000, row)
		squares := 0.0
		for i, y := range fitAndPredictTable(t, mercer.SVR{}, c.kernel, generateDataset(t, "when,x,y", "y", 0, 300, row), test) {
			squares += (y - test.Y.Values[i]) * (y - test.Y.Values[i])
		}
		if rmse := math.Sqrt(squares / 100); rmse > 0.5 { // A constant has 1.7.
			t.Errorf("%s: RMSE %v two years later", name, rmse)
		}
	}
}

func TestOneClassNoticesAChangeInAConstantColumn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	train := generateDataset(t, "x,errors,state", "", 0, 200, func(int) string { return fmt.Sprint(random.NormFloat64(), ",0,ok") })
	test := generateDataset(t, "x,errors,state", "", 0, 3, func(i int) string { return []string{"0.3,0,ok", "0.3,500,ok", "0.3,0,failed"}[i] })
	if got := fitAndPredictTable(t, mercer.OneClass{Nu: 0.5}, kernel.RBF{Gamma: 0.3}, train, test); !slices.Equal(got, []float64{1, -1, -1}) {
		t.Errorf("predictions %v", got)
	}
}

func TestPrecomputedTableKeepsZeroColumns(t *testing.T) {
	points := []float64{-2, 0, -1, 1, 2, 0} // A linear kernel has a zero column for each 0.
	d := generateDataset(t, "y,a,b,c,d,e,f", "y", 0, len(points), func(i int) string {
		row := fmt.Sprint(points[i] > 0)
		for _, other := range points {
			row += fmt.Sprint(",", points[i]*other)
		}
		return row
	})
	if got := fitAndPredictTable(t, mercer.SVC{C: 100}, kernel.Precomputed{}, d, d); !slices.Equal(got, d.Y.Values) {
		t.Errorf("predictions %v, expected %v", got, d.Y.Values)
	}
}

func TestClassForEveryRowIsRejected(t *testing.T) {
	d := generateDataset(t, "x,y", "y", 0, 40, func(i int) string { return fmt.Sprint(i%7, ",name", i) })
	if _, err := mercer.FitTable(t.Context(), nil, kernel.RBF{}, d); err == nil || !strings.Contains(err.Error(), "40 classes in 40 rows") {
		t.Errorf("error %v", err)
	}
}
