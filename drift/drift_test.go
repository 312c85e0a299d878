package drift_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/source"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/drift"
	"github.com/mercer-ml/mercer/kernel"
)

type model = mercer.Model[data.Vector]

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readTable(text string) *table.Dataset {
	file := must(source.New(context.Background(), strings.NewReader(text), "rows.csv", source.Options{}))
	defer file.Close()
	return must(file.Dataset(context.Background(), table.Roles{Target: "y"}))
}

// record has a number far from zero, a heavy tail, a few colors and a long tail of cities.
type record struct {
	pressure, income float64
	color, city      string
}

// generateTable passes each row to change, if that is not nil.
func generateTable(seed uint64, rowCount int, change func(row int, r *record)) *table.Dataset {
	random := rand.New(rand.NewPCG(seed, 1))
	cities := rand.NewZipf(random, 1.1, 1, 5000)
	var text strings.Builder
	text.WriteString("pressure,income,color,city,y\n")
	for row := range rowCount {
		r := record{1000 + 10*random.NormFloat64(), math.Exp(2 * random.NormFloat64()), []string{"red", "green", "blue"}[random.IntN(3)], fmt.Sprint("c", cities.Uint64())}
		label := r.pressure > 1000
		if change != nil {
			change(row, &r)
		}
		fmt.Fprintf(&text, "%g,%g,%s,%s,%t\n", r.pressure, r.income, r.color, r.city, label)
	}
	return readTable(text.String())
}

func fitAndReload(t *testing.T, s mercer.Settings, method mercer.Method) *model {
	var file bytes.Buffer
	must(must(s.FitTable(t.Context(), method, kernel.RBF{}, generateTable(0, 400, nil))).WriteTo(&file))
	return must(mercer.Read(&file))
}

func findInSamples(m *model, x data.Samples[data.Vector]) []drift.Finding {
	monitor := drift.NewMonitor(m)
	monitor.Add(x)
	return monitor.Findings()
}

func findInTable(t *testing.T, m *model, d *table.Dataset) []drift.Finding {
	return findInSamples(m, must(m.Definition().Preparation.Apply(t.Context(), d.Table, 0)))
}

// removeStatistics returns the model as an earlier version stored it.
func removeStatistics(m *model) *model {
	d := m.Definition()
	d.Preparation = new(*d.Preparation)
	d.Preparation.Columns = slices.Clone(d.Preparation.Columns)
	for i := range d.Preparation.Columns {
		d.Preparation.Columns[i].Bounds, d.Preparation.Columns[i].UnseenShare = nil, 0
	}
	return must(mercer.NewModel(d))
}

func TestDataLikeTrainingHasNoFindings(t *testing.T) {
	m := fitAndReload(t, mercer.Settings{}, mercer.SVC{})
	for seed := range uint64(40) {
		rows := generateTable(1+seed, []int{1, 3, 20, 1000}[seed%4], nil)
		if findings := findInTable(t, m, rows); findings != nil {
			t.Errorf("seed %d: %v", seed, findings)
		}
	}
	if findings := drift.NewMonitor(m).Findings(); findings != nil {
		t.Errorf("no rows: %v", findings)
	}
}

func TestFindingsNameTheColumn(t *testing.T) {
	m := fitAndReload(t, mercer.Settings{}, mercer.SVC{})
	for _, c := range []struct {
		change func(r *record)
		kind   drift.Kind
		column string
	}{
		{func(r *record) { r.pressure *= 100 }, drift.OutOfRange, "pressure"},
		{func(r *record) { r.pressure = 0 }, drift.OutOfRange, "pressure"},
		{func(r *record) { r.color = "rot" }, drift.UnseenCategory, "color"},
		{func(r *record) { r.color = "" }, drift.UnseenCategory, "color"},
	} {
		changeEvery := func(period int) *table.Dataset {
			return generateTable(1, 500, func(row int, r *record) {
				if row%period == 0 {
					c.change(r)
				}
			})
		}
		for name, m := range map[string]*model{"current": m, "earlier": removeStatistics(m)} {
			findings := slices.DeleteFunc(findInTable(t, m, changeEvery(5)), func(f drift.Finding) bool { return name == "earlier" && f.Column == "city" })
			if len(findings) != 1 || findings[0].Kind != c.kind || findings[0].Column != c.column || findings[0].Count != 100 || findings[0].RowCount != 500 {
				t.Errorf("%s model: expected 100 rows of %s, got %v", name, c.column, findings)
			}
		}
		if findings := findInTable(t, m, changeEvery(50)); findings != nil {
			t.Errorf("2%% of the rows gave %v", findings)
		}
	}
	findings := findInTable(t, m, generateTable(1, 500, func(_ int, r *record) { r.city += "x" }))
	if len(findings) != 1 || findings[0].Column != "city" {
		t.Errorf("renamed cities gave %v", findings)
	}
}

func TestOneClassModelExpectsOutliers(t *testing.T) {
	m := fitAndReload(t, mercer.Settings{}, mercer.OneClass{})
	for period, expectedCount := range map[int]int{1: 1, 5: 0} {
		findings := findInTable(t, m, generateTable(1, 200, func(row int, r *record) {
			if row%period == 0 {
				r.pressure = 5
			}
		}))
		if len(findings) != expectedCount {
			t.Errorf("one row in %d gave %v", period, findings)
		}
	}
}

func TestSamplesWithoutTable(t *testing.T) {
	generate := func(seed uint64, offset, factor float64) (data.Samples[data.Vector], data.Target) {
		random := rand.New(rand.NewPCG(seed, 2))
		var x data.Slice[data.Vector]
		var y data.Target
		for range 300 {
			a, b := 2*random.Float64()-1, 2*random.Float64()-1
			x, y.Values = append(x, data.Point(a, offset+factor*b)), append(y.Values, math.Copysign(1, b))
		}
		return x, y
	}
	for _, c := range []struct {
		settings       mercer.Settings
		offset, factor float64
		column         string
	}{
		{mercer.Settings{Scale: data.ScaleNone}, 0, 1, ""},
		{mercer.Settings{}, 5000, 100, "feature 2"},
	} {
		x, y := generate(0, c.offset, c.factor)
		m := must(c.settings.Fit(t.Context(), mercer.SVC{C: 100}, kernel.Linear{}, x, y))
		x, _ = generate(1, c.offset, c.factor)
		if findings := findInSamples(m, x); findings != nil {
			t.Errorf("offset %v: data like the training data gave %v", c.offset, findings)
		}
		x, _ = generate(1, 50, 1)
		if findings := findInSamples(m, x); len(findings) != 1 || findings[0].Column != c.column || findings[0].Count != 300 {
			t.Errorf("offset %v: a shifted feature gave %v", c.offset, findings)
		}
	}
}
