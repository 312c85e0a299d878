//go:build unix

package output

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeText(path, text string) error {
	return Write(path, func(w io.Writer) error { _, err := io.WriteString(w, text); return err })
}

func TestAReplacedFileKeepsItsOwnerAndMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	must(0, writeText(path, "old"))
	// Only root can assign another owner. Any other user can assign a supplementary group, if there is one.
	uid, groups := os.Geteuid(), append([]int{os.Getegid()}, must(os.Getgroups())...)
	gid := groups[len(groups)-1]
	if uid == 0 {
		uid, gid = 1234, 5678
	}
	must(0, os.Chown(path, uid, gid))
	must(0, os.Chmod(path, 0o664))
	must(0, writeText(path, "new"))
	info := must(os.Stat(path))
	owner := info.Sys().(*syscall.Stat_t)
	if text := string(must(os.ReadFile(path))); text != "new" || int(owner.Uid) != uid || int(owner.Gid) != gid || info.Mode() != 0o664 {
		t.Errorf("content %q, owner %d:%d, mode %v", text, owner.Uid, owner.Gid, info.Mode())
	}
}

func TestCopyInPlaceKeepsTheInode(t *testing.T) {
	directory := t.TempDir()
	path, sourcePath := filepath.Join(directory, "model"), filepath.Join(directory, "source")
	must(0, writeText(path, "old content"))
	original := must(os.Stat(path))
	for _, expected := range []string{strings.Repeat("longer ", 20_000), "shorter", "equally", ""} {
		must(0, writeText(sourcePath, expected))
		source := must(os.Open(sourcePath))
		must(0, copyInPlace(path, source))
		must(0, source.Close())
		if actual := string(must(os.ReadFile(path))); actual != expected || !os.SameFile(original, must(os.Stat(path))) {
			t.Errorf("the file has %.20q, expected %.20q in the same inode", actual, expected)
		}
	}
}

func TestRemoveTemporaryFiles(t *testing.T) {
	directory := t.TempDir()
	err := Write(filepath.Join(directory, "model"), func(io.Writer) error {
		RemoveTemporaryFiles()
		return nil
	})
	if entries := must(os.ReadDir(directory)); err == nil || len(entries) > 0 {
		t.Errorf("the error is %v, and the directory has %v", err, entries)
	}
}
