// Package server is the firesteel daemon: it wires the protocols, the inventory and the API together.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/driver"
	"github.com/firesteel/firesteel/server/internal/explain"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/server/internal/timeline"
	"github.com/firesteel/firesteel/store"
)

// task serves until its context ends.
type task func(context.Context) error

// Server is a daemon whose store is open and whose ports are bound.
type Server struct {
	config     Config
	data       *dataDir
	address    bootAddress
	site       render.Site
	inventory  *inventory.Inventory
	timeline   *timeline.Timeline
	journal    *timeline.Journal
	discovered *discovery.List
	explainer  *explain.Explainer
	driver     *driver.Driver
	addresses  Addresses

	tasks    []task
	closers  []func()
	stopping chan struct{}
}

// Addresses is where a server listens. One that is off is nil.
type Addresses struct{ TFTP, HTTP, API net.Addr }

// Open opens the data folder, binds the ports, and applies the files in config.Load. Requests wait until Run.
func Open(ctx context.Context, config Config) (*Server, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	s := &Server{config: config, timeline: timeline.New(), discovered: discovery.New(config.Discover), stopping: make(chan struct{})}
	for _, step := range []task{s.openState, s.prepareDriver, s.listen, s.Load} {
		if err := step(ctx); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

func (s *Server) openState(context.Context) (err error) {
	if s.data, err = openDataDir(s.config.DataDir); err != nil {
		return err
	}
	s.closers = append(s.closers, func() { s.data.store.Close() })
	s.site = render.Site{
		Assets:  s.data.path(assetsFolder),
		Loaders: ipxe.NewLoaders(s.data.path(loadersFolder)),
		URL:     func() string { return s.address.likelyURL() },
	}
	s.inventory, err = inventory.Open(inventory.Config{Backend: s.data.store, Sealer: s.data.sealer, Site: s.site, Observer: observer{s}})
	if errors.Is(err, inventory.ErrWrongKey) {
		return fmt.Errorf("%s %w; restore the one that belongs to %s", s.data.path(keyFile), err, inventoryFile)
	} else if err != nil {
		return fmt.Errorf("%s: %w", s.data.path(inventoryFile), err)
	}
	s.journal = timeline.NewJournal(s.timeline, s.config.Log)
	if err := s.restoreEvents(); err != nil {
		// History is not worth a data centre that cannot boot.
		s.config.Log.Error("events will not outlast this run; to start a new history, delete "+s.data.path(eventsFile), "error", err)
	}
	if err := s.restoreDiscovered(); err != nil {
		s.config.Log.Error("discovered machines will not outlast this run; to start a new list, delete "+s.data.path(discoveredFile), "error", err)
	}
	return nil
}

func (s *Server) restoreDiscovered() error {
	file, err := store.Open(s.data.path(discoveredFile))
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() { file.Close() })
	view := s.inventory.View()
	keeper, err := discovery.Restore(s.discovered, file, func(stranger *discovery.Stranger) bool {
		return !slices.ContainsFunc(stranger.MACs, func(mac api.MAC) bool { return view.Owner(mac) != nil })
	}, s.config.Log)
	if err == nil {
		s.tasks = append(s.tasks, keeper.Run)
	}
	return err
}

func (s *Server) prepareDriver(context.Context) error {
	hooks, err := filepath.Abs(cmp.Or(s.config.HooksDir, s.data.path(hooksFolder)))
	if err != nil {
		return err
	}
	s.explainer = &explain.Explainer{
		Timeline: s.timeline, Site: s.site, Discovered: s.discovered, URL: s.bootURL, Interfaces: s.config.Interfaces,
		DHCPOff: s.config.DHCP == Off, TFTPOff: s.config.TFTP == Off, HTTPOff: s.config.HTTP == Off,
	}
	s.driver = driver.New(driver.Config{
		Inventory: s.inventory, Timeline: s.timeline, LastBoot: s.explainer.LastBoot, Log: s.config.Log,
		BMCs: bmc.New(bmc.Config{HooksDir: hooks, Interfaces: s.config.Interfaces}),
	})
	s.tasks = append(s.tasks, s.driver.Run)
	if problem := s.site.AgentProblem(); s.config.Discover && problem != "" {
		s.config.Log.Warn("--discover needs the agent: " + problem)
	}
	return nil
}

func (s *Server) restoreEvents() error {
	events, err := store.Open(s.data.path(eventsFile))
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() { events.Close() })
	view := s.inventory.View()
	return s.journal.Restore(events, func(event *timeline.Event) bool {
		owner := view.Owner(event.MAC)
		return owner != nil && owner.Name == event.Machine
	})
}

// Load applies the files in Config.Load, all or none. It may be called again while the server runs.
func (s *Server) Load(ctx context.Context) error {
	files, err := manifest.ReadPaths(s.config.Load, nil)
	if err != nil {
		return fmt.Errorf("--load: %w", err)
	}
	documents, faults := manifest.Parse(files...)
	if len(faults) > 0 {
		return inventory.Invalid(faults)
	}
	result, _, err := s.inventory.Write(ctx, inventory.Write{Apply: documents})
	if err == nil {
		inventory.Log(s.config.Log, result)
	}
	return err
}

// Addresses returns where the server listens.
func (s *Server) Addresses() Addresses { return s.addresses }

// Run serves until ctx ends or a listener fails. It lets requests finish for a few seconds, stores the last
// events, and closes the server.
func (s *Server) Run(ctx context.Context) error {
	defer s.close()
	view := s.inventory.View()
	s.config.Log.Info("ready", "dhcp", s.config.DHCP, "interfaces", cmp.Or(strings.Join(s.config.Interfaces, ","), "all"),
		"tftp", orOff(s.addresses.TFTP), "http", orOff(s.addresses.HTTP), "api", orOff(s.addresses.API),
		"dataDir", s.data.folder, "machines", view.Count(api.KindMachine), "profiles", view.Count(api.KindProfile))
	group, ctx := errgroup.WithContext(ctx)
	for _, run := range s.tasks {
		group.Go(func() error { return run(ctx) })
	}
	group.Go(func() error {
		<-ctx.Done()
		close(s.stopping)
		return nil
	})
	// The journal outlives the listeners, so that it has their last events.
	journalCtx, stopJournal := context.WithCancel(context.WithoutCancel(ctx))
	var err error
	go func() {
		defer stopJournal()
		err = group.Wait()
	}()
	s.journal.Run(journalCtx)
	s.config.Log.Info("stopped")
	return err
}

func orOff(address net.Addr) string {
	if address == nil {
		return Off
	}
	return address.String()
}

func (s *Server) close() {
	for _, closeOne := range slices.Backward(s.closers) {
		closeOne()
	}
}
