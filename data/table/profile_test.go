package table

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// generateColumn returns a table of 200 rows with the given column, and another that is always a feature.
func generateColumn(name string, value func(i int) string) string {
	var text strings.Builder
	text.WriteString(name + ",other\n")
	for i := range 200 {
		fmt.Fprintf(&text, "\"%s\",%d\n", value(i), i%3)
	}
	return text.String()
}

// scatter returns distinct values below 997 in no order.
func scatter(i int) int { return i * 389 % 997 }

func formatScattered(layout string) func(int) string {
	return func(i int) string { return fmt.Sprintf(layout, scatter(i)) }
}

func TestAmounts(t *testing.T) {
	for _, c := range []struct {
		layout, cell string
		expected     float64
	}{
		{"USD 1,%03d.50", "USD 1,234.50", 1234.5}, {"Rs. %d", "Rs. 12,34,567", 1234567}, {"R$ %d", "-R$ 5", -5}, {"%d.5 EUR", "7", 7},
		{"%d.1 mm", "39.1mm", 39.1}, {"%d km/h", ">90 km/h", 90}, {"%d years", "1 year", 1}, {"%d °C", "-3 °C", -3},
		{"%d,000+", "10,000+", 10000}, {"%d", "<1", 1}, {"%d.5", "≥ 20", 20}, {"%d", "12E3", 12000},
	} {
		p, _ := mustPrepare(t, generateColumn("v", formatScattered(c.layout)), Roles{})
		if got := named(t, p, "v,other\n\""+c.cell+"\",0"); !maps.Equal(got, map[string]float64{"v": c.expected}) {
			t.Errorf("%q in a column of %q: features %v, expected %v", c.cell, c.layout, got, c.expected)
		}
	}
	for _, layouts := range [][]string{{"USD %d", "EUR %d"}, {"%d kg", "%d g"}, {"%dk", "%dk", "%d"}} {
		text := generateColumn("v", func(i int) string { return formatScattered(layouts[i%len(layouts)])(i) })
		if _, _, _, err := prepare(t, text, Roles{}); err == nil || !strings.Contains(err.Error(), "lacks the column's unit") {
			t.Errorf("%v: error %v", layouts, err)
		}
	}
	p, _ := mustPrepare(t, lines("v;w", func(i int) string { return fmt.Sprintf("EUR %d,25;1", scatter(i)) }), Roles{})
	if got := named(t, p, "v;w\nEUR 1.234,50;1")["v"]; got != 1234.5 {
		t.Errorf("an amount with a decimal comma is %v", got)
	}
}

func TestColumnTypes(t *testing.T) {
	formatDay := func(layout string) func(int) string {
		return func(i int) string { return time.Unix(1.5e9+int64(scatter(i))*90_000, 0).UTC().Format(layout) }
	}
	vocabulary := strings.Fields("red green blue old new big small fast slow soft hard cold warm dry wet long short dark light loud")
	for _, c := range []struct {
		name     string
		value    func(int) string
		expected Use
	}{
		{"zip", func(i int) string { return fmt.Sprintf("%05d", 3001*(i%30)) }, Category},
		{"stray zero", func(i int) string { return fmt.Sprintf("%0*d", 2-min(1, i), scatter(i)%90) }, Number},
		{"shop", func(i int) string { return fmt.Sprint(1234567890123456700 + int64(i%20)) }, Category},
		{"nanoseconds", func(i int) string { return fmt.Sprint(1234567890123456789 + int64(scatter(i))*1e12) }, Number},
		{"ticket", formatScattered("PC %d"), Identifier},
		{"order", formatScattered("order %d"), Identifier},
		{"seat", func(i int) string { return fmt.Sprintf("%d%c", i%10, 'A'+i%3) }, Category},
		{"title", func(i int) string { return vocabulary[i%20] + " " + vocabulary[i/20] }, Text},
		{"sold", formatDay("20060102T150405"), Date},
		{"sold", formatDay("20060102T150405Z"), Date},
		{"sold", formatDay("20060102"), Date},
		{"created_at", formatScattered("1700%03d000"), Date},
		{"revenue", formatScattered("1700%03d000"), Number},
		{"sales_to_date", formatScattered("45%03d"), Number},
		{"balanceAsOfDate", formatScattered("45%03d"), Number},
		{"to_date", formatScattered("45%03d"), Date},
		{"start", formatDay("15:04:05"), Time},
		{"start", formatDay("3:04 PM"), Time},
		{"elapsed", formatScattered("%d:30:00"), Time},
		{"n", func(i int) string { return fmt.Sprint(5000 + i*3/2) }, Identifier},
		{"RowNumber", formatScattered("%d"), Identifier},
		{"score", formatScattered("%d"), Number},
		{"sorted", func(i int) string { return fmt.Sprint(i * i) }, Number},
		{"sorted with ties", func(i int) string { return fmt.Sprint(i * 2 / 3) }, Number},
		{"days", func(i int) string { return fmt.Sprint(2 * i) }, Number},
	} {
		if p, _ := mustPrepare(t, generateColumn(c.name, c.value), Roles{}); p.Columns[0].Use != c.expected || p.Check() != nil {
			t.Errorf("%s, with values such as %q, is %s, expected %s", c.name, c.value(1), p.Columns[0].Use, c.expected)
		}
	}
	p, _ := mustPrepare(t, cycle("red fox", "red hen"), Roles{Text: []string{"y"}})
	if c := p.Columns[1]; c.Use != Text || !slices.Equal(c.Terms, []string{"fox", "hen", "red"}) {
		t.Errorf("Roles.Text gives %+v", c)
	}
}

