package table

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestNumbersThatStandForDates(t *testing.T) {
	const first = 45292 // 1 January 2024, in a spreadsheet
	day := func(i int) time.Time { return time.Date(2024, 1, 1+3*i, 0, 0, 0, 0, time.UTC) }
	spellings := map[string]func(int) string{
		"text":   func(i int) string { return day(i).Format(time.DateOnly) },
		"serial": func(i int) string { return fmt.Sprint(first + 3*i) },
		"digits": func(i int) string { return day(i).Format("20060102") },
	}
	spellings["mixed"] = func(i int) string { return spellings[[]string{"text", "serial"}[i%2]](i) }
	want, _ := mustPrepare(t, lines("Order date", spellings["text"]), Roles{})
	unnamed, _ := mustPrepare(t, lines("sold", spellings["text"]), Roles{})
	for name, spell := range spellings {
		if got, _ := mustPrepare(t, lines("Order date", spell), Roles{}); !reflect.DeepEqual(got, want) {
			t.Errorf("training on %s: got %+v, want %+v", name, got, want)
		}
		if got := named(t, unnamed, "sold\n"+spell(1))["sold"]; got != 19726 {
			t.Errorf("predicting from %s: day %v", name, got)
		}
	}
	for _, name := range []string{"salary", "candidates", "updates"} {
		p, _ := mustPrepare(t, lines(name, spellings["serial"]), Roles{})
		_, err := p.Apply(t.Context(), read(t, name+"\n2024-01-04\n", Options{}), 0)
		if p.Columns[0].Use != Number || err == nil || !strings.Contains(err.Error(), "is a date, but") {
			t.Errorf("%s is a %s, and a date in it gives %v", name, p.Columns[0].Use, err)
		}
	}
	if _, err := unnamed.Apply(t.Context(), read(t, "sold\n7\n", Options{}), 0); err == nil {
		t.Error("7 is a date")
	}
}
