package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
)

type reading struct {
	Place  string   `parquet:"place,dict"`
	Level  *float64 `parquet:"level"`
	Counts []int32  `parquet:"counts,list"`
}

func readings(tb testing.TB, rows, counts int, options ...parquet.WriterOption) []byte {
	tb.Helper()
	all := make([]reading, rows)
	for i := range all {
		all[i] = reading{Place: fmt.Sprint("place ", i%7), Counts: make([]int32, counts)}
		if all[i].Counts[counts-1] = int32(i); i%5 > 0 {
			all[i].Level = new(float64(i) / 4)
		}
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, all, options...); err != nil {
		tb.Fatal(err)
	}
	return file.Bytes()
}

func TestBatchesCrossGroupsAndPages(t *testing.T) {
	const rows, counts = 4500, 498
	file := readings(t, rows, counts, parquet.MaxRowsPerRowGroup(1700), parquet.PageBufferSize(30_000), parquet.Compression(&parquet.Snappy))
	seen, batches := 0, 0
	for batch, err := range Batches(t.Context(), bytes.NewReader(file), int64(len(file)), "f", table.Options{}) {
		if batches++; err != nil {
			t.Fatal(err)
		}
		for i := range batch.Len() {
			want := []any{seen + 1, fmt.Sprint("place ", seen%7), float64(seen) / 4, seen}
			if seen%5 == 0 {
				want[2] = ""
			}
			if got := fmt.Sprintln(batch.Line(i), batch.Cell(i, 0), batch.Cell(i, 1), batch.Cell(i, counts+1)); got != fmt.Sprintln(want...) {
				t.Fatalf("got %s, want %v", got, want)
			}
			seen++
		}
	}
	if seen != rows || batches != 3 {
		t.Errorf("%d rows in %d batches", seen, batches)
	}
}

func TestRepeatedTextCountsTowardsTheLimit(t *testing.T) {
	file := readings(t, 100, 1)
	p, err := openPart(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	r := p.newRecordReader()
	defer r.close()
	r.remainingBytes = 100 * 3 * batch.CellBytes
	for found := true; found; {
		found, err = r.readRecord()
	}
	if !errors.Is(err, batch.ErrExpansion) {
		t.Error(err)
	}
}

const fewRows = 20

// checkDamage changes a byte of a file, and requires all its rows or an error.
func checkDamage(t *testing.T, whole []byte, at uint, flip byte) {
	file := bytes.Clone(whole)
	file[at%uint(len(file))] ^= flip
	got, err := Read(t.Context(), bytes.NewReader(file), int64(len(file)), "f", table.Options{})
	if _, located := errors.AsType[*data.Error](err); err != nil && !located {
		t.Fatalf("%v has no place", err)
	} else if err == nil && got.Len() != fewRows {
		t.Fatalf("with byte %d changed, %d rows of %d were read without an error", at, got.Len(), fewRows)
	}
}

func TestDamageNeverShiftsCells(t *testing.T) {
	whole := readings(t, fewRows, 2, parquet.MaxRowsPerRowGroup(12))
	for at := range whole {
		checkDamage(t, whole, uint(at), 16)
	}
}

// FuzzRead starts from a whole file, since the library would turn away almost any random one at its footer.
func FuzzRead(f *testing.F) {
	whole := readings(f, fewRows, 2, parquet.MaxRowsPerRowGroup(12))
	f.Add(uint(100), byte(1))
	f.Fuzz(func(t *testing.T, at uint, flip byte) { checkDamage(t, whole, at, flip) })
}
