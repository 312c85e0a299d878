package source

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/tabletest"
)

type sale struct {
	Town  string    `parquet:"town"`
	Price *float64  `parquet:"price"`
	Rooms int32     `parquet:"rooms"`
	Sold  time.Time `parquet:"sold"`
	Label string    `parquet:"label"`
}

func sales() []sale {
	all := make([]sale, 40)
	for i := range all {
		all[i] = sale{
			Town: []string{"Zürich", "New York", "Orléans"}[i%3], Rooms: int32(i * 7 % 5),
			Sold: time.Date(2023, 1, 1+17*i, 0, 0, 0, 0, time.UTC), Label: []string{"yes", "no"}[i%2],
		}
		if i%9 != 4 {
			all[i].Price = new(float64(i*i)/4 - 20)
		}
	}
	return all
}

// style is a way of saving the sales as text.
type style struct {
	separator, dates string
	cell             func(string) string
}

func (s style) String() string {
	rows := [][]string{{"town", "price", "rooms", "sold", "label"}}
	for _, sale := range sales() {
		price := ""
		if sale.Price != nil {
			price = fmt.Sprint(*sale.Price)
		}
		rows = append(rows, []string{sale.Town, price, fmt.Sprint(sale.Rooms), sale.Sold.Format(s.dates), sale.Label})
	}
	var text strings.Builder
	for _, cells := range rows {
		for i := range cells {
			if s.cell != nil {
				cells[i] = s.cell(cells[i])
			}
		}
		text.WriteString(strings.Join(cells, s.separator) + "\n")
	}
	return text.String()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func compress(text string) string {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return file.String()
}

func asParquet[T any](rows []T) string {
	var file bytes.Buffer
	must(0, parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(16)))
	return file.String()
}

func asNumPy(dtype, fortran, shape string, values any) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", dtype, fortran, shape)
	file := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	return string(must(binary.Append(append(file, header...), binary.LittleEndian, values)))
}

func open(t *testing.T, content string, options Options) *Source {
	t.Helper()
	s := must(New(t.Context(), strings.NewReader(content), "f", options))
	t.Cleanup(func() { s.Close() })
	return s
}

// samples returns the prepared rows and their labels as text.
func samples(t *testing.T, s *Source, p *table.Preparation) (string, error) {
	var text []byte
	for b, err := range s.Batches(t.Context(), p, true) {
		if err != nil {
			return "", err
		}
		for i := range b.X.Len() {
			text = append(data.AppendVector(append(text, strings.ToLower(b.Y.Label(i))...), b.X.At(i)), '\n')
		}
	}
	return string(text), nil
}

func learn(t *testing.T, s *Source, target string) (*table.Preparation, error) {
	d, err := s.Dataset(t.Context(), table.Roles{Target: target})
	if err != nil {
		return nil, err
	}
	return table.Learn(t.Context(), d, 0)
}

