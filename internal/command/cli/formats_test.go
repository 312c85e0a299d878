package cli

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"encoding/json/v2"
	"fmt"
	"html"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/mercer-ml/mercer/internal/fileio/tabletest"
)

// order is a row of a random table. A nil field is a missing value.
type order struct {
	Amount  *float64   `parquet:"amount"`
	Count   *int64     `parquet:"count"`
	Express *bool      `parquet:"express"`
	Placed  *time.Time `parquet:"placed"`
	Region  *string    `parquet:"region"`
	Zip     *string    `parquet:"zip"`
	Note    *string    `parquet:"note"`
	Outcome *string    `parquet:"outcome"`
}

var orderColumns = []string{"amount", "count", "express", "placed", "region", "zip", "note", "outcome"}

func (o order) listCells() []any {
	return []any{dereference(o.Amount), dereference(o.Count), dereference(o.Express), dereference(o.Placed),
		dereference(o.Region), dereference(o.Zip), dereference(o.Note), dereference(o.Outcome)}
}

func dereference[T any](pointer *T) any {
	if pointer == nil {
		return nil
	}
	return *pointer
}

func omitRandomly[T any](r *rand.Rand, value T) *T {
	if r.IntN(10) == 0 {
		return nil
	}
	return &value
}

// generateOrders returns rows of which one has no value at all.
func generateOrders(r *rand.Rand, rowCount int) []order {
	choose := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	orders, scale := make([]order, rowCount), math.Pow(10, float64(r.IntN(12)-4))
	for i := range orders {
		x, words := r.NormFloat64(), make([]string, 5)
		for k := range words {
			words[k] = choose("late", "broken,", `"fine"`, "<very>", "good;", "café", "a&b", "box", "never", "again")
		}
		orders[i] = order{
			omitRandomly(r, x*scale), omitRandomly(r, r.Int64N(50)-9), omitRandomly(r, r.IntN(2) == 0),
			omitRandomly(r, time.Unix(1.6e9+r.Int64N(1e8), 0).UTC()), omitRandomly(r, choose("Zürich", "New York", "東京", "a,b")),
			omitRandomly(r, choose("00501", "02134", "94103")), omitRandomly(r, strings.Join(words, " ")),
			omitRandomly(r, []string{"007", "1.10"}[min(1, int(math.Abs(x)))]),
		}
	}
	orders[1+r.IntN(rowCount-2)] = order{}
	return orders
}

// encodeOrders returns a file's content for each format.
func encodeOrders(t *testing.T, orders []order) map[string]string {
	t.Helper()
	var text, lines, rows, binaryFile bytes.Buffer
	writer := csv.NewWriter(&text)
	_ = writer.Write(orderColumns) // Writing to memory cannot fail.
	rows.WriteString(`<row><c t="str"><v>` + strings.Join(orderColumns, `</v></c><c t="str"><v>`) + "</v></c></row>")
	for _, o := range orders {
		fields, object := make([]string, len(orderColumns)), map[string]any{}
		rows.WriteString("<row>")
		for column, cell := range o.listCells() {
			attributes, stored := "", cell
			switch value := cell.(type) {
			case nil:
				rows.WriteString("<c/>")
				continue
			case time.Time:
				cell, attributes, stored = value.Format(time.RFC3339), `s="1"`, 25569+float64(value.Unix())/86400
			case bool:
				attributes, stored = `t="b"`, map[bool]int{true: 1}[value]
			case string:
				attributes, stored = `t="str"`, html.EscapeString(value)
			}
			fields[column], object[orderColumns[column]] = fmt.Sprint(cell), cell
			fmt.Fprintf(&rows, "<c %s><v>%v</v></c>", attributes, stored)
		}
		_ = writer.Write(fields)
		if err := json.MarshalWrite(&lines, object, json.Deterministic(true)); err != nil {
			t.Fatal(err)
		}
		lines.WriteString("\n")
		rows.WriteString("</row>")
	}
	writer.Flush()
	if err := parquet.Write(&binaryFile, orders, parquet.MaxRowsPerRowGroup(32)); err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"csv": text.String(), "parquet": binaryFile.String(), "jsonl": lines.String(), "xlsx": tabletest.BuildWorkbook("", rows.String()),
	}
}

func TestEveryFormatGivesTheSamePredictions(t *testing.T) {
	s := newShell(t)
	for seed := range uint64(5) {
		r := rand.New(rand.NewPCG(seed, 14))
		rowCount := 60 + r.IntN(60)
		files := encodeOrders(t, generateOrders(r, rowCount))
		for format, content := range files {
			s.put(format, content)
		}
		s.ok("train csv --target outcome --tolerance 1e-10 -o reference")
		expected, expectedScores := s.ok("predict reference csv"), s.column("predict reference csv --scores", "score")
		if len(expectedScores) != rowCount || !strings.Contains(expected, "\n007\n") || !strings.Contains(expected, "\n1.10\n") {
			t.Fatalf("seed %d: %d records gave\n%s", seed, rowCount, expected)
		}
		for format := range files {
			if s.ok("predict reference "+format+" --scores") != s.ok("predict reference csv --scores") {
				t.Errorf("seed %d: the scores of %s differ from those of CSV", seed, format)
			}
			// The keys of JSON Lines are in another order, so sums are rounded differently.
			s.ok("train " + format + " --target outcome --tolerance 1e-10 -o model")
			if s.near(s.column("predict model csv --scores", "score"), expectedScores...); s.ok("predict model csv") != expected {
				t.Errorf("seed %d: the model of %s predicts other labels than that of CSV", seed, format)
			}
		}
	}
}

