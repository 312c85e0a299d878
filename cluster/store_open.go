package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/s3blob"
)

var (
	errStoreSyntax      = errors.New("expected a directory, file:///PATH or s3://BUCKET/PATH")
	errStoreCredentials = errors.New("credentials come from AWS's own variables and files, not from the URL")
)

// openStore returns a store that does not retry. If create is set, it creates a missing directory.
func openStore(ctx context.Context, address string, create bool) (*store, error) {
	s := &store{name: redactAddress(address)}
	if err := s.openBucket(ctx, address, create); err != nil {
		return nil, fmt.Errorf("can't open the store %q: %w", s.name, err)
	}
	if found, err := s.bucket.IsAccessible(ctx); !found {
		err = cmp.Or(err, errMissing)
		return nil, errors.Join(fmt.Errorf("can't reach the store %s: %w", s.name, err), s.bucket.Close())
	}
	return s, nil
}

// redactAddress removes a URL's userinfo, query and fragment, which may hold secrets: the result goes into logs and into
// Temporal's history. It does not parse the URL, which an unescaped secret can make invalid.
func redactAddress(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		return address
	}
	start, end := strings.LastIndex(rest, "@")+1, strings.IndexAny(rest+"?", "?#")
	if end < start { // Either a password contains "?" or a parameter contains "@".
		return scheme + "://…"
	}
	return scheme + "://" + rest[start:end]
}

func (s *store) openBucket(ctx context.Context, address string, create bool) (err error) {
	if strings.Contains(address, "://") {
		u, err := url.Parse(address)
		switch {
		case err != nil || u.Fragment != "":
			return errStoreSyntax // err would quote the URL.
		case u.User != nil:
			return errStoreCredentials
		case u.Scheme == s3blob.Scheme:
			s.bucket, err = openS3Bucket(ctx, u)
			return err
		case u.Scheme != fileblob.Scheme || u.Host != "" || u.RawQuery != "":
			return errStoreSyntax
		}
		if address = u.Path; os.PathSeparator != '/' {
			address = filepath.FromSlash(strings.TrimPrefix(u.Path, "/"))
		}
	}
	if s.directory = address; address == "" {
		return errors.New("name a directory or a bucket that all the machines share")
	}
	// A temporary file is renamed to its key, which works only within one file system.
	s.bucket, err = fileblob.OpenBucket(s.directory, &fileblob.Options{CreateDir: create, NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
	return err
}

// openS3Bucket prefixes every key with the URL's path, which s3blob ignores, and then with its prefix parameter.
func openS3Bucket(ctx context.Context, u *url.URL) (*blob.Bucket, error) {
	query, err := url.ParseQuery(u.RawQuery)
	switch {
	case err != nil:
		return nil, errors.New("the URL's query is not correctly percent-encoded")
	case u.Host == "" || u.Port() != "":
		return nil, errStoreSyntax
	case strings.ContainsAny(query.Get("endpoint"), "@?"):
		return nil, errStoreCredentials
	}
	prefix := strings.TrimLeft(path.Clean("/"+u.Path)+"/", "/") + query.Get("prefix")
	query.Del("prefix")
	// The store verifies every object itself, and AWS's SDK would log each response that has no checksum.
	query.Set("response_checksum_validation", "when_required")
	u = &url.URL{Scheme: u.Scheme, Host: u.Host, RawQuery: query.Encode()}
	bucket, err := new(s3blob.URLOpener).OpenBucketURL(ctx, u)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "open bucket "+u.String()+": "))
	}
	return blob.PrefixedBucket(bucket, prefix), nil
}
