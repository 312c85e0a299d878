package npy

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/fileio/tabletest"
)

func file(header string, body []byte) []byte {
	start := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)+1))
	return append(append(start, header+"\n"...), body...)
}

func describe(dtype, fortran, shape string) string {
	return fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }", dtype, fortran, shape)
}

func TestCompressedArray(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(file(describe("|u1", "False", "(2,)"), []byte{7, 8})); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	if table, err := Read(t.Context(), &packed, "f"); err != nil || table.Cell(1, 0) != "8" {
		t.Error(err)
	}
}

func newChecker(t *testing.T) tabletest.Checker {
	return func(content string) (*table.Table, error) { return Read(t.Context(), strings.NewReader(content), "f") }
}

func buildFile(header, body string) string { return string(file(header, []byte(body))) }

func TestHeaderIsAnyDictLiteral(t *testing.T) {
	for _, header := range []string{
		"{'descr': '|u1', 'fortran_order': False, 'shape': (2, 3)}",
		`{"shape":(2,3,),"fortran_order":False,"descr":"u1"}`,
		"  {u'descr' : u'uint8',\n 'fortran_order' : (False), # a comment\n 'shape' : (2L, 3L) , }  ",
		"({'shape': (9,), 'de' 'scr': '''B''', r'fortran_order': False, '\\x73hape': (0x2, +3)})",
	} {
		newChecker(t).CheckTables(t, map[string]string{buildFile(header, "\x01\x02\x03\x04\x05\x06"): "1|2|3\n4|5|6"})
	}
}

func TestElementTypes(t *testing.T) {
	const one, notATime = "\x01\x00\x00\x00\x00\x00\x00\x00", "\x00\x00\x00\x00\x00\x00\x00\x80"
	const structured = "{'descr': [('a', '|u1'), ('', '|V1'), ('b', '|S2')], 'fortran_order': False, 'shape': (1,)}"
	newChecker(t).CheckTables(t, map[string]string{
		buildFile(describe("<f2", "False", "(2,)"), "\x01\x00\x00\x82"):                 number.Format(0x1p-24) + "\n" + number.Format(-0x1p-15),
		buildFile(describe(">U2", "False", "(1,)"), "\x00\x00\x00\xe9\x00\x00\x00\x00"): "é",
		buildFile(describe("|S4", "False", "(1,)"), "007\x00"):                          "007",
		buildFile(describe(">i8", "False", "(1,)"), "\x00\x20\x00\x00\x00\x00\x00\x01"): "9007199254740993",
		buildFile(describe("<M8[D]", "False", "(1, 2)"), one+notATime):                  "1970-01-02|",
		buildFile(describe("<M8[M]", "False", "(1,)"), one):                             "1970-02-01",
		buildFile(describe("<m8[ms]", "False", "(1,)"), one):                            "0.001",
		buildFile(describe("|u1", "True", "(1, 2, 3)"), "\x01\x04\x02\x05\x03\x06"):     "1|2|3|4|5|6",
		buildFile(structured, "\x07-no"):                                                "a|b\n7|no",
	})
}

func TestInvalidFiles(t *testing.T) {
	newChecker(t).CheckErrors(t, map[string]string{
		buildFile(describe("|u1", "False", "(2,)"), "abc"):       "more data after the array",
		buildFile(describe("|u1", "True", "(1, 2)"), "abc"):      "more data after the array",
		buildFile(describe("|u1", "False", "(2, 2)"), "abc"):     "f:2: the array is cut short",
		buildFile(describe("|u1", "False", "(2)"), "ab"):         "a tuple shape",
		buildFile(describe("|u1", "0", "(2,)"), "ab"):            "a boolean fortran_order",
		buildFile(describe("|u1", "False", "(1 2)"), "ab"):       "invalid syntax",
		buildFile(describe("|u1", "False", "(-1,)"), ""):         "impossible",
		buildFile(describe("|O", "False", "(1,)"), ""):           "astype(str)",
		buildFile(describe("|S9999", "False", "(1, 99999)"), ""): "limit of 128 MiB",
		buildFile(strings.Repeat("(", 1000), ""):                 "limit of 32",
	})
}

var canonicalHeader = regexp.MustCompile(`^\{'descr': '[<>|][a-z]\d', 'fortran_order': \w+, 'shape': \((\d,|\d, \d|\d, \d, \d)\), \}$`)

// FuzzRead compares every cell with what the library makes of the whole array.
func FuzzRead(f *testing.F) {
	for i, dtype := range []string{"<f8", ">f4", "|i1", "<i2", ">i4", "<i8", "|u1", ">u2", "<u4", ">u8", "<f2", "|b1", "<U1"} {
		size, _ := parseScalar(dtype)
		body := bytes.Repeat([]byte("\xff\x01\x80a\x00"), 10)[:6*size]
		f.Add(describe(dtype, []string{"False", "True"}[i%2], []string{"(2, 3)", "(6,)", "(3, 1, 2)"}[i%3]), body)
	}
	f.Fuzz(func(t *testing.T, header string, body []byte) {
		content := file(header, body)
		table, err := Read(t.Context(), bytes.NewReader(content), "f")
		if _, located := errors.AsType[*data.Error](err); err != nil && !located {
			t.Fatalf("%v has no place", err)
		} else if err != nil {
			return
		}
		if !canonicalHeader.MatchString(header) {
			return // The library misreads any other spelling.
		}
		r, err := npy.NewReader(bytes.NewReader(content))
		if err != nil {
			t.Fatal(err)
		}
		element := npy.TypeFrom(r.Header.Descr.Type)
		if element == nil || !element.ConvertibleTo(reflect.TypeFor[float64]()) || element.Name() == "Num" {
			return // The library has no number for it.
		}
		values := reflect.New(reflect.SliceOf(element))
		if r.Read(values.Interface()) != nil {
			return
		}
		rows, columns := table.Len(), len(table.Columns())
		for i := range values.Elem().Len() {
			row, column := i/columns, i%columns
			if r.Header.Descr.Fortran {
				row, column = i%rows, i/rows
				if shape := r.Header.Descr.Shape; len(shape) == 3 {
					column = column%shape[1]*shape[2] + column/shape[1]
				}
			}
			want := values.Elem().Index(i).Convert(reflect.TypeFor[float64]()).Float()
			if got, _ := strconv.ParseFloat(table.Cell(row, column), 64); got != want && !(math.IsNaN(want) && table.Cell(row, column) == "") {
				t.Fatalf("row %d, column %d is %s, want %v", row, column, table.Cell(row, column), want)
			}
		}
	})
}
