package server

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	mac1 = "52:54:00:aa:00:01"
	rack = `kind: Profile
name: worker
boot: {kernel: /assets/vmlinuz, initrd: [/assets/initrd.img], args: [quiet]}
ignition: |
  variant: flatcar
  version: 1.1.0
  storage:
    files: [{path: /etc/hostname, contents: {inline: {{ .Name | quote }}}}]
---
kind: Machine
name: node1
macs: [52:54:00:aa:00:01, 52:54:00:aa:00:02]
profile: worker
labels: {rack: r1}
`
	asIPXE     = "User-Agent: iPXE/1.0.0+"
	asIgnition = "User-Agent: Ignition/2.20.0"
)

// daemon is a server on loopback, without DHCP.
type daemon struct {
	*Server
	t      *testing.T
	client *client.Client
	log    *LogBuffer
	stop   func()
}

func testConfig(folder string) Config {
	config := DefaultConfig()
	config.DataDir, config.DHCP, config.Log = folder, Off, slog.New(slog.DiscardHandler)
	config.TFTP, config.HTTP, config.API = "127.0.0.1:0", "127.0.0.1:0", "127.0.0.1:0"
	return config
}

func start(t *testing.T, config Config) *daemon {
	t.Helper()
	d := &daemon{t: t, log: new(LogBuffer)}
	config.Log = slog.New(slog.NewTextHandler(d.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	d.Server, err = Open(t.Context(), config)
	Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- d.Run(ctx) }()
	d.stop = sync.OnceFunc(func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		Must(t, <-stopped)
	})
	t.Cleanup(d.stop)
	local := d.endpoint()
	d.client, err = client.New(local.URL, d.data.token, client.WithFingerprint(local.Fingerprint))
	Must(t, err)
	return d
}

// startRack starts a daemon with one machine, and the files that it boots.
func startRack(t *testing.T) *daemon {
	t.Helper()
	d := start(t, testConfig(t.TempDir()))
	d.writeAsset("vmlinuz", "0123456789")
	d.writeAsset("initrd.img", "initrd")
	d.mustApply(rack)
	return d
}

func (d *daemon) writeAsset(name, content string) {
	WriteFile(d.t, filepath.Join(d.site.Assets, name), content)
}

func (d *daemon) apply(text string) (api.Result, error) {
	return d.client.Apply(d.t.Context(), []client.File{{Name: "dir/rack.yaml", Data: []byte(text)}}, client.ApplyOptions{})
}

func (d *daemon) mustApply(text string) api.Result {
	d.t.Helper()
	result, err := d.apply(text)
	Must(d.t, err)
	return result
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (d *daemon) send(method, url, body string, headers ...string) reply {
	d.t.Helper()
	request, err := http.NewRequestWithContext(d.t.Context(), method, url, strings.NewReader(body))
	Must(d.t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request) // which follows no redirect
	Must(d.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	Must(d.t, err)
	return reply{response.StatusCode, response.Header, string(data)}
}

func (d *daemon) bootURL() string { return "http://" + d.addresses.HTTP.String() }

func (d *daemon) boot(path string, headers ...string) reply {
	d.t.Helper()
	return d.send(http.MethodGet, d.bootURL()+path, "", headers...)
}

func (d *daemon) api(method, path, body string, headers ...string) reply {
	d.t.Helper()
	return d.send(method, "http://"+d.addresses.API.String()+path, body, append([]string{"Authorization: Bearer " + d.data.token}, headers...)...)
}

func (r reply) is(t *testing.T, status int, parts ...string) reply {
	t.Helper()
	Equal(t, "the status of "+r.body[:min(len(r.body), 200)], r.status, status)
	Contains(t, r.body, parts...)
	return r
}

// explainAfter explains machine once it has the given number of events. One is recorded just after its reply.
func (d *daemon) explainAfter(machine string, events int) api.Explanation {
	d.t.Helper()
	for options := (client.EventOptions{Machine: machine, After: "0", Wait: 20 * time.Second}); events > 0; {
		page, err := d.client.Events(d.t.Context(), options)
		Must(d.t, err)
		if len(page.Items) == 0 {
			d.t.Fatalf("%d events are missing", events)
		}
		events, options.After = events-len(page.Items), page.Next
	}
	explanation, err := d.client.Explain(d.t.Context(), machine)
	Must(d.t, err)
	return explanation
}

func steps(boot *api.LastBoot) string {
	var names []string
	for _, event := range boot.Events {
		names = append(names, string(event.Step))
	}
	return string(boot.State) + ": " + strings.Join(names, " ")
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Must(t, err)
	return string(data)
}
