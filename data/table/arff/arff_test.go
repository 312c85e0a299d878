package arff

import (
	"errors"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
	"github.com/mercer-ml/mercer/internal/fileio/tabletest"
)

func newChecker(t *testing.T) tabletest.Checker {
	return func(content string) (*table.Table, error) {
		return Read(t.Context(), strings.NewReader(content), "f", table.Options{})
	}
}

const header = "% a comment\r\n@RELATION 'a b'\n@attribute 'leaf width' REAL [0, 9]\n@Attribute\tsoil{clay, 'wet, sand'} % two\n@attribute note string\n@data\n"

func TestRows(t *testing.T) {
	const names = "leaf width|soil|note\n"
	const dates = "@attribute a date\n@attribute b date \"dd/MM/yy HH:mm:ss.SSS\"\n@attribute c date HH:mm\n@data\n"
	newChecker(t).CheckTables(t, map[string]string{
		header + "1.5, clay ,\"it\\'s 5%\" % a comment\n\n?\t'wet, sand'\t007\n": names + "1.5|clay|it's 5%\n|wet, sand|007",
		header + "{1 'wet, sand', 2 a}\n{}\n{0 ?},{1}\n{0 -2e3}":                 names + "0|wet, sand|a\n0|clay|\n|clay|\n-2000|clay|",
		header + "1234567890123456789,?,'{', {1.0}":                              names + "1234567890123456789||{",
		dates + "2024-01-02T03:04:05,'01/02/24 03:04:05.250',17:24":              "a|b|c\n2024-01-02 03:04:05|2024-02-01 03:04:05.25|17:24:00",
	})
}

func TestInvalidFiles(t *testing.T) {
	newChecker(t).CheckErrors(t, map[string]string{
		header + "1,clay\n":                   "f:7: the header declares 3 attributes, but this row has 2",
		header + "1,loam,a\n":                 `f:7: attribute "soil": "loam" is not one of its declared values`,
		header + "one,clay,a\n":               `"one" is not a number`,
		header + "1,clay,'a\n":                "never closed",
		header + "1,clay,a,{2}\n":             "instance weight",
		header + "{1 clay, 0 1}\n":            "ascending attribute indices",
		header + "{3 1}\n":                    "from 0 to 2",
		header + "{0 1\n":                     "between braces",
		"@relation r\n@attribute a real\n":    "no @data",
		"@attribute leaf width real\n@data\n": "f:1: attribute \"leaf\" has the unknown type",
		"@attribute a date\n@data\n1.1.2024":  "is not a date",
	})
}

func TestSparseRowsCountTowardsTheLimit(t *testing.T) {
	d := decoder{attributes: make([]attribute, 20_000), rowCount: 7000, byteCount: 400_000}
	if err := d.addRow([]token{{text: "{"}, {text: "}"}}); !errors.Is(err, batch.ErrExpansion) {
		t.Errorf("got %v, expected the limit on expansion", err)
	}
}

func TestDeclarationsDecideTheUse(t *testing.T) {
	const content = "@attribute store {10,20}\n@attribute size real\n@attribute bag relational\n@attribute x real\n@end bag\n@data\n10,1,'1'\n20,2,'2'\n"
	result := newChecker(t).ReadOrLocate(t, content)
	if _, err := tabletest.LearnUses(t, result); err == nil || !strings.Contains(err.Error(), "relational") {
		t.Errorf("got %v, expected an error for the relational attribute", err)
	}
	if uses, err := tabletest.LearnUses(t, result, "bag"); uses != "category number dropped" {
		t.Error(uses, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(header + "1,clay,'a\\n'\n{1 clay},{1}\n")
	f.Add("@attribute a date \"yyyy-MM-dd'T'HH\"\n@attribute b relational\n@end b\n@data\n2024-01-02T03,?\n")
	f.Fuzz(func(t *testing.T, content string) {
		if result := newChecker(t).ReadOrLocate(t, content); result != nil && result.Len() > 1 {
			if lines := result.Lines(); lines[0] >= lines[1] {
				t.Errorf("the lines %v do not ascend", lines)
			}
		}
	})
}
