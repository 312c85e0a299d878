package cluster

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"gocloud.dev/blob"

	"github.com/mercer-ml/mercer/internal/exec/codec"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openRetryingStore opens a store with the timeouts of a client or a worker.
func openRetryingStore(t *testing.T, address string) *store {
	t.Helper()
	s, err := openStore(t.Context(), address, false)
	check(t, err)
	t.Cleanup(func() { s.bucket.Close() })
	s.outageTimeout, s.visibilityTimeout, s.logf = defaultOutageTimeout, defaultVisibilityTimeout, Config{}.logf
	return s
}

func TestS3Store(t *testing.T) {
	address := startBucket(t)
	t.Run("path", func(t *testing.T) { testS3Path(t, address) })
	t.Run("outage", func(t *testing.T) { testS3Outage(t, address) })
}

func testS3Path(t *testing.T, address string) {
	bucket, content := openRetryingStore(t, formatBucketURL(address)).bucket, []byte("rows")
	cases := []struct{ path, parameter, expectedPrefix string }{
		{"/", "", ""}, {"/team", "", "team/"}, {"/team-a/", "", "team-a/"}, {"/team/b", "", "team/b/"},
		{"", "&prefix=c/", "c/"}, {"/team", "&prefix=d-", "team/d-"}, {"/mercer/data", "", "mercer/data/"},
	}
	var urls []string
	for _, c := range cases {
		urls = append(urls, strings.Replace(formatBucketURL(address), "?", c.path+"?", 1)+c.parameter)
		must(openRetryingStore(t, urls[len(urls)-1]).putData(t.Context(), content))
	}
	for i, storeURL := range urls {
		if counts := must(Clean(t.Context(), storeURL, 0)); counts.Removed != 1 {
			t.Errorf("cleaning %s gave %+v, expected 1 removed", storeURL, counts)
		}
		for j, c := range cases {
			if exists := must(bucket.Exists(t.Context(), c.expectedPrefix+dataKey(codec.Sum(content)))); exists != (j > i) {
				t.Errorf("after cleaning %s, the object under %q exists: %v", storeURL, c.expectedPrefix, exists)
			}
		}
	}
}

func testS3Outage(t *testing.T, address string) {
	t.Setenv("AWS_MAX_ATTEMPTS", "1") // Each failure then reaches the store's own retry loop.
	var requestCount atomic.Int64
	var isForbidden atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch phase := requestCount.Add(1) % 3; {
		case isForbidden.Load():
			w.WriteHeader(http.StatusForbidden)
		case phase == 1:
			forward.ServeHTTP(w, r)
		case phase == 2:
			w.Header().Set("Connection", "close")
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			panic(http.ErrAbortHandler) // It closes the connection without a response.
		}
	}))
	defer server.Close()
	s := openRetryingStore(t, formatBucketURL(server.Listener.Addr().String()))
	h := must(s.putData(t.Context(), []byte("rows")))
	check(t, s.putResult(t.Context(), h, 3, must(s.getData(t.Context(), h))))
	if result := must(s.getResult(t.Context(), h, 3, time.Time{})); string(result) != "rows" || !must(s.listFinishedTasks(t.Context(), h))[3] {
		t.Errorf("got the result %q, or it is not listed", result)
	}
	isForbidden.Store(true)
	requestCount.Store(0)
	if _, err := s.getData(t.Context(), h); err == nil || requestCount.Load() != 1 {
		t.Errorf("status 403 gave %v after %d requests, expected an error after 1", err, requestCount.Load())
	}
}

func TestInvalidStoreURLsAreRejectedWithoutSecrets(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for address, expected := range map[string]string{
		"s3://id:HUSH@bucket?":                        "credentials",
		"s3://id:HU/SH@bucket?":                       "expected a directory",
		"s3://id:1?HUSH@bucket?":                      "expected a directory",
		"ftp://id:HUSH@bucket?":                       "credentials",
		"s3://bucket?secret_key=HUSH&":                `unknown query parameter "secret_key"`,
		"s3://bucket?secret_key=HUSH&prefix=a/&":      `unknown query parameter "secret_key"`,
		"s3://bucket/a?secret_key=x@HU/SH+&prefix=b&": `unknown query parameter "secret_key"`,
		"s3://bucket?key=HUSH&":                       `unknown query parameter "key"`,
		"s3://bucket?prefix=HUSH%&":                   "percent-encoded",
		"s3://bucket/team#HUSH?":                      "expected a directory",
		"s3://bucket?endpoint=http://id:HUSH@" + server.Listener.Addr().String() + "&": "credentials",
	} {
		_, err := Clean(t.Context(), address+"use_path_style=true&endpoint="+server.URL, 0)
		if err == nil || strings.Contains(err.Error(), "HU") || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s gave %v, expected an error with %q", address, err, expected)
		}
	}
}

