package svmcli

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/internal/peer"
)

// A program is one of our commands or one of LIBSVM's. It returns its standard output, and fails the test if it fails.
type program func(tb testing.TB, args ...string) string

type suite struct{ train, predict, scale program }

var (
	ours   = suite{Train.runOrFail, Predict.runOrFail, Scale.runOrFail}
	theirs = suite{peer.SVMTrain.Run, peer.SVMPredict.Run, peer.SVMScale.Run}
)

func (command Command) runCaptured(tb testing.TB, stdin string, args ...string) (status int, stdout, stderr string) {
	tb.Helper()
	var out, errs bytes.Buffer
	status = command.Run(tb.Context(), args, strings.NewReader(stdin), &out, &errs)
	return status, out.String(), errs.String()
}

func (command Command) runOrFail(tb testing.TB, args ...string) string {
	tb.Helper()
	status, stdout, stderr := command.runCaptured(tb, "", args...)
	if status != 0 {
		tb.Fatalf("%v: status %d: %s", args, status, stderr)
	}
	return stdout
}

// buildArgs returns options, which spaces separate, followed by files.
func buildArgs(options string, files ...string) []string {
	return append(strings.Fields(options), files...)
}

func makeTempPath(tb testing.TB) string {
	tb.Helper()
	return filepath.Join(tb.TempDir(), "file")
}

func writeTempFile(tb testing.TB, content string) string {
	tb.Helper()
	path := makeTempPath(tb)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func readFile(tb testing.TB, path string) string {
	tb.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return string(content)
}

// predictions returns the output file and the standard output of svm-predict.
func (s suite) predictions(tb testing.TB, options, rows, model string) (file, stdout string) {
	tb.Helper()
	out := makeTempPath(tb)
	stdout = s.predict(tb, buildArgs(options, rows, model, out)...)
	return readFile(tb, out), stdout
}

type sample struct {
	label    float64
	features [4]float64
}

// samples returns overlapping clusters with the given labels, or a noisy curve if there are none.
func samples(seed uint64, rows int, labels ...float64) []sample {
	random, all := rand.New(rand.NewPCG(seed, 0)), make([]sample, rows)
	for i := range all {
		s := &all[i]
		for k := range s.features {
			if random.IntN(8) > 0 {
				s.features[k] = math.Round(random.NormFloat64()*4e4) / 1e5
			}
		}
		if labels == nil {
			s.label = math.Round(1e4*(math.Sin(3*s.features[0])+s.features[1]+random.NormFloat64()/5)) / 1e4
			continue
		}
		class := i % len(labels)
		s.label = labels[class]
		s.features[class%4] += 0.75 * float64(1-class/4*2)
	}
	return all
}

func formatRows(rows []sample) string {
	var text strings.Builder
	for _, s := range rows {
		fmt.Fprint(&text, s.label)
		for k, value := range s.features {
			if value != 0 {
				fmt.Fprintf(&text, " %d:%.6g", k+1, value)
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// formatKernelRows returns the rows' values of a quadratic kernel with the training rows, last row first.
func formatKernelRows(rows, training []sample) string {
	var text strings.Builder
	for i, row := range slices.Backward(rows) {
		fmt.Fprintf(&text, "%v 0:%d", row.label, i+1)
		for j, other := range training {
			product := 1.0
			for k, value := range other.features {
				product += value * row.features[k]
			}
			fmt.Fprintf(&text, " %d:%.10g", j+1, product*product)
		}
		text.WriteByte('\n')
	}
	return text.String()
}

var numberPattern = regexp.MustCompile(`-?\d+(\.\d+)?(e[-+]\d+)?`)

// describeDifference says where two texts differ, other than in numbers that agree to the tolerance. That is relative, and
// absolute below 1.
func describeDifference(actual, expected string, tolerance float64) string {
	actualLines, expectedLines := strings.Split(actual, "\n"), strings.Split(expected, "\n")
	if len(actualLines) != len(expectedLines) {
		return fmt.Sprintf("%d lines, expected %d:\n%.500s\nwant\n%.500s", len(actualLines), len(expectedLines), actual, expected)
	}
	for i, line := range actualLines {
		if line == expectedLines[i] {
			continue
		}
		same := numberPattern.ReplaceAllString(line, "#") == numberPattern.ReplaceAllString(expectedLines[i], "#")
		expectedValues := numbersIn(expectedLines[i])
		for k, value := range numbersIn(line) {
			same = same && math.Abs(value-expectedValues[k]) <= tolerance*max(1, math.Abs(expectedValues[k]))
		}
		if !same {
			return fmt.Sprintf("line %d is %q, expected %q", i+1, line, expectedLines[i])
		}
	}
	return ""
}

func assertTextsAgree(tb testing.TB, what, actual, expected string, tolerance float64) {
	tb.Helper()
	if d := describeDifference(actual, expected, tolerance); d != "" {
		tb.Errorf("%s: %s", what, d)
	}
}

func numbersIn(text string) (values []float64) {
	for _, match := range numberPattern.FindAllString(text, -1) {
		value, _ := strconv.ParseFloat(match, 64)
		values = append(values, value)
	}
	return values
}

// findMatches returns those of a pattern, one a line.
func findMatches(pattern, text string) string {
	return strings.Join(regexp.MustCompile("(?m)"+pattern).FindAllString(text, -1), "\n")
}
