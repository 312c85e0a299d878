package table

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

// cycle returns a table whose column y has the values in turn, beside a numeric column x.
func cycle(values ...string) string {
	return lines("x,y", func(i int) string { return fmt.Sprint(float64(i%7)+0.5, ",", values[i%len(values)]) })
}

func TestFrequentSpellingsKeepTheirIdentity(t *testing.T) {
	for _, values := range [][]string{
		{"AA", "Aa", "aa"}, {"007", "1.1", "1.10"}, {"01", "02", "10"}, {"3.1", "3.10", "3.9"}, {"007", "7", "8"},
		{"1234567890123456701", "1234567890123456702", "5"}, {"10E4", "1A5", "1E5"}, {`"NA"`, "EU", "SA"}, {`"NA"`, "0", "1"},
	} {
		expected := strings.Split(strings.ReplaceAll(strings.Join(values, ","), `"`, ""), ",")
		p, d := mustPrepare(t, cycle(values...), Roles{Target: "y"})
		scored, err := p.Assign(d.Table.Subset([]int{2, 1, 0}))
		if err != nil || d.Y.Len() != 30 {
			t.Fatalf("%v: %d rows, %v", values, d.Y.Len(), err)
		}
		for i := range expected {
			if d.Y.Label(i) != expected[i] || scored.Y.Label(2-i) != expected[i] {
				t.Errorf("label %s became %s in training and %s in scoring", values[i], d.Y.Label(i), scored.Y.Label(2-i))
			}
		}
		if _, d = mustPrepare(t, cycle(values...), Roles{Group: "y"}); !slices.Equal(d.Groups[:4], []int{0, 1, 2, 0}) {
			t.Errorf("%v: groups %v", values, d.Groups)
		}
		p, _ = mustPrepare(t, cycle(values...), Roles{Categories: []string{"y"}})
		features := map[string]float64{}
		for _, value := range values {
			maps.Copy(features, named(t, p, "x,y\n0,"+value))
		}
		if len(features) != 3 || len(p.Features()) != 4 || features["y is missing"] != 0 || p.Check() != nil {
			t.Errorf("%v: features %v of %v", values, features, p.Features())
		}
	}
}

func TestStraySpellingsAreMerged(t *testing.T) {
	text := cycle("yes", "no") + "1,YES\n2,YES\n3,No.\n"
	if _, d := mustPrepare(t, text, Roles{Target: "y"}); !slices.Equal(d.Y.Names, []string{"no", "yes"}) {
		t.Errorf("labels %v", d.Y.Names)
	}
	if p, _ := mustPrepare(t, text, Roles{}); !slices.Equal(p.Columns[1].Terms, []string{"no", "yes"}) || p.Columns[1].Spellings != nil {
		t.Errorf("categories %+v", p.Columns[1])
	}
}

func TestNumericTargetsStayNumeric(t *testing.T) {
	for name, text := range map[string]string{
		"whole numbers with decimals": cycle("1", "1.0", "0"),
		"prices":                      lines("x,y", func(i int) string { return fmt.Sprintf("%d,%.2f", i%7, 1.1*float64(i)) }),
		"fixed width":                 lines("x,y", func(i int) string { return fmt.Sprintf("%d,%06d", i%7, 37*i) }),
		"amounts":                     lines("x,y", func(i int) string { return fmt.Sprintf("%d,EUR %d", i%7, 37*i) }),
	} {
		p, d := mustPrepare(t, text, Roles{Target: "y"})
		if scored, err := p.Assign(d.Table); err != nil || d.Y.Names != nil || !slices.Equal(scored.Y.Values, d.Y.Values) {
			t.Errorf("%s: target %v, %v", name, d.Y, err)
		}
	}
	_, d := mustPrepare(t, cycle("1.10", "1.20"), Roles{Target: "y"})
	classes := d.ForClassification()
	if !slices.Equal(classes.Y.Names, []string{"1.10", "1.20"}) || !slices.Equal(classes.ForRegression().Y.Values, d.Y.Values) {
		t.Errorf("classes %v", classes.Y)
	}
}

