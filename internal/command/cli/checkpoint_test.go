package cli

import (
	"os"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

func TestCheckpoint(t *testing.T) {
	s := newShell(t)
	for _, line := range []string{"train moons.svm", "tune moons.svm --folds 2"} {
		s.ok(line + " -o plain")
		s.ok(line + " -o kept --checkpoint state")
		if _, err := os.Stat("state"); err == nil || s.get("plain") != s.get("kept") {
			t.Errorf("mercer %s left its checkpoint, or gave another model with one", line)
		}
	}
	x := data.Slice[data.Vector]{data.Point(0), data.Point(1)}
	if _, err := (mercer.Settings{Checkpoint: "state"}).Fit(t.Context(), nil, kernel.RBF{}, x, data.Numbers(0, 1)); err != nil {
		t.Fatal(err)
	}
	for path, cause := range map[string]string{
		"state": "other data or settings", "xor.svm": "not a checkpoint", "moons.svm": "is an input", "./new": "the same file", "-": "needs a file", "no/state": "can't write",
	} {
		s.fails("train moons.svm -o new --checkpoint "+path, cause)
	}
	if s.get("xor.svm") != xor {
		t.Error("a file that was no checkpoint has changed")
	}
}
