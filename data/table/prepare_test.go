package table

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data"
)

func prepare(t *testing.T, text string, roles Roles) (p *Preparation, x *data.Matrix, d *Dataset, err error) {
	table, err := Read(t.Context(), strings.NewReader(text), "f", Options{Expect: roles.Names()})
	if err == nil {
		d, err = table.Assign(roles)
	}
	if err == nil {
		p, err = Learn(t.Context(), d, 0)
	}
	if err == nil {
		x, err = p.Apply(t.Context(), d.Table, 0)
	}
	return p, x, d, err
}

func mustPrepare(t *testing.T, text string, roles Roles) (*Preparation, *Dataset) {
	t.Helper()
	p, _, d, err := prepare(t, text, roles)
	if err != nil {
		t.Fatal(err)
	}
	return p, d
}

// lines returns a header and 30 rows.
func lines(header string, row func(i int) string) string {
	for i := range 30 {
		header += "\n" + row(i)
	}
	return header + "\n"
}

// named returns the features of the only row in text.
func named(t *testing.T, p *Preparation, text string) map[string]float64 {
	t.Helper()
	x, err := p.Apply(t.Context(), read(t, text, Options{Expect: p.Names()}), 0)
	if err != nil || x.Len() != 1 {
		t.Fatalf("%q: %v", text, err)
	}
	values := map[string]float64{}
	for feature, value := range x.At(0).NonZeros() {
		values[p.Features()[feature-1].Name] = math.Round(value*1e6) / 1e6
	}
	return values
}

func TestUses(t *testing.T) {
	text := lines("n,customerId,amount_paid,day,code,kids,same,when,note,w,g,y", func(i int) string {
		return fmt.Sprintf("%d,%d,%d,%d,c%d,%s,7,2024-01-%02d,the %d red foxes,1,g%d,%d",
			i, 977*i%1000, 977*i%1000, i+1, i, []string{"0", "1", "2", "3+"}[i%4], i+1, i, i/20, i%2)
	})
	p, d := mustPrepare(t, text, Roles{Target: "12", Weights: "W", Group: "g"})
	want := []Use{Identifier, Identifier, Number, Number, Identifier, Category, Constant, Date, Text, Weights, Group, Target}
	for i, c := range p.Columns {
		if c.Use != want[i] {
			t.Errorf("%s is %s, want %s", c.Name, c.Use, want[i])
		}
	}
	if d.Groups[19] != 0 || d.Groups[20] != 1 {
		t.Error(d.Groups)
	}
	stored, _ := json.Marshal(p)
	var back *Preparation
	if err := json.Unmarshal(stored, &back); err != nil || back.Check() != nil || !reflect.DeepEqual(back, p) {
		t.Errorf("%s came back as %v, %v", stored, back, err)
	}
	p, _ = mustPrepare(t, text, Roles{Keep: []string{"n"}, Categories: []string{"day"}, Drop: []string{"amount paid"}})
	if got := []Use{p.Columns[0].Use, p.Columns[2].Use, p.Columns[3].Use}; !slices.Equal(got, []Use{Number, Dropped, Category}) {
		t.Error(got)
	}
	if p, _ = mustPrepare(t, lines("n,y", func(i int) string { return fmt.Sprint(i, ",", i*i) }), Roles{Target: "y"}); p.Columns[0].Use != Number {
		t.Error("the only feature was ignored")
	}
}