func TestDatesBeyondTheTrainingRange(t *testing.T) {
	p, _ := mustPrepare(t, lines("when", func(i int) string { return fmt.Sprintf("1970-01-%02d", i+2) }), Roles{})
	const later = "when\n19700312T000000" // day 70
	if got := named(t, p, later); !maps.Equal(got, map[string]float64{"when": 30, "when (cosine, 7 days)": 1}) {
		t.Errorf("features %v", got)
	}
	if got := named(t, p.ExtrapolateDates(), later)["when"]; got != 70 || p.Columns[0].Range == nil {
		t.Errorf("extrapolated to day %v; the original's range is %v", got, p.Columns[0].Range)
	}
}

func TestLayouts(t *testing.T) {
	for text, expected := range map[string]string{
		"a,b\n1,2\n,\n\n  \n3,4\n":                            "<a|b> 1|2 | 3|4",
		"a\n1\n\"\"\n\n2\n":                                   "<a> 1  2",
		"a,b\nx,1\ny,2\nTotal,3\n,\n":                         "<a|b> x|1 y|2 |",
		"1.5  2\t\"a b\"\n3.5  4\t\"c, d\"\n":                 "1.5|2|a b 3.5|4|c, d",
		"a\tb\n1 234\tx\n5 678\ty\n":                          "<a|b> 1234|x 5678|y",
		"point\tb\n1.5 2.5\t1\n3.5 4.5\t2\n":                  "<point|b> 1.5 2.5|1 3.5 4.5|2",
		"\"x\" \"y\"\n\"1\" 0.5 \"up\"\n\"2\" 1.5 \"down\"\n": "<column 1|x|y> 1|0.5|up 2|1.5|down",
		"mpg\tcyl\nFiat 128\t32.4\t4\nVolvo\t21.4\t6\n":       "<column 1|mpg|cyl> Fiat 128|32.4|4 Volvo|21.4|6",
		"Sales\na,b\n1,2\n3,4\n":                              "<a|b> 1|2 3|4",
		"a,b\n1,2,\n3,4,\n":                                   "<a|b> 1|2 3|4",
	} {
		if got := show(read(t, text, Options{})); got != expected {
			t.Errorf("%q: got %q, expected %q", text, got, expected)
		}
	}
	_, d := mustPrepare(t, "a,b\n1,2\n,\n3,4\n", Roles{})
	if _, err := d.Numbered(1, 2); d.Table.Len() != 2 || err == nil || !strings.HasPrefix(err.Error(), "f:3:") {
		t.Errorf("%d rows to train on, and numbering them gives %v", d.Table.Len(), err)
	}
}

func TestLearnBatchesKeepsCategoriesOutsideTheSample(t *testing.T) {
	const rows, categories = 9000, 3000
	var text strings.Builder
	text.WriteString("n,shop,user,when,y\n")
	for i := range rows {
		fmt.Fprintf(&text, "%d,s%d,u%d,%s,%d\n", i, i%categories, i, time.Unix(int64(i)*86400, 0).UTC().Format(time.DateOnly), i%2)
	}
	roles := Roles{Target: "y"}
	expected, _ := mustPrepare(t, text.String(), roles)
	got, err := Learner{}.LearnBatches(t.Context(), func(yield func(*Table, error) bool) {
		Batches(t.Context(), strings.NewReader(text.String()), "f", Options{})(yield)
	}, roles, 1, 200_000)
	if err != nil {
		t.Fatal(err)
	}
	got.Columns[3].Fill = expected.Columns[3].Fill // The mean is that of the sample.
	if len(got.Columns[1].Terms) != categories || !reflect.DeepEqual(got, expected) {
		t.Errorf("got\n%sexpected\n%s", got.Summary(), expected.Summary())
	}
}
