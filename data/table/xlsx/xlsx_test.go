package xlsx

import (
	"archive/zip"
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/tabletest"
)

func newChecker(t *testing.T, options Options) tabletest.Checker {
	return func(content string) (*table.Table, error) {
		return Read(t.Context(), strings.NewReader(content), int64(len(content)), "f", options)
	}
}

func buildSheet(rows string) string { return tabletest.BuildWorkbook("<t>x</t>", rows) }

const header = `<row><c t="s"><v>0</v></c><c t="inlineStr"><is><t>y</t></is></c></row>`

func TestWorkbooksOfOtherPrograms(t *testing.T) {
	for _, name := range []string{"openpyxl.xlsx", "date1904.xlsx"} {
		content, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		newChecker(t, Options{}).CheckTables(t, map[string]string{string(content): `day|instant|clock|wait|share|zip|length|flag|note
2024-02-01|1999-12-31 23:59:59|17:24:00|129600|0.12345|00501|45000.25|true|say "a;b"  c
1950-03-04|2024-01-02 03:04:05|00:00:01|90|1|94103|2|false|_x0041_`})
	}
}

func TestCells(t *testing.T) {
	const richText = `<r><t>a</t></r><r><t xml:space="preserve"> b</t></r><rPh><t>guide</t></rPh>`
	newChecker(t, Options{}).CheckTables(t, map[string]string{
		tabletest.BuildWorkbook(richText, header+`<row><c><v>1</v></c><c t="inlineStr"><is>`+richText+`</is></c></row>`): "a b|y\n1|a b",
		buildSheet(header + `<row><c r="B2"><f>1+1</f><v>2</v></c></row><row><c><v>1.234</v></c></row>`):                 "x|y\n|2\n1.234|",
		buildSheet(header + `<row><c s="1"><v>59</v></c><c s="1"><v>61.5</v></c></row>`):                                 "x|y\n1900-02-28|1900-03-01 12:00:00",
		buildSheet(header + `<row><c t="e"><v>#SPILL!</v></c><c><v>1234567890123456789</v></c></row>`):                   "x|y\n#N/A|1234567890123456789",
	})
	newChecker(t, Options{Decimal: ','}).CheckTables(t, map[string]string{
		buildSheet(header + `<row><c><v>1.234</v></c><c t="str"><v>1.234,5</v></c></row>`): "x|y\n1.234|1234.5",
	})
}

func TestRowOfEmptyCellsIsARecord(t *testing.T) {
	content := buildSheet(header + `<row><c><v>1</v></c><c><v>2</v></c></row><row/><row r="5"><c s="1"/></row><row><c><v>3</v></c></row><row><c t="inlineStr"/></row><row r="9"><c s="1"/></row>`)
	lines, _ := tabletest.CollectLines(t, Batches(t.Context(), strings.NewReader(content), int64(len(content)), "f", Options{}))
	if !slices.Equal(lines, []int{2, 5, 6, 7}) {
		t.Errorf("got the rows %v, expected 2, 5, 6 and 7", lines)
	}
}

func TestSeveralSheetsNeedASelector(t *testing.T) {
	content := tabletest.BuildWorkbook("<t>x</t>", header+`<row><c><v>1</v></c></row>`, "", header+`<row><c><v>3</v></c></row>`)
	for _, selector := range []string{"s3", "3"} {
		newChecker(t, Options{Sheet: selector}).CheckTables(t, map[string]string{content: "x|y\n3|"})
	}
	for selector, expected := range map[string]string{"": `several sheets have content ("S1", "S3")`, "S2": "no cell with content", "4": `no sheet "4"`} {
		newChecker(t, Options{Sheet: selector}).CheckErrors(t, map[string]string{content: expected})
	}
}

func TestExpectedColumnSelectsASheet(t *testing.T) {
	const numbers, note = `<row><c><v>1</v></c><c><v>2</v></c></row>`, `<row><c t="str"><v>Read me</v></c></row>`
	read := newChecker(t, Options{Expect: []string{"Y"}})
	read.CheckTables(t, map[string]string{tabletest.BuildWorkbook("<t>x</t>", note, header+numbers): "x|y\n1|2"})
	read.CheckErrors(t, map[string]string{
		tabletest.BuildWorkbook("<t>x</t>", header+numbers, header+numbers): "several sheets",
		tabletest.BuildWorkbook("<t>x</t>", header+numbers, numbers):        "several sheets",
	})
}

// buildArchive returns a zip file with one empty entry that claims a size.
func buildArchive(t *testing.T, name string, size uint64) string {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	if _, err := archive.CreateRaw(&zip.FileHeader{Name: name, UncompressedSize64: size}); err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestInvalidWorkbooks(t *testing.T) {
	newChecker(t, Options{}).CheckErrors(t, map[string]string{
		buildArchive(t, "x.npy", 0):                                                                    "not an .xlsx workbook",
		buildArchive(t, "_rels/.rels", 1<<40):                                                          "expands more than 500 times",
		buildSheet(header)[:300]:                                                                       "zip archive is corrupt",
		buildSheet(header + "<row><c><v>1</v>"):                                                        "XML syntax error",
		buildSheet(header + strings.Repeat("<a>", 100)):                                                "limit of 64",
		buildSheet(header + `<row><c r="A2"><f>1+1</f><v/></c></row>`):                                 `f:2: cell "A2": the formula has no stored result`,
		buildSheet(header + `<row><c t="s"><v>1</v></c></row>`):                                        "not a value of the type",
		buildSheet(header + `<row r="1"/>`):                                                            "ascending rows",
		buildSheet(header + `<row r="1048577"/>`):                                                      "limit of 1048576",
		buildSheet(header + `<row><c r="XFE2"/></row>`):                                                "limit of 16384",
		buildSheet(strings.Repeat(`<row><c/></row>`, 9000) + `<row><c r="XFD9001"><v>1</v></c></row>`): "expands more than 500 times",
	})
}

func FuzzRead(f *testing.F) {
	f.Add("<t>_x000A_</t>", header+`<row r="3"><c r="B3" s="1"><v>45000.5</v></c><c t="b"><v>1</v></c></row>`)
	f.Fuzz(func(t *testing.T, sharedString, rows string) {
		result := newChecker(t, Options{}).ReadOrLocate(t, tabletest.BuildWorkbook(sharedString, rows))
		if result != nil && (len(result.Columns()) > maxColumns || result.Len() > strings.Count(rows, "row")) {
			t.Errorf("got %d rows of %d columns", result.Len(), len(result.Columns()))
		}
		parseFormat(sharedString)
	})
}
