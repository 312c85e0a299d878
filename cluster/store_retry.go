package cluster

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
)

const (
	defaultOutageTimeout = 10 * time.Minute
	// defaultVisibilityTimeout exceeds the 60 s for which an NFS client caches a failed lookup by default (acdirmax).
	defaultVisibilityTimeout = 75 * time.Second
)

// retry calls operation, with exponential backoff, until it succeeds or fails permanently. A transient error is retried
// for outageTimeout, and a missing object until visibleBy.
func (s *store) retry(ctx context.Context, key string, visibleBy time.Time, operation func() error) error {
	const maxDelay = 2 * time.Second
	start := time.Now()
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, maxDelay) {
		attemptTime := time.Now()
		err := s.wrapError(ctx, key, operation())
		switch isMissing := errors.Is(err, errMissing); {
		case err == nil || ctx.Err() != nil:
			return err
		case isMissing && attemptTime.Before(visibleBy):
			s.revalidateParents(key)
		case isMissing || isPermanent(err) || time.Since(start) >= s.outageTimeout:
			return err
		}
		if delay == maxDelay {
			s.logRetry(err)
		}
		if err := sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// isPermanent reports whether err is a refusal by the store, rather than an outage.
func isPermanent(err error) bool {
	type responseError interface {
		error
		HTTPStatusCode() int
	}
	// AWS's SDK retries the transient 4xx responses, and reports that it did so.
	if response, ok := errors.AsType[responseError](err); ok && !hasType[*retry.MaxAttemptsError](err) {
		status := response.HTTPStatusCode()
		return status >= http.StatusMultipleChoices && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
	}
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// revalidateParents opens the directories above key. By close-to-open consistency, an NFS client then refetches their
// attributes, and drops the failed lookups that it has cached for any that changed.
func (s *store) revalidateParents(key string) {
	for parent := path.Dir(key); s.directory != "" && parent != "."; parent = path.Dir(parent) {
		if directory, err := os.Open(filepath.Join(s.directory, parent)); err == nil {
			directory.Close()
		}
	}
}

// logRetry logs at most one line a minute, however many operations are waiting.
func (s *store) logRetry(err error) {
	if now, last := time.Now().Unix(), s.lastLogTime.Load(); now-last >= 60 && s.lastLogTime.CompareAndSwap(last, now) {
		s.logf("waiting for %v", err)
	}
}
