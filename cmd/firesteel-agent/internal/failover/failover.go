// Package failover has the agent go on with another daemon when its own is lost.
package failover

import (
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
)

type transport struct {
	inner   http.RoundTripper
	hosts   []string // the first is the one that all URLs name
	current atomic.Int32
}

// New sends each request for the host of reportURL to the daemon that last answered, which may be one of others: URLs with
// commas between them. It repeats no request, since its callers do.
func New(inner http.RoundTripper, reportURL, others string) http.RoundTripper {
	t := &transport{inner: inner}
	for _, address := range append([]string{reportURL}, strings.Split(others, ",")...) {
		if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
			t.hosts = append(t.hosts, parsed.Host)
		}
	}
	if len(t.hosts) < 2 {
		return inner
	}
	return t
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host != t.hosts[0] {
		return t.inner.RoundTrip(request)
	}
	at := t.current.Load()
	request = request.Clone(request.Context())
	request.URL.Host, request.Host = t.hosts[at], ""
	response, err := t.inner.RoundTrip(request)
	if err != nil || response.StatusCode >= http.StatusInternalServerError {
		t.current.CompareAndSwap(at, (at+1)%int32(len(t.hosts)))
	}
	return response, err
}
