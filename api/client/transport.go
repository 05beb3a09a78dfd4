package client

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// Option changes how a Client reaches the daemon. Without one, it trusts the system's authorities.
type Option func(*settings)

type settings struct {
	http        *http.Client
	fingerprint api.Fingerprint
	authorities *x509.CertPool
	stale       *func(string)
}

// WithHTTPClient sends every request through client, which then answers for the token's safety.
// It takes the place of a fingerprint and of authorities.
func WithHTTPClient(client *http.Client) Option { return func(s *settings) { s.http = client } }

// WithFingerprint trusts the one certificate that has this fingerprint, whatever its names and dates.
func WithFingerprint(pin api.Fingerprint) Option { return func(s *settings) { s.fingerprint = pin } }

// WithAuthorities trusts these in place of the system's. A fingerprint wins over them.
func WithAuthorities(pool *x509.CertPool) Option { return func(s *settings) { s.authorities = pool } }

// WithStaleNotice has tell called, with the cause, for each reply of a daemon that cannot read its store and shows its last view.
func WithStaleNotice(tell func(cause string)) Option { return func(s *settings) { s.stale = &tell } }

func (s settings) httpClient(server *url.URL) (*http.Client, error) {
	if s.http != nil {
		return s.http, nil
	}
	// The API never redirects, and a redirect could take the token from https to http.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if server.Scheme == "http" {
		if host := server.Hostname(); host != "localhost" && !net.ParseIP(host).IsLoopback() {
			return nil, fmt.Errorf("http:// would show the token to the network, and off loopback the API has TLS; use https://%s", server.Host)
		}
		return client, nil
	}
	config := &tls.Config{RootCAs: s.authorities}
	if s.fingerprint != (api.Fingerprint{}) {
		config.InsecureSkipVerify, config.VerifyConnection = true, s.checkPin // the pin takes the place of the chain
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.Proxy, client.Transport = config, proxyToOtherHosts, transport
	return client, nil
}

func (s settings) checkPin(state tls.ConnectionState) error {
	if sha256.Sum256(state.PeerCertificates[0].Raw) == s.fingerprint {
		return nil
	}
	return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: fmt.Errorf("the pinned one is %s", s.fingerprint)}
}

// proxyToOtherHosts treats every address of this host as net/http does loopback.
func proxyToOtherHosts(request *http.Request) (*url.URL, error) {
	proxy, err := http.ProxyFromEnvironment(request)
	if proxy == nil {
		return nil, err
	}
	own, _ := net.InterfaceAddrs()
	if slices.ContainsFunc(own, func(a net.Addr) bool { return strings.HasPrefix(a.String(), request.URL.Hostname()+"/") }) {
		proxy = nil
	}
	return proxy, nil
}

// untrusted words a refusal of the daemon's certificate, with the fingerprint that a user needs to pin it.
type untrusted struct {
	server string
	cause  *tls.CertificateVerificationError
}

func (u untrusted) Unwrap() error { return u.cause }

func (u untrusted) Error() string {
	shown, why := u.cause.UnverifiedCertificates[0], strings.TrimPrefix(u.cause.Err.Error(), "x509: ")
	if !strings.HasPrefix(u.cause.Err.Error(), "x509: ") {
		why = "but " + why
	} else if _, unknown := errors.AsType[x509.UnknownAuthorityError](u.cause); unknown && bytes.Equal(shown.RawIssuer, shown.RawSubject) {
		why = "which is self-signed"
	} else {
		why = "which is not trusted (" + why + ")"
	}
	return fmt.Sprintf("%s shows the certificate %s, %s", u.server, api.Fingerprint(sha256.Sum256(shown.Raw)), why)
}

func (c *Client) unreachable(err error) error {
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return untrusted{c.server, cause}
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s answers without TLS, as the API does on loopback and the boot port always; check the port, or use http://", c.server)
	}
	return fmt.Errorf("cannot reach the daemon at %s: %w", c.server, err)
}
