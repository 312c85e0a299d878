package data_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data"
)

func readLabelLists(t *testing.T, text string) (data.Targets, error) {
	t.Helper()
	all, err := data.Reader{MultiLabel: true}.Read(t.Context(), strings.NewReader(text), "f")
	if err != nil {
		return data.Targets{}, err
	}
	return data.SplitLabels(all.Y)
}

func TestSplitLabels(t *testing.T) {
	for text, expected := range map[string]data.Targets{
		"2,10 1:1\n 1:2\n+2 1:3\n1,2.0,10\n": {Names: []string{"1", "2", "10"},
			Columns: []data.Target{data.Numbers(0, 0, 0, 1), data.Numbers(1, 0, 1, 1), data.Numbers(1, 0, 0, 1)}},
		"news 1:1\n1:2\nsport,news 1:3\n": {Names: []string{"news", "sport"}, Columns: []data.Target{data.Numbers(1, 0, 1), data.Numbers(0, 0, 1)}},
	} {
		if actual, err := readLabelLists(t, text); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("%q: got %v and %v, expected %v", text, actual, err, expected)
		}
	}
}

func TestSplitLabelsFindsAListInALateChunk(t *testing.T) {
	const singleCount = 200_000
	targets, err := readLabelLists(t, strings.Repeat("7 1:0.5 2:0.25\n", singleCount)+"3,7 1:1\n")
	if err != nil || !reflect.DeepEqual(targets.Names, []string{"3", "7"}) || targets.Columns[0].Values[singleCount] != 1 || targets.Columns[1].Values[0] != 1 {
		t.Errorf("got the labels %v and the error %v", targets.Names, err)
	}
}

func TestSplitLabelsRejectsInvalidLists(t *testing.T) {
	for text, cause := range map[string]string{
		"1,2 1:1\n1,,2 1:1\n":           "f:2: the list of labels",
		"1,nan 1:1\n":                   "not a finite number",
		"1,05 1:1\n2,5 1:2\n":           "decimal comma",
		"7,5 1:1\n2,25 1:2\n3,75 1:1\n": "decimal comma",
	} {
		if _, err := readLabelLists(t, text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, expected an error with %q", text, err, cause)
		}
	}
}
