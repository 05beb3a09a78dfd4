// Package simulation tests the lifecycle, pools and clusters whole, on a fake clock: the real inventory, commands,
// driver, keeper and boot routes, with a store in memory, and simulated machines, BMCs and clusters.
package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/server/internal/boothttp"
	"github.com/firesteel/firesteel/server/internal/clusters"
	"github.com/firesteel/firesteel/server/internal/control"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/driver"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/server/internal/timeline"
	"github.com/firesteel/firesteel/store"
)

// tester is a *testing.T or a *rapid.T.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// site is all that outlasts a daemon.
type site struct {
	t      tester
	assets string
	hosts  map[string]*host
	world  *world // nil without pools

	mu      sync.Mutex
	records map[string]store.Record
	version uint64
	daemon  *daemon
	// killAt is the number of the moment, just before or after a commit or a call of a BMC, at which the daemon dies.
	moments, killAt int
	// With full, commits fail. With doubtful, they take effect and fail.
	full, doubtful bool
}

func newAssets(t *testing.T) string {
	folder := t.TempDir()
	for _, name := range []string{"agent/amd64/vmlinuz", "agent/amd64/initrd.img", "vmlinuz"} {
		WriteFile(t, folder+"/"+name, "a file")
	}
	return folder
}

func newSite(t tester, assets string) *site {
	s := &site{t: t, assets: assets, hosts: map[string]*host{}, records: map[string]store.Record{}}
	s.start()
	t.Cleanup(func() {
		s.current().stop()
		for _, h := range s.hosts {
			h.switchOff()
		}
		time.Sleep(time.Hour) // for the timers that stagger machines
	})
	return s
}

// daemon is one run of the daemon. Once it is dead, nothing that it does reaches the store or a BMC.
type daemon struct {
	store.Backend // for the methods that a daemon on its own never calls

	site      *site
	inventory *inventory.Inventory
	driver    *driver.Driver
	clusters  *clusters.Keeper
	control   *control.Control
	routes    http.Handler
	stop      func()
	dead      bool // under site.mu
}

var errDead, errDisk = errors.New("the daemon is dead"), errors.New("the disk has failed")

func (s *site) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *site) start() {
	d := &daemon{site: s}
	sealer, _ := inventory.Sealer(strings.Repeat("ab", 32))
	url := func() string { return "http://192.0.2.10" }
	files := render.Site{Assets: s.assets, Loaders: ipxe.NewLoaders(s.assets, nil), URL: url}
	var err error
	if d.inventory, err = inventory.Open(inventory.Config{Backend: d, Sealer: sealer, Site: files, Observer: d}); err != nil {
		s.t.Fatalf("cannot start: %v", err)
	}
	events, discovered := timeline.New(), discovery.New(false)
	d.clusters = clusters.New(clusters.Config{
		Inventory: d.inventory, Cache: fullCache{}, Connect: d.connect, Note: func(*api.Machine, string) {}, Log: slog.New(slog.DiscardHandler),
	})
	d.driver = driver.New(driver.Config{
		Inventory: d.inventory, Timeline: events, BMCs: bmcs{daemon: d}, Drain: d.clusters.Drain, Log: slog.New(slog.DiscardHandler),
		LastBoot: func(*api.Machine, time.Time) string { return "" },
	})
	d.control = &control.Control{Inventory: d.inventory, Discovered: discovered, Site: files, Ask: fullCache{}.Ask}
	d.routes = boothttp.New(boothttp.Config{
		Inventory: d.inventory, Timeline: events, Site: files, Discovered: discovered, URL: func(netip.Addr) string { return url() },
		Scripted: func(_ api.MAC, decided decision.Decision) { d.driver.Scripted(decided) },
	})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	d.driver.Lead(ctx)
	d.clusters.Lead(ctx)
	running.Go(func() { _ = d.driver.Run(ctx) })
	if s.world != nil { // it wakes every second, which would only slow the other tests
		running.Go(func() { _ = d.clusters.Run(ctx) })
	}
	d.stop = func() {
		s.mu.Lock()
		d.dead = true
		s.mu.Unlock()
		cancel()
		running.Wait()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.daemon = d
}

func (s *site) current() *daemon {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.daemon
}

func (s *site) restart() {
	s.current().stop()
	s.start()
}

func (d *daemon) isDead() bool {
	d.site.mu.Lock()
	defer d.site.mu.Unlock()
	return d.dead
}

// act has an effect on the world, unless the daemon dies first. It may also die before it learns of that effect.
func (d *daemon) act(effect func() error) error {
	survives := func() bool {
		d.site.mu.Lock()
		defer d.site.mu.Unlock()
		if !d.dead {
			d.site.moments++
			d.dead = d.site.moments == d.site.killAt
		}
		return !d.dead
	}
	if !survives() {
		return errDead
	}
	err := effect()
	if !survives() {
		return errDead
	}
	return err
}

func (d *daemon) Load(visit func(store.Record) error) (uint64, error) {
	d.site.mu.Lock()
	defer d.site.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(d.site.records)) {
		if err := visit(d.site.records[key]); err != nil {
			return d.site.version, err
		}
	}
	return d.site.version, nil
}

