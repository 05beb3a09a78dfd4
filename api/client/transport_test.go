package client

import (
	"crypto/sha256"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestTheTokenGoesOnlyToATrustedCertificate(t *testing.T) {
	var requests atomic.Int32
	daemon := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			_ = socket.Write(r.Context(), websocket.MessageBinary, []byte("login: "))
			socket.Close(websocket.StatusNormalClosure, "")
		}
	}))
	daemon.Config.ErrorLog = log.New(io.Discard, "", 0)
	daemon.StartTLS()
	defer daemon.Close()
	pin, authorities := api.Fingerprint(sha256.Sum256(daemon.Certificate().Raw)), x509.NewCertPool()
	authorities.AddCert(daemon.Certificate())
	dial := func(address string, options ...Option) *Client {
		c, err := New(address, "token", options...)
		Must(t, err)
		return c
	}

	for want, c := range map[string]*Client{
		pin.String() + ", which is self-signed":             dial(daemon.URL),
		pin.String() + ", but the pinned one is sha256:010": dial(daemon.URL, WithFingerprint(api.Fingerprint{1}), WithAuthorities(authorities)),
		"not localhost":  dial(strings.Replace(daemon.URL, "127.0.0.1", "localhost", 1), WithAuthorities(authorities)),
		"takes only TLS": dial(strings.Replace(daemon.URL, "https", "http", 1)),
	} {
		_, err := c.Power(t.Context(), "node1")
		Fails(t, err, want)
		_, err = c.Console(t.Context(), "node1")
		Fails(t, err, want)
	}
	Equal(t, "requests that arrived", requests.Load(), 0)

	for _, trust := range []Option{WithFingerprint(pin), WithAuthorities(authorities)} {
		port, err := dial(daemon.URL, trust).Console(t.Context(), "node1")
		Must(t, err)
		text, err := io.ReadAll(port)
		Must(t, err)
		Equal(t, "the console", string(text), "login: ")
	}
}

func TestPlainHTTPStaysOnThisHost(t *testing.T) {
	_, err := New("http://192.0.2.10:8090", "token")
	Fails(t, err, "use https://192.0.2.10:8090")

	daemon := httptest.NewServer(http.RedirectHandler("/elsewhere", http.StatusFound))
	defer daemon.Close()
	for address, want := range map[string]string{daemon.URL: "answered 302", strings.Replace(daemon.URL, "http", "https", 1): "answers without TLS"} {
		c, err := New(address, "token")
		Must(t, err)
		_, err = c.Power(t.Context(), "node1")
		Fails(t, err, want)
	}
}