func TestCleanFollowsSymbolicLinks(t *testing.T) {
	for _, name := range []string{"store", "store/mercer", "store/mercer/data", "store/mercer/results"} {
		t.Chdir(t.TempDir())
		check(t, os.Mkdir("store", 0o777))
		s, target := openRetryingStore(t, "store"), must(filepath.Abs("target"))
		h := must(s.putData(t.Context(), []byte("rows")))
		check(t, errors.Join(s.putResult(t.Context(), h, 0, nil), s.writeObject(t.Context(), dataKey(h)+".bak", nil)))
		check(t, errors.Join(os.Rename(name, target), os.Symlink(target, name)))
		if counts, err := Clean(t.Context(), "store", 0); err != nil || counts.Removed != 2 || !must(s.bucket.Exists(t.Context(), dataKey(h)+".bak")) {
			t.Errorf("with a link at %s: got %+v and %v, expected Mercer's 2 objects removed", name, counts, err)
		}
		check(t, os.RemoveAll(target))
		if _, err := Clean(t.Context(), "store", 0); err == nil {
			t.Errorf("a dangling link at %s gave no error", name)
		}
	}
}

// unreadableFS fails to list one directory, which permission bits can't simulate for root.
type unreadableFS struct {
	fstest.MapFS
	unreadable string
}

func (f unreadableFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if name == f.unreadable {
		return nil, fs.ErrPermission
	}
	return f.MapFS.ReadDir(name)
}

func TestListingErrorsAreReported(t *testing.T) {
	for _, name := range []string{"results", "results/batch"} {
		files := unreadableFS{fstest.MapFS{"results/batch/0": {}}, name}
		if err := walkFiles(t.Context(), files, "results", func(*blob.ListObject) error { return nil }); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("an unreadable %s gave %v", name, err)
		}
	}
	directory := t.TempDir()
	check(t, os.Symlink("mercer", filepath.Join(directory, "mercer")))
	if _, err := Clean(t.Context(), directory, 0); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("a cyclic link gave %v", err)
	}
}

func TestLateObjectsAreAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, content := openRetryingStore(t, t.TempDir()), []byte("rows")
		h := codec.Sum(content)
		time.AfterFunc(61*time.Second, func() { must(s.putData(t.Context(), content)) })
		must(s.getData(t.Context(), h))

		var results string
		b := &batchRun{remote: &remote{connection: &connection{store: s}}, batchID: h, taskCount: 1, visit: func(_ int, result []byte) error {
			results += string(result)
			return nil
		}}
		time.AfterFunc(61*time.Second, func() { must(0, s.putResult(t.Context(), h, 0, content)) })
		if err := b.collectResults(t.Context(), false); err != nil || results != "rows" {
			t.Errorf("a late result gave %q and %v", results, err)
		}

		// All missing results share one timeout.
		start := time.Now()
		if b.taskCount = 100; !errors.Is(b.collectResults(t.Context(), false), errMissing) || time.Since(start) > 2*defaultVisibilityTimeout {
			t.Errorf("missing results gave no error, or took %v", time.Since(start))
		}
	})
}

func TestDirectoryOutageIsAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		directory := t.TempDir()
		s, mount := openRetryingStore(t, directory), filepath.Join(directory, "mercer")
		h := must(s.putData(t.Context(), []byte("rows")))
		// With a regular file in place of the directory, every operation fails with ENOTDIR.
		startOutage := func() { check(t, errors.Join(os.Rename(mount, mount+"-offline"), os.WriteFile(mount, nil, 0o666))) }
		for name, operation := range map[string]func() (any, error){
			"putData":           func() (any, error) { return s.putData(t.Context(), []byte("more rows")) },
			"getData":           func() (any, error) { return s.getData(t.Context(), h) },
			"putResult":         func() (any, error) { return nil, s.putResult(t.Context(), h, 0, nil) },
			"listFinishedTasks": func() (any, error) { return s.listFinishedTasks(t.Context(), h) },
		} {
			startOutage()
			recovery := time.AfterFunc(5*time.Minute+time.Millisecond, func() { must(0, errors.Join(os.Remove(mount), os.Rename(mount+"-offline", mount))) })
			if _, err := operation(); err != nil || recovery.Stop() {
				t.Fatalf("%s did not wait for the outage to end: %v", name, err)
			}
		}
		startOutage()
		if _, err := s.getData(t.Context(), h); !errors.Is(err, syscall.ENOTDIR) {
			t.Errorf("a permanent outage gave %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := s.getData(ctx, h); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a deadline during an outage gave %v", err)
		}
	})
}
