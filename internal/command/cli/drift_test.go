package cli

import (
	"fmt"
	"strings"
	"testing"
)

func TestPredictWarnsOfDrift(t *testing.T) {
	s := newShell(t)
	writeTable := func(name string, rowCount int, factor float64, color string) {
		var text strings.Builder
		text.WriteString("length,color,y\n")
		for row := range rowCount {
			fmt.Fprintf(&text, "%g,%s,%d\n", factor*float64(10+row%7), []string{"red", color}[row%2], row%7/4)
		}
		s.put(name, text.String())
	}
	writeTable("train.csv", 200, 1, "blue")
	writeTable("changed.csv", 60_000, 1000, "bleu")
	s.ok("train train.csv --target y -o m")
	if status, _, stderr := s.run("predict m train.csv"); stderr != "" || status != 0 {
		t.Errorf("the training rows gave status %d and %q", status, stderr)
	}
	status, stdout, stderr := s.run("predict m changed.csv")
	for _, expected := range []string{
		`60,000 of 60,000 rows have a value of "length" far outside the training range of 10 to 16, such as 10000`,
		`30,000 of 60,000 rows have a category or a missing value in "color"`,
	} {
		if !strings.Contains(stderr, expected) || status != 0 || strings.Count(stdout, "\n") != 60_001 {
			t.Errorf("status %d and %q, expected %q", status, stderr, expected)
		}
	}
}