func TestQuotedMarkers(t *testing.T) {
	for text, expectedSkipped := range map[string]int{
		"x,y\n1,\"NA\"\n2,NA\n3,\"EU\"\n4,\"\"\n":                 2,
		"\"x\",\"y\"\n\"1\",\"NA\"\n\"2\",\"SA\"\n\"3\",\"EU\"\n": 1,
	} {
		if _, d := mustPrepare(t, text, Roles{Target: "y"}); d.Skipped != expectedSkipped {
			t.Errorf("%q: %d rows skipped, expected %d", text, d.Skipped, expectedSkipped)
		}
	}
	if p, _ := mustPrepare(t, cycle("1.5", `"NA"`, "4"), Roles{}); p.Columns[1].Use != Number || !p.Columns[1].Flagged {
		t.Errorf("a quoted NA among numbers gives %+v", p.Columns[1])
	}
}

func TestMissingMarkersAreStored(t *testing.T) {
	options := Options{Missing: []string{"-999", "-99.9", "00", "unk"}}
	b := NewBuilder("f", []string{"x"}, options)
	b.Integer(-999)
	b.Number(float64(float32(-99.9)))
	err := errors.Join(b.Text("-999.0"), b.Text("00"), b.String("unk"), b.Text("0"), b.Text("4"))
	d, errAssign := b.Table().Assign(Roles{})
	if err := errors.Join(err, errAssign); err != nil || show(d.Table) != "<x> 0 4" {
		t.Fatalf("rows %q, %v", show(d.Table), err)
	}
	d, _ = read(t, "x,y\n-999.0,1\n1,2\n3,-999\n5,4\n", options).Assign(Roles{Target: "y"})
	p, err := Learn(t.Context(), d, 0)
	if err != nil {
		t.Fatal(err)
	}
	if got := named(t, p, "x\n-999"); !maps.Equal(got, map[string]float64{"x": 3, "x is missing": 1}) {
		t.Errorf("features %v", got)
	}
	later := read(t, "x,y\n1,-999\n2,3\n", Options{})
	if scored, err := p.Assign(later); err != nil || scored.Skipped != 1 || later.Cell(0, 1) != "-999" {
		t.Errorf("scoring gives %+v, %v, and leaves %q", scored, err, show(later))
	}
}

func TestTypedCells(t *testing.T) {
	b := NewBuilder("f", []string{"flag", "country", "zip", "shop", "level", "index", "tags[1]", "tags[2]", "at", "when"}, Options{})
	b.Declare(4, KindCategory)
	b.Declare(5, KindIndex)
	b.Reject(6, 3, errors.New("lengths differ"))
	for i := range 30 {
		b.Bool(i%2 == 0)
		if err := errors.Join(b.String([]string{"NA", "DE", ""}[i%3]), b.String(fmt.Sprint(10115+i%15))); err != nil {
			t.Fatal(err)
		}
		b.Unsigned(math.MaxUint64 - uint64(i%2))
		b.Integer(int64(i % 4))
		b.Integer(int64(i % 5))
		b.Missing()
		b.Missing()
		b.TimeOfDay(time.Duration(i) * 45 * time.Minute)
		b.Time(time.Date(2024, 1, 1+i, 0, 0, 0, 0, time.UTC))
	}
	typed := b.Table()
	d, _ := typed.Assign(Roles{})
	if _, err := Learn(t.Context(), d, 0); err == nil || err.Error() != `f:3: column "tags[1]": lengths differ` {
		t.Errorf("the rejected column gives %v", err)
	}
	d, _ = typed.Assign(Roles{Drop: []string{"tags"}})
	p, err := Learn(t.Context(), d, 0)
	if err != nil {
		t.Fatal(err)
	}
	for i, expected := range []Use{Category, Category, Category, Category, Category, Identifier, Dropped, Dropped, Time, Date} {
		if p.Columns[i].Use != expected {
			t.Errorf("%s is %s, expected %s", p.Columns[i].Name, p.Columns[i].Use, expected)
		}
	}
	got := named(t, p, "flag,country,zip,shop,level,at,when\n1,\"NA\",10116,18446744073709551614,3,06:00,2024-01-02")
	for _, name := range []string{"flag = true", "country = NA", "zip = 10116", "shop = 18446744073709551614", "level = 3", "at (sine, 1 days)"} {
		if got[name] != 1 {
			t.Errorf("%q is not 1 in %v", name, got)
		}
	}
	numeric, _ := mustPrepare(t, lines("flag", func(i int) string { return fmt.Sprint(i % 2) }), Roles{})
	if x, err := numeric.Apply(t.Context(), typed, 0); err != nil || maps.Collect(x.At(0).NonZeros())[1] != 1 {
		t.Errorf("true in a column of 0 and 1: %v", err)
	}
}