func TestEveryWayOfSavingGivesTheSameSamples(t *testing.T) {
	const iso = time.DateOnly
	clean := style{",", iso, nil}.String()
	header, body, _ := strings.Cut(clean, "\n")
	utf16 := func(order unicode.Endianness) string {
		return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean))
	}
	files := map[string]string{
		"tabs":               style{"\t", iso, nil}.String(),
		"bars":               style{"|", iso, nil}.String(),
		"decimal commas":     style{";", "02.01.2006", func(s string) string { return strings.ReplaceAll(s, ".25", ",25") }}.String(),
		"quotes":             style{",", iso, strconv.Quote}.String(),
		"padding":            style{",", iso, func(s string) string { return "  " + s + "\u00a0" }}.String(),
		"padded quotes":      style{" , ", iso, strconv.Quote}.String(),
		"upper case":         style{",", iso, strings.ToUpper}.String(),
		"day first":          style{",", "2/1/2006", nil}.String(),
		"month first":        style{",", "01/02/06", nil}.String(),
		"month names":        style{";", "Jan 2, 2006", nil}.String(),
		"NA":                 strings.ReplaceAll(clean, ",,", ",NA,"),
		"decomposed accents": norm.NFD.String(clean),
		"byte-order mark":    "\uFEFF" + clean,
		"UTF-16LE":           utf16(unicode.LittleEndian),
		"UTF-16BE":           utf16(unicode.BigEndian),
		"windows-1252":       must(charmap.Windows1252.NewEncoder().String(clean)),
		"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
		"empty rows":         "\n" + strings.ReplaceAll(clean, "yes\n", "yes\n\n,,,,\n \n"),
		"final separators":   strings.ReplaceAll(clean, "\n", ",\n"),
		"title":              "Sales, 2023\n\n" + clean,
		"padded title":       "Sales,,,,\nExported,2024-01-01,,,\n,,,,\n" + clean,
		"group names":        "place,house,house,deal,deal\n" + clean,
		"rule":               header + "\n,-,-,,\n" + body,
		"separator hint":     "sep=,\n" + clean,
		"no header":          body,
		"gzip":               compress(clean),
		"parquet":            asParquet(sales()),
		"parquet in gzip":    compress(asParquet(sales())),
	}
	files["decimal commas"] = strings.ReplaceAll(files["decimal commas"], ".75", ",75")
	reference := must(learn(t, open(t, clean, Options{}), "label"))
	want := must(samples(t, open(t, clean, Options{}), reference))
	if lines := strings.Split(want, "\n"); len(lines) != 41 || !strings.HasPrefix(lines[0], "yes 3:1 4:-20 7:19358 ") {
		t.Fatal(want)
	}
	for name, file := range files {
		var options Options
		options.Encoding, _ = Encoding(name)
		if got, err := samples(t, open(t, file, options), reference); got != want {
			t.Errorf("predicting from %s: %v\n%.200s", name, err, got)
		}
		p, err := learn(t, open(t, file, options), "5")
		if err != nil {
			t.Errorf("training on %s: %v", name, err)
		} else if got, err := samples(t, open(t, clean, Options{}), p); got != want {
			t.Errorf("training on %s: %v\n%.200s", name, err, got)
		}
	}
}

