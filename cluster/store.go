package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/mercer-ml/mercer/internal/exec/codec"
)

// store holds content-addressed data, and checksummed results under their batch ID.
type store struct {
	bucket    *blob.Bucket
	name      string // the address without credentials or query, for logs and errors
	directory string // empty for S3

	// outageTimeout is how long an operation is retried after a transient error. visibilityTimeout is how long an
	// object that another machine has written may appear to be missing.
	outageTimeout, visibilityTimeout time.Duration

	logf        func(format string, args ...any)
	lastLogTime atomic.Int64 // in Unix seconds
}

const (
	dataPrefix, resultsPrefix = "mercer/data/", "mercer/results/"
	// maxObjectBytes limits the size of a model, of a fit's targets and weights, and of a task's result.
	maxObjectBytes = 1<<31 - 1
	// rewriteAge is the age from which putData rewrites an object, so that Clean does not remove it during a run.
	rewriteAge = time.Hour
)

func dataKey(h codec.Hash) string                   { return dataPrefix + h.String() }
func batchPrefix(batchID codec.Hash) string         { return resultsPrefix + batchID.String() + "/" }
func resultKey(batchID codec.Hash, task int) string { return batchPrefix(batchID) + strconv.Itoa(task) }

// storeError is an error of the store, as opposed to one of a job.
type storeError struct {
	store, key string
	err        error
}

func (e *storeError) Error() string {
	return fmt.Sprintf("the store %s: %s: %v", e.store, e.key, e.err)
}
func (e *storeError) Unwrap() error { return e.err }

var errMissing = errors.New("not found")

// isMissingOrCorrupt reports whether err means that an object must be written again.
func isMissingOrCorrupt(err error) bool {
	return errors.Is(err, errMissing) || errors.Is(err, codec.ErrCorrupt)
}

func (s *store) wrapError(ctx context.Context, key string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case gcerrors.Code(err) == gcerrors.NotFound:
		err = fmt.Errorf("%w: %w", errMissing, err)
	}
	return &storeError{s.name, key, err}
}

func (s *store) writeObject(ctx context.Context, key string, content []byte) error {
	if len(content) > maxObjectBytes {
		return fmt.Errorf("object %s has %d bytes, over a cluster's limit of 2 GiB", key, len(content))
	}
	// The object's directory may be missing too: created by another machine, or removed by Clean.
	return s.retry(ctx, key, time.Now().Add(s.visibilityTimeout), func() error {
		return s.bucket.WriteAll(ctx, key, content, &blob.WriterOptions{ContentType: "application/octet-stream"})
	})
}

// readObject waits until visibleBy for a missing object. It deletes one that fails verify, so that it will be rewritten.
func (s *store) readObject(ctx context.Context, key string, visibleBy time.Time, verify func([]byte) ([]byte, error)) (content []byte, err error) {
	err = s.retry(ctx, key, visibleBy, func() error {
		r, err := s.bucket.NewReader(ctx, key, nil)
		if err != nil {
			return err
		}
		if content = nil; r.Size() <= maxObjectBytes {
			content, err = io.ReadAll(io.LimitReader(r, r.Size()))
		}
		return errors.Join(err, r.Close())
	})
	if err != nil {
		return nil, err
	}
	if content, err = verify(content); err != nil {
		_ = s.bucket.Delete(ctx, key) // Another reader may have deleted it already.
	}
	return content, s.wrapError(ctx, key, err)
}

func (s *store) putData(ctx context.Context, content []byte) (codec.Hash, error) {
	h := codec.Sum(content)
	var attributes *blob.Attributes
	err := s.retry(ctx, dataKey(h), time.Time{}, func() (err error) {
		attributes, err = s.bucket.Attributes(ctx, dataKey(h))
		return err
	})
	if errors.Is(err, errMissing) || err == nil && time.Since(attributes.ModTime) >= rewriteAge {
		err = s.writeObject(ctx, dataKey(h), content)
	}
	return h, err
}

func (s *store) getData(ctx context.Context, h codec.Hash) ([]byte, error) {
	return s.readObject(ctx, dataKey(h), time.Now().Add(s.visibilityTimeout), func(content []byte) ([]byte, error) {
		if codec.Sum(content) != h {
			return nil, codec.ErrCorrupt
		}
		return content, nil
	})
}

func (s *store) putResult(ctx context.Context, batchID codec.Hash, task int, result []byte) error {
	key := resultKey(batchID, task)
	return s.writeObject(ctx, key, codec.AppendChecksum(key, result))
}

// getResult waits until visibleBy for a missing result.
func (s *store) getResult(ctx context.Context, batchID codec.Hash, task int, visibleBy time.Time) ([]byte, error) {
	key := resultKey(batchID, task)
	return s.readObject(ctx, key, visibleBy, func(content []byte) ([]byte, error) { return codec.VerifyChecksum(key, content) })
}

// listFinishedTasks returns the tasks of a batch that have a result.
func (s *store) listFinishedTasks(ctx context.Context, batchID codec.Hash) (map[int]bool, error) {
	finished, prefix := map[int]bool{}, batchPrefix(batchID)
	return finished, s.retry(ctx, prefix, time.Time{}, func() error {
		return s.walkObjects(ctx, prefix, func(object *blob.ListObject) error {
			if task, err := strconv.Atoi(strings.TrimPrefix(object.Key, prefix)); err == nil {
				finished[task] = true
			}
			return nil
		})
	})
}
