package compat_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server"
)

// daemon is a server on loopback, without DHCP and TFTP.
type daemon struct {
	t         *testing.T
	addresses server.Addresses
	token     string
	stop      func()
}

// start fails the test if the daemon logs an error, as it does for a store that it goes on without, or calls out.
func start(t *testing.T, folder string) *daemon {
	t.Helper()
	forbidLookups(t)
	publisher := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the daemon asks a publisher for %s", r.URL)
		http.NotFound(w, r)
	}))
	var log LogBuffer
	config := server.DefaultConfig()
	config.DataDir, config.Log = folder, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError}))
	config.DHCP, config.TFTP, config.HTTP, config.API = server.Off, server.Off, "127.0.0.1:0", "127.0.0.1:0"
	config.Discover, config.OSMirrors = true, []string{"flatcar=" + publisher.URL, "debian=" + publisher.URL}
	t.Cleanup(publisher.Close)
	running, err := server.Open(t.Context(), config)
	Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- running.Run(ctx) }()
	d := &daemon{t: t, addresses: running.Addresses(), stop: sync.OnceFunc(func() {
		cancel()
		publisher.Close()
		Must(t, <-stopped)
		Equal(t, "the errors in the log", log.String(), "")
	})}
	t.Cleanup(d.stop)
	token, err := os.ReadFile(filepath.Join(folder, server.TokenFile))
	Must(t, err)
	d.token = strings.TrimSpace(string(token))
	return d
}

// forbidLookups keeps the daemon from a sample's BMCs and clusters, which all have names under .invalid.
func forbidLookups(t *testing.T) {
	usual := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = usual })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		t.Error("the daemon looks up a name")
		return nil, errors.New("this test has no DNS")
	}}
}

// request goes to the boot port, or with a path under /api/ to the API.
type request struct {
	Line  string `json:"request"` // a method and a path
	Body  string `json:"body,omitempty"`
	Token string `json:"token,omitempty"` // by default the admin's
	Agent string `json:"agent,omitempty"`
}

func (d *daemon) send(r request) (status int, body string) {
	d.t.Helper()
	if strings.Contains(r.Line, " /api/") {
		return d.sendTo(d.addresses.API, r)
	}
	return d.sendTo(d.addresses.HTTP, r)
}

func (d *daemon) sendTo(port net.Addr, r request) (status int, body string) {
	d.t.Helper()
	method, path, _ := strings.Cut(r.Line, " ")
	call, err := http.NewRequestWithContext(d.t.Context(), method, "http://"+port.String()+path, strings.NewReader(r.Body))
	Must(d.t, err)
	call.Header.Set("Authorization", "Bearer "+cmp.Or(r.Token, d.token))
	call.Header.Set("User-Agent", cmp.Or(r.Agent, "curl"))
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(call)
	Must(d.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	Must(d.t, err)
	return response.StatusCode, string(data)
}

// must ends the test unless the request succeeds.
func (d *daemon) must(line, body string) string {
	d.t.Helper()
	status, reply := d.send(request{Line: line, Body: body})
	if status >= http.StatusMultipleChoices {
		d.t.Fatalf("%s: %d %s", line, status, reply)
	}
	return reply
}
