package jsonl

import (
	"encoding/json/jsontext"
	"strconv"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/tabletest"
)

func newChecker(t *testing.T, expected ...string) tabletest.Checker {
	return func(content string) (*table.Table, error) {
		return Read(t.Context(), strings.NewReader(content), int64(len(content)), "f", table.Options{Expect: expected})
	}
}

func TestRecords(t *testing.T) {
	newChecker(t).CheckTables(t, map[string]string{
		"\uFEFF{\"a\":1,\"b\":true}\r\n\r\n{}\n{\"c\":\"\\u00e9\",\"a\":null}":          "a|b|c\n1|true|\n||\n||é",
		`{"a":null}` + "\n" + `{"a":{"b":[1,2],"c":{"d":3}}}` + "\n" + `{"a":{"b":[]}}`: "a.b[1]|a.b[2]|a.c.d\n||\n1|2|3\n||",
		`{"a":1}` + "\n" + `{"a":{"b":2}}` + "\n" + `{"a.b":3}`:                         "a|a.b\n1|\n|2\n|3",
		`{"id":1234567890123456789,"code":"007","x":-1.5E2}`:                            "id|code|x\n1234567890123456789|007|-150",
		`{"a":NaN,"b":"\"NaN Infinity","c":-Infinity}`:                                  "a|b|c\n|\"NaN Infinity|-Inf",
	})
	newChecker(t, "a.b", "c").CheckTables(t, map[string]string{`{"a":null}`: "a|a.b\n|"})
}

func TestInvalidFiles(t *testing.T) {
	var distinctKeys strings.Builder
	for i := range 12_000 {
		distinctKeys.WriteString(`{"` + strconv.Itoa(i) + "\":1}\n")
	}
	newChecker(t).CheckErrors(t, map[string]string{
		"{\"a\":1}\n\n{\"a\":}":           "f:3: invalid JSON at byte 6",
		"{\"a\":1}\n{\"a\":[1,":           "f:2: JSON Lines has one whole object on each line, but this one is not closed",
		`[{"a":1}]`:                       "one whole object on each line",
		`{"a":1} {"a":2}`:                 "followed by",
		`{"a":1,"a":2}`:                   "duplicate",
		`{"a":{"b":1},"a.b":2}`:           `two keys give the column "a.b"`,
		"{}":                              "no JSON object with a key",
		`{"a":` + strings.Repeat("[", 99): "limit of 64",
		distinctKeys.String():             "expands more than 500 times",
	})
}

func TestLastKeyIsInTheFirstBatch(t *testing.T) {
	const rowCount = 70_000
	content := strings.Repeat("{\"a\":1}\n", rowCount-1) + `{"late":2}`
	batches := Batches(t.Context(), strings.NewReader(content), int64(len(content)), "f", table.Options{})
	for first, err := range batches {
		if err != nil || len(first.Columns()) != 2 {
			t.Fatal(err)
		}
		break
	}
	if lines, batchCount := tabletest.CollectLines(t, batches); len(lines) != rowCount || lines[rowCount-1] != rowCount || batchCount != 2 {
		t.Errorf("got %d rows in %d batches", len(lines), batchCount)
	}
}

func TestRaggedArrayMattersOnlyIfUsed(t *testing.T) {
	result := newChecker(t).ReadOrLocate(t, `{"x":1,"tags":["a"]}`+"\n"+`{"x":2,"tags":["a",{"b":1}]}`)
	if _, err := tabletest.LearnUses(t, result); err == nil || !strings.Contains(err.Error(), "f:2:") {
		t.Errorf("got %v, expected an error on line 2", err)
	}
	if uses, err := tabletest.LearnUses(t, result, "tags"); uses != "number dropped" {
		t.Error(uses, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"a":[1,{"b":"c"}],"d":true}`, `{"a":[[],2],"e":NaN}`)
	f.Add(`{"a":[1]}`, `{"a":[1,2],"a[1]":null}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		result := newChecker(t).ReadOrLocate(t, first+"\n"+second)
		isRecord := func(line string) bool { return jsontext.Value(line).IsValid() && !strings.ContainsAny(line, "\r\n") }
		if result != nil && isRecord(first) && isRecord(second) && result.Len() != 2 {
			t.Errorf("got %d rows for 2 records", result.Len())
		}
	})
}
