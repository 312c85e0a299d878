package svmcli

import (
	"strings"
	"testing"
)

const identicalClasses = "1 1:1\n-1 1:1\n1 1:2\n-1 1:2\n"

// LIBSVM's grid.py waits forever if a run prints no line with "Cross".
func TestANuWithoutAMarginStillGivesAResult(t *testing.T) {
	overlapping := formatRows(samples(1, 200, 1, -1))
	for _, c := range []struct{ rows, options, substitute string }{
		{overlapping, "-s 1 -t 0 -n 0.01", "fitted with -n 0."},
		{overlapping, "-s 1 -t 0 -n 1e-300", "fitted with -n 0."},
		{strings.Repeat(identicalClasses, 5), "-s 1 -n 0.01", "fitted with -"},
	} {
		rows, model := writeTempFile(t, c.rows), makeTempPath(t)
		if status, stdout, stderr := Train.runCaptured(t, "", buildArgs(c.options+" -q -v 5", rows)...); status != 0 || !strings.HasPrefix(stdout, "Cross Validation Accuracy = ") {
			t.Errorf("%s -v 5: status %d, %q and %q", c.options, status, stdout, stderr)
		}
		if status, _, stderr := Train.runCaptured(t, "", buildArgs(c.options, rows, model)...); status != 0 || !strings.Contains(stderr, c.substitute) {
			t.Fatalf("%s: status %d and %q", c.options, status, stderr)
		}
		actual, _ := ours.predictions(t, "", rows, model)
		expected, _ := theirs.predictions(t, "", rows, model)
		assertTextsAgree(t, c.options, actual, expected, 0)
	}
}

func TestModelsWithANonFiniteRhoPredictAsInLIBSVM(t *testing.T) {
	for _, c := range []struct{ rows, options, predictOptions string }{
		{formatRows(samples(1, 60, 1)), "-s 2 -n 1", ""},
		{formatRows(samples(1, 60, 1, -1)), "-s 1 -n 1 -b 1", "-b 1"},
		{identicalClasses, "-s 1", ""},
		{identicalClasses + "3 1:7\n3 1:8\n", "-s 1", ""},
	} {
		rows, model := writeTempFile(t, c.rows), makeTempPath(t)
		theirs.train(t, buildArgs(c.options, rows, model)...)
		if findMatches(`^rho.*(inf|nan)`, readFile(t, model)) == "" {
			t.Fatalf("%s: LIBSVM wrote a finite rho", c.options)
		}
		actual, _ := ours.predictions(t, c.predictOptions, rows, model)
		expected, _ := theirs.predictions(t, c.predictOptions, rows, model)
		assertTextsAgree(t, c.options, actual, expected, 1e-6)
	}
}
