package redfish

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/firesteel/firesteel/bmc/internal/fault"
)

const (
	readTime     = 10 * time.Second
	writeTime    = 30 * time.Second // a BMC that has answered a read may take long over a change
	maxReply     = 1 << 20
	maxHeader    = 64 << 10
	maxRedirects = 3
)

// transport keeps every request of gofish to the one BMC, and bounds its time and the size of its reply.
type transport struct {
	origin *url.URL
	next   *http.Transport
	fault.Quoter
}

func (p *Provider) httpClient() *http.Client {
	next := &http.Transport{DialContext: p.Dial, DialTLSContext: p.dialTLS, DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeader}
	return &http.Client{Transport: &transport{p.origin(), next, p.Login.Quoter}, CheckRedirect: checkRedirect}
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects || next.Method != earlier[0].Method {
		return fault.Refused.Errorf("redirects a %s in a way that cannot be followed; check bmc.url", earlier[0].Method)
	}
	// Go drops this where the host is spelled otherwise, as without its port. transport checks that it is the same.
	if login := earlier[0].Header.Get("Authorization"); login != "" {
		next.Header.Set("Authorization", login)
	}
	return nil
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !sameOrigin(request.URL, t.origin) {
		return nil, elsewhere(t.Quoter, request.URL)
	}
	limit := writeTime
	if request.Method == http.MethodGet {
		limit = readTime
	}
	ctx, cancel := context.WithTimeout(request.Context(), limit)
	defer cancel()
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return nil, err
	case len(body) > maxReply:
		return nil, fault.Refused.Errorf("sent a reply of more than 1 MiB; check that bmc.url names a BMC")
	case path.Clean(request.URL.Path) == rootPath && isRoot(response.StatusCode, body):
		// gofish fails on any odd field of the root, and we need none of them.
		response.StatusCode, body = http.StatusOK, []byte("{}")
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// isRoot reports whether a reply without a login may be a Redfish service's. A few want a login even there.
func isRoot(status int, body []byte) bool {
	return status == http.StatusUnauthorized || status == http.StatusOK && json.Valid(body)
}

func sameOrigin(a, b *url.URL) bool {
	usual := 80
	if a.Scheme == "https" {
		usual = 443
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && cmp.Or(a.Port(), strconv.Itoa(usual)) == b.Port()
}

func elsewhere(quoter fault.Quoter, other *url.URL) error {
	return fault.Refused.Errorf("points to %s, which does not get its login; if that is the BMC, put it in bmc.url (redfish:// is HTTPS)",
		quoter.Quote(other.Scheme+"://"+other.Host))
}
