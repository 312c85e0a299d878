//go:build !windows

package output

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

var processStart = time.Now()

// openInPlace duplicates a descriptor to share its offset, which opening its name again would not.
func openInPlace(path string) (*os.File, error) {
	_, descriptor := followLinks(path)
	if descriptor < 0 {
		return os.OpenFile(path, os.O_WRONLY, 0)
	}
	descriptor, err := syscall.Dup(descriptor)
	return os.NewFile(uintptr(descriptor), path), err
}

func checkReplaceable(to target) error {
	const writeAccess, searchAccess = 2, 1
	if to.exists {
		if err := syscall.Access(to.path, writeAccess); err != nil {
			return err
		}
	}
	return syscall.Access(resolveDirectory(to.path), writeAccess|searchAccess)
}

// createTemporary creates a file beside the target. Its name has only a prefix of the target's, so that a target whose
// name is near the file system's limit still leaves space for the random suffix.
func createTemporary(to target, mode fs.FileMode) (*renameio.PendingFile, error) {
	const maxPrefixBytes = 64
	prefix := filepath.Base(to.path)
	prefix = strings.ToValidUTF8(prefix[:min(len(prefix), maxPrefixBytes)], "")
	return renameio.NewPendingFile(prefix, renameio.WithTempDir(resolveDirectory(to.path)), renameio.WithPermissions(mode))
}

func replace(to target, writeContent func(io.Writer) error) error {
	mode := fs.FileMode(0o666)
	existing, err := os.Stat(to.path)
	if err == nil {
		mode = 0o600 // until it has the owner and mode of the existing file
	}
	file, err := createTemporary(to, mode)
	if err != nil {
		return err
	}
	temporaryFiles.Store(file.Name(), nil)
	defer temporaryFiles.Delete(file.Name())
	defer file.Cleanup() //nolint:errcheck // After the rename there is nothing to remove, and before it another error matters more.
	if err := writeContent(file); err != nil {
		return err
	}
	if existing != nil && copyOwnerAndMode(file.File, existing) != nil {
		return copyInPlace(to.path, file.File)
	}
	// An fsync takes longer than a small job, and without it a power failure loses neither an old file nor much work.
	if existing != nil || time.Since(processStart) > time.Second {
		if err := file.Sync(); err != nil {
			return err
		}
	} else if err := file.Close(); err != nil { // which reports a network file system's write errors, as Sync does
		return err
	}
	err = os.Rename(file.Name(), to.path)
	if existing != nil && (errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EXDEV)) { // The target is a mount point.
		return copyInPlace(to.path, file.File)
	}
	return err
}

// copyOwnerAndMode fails if the process may not give a file to that user or group.
func copyOwnerAndMode(file *os.File, source fs.FileInfo) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if current, owner := info.Sys().(*syscall.Stat_t), source.Sys().(*syscall.Stat_t); current.Uid != owner.Uid || current.Gid != owner.Gid {
		if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	return file.Chmod(source.Mode().Perm())
}

// copyInPlace overwrites a file that a rename can't replace, or not without changing its owner. It extends the file
// before it overwrites any byte, so that a full disk leaves the old content.
func copyInPlace(path string, source *os.File) (err error) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	oldSize, oldErr := file.Seek(0, io.SeekEnd)
	newSize, newErr := source.Seek(0, io.SeekEnd)
	if err := errors.Join(oldErr, newErr); err != nil {
		return err
	}
	copyRange := func(start, end int64) error {
		_, err := io.Copy(io.NewOffsetWriter(file, start), io.NewSectionReader(source, start, end-start))
		return err
	}
	commonSize := min(oldSize, newSize)
	if err := copyRange(commonSize, newSize); err != nil {
		return errors.Join(err, file.Truncate(oldSize))
	}
	if err := copyRange(0, commonSize); err != nil {
		return err
	}
	return errors.Join(file.Truncate(newSize), file.Sync())
}