func TestFeatures(t *testing.T) {
	p, _ := mustPrepare(t, "Body Mass,y,size\n2,a,S\n4,b,large\nNA,a,7\n6,b,\n", Roles{Target: "y"})
	for text, want := range map[string]map[string]float64{
		"size,other,body_mass\nLARGE.,x,5": {"Body Mass": 5, "size = large": 1},
		"size,BodyMass\nunseen,-":          {"Body Mass": 4, "Body Mass is missing": 1},
		"size,Body Mass\n7.0,1":            {"Body Mass": 1, "size = 7": 1},
		"1,a,s":                            {"Body Mass": 1, "size = S": 1},
		"1,?":                              {"Body Mass": 1, "size is missing": 1},
	} {
		if got := named(t, p, text); !maps.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
	for text, want := range map[string]string{
		"size,y\nS,a":           `lacks: "Body Mass"`,
		"size,Body Mass\nS,2kg": `f:2: column "Body Mass": "2kg" has a unit`,
		"1,2,3,4":               "the file has 4 columns",
	} {
		if _, err := p.Apply(t.Context(), read(t, text, Options{Expect: p.Names()}), 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestTextAndDateFeatures(t *testing.T) {
	p, _ := mustPrepare(t, lines("note,when", func(i int) string {
		return fmt.Sprintf("w%d is %s,%02d/01/1970", i, []string{"good", "bad"}[i%2], i+1)
	}), Roles{})
	good := (1 + math.Log(2)) * (1 + math.Log(31.0/16))
	round := func(x float64) float64 { return math.Round(x*1e6) / 1e6 }
	want := map[string]float64{
		"note has good": round(good / math.Hypot(good, 1)), "note has is": round(1 / math.Hypot(good, 1)),
		"when": 7, "when (cosine, 7 days)": 1,
	}
	if got := named(t, p, "note,when\nIs GOOD good? New!,08/01/1970"); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLabels(t *testing.T) {
	p, d := mustPrepare(t, "x,y\n1,Yes\n2,yes\n3,Yes\n4,\n5,no\n6,A\n7,a\n", Roles{Target: "y"})
	if want := data.Labels("Yes", "Yes", "Yes", "no", "A", "a"); !reflect.DeepEqual(d.Y, want) || d.Skipped != 1 {
		t.Errorf("got %v with %d skipped", d.Y, d.Skipped)
	}
	d, err := p.Assign(read(t, "y,x\nYES.,1\nNo.,2\n3,3\n", Options{}))
	if err != nil || d.Y.Label(0) != "Yes" || d.Y.Label(1) != "no" || d.Y.Label(2) != "3" {
		t.Error(d, err)
	}
	if _, d = mustPrepare(t, "x,y\n1,+\n2,-\n", Roles{Target: "y"}); !slices.Equal(d.Y.Names, []string{"+", "-"}) {
		t.Error(d.Y)
	}
}

func TestHeldOutRowsLeaveNoTrace(t *testing.T) {
	const training = "x,c,y\n1,a,0\n3,b,1\n"
	want, _ := mustPrepare(t, training, Roles{Target: "y"})
	_, all := mustPrepare(t, training+"1000,new,1\n,a,0\n", Roles{Target: "y"})
	if got, err := Learn(t.Context(), all.Subset([]int{0, 1}), 0); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestWeightsAreRepeats(t *testing.T) {
	weighted, _ := mustPrepare(t, "x,c,w\n1,a,3\n5,b,1\n,z,0\n", Roles{Weights: "w"})
	repeated, _ := mustPrepare(t, "x,c,w\n1,a,1\n1,a,1\n1,a,1\n5,b,1\n", Roles{Weights: "w"})
	weighted.Columns[0].Fill = math.Round(weighted.Columns[0].Fill*1e9) / 1e9
	if !reflect.DeepEqual(weighted, repeated) {
		t.Errorf("got %v, want %v", weighted, repeated)
	}
}

func TestPreparationFaults(t *testing.T) {
	stray := func(text string) string {
		return lines("x,y", func(i int) string { return fmt.Sprint(i*i, ",1") }) + text + ",1\n"
	}
	for _, c := range []struct {
		text, want string
		roles      Roles
	}{
		{stray("about 5"), `f:32: column "x": "about 5" is not a finite number`, Roles{}},
		{"x,y\n1,1\ninf,2\n", `f:3: column "x": "inf" is not a finite number`, Roles{}},
		{"x,y\n01/02/2024,1\n03/04/2024,2\n", `f:2: column "x": "01/02/2024" could have the day or the month first`, Roles{}},
		{"x,y\n1,1\n2,-1\n", `f:3: the weight "-1"`, Roles{Weights: "y"}},
		{"x,y\n1,0\n2,0\n", "every weight is 0", Roles{Weights: "y"}},
		{"x,y\n1,1\n1,2\n", "no column can serve as a feature", Roles{Target: "y"}},
		{"x,y\n1,1\n", `no column "z" among the 2 columns: "x", "y"`, Roles{Target: "z"}},
		{"1,1\n", "the file has no header", Roles{Target: "z"}},
		{"x,y\n1,1\n", "two roles", Roles{Target: "y", Drop: []string{"2"}}},
	} {
		if _, _, _, err := prepare(t, c.text, c.roles); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %s", c.text, err, c.want)
		}
	}
	for _, c := range []Column{
		{Use: "colour"}, {Use: Constant}, {Use: Number, Fill: math.NaN()}, {Use: Date, Periods: []float64{0}},
		{Use: Category, Terms: []string{"b", "a"}}, {Use: Text, Terms: []string{"a"}}, {Use: Number, Terms: []string{"a"}},
	} {
		if (&Preparation{Columns: []Column{c}}).Check() == nil {
			t.Errorf("%+v passed", c)
		}
	}
}

func TestNumbersAloneGiveTheSameFeatures(t *testing.T) {
	row := func(i int) string { return fmt.Sprintf("%d,%s,%d", i%4, []string{"", "-2.5", "NA", "7"}[i%4], i*i%3) }
	_, alone, _, errAlone := prepare(t, lines("a,b,c", row), Roles{})
	_, beside, _, errBeside := prepare(t, lines("a,b,c,d", func(i int) string { return row(i) + "," + []string{"x", "y"}[i%2] }), Roles{})
	if errAlone != nil || errBeside != nil {
		t.Fatal(errAlone, errBeside)
	}
	for i := range alone.Len() {
		want := maps.Collect(beside.At(i).NonZeros())
		if delete(want, 5+i%2); !maps.Equal(maps.Collect(alone.At(i).NonZeros()), want) {
			t.Errorf("row %d is %v, want %v", i, alone.At(i), want)
		}
	}
}
