package download

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	content = "0123456789abcdefghij"
	address = "http://user:password@images.test/disk?signature=secret"
)

// reply is how a server treats one request.
type reply func(*http.Request) (*http.Response, error)

// script is a server that goes through its replies, and then repeats the last.
type script struct {
	replies []reply
	ranges  []string
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	s.ranges = append(s.ranges, r.Header.Get("Range"))
	return s.replies[min(len(s.ranges), len(s.replies))-1](r)
}

func handled(handler http.HandlerFunc) reply {
	return func(r *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		handler(recorder, r)
		return recorder.Result(), nil
	}
}

func file(text, tag string) reply {
	return handled(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"`+tag+`"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
	})
}

func status(code int) reply {
	return handled(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) })
}

var (
	whole       = file(content, "a")
	noRangeSize = handled(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content) })
	unreachable = reply(func(*http.Request) (*http.Response, error) { return nil, errors.New("connection refused") })
)

type stalled struct{ ctx context.Context }

func (s stalled) Read([]byte) (int, error) {
	<-s.ctx.Done()
	return 0, context.Cause(s.ctx)
}

func (send reply) then(length int64, rest func(*http.Request) io.Reader) reply {
	return func(r *http.Request) (*http.Response, error) {
		response, err := send(r)
		response.Body = io.NopCloser(io.MultiReader(io.LimitReader(response.Body, length), rest(r)))
		return response, err
	}
}

func (send reply) breaks(after int64) reply {
	return send.then(after, func(*http.Request) io.Reader { return iotest.ErrReader(io.ErrUnexpectedEOF) })
}

func (send reply) stalls(after int64) reply {
	return send.then(after, func(r *http.Request) io.Reader { return stalled{r.Context()} })
}

func fetch(ctx context.Context, transport http.RoundTripper, url string) (string, error) {
	f, err := Open(ctx, transport, url)
	if err != nil {
		return "", err
	}
	defer f.Close()
	got, err := io.ReadAll(f)
	if err != nil {
		return "", err
	}
	return string(got), f.Verify(fmt.Sprintf("%x", sha256.Sum256([]byte(content))))
}

func TestADownloadGoesOn(t *testing.T) {
	for name, c := range map[string]struct {
		replies []reply
		ranges  string
	}{
		"after each break":           {[]reply{whole.breaks(8)}, ",bytes=8-,bytes=16-"},
		"after a stall":              {[]reply{whole.stalls(5), whole}, ",bytes=5-"},
		"once the server is back":    {[]reply{status(503), whole.breaks(5), unreachable, status(429), whole}, ",,bytes=5-,bytes=5-,bytes=5-"},
		"where Range is ignored":     {[]reply{noRangeSize.breaks(9), noRangeSize.breaks(4), noRangeSize}, ",bytes=9-,bytes=9-"},
		"where only the tag changed": {[]reply{whole.breaks(5), file(content, "b")}, ",bytes=5-"},
		"after a break at the end":   {[]reply{noRangeSize.breaks(20), whole}, ",bytes=20-"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &script{replies: c.replies}
				got, err := fetch(t.Context(), server, address)
				Must(t, err)
				Equal(t, "the content", got, content)
				Equal(t, "the ranges", strings.Join(server.ranges, ","), c.ranges)
			})
		})
	}
}

func TestADownloadFails(t *testing.T) {
	wrongRange := handled(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Range", "bytes 0-19/20")
		w.WriteHeader(http.StatusPartialContent)
	})
	loop := handled(func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, address, http.StatusFound) })
	silent := reply(func(r *http.Request) (*http.Response, error) {
		_, err := stalled{r.Context()}.Read(nil)
		return nil, err
	})
	for _, c := range []struct {
		replies []reply
		want    string
	}{
		{[]reply{status(404)}, "answers 404 Not Found"},
		{[]reply{unreachable}, "kept failing for 1m0s: connection refused"},
		{[]reply{silent}, "sent nothing for 30s"},
		{[]reply{loop}, "redirects without end"},
		{[]reply{noRangeSize.breaks(5)}, "at byte 5, and kept failing for 10m0s"},
		{[]reply{whole.breaks(15), file(strings.ToUpper(content), "b")}, "changed on the server"},
		{[]reply{whole.breaks(5), file(content+"more", "a")}, "changed on the server"},
		{[]reply{whole.breaks(5), file("012", "a")}, "changed on the server"},
		{[]reply{whole.breaks(5), wrongRange}, "resume at byte 5"},
		{[]reply{file("other", "a")}, "its SHA-256 is d9298a10"},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, err := fetch(t.Context(), &script{replies: c.replies}, address)
			Fails(t, err, c.want)
			Lacks(t, err.Error(), "password", "secret", "user")
			Equal(t, "it passes for an end", errors.Is(err, io.ErrUnexpectedEOF), false)
		})
	}
}

func TestACancelEndsAStalledDownloadAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		over, began := errors.New("over"), time.Now()
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, over)
		defer cancel()
		_, err := fetch(ctx, &script{replies: []reply{whole.stalls(5)}}, address)
		Equal(t, "the error", err, over)
		Equal(t, "it took", time.Since(began), time.Second)
	})
}

func TestOverARealConnection(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip") // as some servers say of any .gz file
		if r.Header.Get("Range") == "" {
			fmt.Fprint(w, content[:7])
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}))
	defer server.Close()
	got, err := fetch(t.Context(), server.Client().Transport, server.URL)
	Must(t, err)
	Equal(t, "the content", got, content)

	_, err = fetch(t.Context(), new(http.Transport), server.URL)
	Fails(t, err, "certificate", "--ca")
}

func TestName(t *testing.T) {
	Equal(t, "the name", Name(address+"#part"), "http://images.test/disk")
	Equal(t, "the name", Name("http://user:pass word@%"), "(a malformed URL)")
}