func encodeArray(t *testing.T, shape string, values []float64) string {
	t.Helper()
	header := "{'descr': '<f8', 'fortran_order': False, 'shape': " + shape + "}\n"
	file, err := binary.Append(fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s", len(header), header), binary.LittleEndian, values)
	if err != nil {
		t.Fatal(err)
	}
	return string(file)
}

func TestLabelsFromASecondFile(t *testing.T) {
	s, r := newShell(t), rand.New(rand.NewPCG(1, 2))
	var x, y []float64
	joined, features, labels := "", "a,b\n", ""
	for range 60 {
		a, b := r.NormFloat64(), r.NormFloat64()
		label := math.Copysign(1, a*b)
		x, y = append(x, a, b), append(y, label)
		joined, features, labels = joined+fmt.Sprintf("%v,%v,%v\n", label, a, b), features+fmt.Sprintf("%v,%v\n", a, b), labels+fmt.Sprintln(label)
	}
	for name, content := range map[string]string{
		"X.npy": encodeArray(t, "(60, 2)", x), "y.npy": encodeArray(t, "(60,)", y), "joined.csv": joined, "X.csv": features,
		"y.txt": labels, "y.csv": "kind\n" + labels, "indexed.csv": ",kind\n7," + strings.ReplaceAll(labels[:len(labels)-1], "\n", "\n7,"),
		"long.txt": labels + "1\n", "a.csv": "A\n" + labels,
	} {
		s.put(name, content)
	}
	s.ok("train joined.csv --target 1 -o reference")
	expected, accuracy := s.ok("predict reference X.npy --scores"), s.json("evaluate reference joined.csv").Accuracy
	for _, files := range []string{"X.npy --labels y.npy", "X.npy --labels y.csv", "X.csv --labels y.txt", "X.csv --labels indexed.csv"} {
		if s.ok("train -o m " + files); s.ok("predict m X.npy --scores") != expected {
			t.Errorf("%s gives another model than one table", files)
		}
		s.near([]float64{s.json("evaluate reference " + files).Accuracy, s.json("evaluate m X.npy --labels y.npy").Accuracy}, accuracy, accuracy)
	}
	s.prints("tune X.npy --labels y.npy -C 1 --gamma 1 -o m", "label")
	s.prints("report m X.npy --labels y.npy", "accuracy")
	s.prints("train X.npy --labels y.npy --centers 20 --memory 200MB -o m", "label")
	s.ok("train moons.svm -o numbered")
	s.prints("evaluate numbered X.csv --labels y.txt", "accuracy")
	s.fails("train X.npy --labels long.txt -o m", "X.npy: it has 60 rows, but long.txt has 61 labels")
	s.fails("train X.npy --labels long.txt --centers 20 --memory 200MB -o m", "it has 60 rows, but long.txt has 61 labels")
	s.fails("evaluate reference X.npy --labels X.csv", "has 2 columns of labels, but the model was trained on 1")
	s.fails("train X.csv --labels a.csv -o m", `already has the column "a"`)
	s.fails("train X.csv --labels y.npy --target a -o m", "labels")
	s.fails("train X.npy --labels y.npy -o y.npy", "is an input")
}

func TestColumnFlags(t *testing.T) {
	s := newShell(t)
	s.put("t.csv", "x,title,y,z\n1,red hat,a,1\n2,red cap,a,2\n3,blue hat,b,3\n4,blue cap,b,5\n")
	s.fails("train t.csv --target y --target z -o m", `is already "y"`)
	s.fails("train t.csv --target y --weights x --weights z -o m", `is already "x"`)
	s.prints("train t.csv --target y --target y --text title -o m", "title (4 words)")
	s.fails("train t.csv --target y --sheet 2 -o m", "--sheet is for .xlsx")
}

func TestOutputExtensionMustNameTheFormat(t *testing.T) {
	s := newShell(t)
	for line, expected := range map[string]string{
		"predict absent absent -o x.parquet":          "the output is CSV",
		"predict absent absent -o x.XLSX":             "the output is CSV",
		"predict absent absent -o x.csv.gz":           "compressed",
		"kernel gram absent -o x.npy":                 "the output is CSV",
		"kernel gram absent --format libsvm -o x.csv": "the output is LIBSVM text",
		"kernel lift absent --degree 2 -o x.svm":      "the output is CSV",
		"generate moons -o x.jsonl":                   "the output is LIBSVM text",
	} {
		s.fails(line, expected)
		if _, err := os.Stat(line[strings.LastIndexByte(line, ' ')+1:]); err == nil {
			t.Errorf("%s wrote its output", line)
		}
	}
	s.ok("kernel gram xor.svm --format libsvm -o x.svm")
	s.ok("kernel gram xor.svm -o x.txt")
}
