package spill

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

// writeRandomRows returns a flushed file of dense and sparse rows, whose targets take four values.
func writeRandomRows(t *testing.T) (*File, []Row) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, 1))
	f, err := New(500)
	rows := make([]Row, 300)
	for i := 0; i < len(rows) && err == nil; i++ {
		row := &rows[i]
		row.Y, row.Weight = 0.1*float64(r.IntN(4)), float64(r.IntN(3))
		for k := range r.IntN(6) {
			if row.X.Value = append(row.X.Value, []float64{r.NormFloat64(), 0.5, 1e300}[r.IntN(3)]); i%2 == 0 {
				row.X.Index = append(row.X.Index, k<<20)
			}
		}
		err = f.Append(*row)
	}
	if err != nil || f.Flush() != nil {
		t.Fatal(err)
	}
	return f, rows
}

// readNumbers compares each row that read visits with the one that was written, and returns their numbers.
func readNumbers(t *testing.T, blockCount int, read func(int, func(int, Row) error) error, rows []Row) (numbers []int) {
	t.Helper()
	for block := range blockCount {
		err := read(block, func(rowIndex int, actual Row) error {
			if expected := rows[rowIndex]; actual.Y != expected.Y || actual.Weight != expected.Weight ||
				!slices.Equal(actual.X.Index, expected.X.Index) || !slices.Equal(actual.X.Value, expected.X.Value) {
				t.Fatalf("row %d is %v, expected %v", rowIndex, actual, expected)
			}
			numbers = append(numbers, rowIndex)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return numbers
}

func findRows(rows []Row, matches func(Row) bool) (numbers []int) {
	for rowIndex, row := range rows {
		if matches(row) {
			numbers = append(numbers, rowIndex)
		}
	}
	return numbers
}

func TestRowsReadBackExactly(t *testing.T) {
	directory := t.TempDir()
	t.Setenv("TMPDIR", directory)
	f, rows := writeRandomRows(t)
	numbers := readNumbers(t, f.Len(), f.Read, rows)
	if err := f.Close(); err != nil || !slices.Equal(numbers, findRows(rows, func(Row) bool { return true })) {
		t.Errorf("read the rows %v: %v", numbers, err)
	}
	if entries, _ := os.ReadDir(directory); len(entries) > 0 {
		t.Errorf("temporary files remain: %v", entries)
	}
}

func TestSelectionReadsMatchingRowsAndCachesWithinItsLimit(t *testing.T) {
	f, rows := writeRandomRows(t)
	selection := f.Select([]float64{0.2, 0})
	expected := findRows(rows, func(row Row) bool { return row.Y == 0 || row.Y == 0.2 })
	for pass := range 2 {
		if actual := readNumbers(t, f.Len(), selection.Read, rows); !slices.Equal(actual, expected) {
			t.Errorf("pass %d read the rows %v, expected %v", pass, actual, expected)
		}
	}
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	if cached := readNumbers(t, 2, selection.Read, rows); len(cached) == 0 {
		t.Error("the first blocks have no cached rows")
	}
	if selection.Read(f.Len()-1, func(int, Row) error { return nil }) == nil {
		t.Error("the last block is cached although the cache is full")
	}
}

func TestSampleIsUniform(t *testing.T) {
	s, late := NewSample[int](1, 400_000), 0
	for i := range 100_000 {
		s.Add(func() (int, int) { return i, 40 })
		s.EvictToLimit()
	}
	for _, item := range s.Items {
		late += item.Value / 50_000
	}
	if n := len(s.Items); n < 1200 || n > 2000 || late < n*45/100 || late > n*55/100 {
		t.Errorf("%d of %d items are from the second half", late, n)
	}
}
