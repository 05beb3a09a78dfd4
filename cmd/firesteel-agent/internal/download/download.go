// Package download reads a file over HTTP as one stream, however often the connection breaks.
package download

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"time"
)

const (
	stallLimit = 30 * time.Second // without a byte, before a connection is given up
	retryPause = 2 * time.Second
	// How long a server may keep failing. Once the download has begun, the disk's old content is lost.
	firstPatience = time.Minute
	laterPatience = 10 * time.Minute
)

// File is a download.
type File struct {
	// Size is -1 if the server does not say.
	Size int64

	ctx       context.Context
	client    *http.Client
	url       string
	validator string // for If-Range
	body      io.ReadCloser
	offset    int64
	digest    hash.Hash // of the bytes before offset
	failing   time.Time // since when no new byte has come
}

// final marks an error that another try would not mend.
type final struct{ error }

// Name is the URL without the parts that may hold a password or a signature.
func Name(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "(a malformed URL)"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// Open starts the download. No error of this package holds the URL.
func Open(ctx context.Context, transport http.RoundTripper, address string) (*File, error) {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("it is not an http or https URL")
	}
	client := &http.Client{Transport: transport, CheckRedirect: checkRedirect}
	f := &File{Size: -1, ctx: ctx, client: client, url: address, digest: sha256.New()}
	if err := f.connect(); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) Read(buffer []byte) (int, error) {
	for f.offset != f.Size && len(buffer) > 0 {
		n, err := f.body.Read(buffer)
		f.offset += int64(n)
		f.digest.Write(buffer[:n])
		if err == io.EOF && f.Size < 0 {
			f.Size = f.offset
		}
		if n > 0 {
			f.failing = time.Time{}
			return n, nil // a broken body fails again at the next read
		}
		if err == nil || f.offset == f.Size {
			continue
		}
		f.body.Close()
		if err := f.pause(err); err != nil {
			return 0, err
		}
		if err := f.connect(); err != nil {
			return 0, err
		}
	}
	if f.offset == f.Size {
		return 0, io.EOF
	}
	return 0, nil
}

func (f *File) connect() error {
	for {
		err := f.request()
		if err == nil {
			return nil
		}
		if err := f.pause(err); err != nil {
			return err
		}
	}
}

// pause waits before the next try, or returns why there is none.
func (f *File) pause(cause error) error {
	if f.ctx.Err() != nil || errors.As(cause, new(final)) {
		return cmp.Or(context.Cause(f.ctx), cause)
	}
	patience := laterPatience
	if f.offset == 0 {
		patience = firstPatience
	}
	if f.failing.IsZero() {
		f.failing = time.Now()
		return nil
	}
	if time.Since(f.failing) >= patience {
		//nolint:errorlint // the cause may be an EOF, which this must not pass for
		return fmt.Errorf("the download failed at byte %d, and kept failing for %s: %v", f.offset, patience, cause)
	}
	select {
	case <-time.After(retryPause):
	case <-f.ctx.Done():
	}
	return context.Cause(f.ctx)
}

// Verify reads what is left, and compares the file's SHA-256 with want.
func (f *File) Verify(want string) error {
	if _, err := io.Copy(io.Discard, f); err != nil {
		return err
	}
	if got := hex.EncodeToString(f.digest.Sum(nil)); got != want {
		return fmt.Errorf("its SHA-256 is %s, not %s; correct install.sha256, which is that of the file as it is served, or replace the file", got, want)
	}
	return nil
}

// Close ends the download.
func (f *File) Close() error { return f.body.Close() }
