package table

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data"
)

func read(t *testing.T, text string, options Options) *Table {
	t.Helper()
	table, err := Read(t.Context(), strings.NewReader(text), "f", options)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// show returns the header, if any, and the cells.
func show(t *Table) string {
	var lines []string
	if t.HasHeader() {
		lines = append(lines, "<"+strings.Join(t.Columns(), "|")+">")
	}
	for i := range t.Len() {
		cells := t.Columns()
		for column := range cells {
			cells[column] = t.Cell(i, column)
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, " ")
}

func TestCells(t *testing.T) {
	for _, c := range []struct {
		text, want string
		options    Options
	}{
		{text: "a,b\n1,2", want: "<a|b> 1|2"},
		{text: "a,b\n", want: "<a|b>"},
		{text: "1,x\n", want: "1|x"},
		{text: "1,,,\n1,2,3,4\n5,6,7,8\n", want: "1||| 1|2|3|4 5|6|7|8"},
		{text: "1,,,\n1,2,3,4\n", want: "1||| 1|2|3|4", options: Options{Header: new(false)}},
		{text: "1,2\n3,4\n", want: "<1|2> 3|4", options: Options{Header: new(true)}},
		{text: "0,1,2,3\n5,6,7,8\n", want: "<0|1|2|3> 5|6|7|8"},
		{text: ",a\n0,5\n1,6\n", want: "<column 1|a> 0|5 1|6"},
		{text: "a,a,a (2)\n1,2,3\n", want: "<a|a (2)|a (2) (2)> 1|2|3"},
		{text: "land,1990,1991\nx,5,6\n", want: "<land|1990|1991> x|5|6", options: Options{Expect: []string{"Land"}}},
		{text: "Sales,,\na,b,sales\n1,2,3\n", want: "<a|b|sales> 1|2|3", options: Options{Expect: []string{"sales"}}},
		{text: "red,tall\n", want: "red|tall", options: Options{Expect: []string{"column 1"}}},
		{text: "x,p\nx,q\ny,p\n", want: "x|p x|q y|p"},
		{text: " 1  2.5 3\n4 5 6\n", want: "1|2.5|3 4|5|6"},
		{text: "note\nred fox\n", want: "<note> red fox"},
		{text: "a\tb\tc\n1\t\t3\n", want: "<a|b|c> 1||3"},
		{text: "1,5;2,5\n1.234,5;1.234\n", want: "1.5|2.5 1234.5|1234"},
		{text: "a;b\n1,234;2\n", want: "<a|b> 1.234|2", options: Options{Decimal: ','}},
		{text: "a,b,c\n\"1,234\",\"-$1,234.50\",12.5%\n'-1',−2,１２\n", want: "<a|b|c> 1234|-1234.5|0.125 -1|-2|12"},
		{text: "a,b\n1, \"x,\"\"y\"\"\nz\" \n2,5\" disk\n", want: "<a|b> 1|x,\"y\"\nz 2|5\" disk"},
		{text: "a,b\n-999,2\n", want: "<a|b> |2", options: Options{Missing: []string{"-999"}}},
		{text: "a,b\nx,1\ny,2\nTotal,3\n", want: "<a|b> x|1 y|2"},
		{text: "a,b\nx,1\ny,2\nTotal,4\n", want: "<a|b> x|1 y|2 Total|4"},
	} {
		if got := show(read(t, c.text, c.options)); got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "f: the file is empty",
		"a,b\n1,2\n3\n4,5\n":             "f:3: the table has 2 columns",
		"a,b\n1,2\n3,4,5\n6,7\n":         "f:3: the table has 2 columns",
		"a,b\n1,2\n3,\"x\n4,y\n":         "f:3: a quote opens a cell",
		"a,b\n1,\"x\n2,\"y\"\n":          "f:2: a quoted cell goes on",
		"a;b\n1,234;2\n":                 `f:2: column "a": "1,234" could be 1234 or 1.234`,
		"a;b\n1.234;2\n":                 `f:2: column "a": "1.234" could be 1.234 or 1234`,
		"a,b\n1,caf\xe9\n":               "f:2: column \"b\": \"caf\\xe9\" is not UTF-8",
		"x,1,2\n3,4,5\n6,7,8\n":          "f:1: this row could be a header or data",
		"a\x00,\x00b\x00\n\x00":          "f: this is not text",
		"PK\x03\x04....":                 "f: this is a zip archive",
		strings.Repeat("1,", MaxColumns): "f:1: the row has more than the limit",
	} {
		if _, err := Read(t.Context(), strings.NewReader(text), "f", Options{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestBatchesMatchTheWholeTable(t *testing.T) {
	const rows, padding = 22_000, 50
	var text strings.Builder
	text.WriteString("n,note" + strings.Repeat(",x", padding) + "\n")
	for i := range rows {
		fmt.Fprintf(&text, "%d,\"two\nlines, \"\"%d\"\"\"%s\n", i, i%1000, strings.Repeat(",0", padding))
	}
	check := func(table *Table, first int) {
		for i := range table.Len() {
			n := first + i
			if table.Line(i) != 2+2*n || table.Cell(i, 0) != fmt.Sprint(n) || table.Cell(i, 1) != fmt.Sprintf("two\nlines, \"%d\"", n%1000) {
				t.Fatalf("row %d is %q, %q at line %d", n, table.Cell(i, 0), table.Cell(i, 1), table.Line(i))
			}
		}
	}
	whole := read(t, text.String(), Options{Threads: 1})
	check(whole, 0)
	var sizes []int
	seen := 0
	for batch, err := range Batches(t.Context(), strings.NewReader(text.String()), "f", Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		check(batch, seen)
		seen, sizes = seen+batch.Len(), append(sizes, batch.Len())
	}
	if seen != rows || whole.Len() != rows || len(sizes) != 2 {
		t.Errorf("%d rows whole, and batches of %v", whole.Len(), sizes)
	}
}

func TestDates(t *testing.T) {
	const day = 19753 // 31 January 2024
	for text, want := range map[string]float64{
		"2024-01-31": day, "2024/1/31": day, "31.01.2024": day, "31/01/24": day, "1/31/2024": day, "31-JAN-24": day,
		"January 31, 2024": day, "Wed, 31 Jan 2024 06:00:00 GMT": day + 0.25, "2024-01": day - 30,
		"2024-01-31T12:00:00.000Z": day + 0.5, "2024-01-31 14:00:00+02:00": day + 0.5, "1/31/2024 6:00 pm": day + 0.75,
	} {
		if got := parseDate(text).in(""); got != want {
			t.Errorf("%q is day %v, want %v", text, got, want)
		}
	}
	for _, text := range []string{"1.2.10", "10.0.0.1", "12:30:00", "2024-02-30", "555-12-3456", "A/5 21171"} {
		if parseDate(text).valid() {
			t.Errorf("%q is a date", text)
		}
	}
}

func FuzzReadAndPrepare(f *testing.F) {
	for _, text := range []string{"a,b\n1,x\n2,y\n", "t\n\n\"a\" ;b\n1,5;01/13/2024\n;\n", "1 2 3\n4 5 6", "sep=;\n,\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, x, d, err := prepare(t, text, Roles{Target: "1"})
		if err != nil {
			if _, ok := errors.AsType[*data.Error](err); !ok {
				t.Fatalf("%v has no place", err)
			}
			return
		}
		if err := p.Check(); err != nil || x.Len() != d.Y.Len() || x.Features() > len(p.Features()) {
			t.Fatal(p, err)
		}
		for i := range x.Len() {
			if err := x.At(i).Check(); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	number := func() string { return fmt.Sprintf("%.6f", random.NormFloat64()) }
	category := func() string { return fmt.Sprint("Category-", random.IntN(12)) }
	quoted := func() string { return `"` + category() + `"` }
	for _, c := range []struct {
		name  string
		rows  int
		cells []func() string
	}{
		{"tiny", 100, []func() string{number, category}},
		{"numbers", 200_000, []func() string{number, number}},
		{"mixed", 200_000, []func() string{number, category}},
		{"quoted", 200_000, []func() string{number, quoted}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var text []byte
			for range c.rows {
				for _, cell := range slices.Repeat(c.cells, 10) {
					text = append(append(text, cell()...), ',')
				}
				text[len(text)-1] = '\n'
			}
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := Read(b.Context(), bytes.NewReader(text), "f", Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
