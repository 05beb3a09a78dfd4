package download

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

var (
	errChanged = final{errors.New("the file changed on the server during the download; provision again")}
	errStalled = fmt.Errorf("the server sent nothing for %s", stallLimit)
)

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) >= 10 {
		return final{errors.New("the server redirects without end")}
	}
	next.Header.Del("Referer") // it would pass on the query
	return nil
}

// request sets f.body to the file from f.offset on.
func (f *File) request() error {
	ctx, cancel := context.WithCancelCause(f.ctx)
	body := &watchedBody{ReadCloser: http.NoBody, cancel: cancel, alarm: time.AfterFunc(stallLimit, func() { cancel(errStalled) })}
	response, err := f.send(ctx) //nolint:bodyclose // through body
	body.alarm.Stop()
	if err == nil {
		body.ReadCloser = response.Body
		err = f.accept(response, body)
	}
	if err != nil {
		body.Close()
		return err
	}
	f.body = body
	return nil
}

func (f *File) send(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.url, nil)
	if err != nil {
		return nil, final{errors.New("the URL is malformed")}
	}
	request.Header.Set("User-Agent", "firesteel-agent")
	request.Header.Set("Accept-Encoding", "identity") // or Go would unpack a gzip file before the digest sees it
	if f.offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", f.offset))
		if f.validator != "" {
			request.Header.Set("If-Range", f.validator)
		}
	}
	response, err := f.client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		err = final{fmt.Errorf("%w; check the machine's clock, or build the agent's image with --ca", err)}
	}
	return response, err
}

// accept checks that body goes on where the last one ended.
func (f *File) accept(response *http.Response, body io.Reader) error {
	status, contentRange := response.StatusCode, response.Header.Get("Content-Range")
	switch {
	case status == http.StatusOK:
		return f.acceptWhole(response, body)
	case status == http.StatusPartialContent:
		var first, last, size int64
		fields, _ := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &first, &last, &size) // the size may be *
		if fields < 2 || first != f.offset {
			return final{fmt.Errorf("the server was asked to resume at byte %d, and sent %.60q", f.offset, contentRange)}
		}
		if fields == 3 {
			return f.learnSize(size)
		}
		return nil
	case status == http.StatusRequestedRangeNotSatisfiable && f.offset > 0:
		if contentRange != fmt.Sprint("bytes */", f.offset) {
			return errChanged
		}
		return f.learnSize(f.offset) // it broke after the last byte
	}
	err := fmt.Errorf("the server answers %d %s", status, http.StatusText(status))
	if status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests {
		return err
	}
	return final{err}
}

// acceptWhole reads up to f.offset. The server ignores Range, or the file has a new date or tag, and may still be the same.
func (f *File) acceptWhole(response *http.Response, body io.Reader) error {
	if response.ContentLength >= 0 {
		if err := f.learnSize(response.ContentLength); err != nil {
			return err
		}
	}
	again := sha256.New()
	if _, err := io.CopyN(again, body, f.offset); err != nil {
		return err
	}
	if !bytes.Equal(again.Sum(nil), f.digest.Sum(nil)) {
		return errChanged
	}
	tag := response.Header.Get("ETag")
	if strings.HasPrefix(tag, "W/") {
		tag = "" // If-Range takes no weak tag
	}
	f.validator = cmp.Or(tag, response.Header.Get("Last-Modified"))
	return nil
}

func (f *File) learnSize(size int64) error {
	if size < f.offset || f.Size >= 0 && size != f.Size {
		return errChanged
	}
	f.Size = size
	return nil
}

// watchedBody ends its request when a read stalls. The time between reads does not count, since a disk may be slow.
type watchedBody struct {
	io.ReadCloser
	alarm  *time.Timer
	cancel context.CancelCauseFunc
	err    error
}

func (b *watchedBody) Read(buffer []byte) (n int, _ error) {
	if b.err == nil {
		b.alarm.Reset(stallLimit)
		n, b.err = b.ReadCloser.Read(buffer)
		b.alarm.Stop()
	}
	return n, b.err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
