package cli

import (
	"bytes"
	"encoding/csv"
	"encoding/json/v2"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// shell runs commands in a directory of its own.
type shell struct {
	*testing.T
	stdin string
}

const xor = "-1 1:1 2:1\n1 1:1 2:-1\n1 1:-1 2:1\n-1 1:-1 2:-1\n"

func newShell(t *testing.T) shell {
	t.Chdir(t.TempDir())
	s := shell{T: t}
	s.put("xor.svm", xor)
	s.ok("generate moons --rows 200 --noise 0.1 -o moons.svm")
	return s
}

func (s shell) with(stdin string) shell { return shell{s.T, stdin} }

func (s shell) put(name, content string) {
	s.Helper()
	if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
		s.Fatal(err)
	}
}

func (s shell) get(name string) string {
	s.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		s.Fatal(err)
	}
	return string(content)
}

func (s shell) run(line string) (status int, stdout, stderr string) {
	var out, notes bytes.Buffer
	status = Run(s.Context(), strings.Fields(line), strings.NewReader(s.stdin), &out, &notes)
	return status, out.String(), notes.String()
}

func (s shell) ok(line string) string {
	s.Helper()
	status, stdout, stderr := s.run(line)
	if status != 0 {
		s.Fatalf("mercer %s: status %d: %s", line, status, stderr)
	}
	return stdout
}

func (s shell) fails(line, cause string) {
	s.Helper()
	if status, _, stderr := s.run(line); status == 0 || !strings.Contains(stderr, cause) {
		s.Errorf("mercer %s: status %d and %q, want a failure with %q", line, status, stderr, cause)
	}
}

func (s shell) prints(line string, wanted ...string) {
	s.Helper()
	stdout := s.ok(line)
	for _, want := range wanted {
		if !strings.Contains(stdout, want) {
			s.Errorf("mercer %s printed\n%s\nwithout %q", line, stdout, want)
		}
	}
}

type report struct {
	Method         string  `json:"method"`
	Converged      bool    `json:"converged"`
	Objective      float64 `json:"objective"`
	SupportVectors int     `json:"support_vectors"`
	Accuracy       float64 `json:"accuracy"`
	RMSE           float64 `json:"rmse"`
	Witness        witness `json:"witness"`
}

func (s shell) parse(stdout string) (r report) {
	s.Helper()
	if err := json.Unmarshal([]byte(stdout), &r); err != nil {
		s.Fatal(err)
	}
	return r
}

func (s shell) json(line string) report {
	s.Helper()
	return s.parse(s.ok(line + " --json"))
}

func (s shell) table(line string) [][]string {
	s.Helper()
	rows, err := csv.NewReader(strings.NewReader(s.ok(line))).ReadAll()
	if err != nil {
		s.Fatal(err)
	}
	return rows
}

func (s shell) column(line, name string) (values []float64) {
	s.Helper()
	rows := s.table(line)
	for _, row := range rows[1:] {
		value, err := strconv.ParseFloat(row[slices.Index(rows[0], name)], 64)
		if err != nil {
			s.Fatal(err)
		}
		values = append(values, value)
	}
	return values
}

func (s shell) near(got []float64, want ...float64) {
	s.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
		s.Errorf("got %v, want %v", got, want)
	}
}
