// Package tabletest has helpers for the tests of the table readers.
package tabletest

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
)

// FormatTable returns the header, if there is one, and the rows, with a bar between cells and a line feed between rows.
func FormatTable(t *table.Table) string {
	var lines []string
	if t.HasHeader() {
		lines = append(lines, strings.Join(t.Columns(), "|"))
	}
	cells := t.Columns()
	for i := range t.Len() {
		for column := range cells {
			cells[column] = t.Cell(i, column)
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, "\n")
}

// Checker reads the content of a file as a table, and compares the result with what a test expects.
type Checker func(content string) (*table.Table, error)

// CheckTables requires each content to give its table, as [FormatTable] writes it.
func (read Checker) CheckTables(t *testing.T, cases map[string]string) {
	t.Helper()
	for content, expected := range cases {
		if actual, err := read(content); err != nil {
			t.Errorf("%.200q: %v", content, err)
		} else if text := FormatTable(actual); text != expected {
			t.Errorf("%.200q: got\n%s\nexpected\n%s", content, text, expected)
		}
	}
}

// CheckErrors requires each content to give an error that contains its text.
func (read Checker) CheckErrors(t *testing.T, cases map[string]string) {
	t.Helper()
	for content, expected := range cases {
		if _, err := read(content); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.200q: got the error %v, expected %q", content, err, expected)
		}
	}
}

// ReadOrLocate returns the table, or nil after an error, which must name the file.
func (read Checker) ReadOrLocate(t *testing.T, content string) *table.Table {
	t.Helper()
	result, err := read(content)
	if _, located := errors.AsType[*data.Error](err); err != nil && !located {
		t.Fatalf("the error %q names no file", err)
	}
	return result
}

// CollectLines returns the line of each row in all batches, and the number of batches.
func CollectLines(t *testing.T, batches iter.Seq2[*table.Table, error]) (lines []int, batchCount int) {
	t.Helper()
	for batch, err := range batches {
		if err != nil {
			t.Fatal(err)
		}
		lines, batchCount = append(lines, batch.Lines()...), batchCount+1
	}
	return lines, batchCount
}

// BuildWorkbook returns an .xlsx file with the sheets S1, S2, …, each given as the XML in its sheetData element. Style
// 1 is a date with a time. Shared string 0 is sharedString.
func BuildWorkbook(sharedString string, sheets ...string) string {
	relationship := func(kind, target string) string {
		return fmt.Sprintf(`<Relationship Id=%[2]q Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/%[1]s" Target=%[2]q/>`, kind, target)
	}
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	addPart := func(name, root, content string) {
		part, _ := archive.Create(name) // Writing to memory cannot fail.
		_, _ = io.WriteString(part, "<"+root+` xmlns:r="r">`+content+"</"+root+">")
	}
	entries, related := "", relationship("styles", "styles.xml")+relationship("sharedStrings", "/xl/strings.xml")
	for i, rows := range sheets {
		name := fmt.Sprint("S", i+1)
		entries, related = entries+fmt.Sprintf(`<sheet name=%q r:id=%q/>`, name, name), related+relationship("worksheet", name)
		addPart("xl/"+name, "worksheet", "<sheetData>"+rows+"</sheetData>")
	}
	addPart("_rels/.rels", "Relationships", relationship("officeDocument", "xl/workbook.xml"))
	addPart("xl/_rels/workbook.xml.rels", "Relationships", related)
	addPart("xl/workbook.xml", "workbook", "<sheets>"+entries+"</sheets>")
	addPart("xl/styles.xml", "styleSheet", `<cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs>`)
	addPart("xl/strings.xml", "sst", "<si>"+sharedString+"</si>")
	_ = archive.Close()
	return file.String()
}

// LearnUses returns the use that each column gets in training, separated by spaces.
func LearnUses(t *testing.T, source *table.Table, drop ...string) (string, error) {
	t.Helper()
	dataset, err := source.Assign(table.Roles{Drop: drop})
	if err != nil {
		return "", err
	}
	preparation, err := table.Learn(t.Context(), dataset, 1)
	if err != nil {
		return "", err
	}
	var uses []string
	for _, column := range preparation.Columns {
		uses = append(uses, string(column.Use))
	}
	return strings.Join(uses, " "), nil
}
