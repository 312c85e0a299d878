package data

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
)

func TestReadSpellings(t *testing.T) {
	want := Slice[Vector]{{Index: []int{0, 3}, Value: []float64{0.5, -2}}, {}, {Index: []int{math.MaxInt32}, Value: []float64{1e-3}}}
	const clean = "1 0:0.5 3:-2\n-1\n0.25 2147483647:0.001\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for _, text := range []string{
		clean, strings.TrimSpace(clean), "\uFEFF" + clean, utf16,
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
		"# top\n\n +1.0\tqid:7  0:.5 3:-2.#x\n-1 # y\n \n25e-2 2147483647:1E-3 \n\n",
	} {
		x, y, err := Read(iotest.OneByteReader(strings.NewReader(text)), "f")
		if err != nil || !reflect.DeepEqual(y, Numbers(1, -1, 0.25)) {
			t.Fatalf("%q: %v, %v", text, y, err)
		}
		sameRows(t, x, want)
	}
}

func TestReadFaults(t *testing.T) {
	for line, cause := range map[string]string{
		"1 4:.": "not a finite number", "1 4:1,5": "not a finite number", "1 4:nan": "not a finite number",
		"1 4:1e999": "not a finite number", "1 4:": "not a finite number", "inf 4:1": "not a finite number",
		"1 4:1 4:2": "listed twice", "1 4:1 3:2": "must ascend", "1 0.5 0.7": "not an index:value pair",
		"1 -4:1": "not a whole number", "1 18446744073709551617:1": "not a whole number", "4:1": "no label",
		"1,2 4:1": "not one label", "1O 4:1": "other labels are", "\xff 4:1": "not UTF-8",
	} {
		_, _, err := Read(strings.NewReader("1 1:1\n\n"+line+"\n"), "f")
		if fault, ok := errors.AsType[*Error](err); !ok || fault.File != "f" || fault.Line != 3 || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want f:3 and %q", line, err, cause)
		}
	}
}

func TestUnlabeledRows(t *testing.T) {
	b, err := Reader{Unlabeled: true, Lines: true}.Read(t.Context(), strings.NewReader("1 1:1\n\n2:3\n"), "f")
	if err != nil || b.Y.Len() != 0 || !slices.Equal(b.Lines, []int{1, 3}) {
		t.Fatal(b, err)
	}
	sameRows(t, b.X, Slice[Vector]{Point(1), Point(0, 3)})
}

func TestLargeFileRoundTrip(t *testing.T) {
	x := randomRows(rand.New(rand.NewPCG(1, 7)), 12_000, 12, 0.7)
	labels := make([]string, len(x))
	for i := range labels {
		labels[i] = fmt.Sprint("class", 9-i/2000)
	}
	var text bytes.Buffer
	if err := Write(&text, x, Labels(labels...)); err != nil {
		t.Fatal(err)
	}
	for _, threads := range []int{1, 4} {
		all, err := Reader{Threads: threads}.Read(t.Context(), bytes.NewReader(text.Bytes()), "f")
		if err != nil || !reflect.DeepEqual(all.Y, Labels(labels...)) || all.X.Sparse() {
			t.Fatal(all.Y.Names, err)
		}
		sameRows(t, all.X, x)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (Reader{}).Read(ctx, bytes.NewReader(text.Bytes()), "f"); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	text.WriteString("a 1:x\na 1:y\n")
	if _, _, err := Read(&text, "f"); err == nil || !strings.HasPrefix(err.Error(), "f:12001: ") {
		t.Error(err)
	}
}

func TestBatchesCoverTheFile(t *testing.T) {
	const rows = 250_000
	text := strings.Repeat("1 1:1 2:1 3:1 4:1\n", rows)
	next, batches := 1, 0
	for b, err := range (Reader{Lines: true}).Batches(t.Context(), strings.NewReader(text), "f") {
		if err != nil || b.Lines[0] != next || b.Y.Len() != b.X.Len() {
			t.Fatal(next, err)
		}
		next, batches = next+b.X.Len(), batches+1
	}
	if next != rows+1 || batches != 5 {
		t.Errorf("%d rows in %d batches", next-1, batches)
	}
}

func TestWriteRefusesLabelsThatWouldNotReadBack(t *testing.T) {
	for _, label := range []string{"", "a b", "a:b", "#", "a\nb", "nan", "1"} {
		if Write(new(bytes.Buffer), Slice[Vector]{{}}, Labels(label)) == nil {
			t.Errorf("%q was written", label)
		}
	}
}

// readSimply reads the rows of a file without faults, in the most obvious way.
func readSimply(t *testing.T, text string) (rows Slice[Vector]) {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		var v Vector
		for i, pair := range strings.Fields(line) {
			if index, value, _ := strings.Cut(pair, ":"); i > 0 && (i > 1 || index != "qid") {
				feature, errFeature := strconv.Atoi(index)
				x, errValue := strconv.ParseFloat(value, 64)
				if err := errors.Join(errFeature, errValue); err != nil {
					t.Fatalf("%q was accepted: %v", pair, err)
				}
				v.Index, v.Value = append(v.Index, feature), append(v.Value, x)
			}
		}
		if strings.TrimSpace(line) != "" {
			rows = append(rows, v)
		}
	}
	return rows
}

func TestBinaryRowsBesideOthers(t *testing.T) {
	text := strings.Repeat("1 7:1 90:1\n", 20_000) + strings.Repeat("1 8:1 90:2\n2\n", 20_000) + strings.Repeat("1 1:1 2:1 3:1 99:1\n", 20_000)
	x, _, err := Read(strings.NewReader(text), "f")
	if err != nil {
		t.Fatal(err)
	}
	sameRows(t, x, readSimply(t, text))
}

func FuzzRead(f *testing.F) {
	for _, text := range []string{"1 1:2 3:4\n-1 qid:2 0:1e3 # c\r\n", "a 999999999999:.5\nb", "1 4:1,5", "1 5:1 70:1\n2 90:1 \n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		x, y, err := Read(strings.NewReader(text), "f")
		if err != nil {
			if _, ok := errors.AsType[*Error](err); !ok {
				t.Fatalf("%v has no place", err)
			}
			return
		}
		if plain := !strings.ContainsFunc(text, func(r rune) bool { return r > '~' || r < '\t' }); plain {
			sameRows(t, x, readSimply(t, text))
		}
		written := bytes.NewBufferString("\n")
		if err := Write(written, x, y); err != nil {
			t.Fatal(err)
		}
		back, labels, err := Read(written, "f")
		if err != nil || !slices.Equal(labels.Values, y.Values) || !slices.Equal(labels.Names, y.Names) {
			t.Fatal(labels, y, err)
		}
		sameRows(t, back, x)
	})
}

func BenchmarkRead(b *testing.B) {
	for _, c := range []struct {
		name, format   string
		rows, features int
		density        float64
	}{
		{"tiny", " %d:%.6g", 100, 10, 1},
		{"dense", " %d:%.6g", 200_000, 20, 1},
		{"digits17", " %d:%.17g", 100_000, 20, 1},
		{"binary", " %d:1", 400_000, 120, 0.12},
	} {
		b.Run(c.name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 8))
			var text []byte
			for range c.rows {
				text = append(text, '1')
				for feature := 1; feature <= c.features; feature++ {
					if c.density == 1 {
						text = fmt.Appendf(text, c.format, feature, random.NormFloat64())
					} else if random.Float64() < c.density {
						text = fmt.Appendf(text, c.format, feature)
					}
				}
				text = append(text, '\n')
			}
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, _, err := Read(bytes.NewReader(text), "f"); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
