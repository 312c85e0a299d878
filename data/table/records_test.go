package table

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// wholeLines returns text as a splitter passes it on.
func wholeLines(text string) []byte {
	chunk, _ := input.NewSplitter(strings.NewReader(text), nil).Next(nil)
	return chunk.Text
}

// split returns the records that have content, without padding, and the line of each.
func split(text []byte) (all [][]string, lines []int) {
	var r records
	for r.start(string(text), ','); r.next(); {
		if !allBlank(r.cells) {
			all, lines = append(all, trimmed(r.cells)), append(lines, r.line)
		}
	}
	return all, lines
}

func trimmed(cells []string) []string {
	cells = slices.Clone(cells)
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}

var recordSeeds = []string{
	"a,b\n1,2", "\"a\"\"b\",\"\"\r\n\n\"x\r\ny\",\"1234567,89\"\n", "1, \"x\" ,5\" disk\n", "\"\n\",\"\n", "1,2\r\n-3.5,4e1\n5,6,\n7\n", ",\n\t\"\"\"\"",
}

// What the standard library's strict reader accepts must be accepted, with the same cells on the same lines.
func FuzzRecordsAgreeWithEncodingCSV(f *testing.F) {
	for _, text := range recordSeeds {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		text := wholeLines(raw)
		strict := csv.NewReader(strings.NewReader(string(text)))
		strict.FieldsPerRecord = -1
		var want [][]string
		var wantLines []int
		for int(strict.InputOffset()) < len(strings.TrimRight(string(text), "\r\n")) {
			cells, err := strict.Read()
			if err != nil {
				return
			}
			if line, _ := strict.FieldPos(0); !allBlank(cells) {
				want, wantLines = append(want, trimmed(cells)), append(wantLines, line)
			}
		}
		got, lines := split(text)
		if end, err := cutRecords(text, ',', true); err != nil || end != len(text) {
			t.Fatalf("cut at %d of %d: %v", end, len(text), err)
		}
		if !slices.EqualFunc(got, want, slices.Equal) || !slices.Equal(lines, wantLines) {
			t.Fatalf("got %q on lines %v, want %q on %v", got, lines, want, wantLines)
		}
	})
}

// Wherever a chunk's bytes run out, its records are those of the whole. So are the ones that are read as numbers.
func FuzzRecordsIgnoreHowTheyAreRead(f *testing.F) {
	for i, text := range recordSeeds {
		f.Add(text, uint(3*i))
	}
	f.Fuzz(func(t *testing.T, raw string, at uint) {
		text := wholeLines(raw)
		if _, err := cutRecords(text, ',', true); err != nil || len(text) == 0 {
			return
		}
		lines := text[:bytes.LastIndexByte(text[:at%uint(len(text))], '\n')+1]
		end, err := cutRecords(lines, ',', false)
		whole, _ := split(text)
		before, _ := split(text[:end])
		after, _ := split(text[end:])
		if err != nil || !slices.EqualFunc(append(before, after...), whole, slices.Equal) {
			t.Fatalf("cut at %d (%v): %q and %q, but the whole is %q", end, err, before, after, whole)
		}
		var slow records
		slow.start(string(text), ',')
		for quick := slow; slow.next(); quick = slow {
			cells := make([]cell, 1+at%3, 4)
			if quick.numbers(row{cells: cells}) && (quick.rest != slow.rest || quick.ends != slow.ends || !slices.EqualFunc(cells, slow.cells, func(c cell, text string) bool {
				x, ok := number.Parse(text)
				return ok && c == numberCell(x)
			})) {
				t.Fatalf("%q was read as the numbers %x", slow.cells, cells)
			}
		}
	})
}

func TestLongLinesHaveTheLayoutOfShortOnes(t *testing.T) {
	const width = 40_000
	row := strings.Repeat("1,234;", width-1) + "2,5\n"
	table := read(t, "Exported on Monday\n"+strings.Repeat("gene;", width-1)+"y\n"+row+row, Options{})
	if names := table.Columns(); table.Len() != 2 || len(names) != width || names[width-1] != "y" || table.Cell(1, 0) != "1.234" {
		t.Errorf("%d rows of %d columns, which start with %s", table.Len(), len(names), table.Cell(0, 0))
	}
}

func TestTheFirstCellMayBeADocument(t *testing.T) {
	document := strings.Repeat("a line, of text\n", 20_000) + "end"
	if table := read(t, `"`+document+"\",1\nshort,2\n", Options{}); table.Len() != 2 || table.Cell(0, 0) != document {
		t.Errorf("%d rows", table.Len())
	}
}

func TestTextsIgnoreThreadsAndFreshLexicons(t *testing.T) {
	var text strings.Builder
	for i := range 60_000 {
		text.WriteString("name " + number.Format(float64(i)) + ",'k" + number.Format(float64(i*i%1009)) + "'\n")
	}
	one, all := read(t, text.String(), Options{Threads: 1, Header: new(false)}), read(t, text.String(), Options{Header: new(false)})
	for i := range one.Len() {
		if !slices.Equal(one.rows[i].cells, all.rows[i].cells) || all.Cell(i, 0) != "name "+number.Format(float64(i)) || all.Cell(i, 1) != "k"+number.Format(float64(i*i%1009)) {
			t.Fatalf("row %d is %s, %s", i, all.Cell(i, 0), all.Cell(i, 1))
		}
	}
}

func TestABatchOfLongTextsIsFullSooner(t *testing.T) {
	b := NewBuilder("f", []string{"note"}, Options{})
	for i := 0; !b.Full(); i++ {
		if err := b.Text(strings.Repeat("x", 1<<20+i)); err != nil || i > 20 {
			t.Fatalf("row %d: %v", i, err)
		}
	}
}
