//go:build unix

package output

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAnOpenDescriptorIsWrittenAtItsOffset(t *testing.T) {
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	name, link := fmt.Sprint("/dev/fd/", log.Fd()), filepath.Join(dir, "link")
	if err := os.Symlink(name, link); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{name, link} {
		fmt.Fprint(log, "<")
		if err := Write(path, func(w io.Writer) error { _, err := io.WriteString(w, "result"); return err }); err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(log, ">")
	}
	if actual, err := os.ReadFile(log.Name()); string(actual) != "<result><result>" {
		t.Errorf("the log is %q (%v)", actual, err)
	}
	if Check("/dev/fd/999") == nil {
		t.Error("a closed descriptor can be written")
	}
}

func TestIsStandard(t *testing.T) {
	for path, expected := range map[string]bool{"-": true, "/dev/stdout": true, "/dev/fd/1": true, os.DevNull: false, "1": false} {
		if IsStandard(path) != expected {
			t.Errorf("IsStandard(%q) is %v", path, !expected)
		}
	}
}
