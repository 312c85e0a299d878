package cli

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

var redraw = flag.Bool("redraw", false, "write the guide's pictures to docs")

// TestGuide runs the commands in the guide, compares their output with what it shows, and draws their models.
func TestGuide(t *testing.T) {
	docs, err := filepath.Abs("../../../docs")
	if err != nil {
		t.Fatal(err)
	}
	s := newShell(t)
	guide := strings.ReplaceAll(s.get(filepath.Join(docs, "guide.md")), "\r", "")
	for _, block := range regexp.MustCompile("(?s)```console(\n.*?)\n```").FindAllStringSubmatch(guide, -1) {
		for _, step := range strings.Split(block[1], "\n$ ")[1:] {
			command, shown, _ := strings.Cut(step+"\n", "\n")
			if name, ok := strings.CutPrefix(command, "cat "); ok {
				s.put(name, shown)
			} else if got := s.typed(command); !shows(shown, got) {
				t.Errorf("%s printed\n%sbut the guide shows\n%s", command, got, shown)
			}
		}
	}
	for name, picture := range guidePictures(s) {
		if !strings.Contains(guide, "("+name+")") {
			t.Errorf("the guide doesn't show %s", name)
		}
		if *redraw {
			if err := os.WriteFile(filepath.Join(docs, name), picture, 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// typed runs a command line, which may have quoted words without spaces, and must fail just if it ends in "|| echo …".
func (s shell) typed(line string) string {
	line, echo, fails := strings.Cut(strings.ReplaceAll(line, `"`, ""), " || echo ")
	var stdout, stderr bytes.Buffer
	if status := Run(s.Context(), strings.Fields(line)[1:], nil, &stdout, &stderr); (status != 0) != fails {
		s.Fatalf("%s: status %d: %s", line, status, &stderr)
	} else if fails {
		stdout.WriteString(echo + "\n")
	}
	return stdout.String()
}

// shows reports whether shown is the output, or its start if it ends in dots. Instruction sets round differently, so
// numbers may differ by a little more than one test row in a thousand.
func shows(shown, output string) bool {
	words := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(", \n", r) })
	}
	shown, cut := strings.CutSuffix(shown, "...\n")
	want, got := words(shown), words(output)
	if cut {
		got = got[:min(len(got), len(want))]
	}
	return slices.EqualFunc(want, got, func(a, b string) bool {
		x, isX := number.Parse(a)
		y, isY := number.Parse(b)
		return a == b || isX && isY && max(x-y, y-x) < 0.0015
	})
}
