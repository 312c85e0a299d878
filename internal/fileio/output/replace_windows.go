package output

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/natefinch/atomic"
)

func openInPlace(path string) (*os.File, error) { return os.OpenFile(path, os.O_WRONLY, 0) }

func checkReplaceable(to target) error {
	errProbe := errors.New("probe")
	if err := replace(to, func(io.Writer) error { return errProbe }); !errors.Is(err, errProbe) {
		return err
	}
	return nil
}

func replace(to target, writeContent func(io.Writer) error) error {
	content := &producer{writeContent: writeContent}
	err := atomic.WriteFile(to.path, content)
	return cmp.Or(content.err, err)
}

// producer is a reader for [io.Copy], which calls only its WriteTo.
type producer struct {
	io.Reader
	writeContent func(io.Writer) error
	err          error
}

func (p *producer) WriteTo(w io.Writer) (int64, error) {
	p.err = p.writeContent(w)
	return 0, p.err
}
