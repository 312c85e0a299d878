package mercer_test

import (
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/kernel"
)

// generateOrders returns a table with the targets code, grade and price, and each of its rows as a map.
func generateOrders(rowCount int) (*table.Table, []map[string]string) {
	random, text := rand.New(rand.NewPCG(4, 5)), "size,region,code,grade,price\n"
	for row := range rowCount {
		size := 10 * random.Float64()
		text += fmt.Sprintf("%.2f,%s,%s,%s,%.3f\n", size, []string{"north", "South", ""}[row%3], []string{"007", "010"}[min(1, int(size+3*random.Float64())/6)],
			[]string{"Low", "Mid", "High"}[int(size+2*random.Float64())/5], 5*size+float64(row%3)+size*random.NormFloat64())
	}
	cells, _ := csv.NewReader(strings.NewReader(text)).ReadAll()
	var records []map[string]string
	builder := table.NewBuilder("orders", cells[0], table.Options{})
	for _, row := range cells[1:] {
		records = append(records, map[string]string{"size": row[0], "region": row[1]})
		for _, cell := range row {
			_ = builder.Text(cell) // The cells are ASCII.
		}
	}
	return builder.Table(), records
}

func fitOrders(s mercer.Settings, method mercer.Method, rows *table.Table, target string) (*mercer.Model[data.Vector], error) {
	roles := table.Roles{Target: target}
	for _, name := range []string{"code", "grade", "price"} {
		if name != target {
			roles.Drop = append(roles.Drop, name)
		}
	}
	d, err := rows.Assign(roles)
	if err != nil {
		return nil, err
	}
	return s.FitTable(context.Background(), method, kernel.RBF{}, d)
}

// checkRecords compares predict, from several goroutines, with the methods of m on the table.
func checkRecords(t *testing.T, m *mercer.Model[data.Vector], rows *table.Table, records []map[string]string, predict func(record any, level float64) (mercer.Prediction, error)) {
	t.Helper()
	x, level := requireValue(m.Definition().Preparation.Apply(t.Context(), rows, 0)), 0.0
	expected, labels := requireValue(m.Predict(t.Context(), x)), m.Definition().Classes
	probabilities, intervals := make([][]float64, len(records)), make([]mercer.Interval, len(records))
	if m.HasProbabilities() {
		probabilities = requireValue(m.Probabilities(t.Context(), x))
	}
	if m.HasIntervals() {
		level, intervals = 0.9, requireValue(m.Intervals(t.Context(), x, 0.9))
	}
	if m.Definition().Method.Task() == mercer.Novelty {
		labels = data.Numbers(-1, 1)
	}
	isClose := func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*(1+math.Abs(b)) }
	var group sync.WaitGroup
	for row, record := range records {
		group.Go(func() {
			p, err := predict(record, level)
			matches := err == nil && isClose(p.Value, expected.Values[row]) && (labels.Len() == 0 || p.Label == expected.Label(row)) &&
				len(p.Probabilities) == len(probabilities[row]) && (p.Interval != nil) == m.HasIntervals()
			for class, probability := range probabilities[row] {
				matches = matches && isClose(p.Probabilities[labels.Label(class)], probability)
			}
			if !t.Failed() && (!matches || p.Interval != nil && (!isClose(p.Interval.Lower, intervals[row].Lower) || !isClose(p.Interval.Upper, intervals[row].Upper))) {
				t.Errorf("row %d gives %+v, %v; expected %s, %v, %v", row, p, err, expected.Label(row), probabilities[row], intervals[row])
			}
		})
	}
	group.Wait()
}

func TestRecordMatchesItsRow(t *testing.T) {
	rows, records := generateOrders(150)
	calibrated := mercer.Settings{Probability: true}
	models := map[string]*mercer.Model[data.Vector]{
		"codes":      requireValue(fitOrders(mercer.Settings{}, mercer.SVC{}, rows, "code")),
		"threshold":  requireValue(fitOrders(mercer.Settings{Threshold: mercer.ThresholdGoal{Value: new(0.1)}}, mercer.Logistic{}, rows, "code")),
		"coupled":    requireValue(fitOrders(calibrated, mercer.SVC{}, rows, "grade")),
		"one-class":  requireValue(fitOrders(calibrated, mercer.OneClass{}, rows, "")),
		"regression": requireValue(fitOrders(calibrated, mercer.Ridge{}, rows, "price")),
	}
	for name, m := range models {
		t.Run(name, func(t *testing.T) { checkRecords(t, m, rows, records, m.PredictRecord) })
	}
	if p := requireValue(models["codes"].PredictRecord(map[string]any{"size": 1, "region": nil}, 0)); p.Label != "007" {
		t.Errorf("the label is %q, expected 007", p.Label)
	}
	if _, err := models["codes"].PredictRecord(records[0], 0.9); err == nil {
		t.Error("a classifier returned an interval")
	}
	plain := requireValue(mercer.Fit(t.Context(), mercer.Ridge{}, kernel.RBF{}, data.Slice[data.Vector]{data.Point(1), data.Point(2)}, data.Numbers(1, 2)))
	if _, err := plain.PredictRecord(records[0], 0); err == nil {
		t.Error("a model without column names predicted a record")
	}
}

func TestRecordWithSeveralTargets(t *testing.T) {
	rows, records := generateOrders(150)
	d := requireValue(rows.Assign(table.Roles{Target: "grade,price", Drop: []string{"code"}}))
	m := requireValue(mercer.Settings{Probability: true}.FitMultiTable(t.Context(), nil, kernel.RBF{}, d))
	for target := range m.Len() {
		checkRecords(t, m.Target(target), rows, records, func(record any, _ float64) (mercer.Prediction, error) {
			predictions, err := m.PredictRecord(record, 0.9)
			if err != nil {
				return mercer.Prediction{}, err
			}
			return predictions[target], nil
		})
	}
}

func BenchmarkPredictRecord(b *testing.B) {
	rows, _ := generateOrders(200)
	m := requireValue(fitOrders(mercer.Settings{Probability: true}, mercer.Ridge{}, rows, "price"))
	record := &struct {
		Size   float64
		Region string
	}{4, "north"}
	for b.Loop() {
		requireValue(m.PredictRecord(record, 0.9))
	}
}
