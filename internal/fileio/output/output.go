// Package output writes files atomically.
package output

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
)

// BufferSize is how much is written to a file at once.
const BufferSize = 64 << 10

// Write gives path the content that write produces. If anything fails, a file that was there stays as it was. A file
// that is replaced keeps its owner and permissions, and a symbolic link to it stays a link.
// A device or a pipe is written in place,
// and so is an open descriptor such as /dev/stderr, at its current offset.
func Write(path string, write func(io.Writer) error) error {
	return WriteWith(path, write, func() error { return nil })
}

// WriteWith is [Write] for a file that must match another. It calls writeCompanion, which writes that one, once its own content
// has been written to a temporary file, and replaces nothing if that fails.
func WriteWith(path string, write func(io.Writer) error, writeCompanion func() error) error {
	var cause error
	writeContent := func(file io.Writer) error {
		buffered := bufio.NewWriterSize(namedWriter{file, path}, BufferSize)
		if cause = write(buffered); cause == nil {
			cause = buffered.Flush()
		}
		if cause == nil {
			cause = writeCompanion()
		}
		return cause
	}
	to, err := resolveTarget(path)
	if err == nil && to.inPlace {
		err = overwrite(to.path, writeContent)
	} else if err == nil {
		err = replace(to, writeContent)
	}
	if cause != nil {
		return cause
	}
	return wrapWriteError(path, err)
}

// temporaryFiles has the path of each temporary file that is being written.
var temporaryFiles sync.Map

// RemoveTemporaryFiles is for a process that exits without waiting for its calls of [Write] to return.
func RemoveTemporaryFiles() {
	for path := range temporaryFiles.Range {
		_ = os.Remove(path.(string))
	}
}

// Check reports whether [Write] could start on path, and changes nothing.
func Check(path string) error {
	to, err := resolveTarget(path)
	if err == nil && !to.inPlace {
		err = checkReplaceable(to)
	}
	return wrapWriteError(path, err)
}

// CheckDistinct refuses an output that is one of the inputs, by whatever name or link. A dash is stdin among the
// inputs, and stdout as the output.
func CheckDistinct(stdin io.Reader, stdout io.Writer, path string, inputs ...string) error {
	target := stat(path, stdout)
	if target == nil || !target.Mode().IsRegular() {
		return nil
	}
	for _, name := range inputs {
		if os.SameFile(stat(name, stdin), target) {
			if name == "-" {
				name = "standard input"
			}
			return fmt.Errorf("%s is an input, so it can't also be the output", name)
		}
	}
	return nil
}

// stat returns nil if there is no such file.
func stat(path string, standard any) (info fs.FileInfo) {
	if path != "-" {
		info, _ = os.Stat(path)
	} else if file, ok := standard.(*os.File); ok {
		info, _ = file.Stat()
	}
	return info
}

func overwrite(path string, writeContent func(io.Writer) error) error {
	file, err := openInPlace(path)
	if err != nil {
		return err
	}
	return errors.Join(writeContent(file), file.Close())
}

// namedWriter is a file whose errors have the path that the user gave.
type namedWriter struct {
	file io.Writer
	path string
}

func (f namedWriter) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, wrapWriteError(f.path, err)
}

// wrapWriteError names the user's file in place of the temporary one.
func wrapWriteError(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	} else if inner, ok := errors.AsType[*os.LinkError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("can't write %s: %w", path, err)
}
