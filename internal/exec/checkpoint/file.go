package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/fileio/output"
)

const magic = "\x89MERCER checkpoint\n"

// content is what follows the magic, before the checksum.
type content struct {
	Version  string
	Identity codec.Hash
	Root     record
}

type file struct {
	path          string
	fail          context.CancelCauseFunc
	writeDuration atomic.Int64 // the duration of the last write

	mu      sync.Mutex
	content content
	changed bool
}

// getWriteInterval returns the interval between writes, which limits them to 5% of the run time.
var getWriteInterval = func(write time.Duration) time.Duration { return max(time.Second, 20*write) }

func (f *file) writeInterval() time.Duration {
	return getWriteInterval(time.Duration(f.writeDuration.Load()))
}

// Run calls work with the root of the checkpoint at path. identity must cover all that the result depends on: a checkpoint with
// another is refused. If a write fails, the work is stopped, and the file is as it was before that write.
func Run(parent context.Context, path string, identity codec.Hash, work func(context.Context, *Node) error) error {
	version, err := codec.Version()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	f := &file{path: path, fail: cancel, content: content{Version: version, Identity: identity}}
	if err := f.read(); err != nil {
		return fmt.Errorf("can't resume from %s: %w", path, err)
	}
	if err := output.Check(path); err != nil {
		return err
	}
	var writer sync.WaitGroup
	writer.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(f.writeInterval()):
			}
			if err := f.write(); err != nil {
				cancel(err)
			}
		}
	})
	err = work(ctx, newNode(f, &f.content.Root))
	cancel(nil)
	writer.Wait()
	_ = f.write() // The work's own outcome matters more.
	return err
}

func (f *file) read() error {
	body, err := readBody(f.path)
	if err != nil || body == nil {
		return err
	}
	var found content
	encoded, err := codec.VerifyChecksum(magic, body)
	if err == nil {
		found, err = codec.Decode[content](encoded)
	}
	switch {
	case err != nil:
		err = errors.New("the file is corrupt")
	case found.Version != f.content.Version:
		err = fmt.Errorf("it was made by Mercer %q, and this is %q", found.Version, f.content.Version)
	case found.Identity != f.content.Identity:
		err = errors.New("it was made with other data or settings")
	default:
		f.content = found
		return nil
	}
	return fmt.Errorf("%w: delete it to start again, or name another file", err)
}

var errNotACheckpoint = errors.New("it is not a checkpoint file")

// readBody returns nil if the file is missing or empty.
func readBody(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errNotACheckpoint
	case info.Size() == 0:
		return nil, nil
	}
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if head, err := io.ReadAll(io.LimitReader(in, int64(len(magic)))); string(head) != magic {
		return nil, cmp.Or(err, errNotACheckpoint)
	}
	return io.ReadAll(in)
}

func (f *file) write() error {
	start := time.Now()
	encoded, err := f.takeChanges()
	if encoded == nil {
		return err
	}
	defer func() { f.writeDuration.Store(int64(time.Since(start))) }()
	return output.Write(f.path, func(w io.Writer) error {
		_, err := io.WriteString(w, magic)
		if err == nil {
			_, err = w.Write(codec.AppendChecksum(magic, encoded))
		}
		return err
	})
}

// takeChanges returns nil if there are none.
func (f *file) takeChanges() ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.changed {
		return nil, nil
	}
	f.changed = false
	return codec.Encode(f.content)
}

// Remove deletes a checkpoint, and leaves any other file alone.
func Remove(path string) error {
	if body, _ := readBody(path); body == nil {
		return nil
	}
	return os.Remove(path)
}
