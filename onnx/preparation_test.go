package onnx_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/kernel"
)

func TestSpellingsMarkersTimesAndDateRanges(t *testing.T) {
	t.Parallel()
	generate := func(rows, firstDay int, codes, flags []string) (*table.Table, map[string]any) {
		b := table.NewBuilder("test", []string{"weight", "when", "clock", "code", "flag", "y"}, table.Options{Missing: []string{"-999", "unk"}})
		inputs := map[string][]any{}
		for i := range rows {
			weight, day, minutes := float64(i%17), firstDay+2*i, i*97%1440
			if i%6 == 0 {
				weight = -999
				b.Number(weight)
			} else {
				must(0, b.Text(fmt.Sprint(weight, " kg")))
			}
			b.Time(time.Unix(int64(day)*86400, 0))
			b.TimeOfDay(time.Duration(minutes) * time.Minute)
			code, flag := codes[i%len(codes)], flags[i%len(flags)]
			must(0, b.String(code))
			must(0, b.String(flag))
			b.Number(float64(i%len(codes)) + float64(i)/50)
			for name, value := range map[string]any{"weight": weight, "when": day, "clock": float64(minutes) / 1440, "code": code, "flag": flag} {
				inputs[name] = append(inputs[name], value)
			}
		}
		untyped := map[string]any{}
		for name, values := range inputs {
			untyped[name] = values
		}
		return b.Table(), untyped
	}
	codes := []string{"AA", "Aa", "NA", "", "1.1", "1.10", "007", "1234567890123456701", "1234567890123456702"}
	train, _ := generate(90, 19000, codes, []string{"true", "false"})
	test, inputs := generate(120, 18980, append(codes, "aa", " AA ", "na", "7", "1.100", "unk", "-999.0", "null"), []string{"1", "0", "TRUE", "false", "2"})
	m := must(mercer.FitTable(t.Context(), mercer.SVR{}, kernel.RBF{}, must(train.Assign(table.Roles{Target: "y"}))))
	p := m.Definition().Preparation
	if c := p.Columns; c[0].Unit != "kg" || c[1].Range == nil || len(c[2].Periods) != 1 || len(c[3].Spellings) != 5 || !c[4].Boolean {
		t.Errorf("the preparation lacks a case: %+v", c)
	}
	run(t, trial{name: "table", model: m, x: must(p.Apply(t.Context(), test, 0)), inputs: inputs})
}