func TestFormats(t *testing.T) {
	for text, want := range map[string]Format{
		"1 1:2\n": LIBSVM, "# a, b\n-1\n-1\n+1 3:1 4:1 9:1 12:1\n": LIBSVM, "1 4:1,5\n": LIBSVM, "2:1\n": LIBSVM,
		"1 qid:2 1:1\n": LIBSVM, "1 1:1 2:x 3 4\n": LIBSVM, compress("a 1:2\n"): LIBSVM,
		"1,2\n": CSV, "1 2 3\n": CSV, "x\n1\n": CSV, "2024-01-31 12:30,5\n": CSV, "1,2024-01-31 12:30:00\n": CSV,
		"PAR1,PAR2\n1,2\n": CSV, "% of total,b\n1,2\n": CSV, "{a},b\n1,2\n": CSV, "% a\n\n@RELATION r\n": ARFF,
		strings.Repeat("% a comment\n", 9000): ARFF, "\uFEFF { \"a\": 1}\n": JSONLines, compress("{}\n"): JSONLines, "PK\x03\x04": Excel,
	} {
		if got := open(t, text, Options{}).Format(); got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
}

func cells(d *table.Dataset) (all []string) {
	for i := range d.Table.Len() {
		for column := range d.Table.Columns() {
			all = append(all, d.Table.Cell(i, column))
		}
	}
	return all
}

func TestBinaryTables(t *testing.T) {
	type typed struct {
		Cents int64     `parquet:"cents,decimal(2:10)"`
		List  []float32 `parquet:"list,list"`
		Day   int32     `parquet:"day,date"`
		Big   uint32
	}
	for file, want := range map[string][]string{
		asNumPy("<f8", "False", "(2, 2)", []float64{1, 2, math.NaN(), 4}):        {"1", "2", "", "4"},
		asNumPy("<i2", "True", "(2, 3)", []int16{1, 4, 2, 5, 3, -6}):             {"1", "2", "3", "4", "5", "-6"},
		asNumPy(">u2", "False", "(1, 1, 2)", []uint8{1, 0, 0, 1}):                {"256", "1"},
		asParquet([]typed{{Cents: -125, List: []float32{1, 2}, Big: 1<<32 - 1}}): {"-1.25", "1", "2", "1970-01-01", "4294967295"},
	} {
		path := filepath.Join(t.TempDir(), "table")
		must(0, os.WriteFile(path, []byte(file), 0o600))
		s := must(Open(t.Context(), path, Options{}))
		if got := cells(must(s.Dataset(t.Context(), table.Roles{}))); !slices.Equal(got, want) || s.Close() != nil {
			t.Errorf("got %q, want %q", got, want)
		}
		for length := 7; length < len(file); length += 3 {
			if _, err := open(t, file[:length], Options{Format: s.Format()}).Dataset(t.Context(), table.Roles{}); err == nil {
				t.Errorf("%s cut to %d of %d bytes was read", s.Format(), length, len(file))
			}
		}
	}
	for file, want := range map[string]string{
		asNumPy("<c8", "False", "(1,)", complex64(1)):  "not plain numbers",
		asNumPy("<f8", "True", "(999999999, 2)", 1.0):  "cut short",
		asNumPy("<f8", "False", "(1, 999999999)", 1.0): "columns",
	} {
		if _, err := open(t, file, Options{}).Dataset(t.Context(), table.Roles{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLargeBinaryTablesStream(t *testing.T) {
	const rows, columns = 1100, 1000
	values, lists := make([]int8, rows*columns), make([]struct{ List []int32 }, rows)
	for i := range lists {
		lists[i].List = make([]int32, columns)
		values[i*columns], lists[i].List[0] = int8(i%100), int32(i%100)
	}
	p := &table.Preparation{Columns: slices.Repeat([]table.Column{{Use: table.Constant}}, columns)}
	p.Columns[0].Use = table.Number
	for _, file := range []string{asNumPy("|i1", "False", "(1100, 1000)", values), asParquet(lists)} {
		seen, batches := 0, 0
		for b, err := range open(t, file, Options{}).Batches(t.Context(), p, false) {
			if err != nil || b.Lines[1] != seen+2 || b.X.At(1).Value[0] != float64((seen+1)%100) {
				t.Fatal(seen, err)
			}
			seen, batches = seen+b.X.Len(), batches+1
		}
		if seen != rows || batches != 2 {
			t.Errorf("%d rows in %d batches", seen, batches)
		}
	}
}

func TestTablesStartAgain(t *testing.T) {
	text := style{",", time.DateOnly, nil}.String()
	for name, content := range map[string]string{
		"CSV": text, "CSV in gzip": compress(text), "Parquet": asParquet(sales()), "Parquet in gzip": compress(asParquet(sales())),
		"NumPy":              asNumPy("|i1", "False", "(40, 2)", make([]int8, 80)),
		"JSON Lines in gzip": compress("{}\n{\"a\": 1}\n"), "ARFF": "@attribute a real\n@data\n1\n",
		"xlsx in gzip": compress(tabletest.BuildWorkbook("", "<row><c><v>1</v></c></row>")),
	} {
		const taken = "what the shell has already read\n"
		path := filepath.Join(t.TempDir(), "table")
		must(0, os.WriteFile(path, []byte(taken+content), 0o600))
		file := must(os.Open(path))
		defer file.Close()
		must(file.Read(make([]byte, len(taken))))
		want := cells(must(open(t, content, Options{}).Dataset(t.Context(), table.Roles{})))
		for _, from := range []io.Reader{file, strings.NewReader(content)} {
			s := must(New(t.Context(), from, name, Options{}))
			tables := s.Tables(t.Context(), table.Roles{})
			for pass := range 2 {
				var got []string
				for batch, err := range tables {
					got = append(got, cells(must(must(batch, err).Assign(table.Roles{})))...)
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s from a %T, pass %d: got %q", name, from, pass+1, got)
				}
			}
			must(0, s.Close())
		}
	}
}

func TestModelAndFileMustAgree(t *testing.T) {
	p := must(learn(t, open(t, "x,y\n1,a\n2,b\n", Options{}), "y"))
	if _, err := samples(t, open(t, "1 2:1\n", Options{}), p); err == nil {
		t.Error("LIBSVM text with a feature too many was prepared as a table")
	}
	if _, err := samples(t, open(t, "x,y\n1,a\n", Options{}), nil); err == nil {
		t.Error("a table was read without a preparation")
	}
	if got, err := samples(t, open(t, "1 2:3\n", Options{}), nil); got != "1 2:3\n" {
		t.Error(got, err)
	}
}