func (d *daemon) Version(context.Context) (uint64, error) {
	d.site.mu.Lock()
	defer d.site.mu.Unlock()
	return d.site.version, nil
}

func (d *daemon) Commit(_ context.Context, base uint64, changes []store.Change) error {
	return d.act(func() error {
		s := d.site
		s.mu.Lock()
		defer s.mu.Unlock()
		if base != s.version {
			return store.ErrConflict
		}
		if s.full {
			return errDisk
		}
		s.version++
		for _, change := range changes {
			if s.records[change.Key] = (store.Record{Key: change.Key, Version: s.version, Data: change.Data}); change.Data == nil {
				delete(s.records, change.Key)
			}
		}
		if s.doubtful {
			return errDisk
		}
		return nil
	})
}

func (*daemon) Freed(api.MAC)                              {}
func (d *daemon) Edited(name string, machine *api.Machine) { d.driver.Edited(name, machine) }
func (*daemon) Found(api.MAC) *api.Hardware                { return nil }

func (d *daemon) Moved(machine *api.Machine, change lifecycle.Change) {
	if d.driver.Wake(machine.Name); d.site.world != nil && change.Message != "" {
		d.site.world.trace.add("%s: %s", machine.Name, change.Message)
	}
}

func (s *site) apply(format string, args ...any) {
	s.t.Helper()
	documents, faults := manifest.Parse(manifest.File{Data: fmt.Appendf(nil, format, args...)})
	if _, _, err := s.current().inventory.Write(context.Background(), inventory.Write{Apply: documents}); err != nil || len(faults) > 0 {
		s.t.Fatalf("cannot apply: %v %v", faults, err)
	}
}

func (s *site) command(verb api.Verb, options api.CommandOptions, machines ...string) (api.CommandResult, error) {
	return s.current().control.Do(context.Background(), control.Command{Verb: verb, Targets: api.Targets{Machines: machines}, CommandOptions: options})
}

func (s *site) must(verb api.Verb, machines ...string) {
	s.t.Helper()
	if _, err := s.command(verb, api.CommandOptions{Confirm: true}, machines...); err != nil {
		s.t.Fatalf("%s: %v", verb, err)
	}
}

func (s *site) state(machine string) lifecycle.State {
	synctest.Wait()
	return s.current().inventory.View().State(machine)
}

// request answers 0 while the daemon is dead, or if it dies on the way.
func (s *site) request(method, url, userAgent, body string) (int, string) {
	d, recorder := s.current(), httptest.NewRecorder()
	if d.isDead() {
		return 0, ""
	}
	ctx := context.WithValue(context.Background(), http.LocalAddrContextKey, &net.TCPAddr{})
	request := httptest.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	request.Header.Set("User-Agent", userAgent)
	if d.routes.ServeHTTP(recorder, request); d.isDead() {
		return 0, ""
	}
	return recorder.Code, recorder.Body.String()
}
