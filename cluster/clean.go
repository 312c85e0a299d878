package cluster

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

// Cleaned counts the objects that [Clean] found.
type Cleaned struct {
	Removed, Kept           int
	RemovedBytes, KeptBytes int64
}

// Clean removes from a store the data and results that are at least the given age, and nothing that Mercer did not
// write. A run whose data is removed fails, and can be started again.
func Clean(ctx context.Context, store string, age time.Duration) (c Cleaned, err error) {
	s, err := openStore(ctx, store, false)
	if err != nil {
		return c, err
	}
	defer s.bucket.Close()
	// fileblob leaves a file with the suffix if its process is killed during a write.
	mercerKey := regexp.MustCompile(`^(` + dataPrefix + `[0-9a-f]{64}|` + resultsPrefix + `[0-9a-f]{64}/\d+)(\.[0-9a-f]+\.tmp)?$`)
	for _, prefix := range []string{dataPrefix, resultsPrefix} {
		err := s.walkObjects(ctx, prefix, func(object *blob.ListObject) error {
			switch {
			case !mercerKey.MatchString(object.Key):
			case age > 0 && time.Since(object.ModTime) < age:
				c.Kept, c.KeptBytes = c.Kept+1, c.KeptBytes+object.Size
			default:
				if err := s.deleteObject(ctx, object.Key); err != nil {
					return err
				}
				c.Removed, c.RemovedBytes = c.Removed+1, c.RemovedBytes+object.Size
			}
			return nil
		})
		if err != nil {
			return c, s.wrapError(ctx, prefix, err)
		}
	}
	return c, nil
}

// deleteObject also removes the directory of a batch's last result.
func (s *store) deleteObject(ctx context.Context, key string) error {
	if err := s.bucket.Delete(ctx, key); err != nil && gcerrors.Code(err) != gcerrors.NotFound {
		return err
	}
	if s.directory != "" && strings.HasPrefix(key, resultsPrefix) {
		_ = os.Remove(filepath.Join(s.directory, path.Dir(key))) // It fails unless the directory is empty.
	}
	return nil
}

// walkObjects visits the objects under prefix, which ends in a slash, until visit returns an error.
func (s *store) walkObjects(ctx context.Context, prefix string, visit func(*blob.ListObject) error) error {
	if s.directory != "" {
		return walkFiles(ctx, os.DirFS(s.directory), path.Clean(prefix), visit)
	}
	for objects := s.bucket.List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := objects.Next(ctx)
		if err == io.EOF { //nolint:errorlint // A closed connection wraps io.EOF, and is not the end of the list.
			return nil
		} else if err != nil {
			return err
		} else if err := visit(object); err != nil {
			return err
		}
	}
}

// walkFiles visits the regular files under root. Unlike fileblob's List, it returns the error of a directory that it
// can't read, and follows root if that is a symbolic link.
func walkFiles(ctx context.Context, files fs.FS, root string, visit func(*blob.ListObject) error) error {
	return fs.WalkDir(files, root, func(key string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, fs.ErrNotExist) && !hasDanglingLink(files, key):
			return nil // It has not been created, or was deleted concurrently.
		case err != nil || !info.Mode().IsRegular():
			return err
		}
		return visit(&blob.ListObject{Key: key, ModTime: info.ModTime(), Size: info.Size()})
	})
}

// hasDanglingLink reports whether name or one of its ancestors is a symbolic link whose target can't be found.
func hasDanglingLink(files fs.FS, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if _, err := fs.ReadLink(files, name); err == nil {
			_, err = fs.Stat(files, name)
			return err != nil
		}
	}
	return false
}
