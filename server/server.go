// Package server is the firesteel daemon: it wires the protocols, the inventory and the API together.
package server

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/dhcp"
	"github.com/firesteel/firesteel/server/internal/access"
	"github.com/firesteel/firesteel/server/internal/audit"
	"github.com/firesteel/firesteel/server/internal/clusters"
	"github.com/firesteel/firesteel/server/internal/control"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/driver"
	"github.com/firesteel/firesteel/server/internal/explain"
	"github.com/firesteel/firesteel/server/internal/fence"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/leases"
	"github.com/firesteel/firesteel/server/internal/matchbox/web"
	"github.com/firesteel/firesteel/server/internal/metrics"
	"github.com/firesteel/firesteel/server/internal/releases"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/server/internal/timeline"
	"github.com/firesteel/firesteel/server/internal/webhook"
)

// task serves until its context ends.
type task func(context.Context) error

// Server is a daemon whose store is open and whose ports are bound.
type Server struct {
	config     Config
	data       *dataDir
	access     *access.Keeper
	audit      *audit.Trail
	auditUnfit bool
	address    bootAddress
	lastURL    atomic.Pointer[knownURL]
	site       render.Site
	inventory  *inventory.Inventory
	timeline   *timeline.Timeline
	journal    *timeline.Journal
	discovered *discovery.List
	dhcp       *dhcp.Server
	leasing    leasing
	leases     *leases.File // nil unless the daemon gives addresses
	fence      *fence.Fence
	explainer  *explain.Explainer
	driver     *driver.Driver
	control    *control.Control
	clusters   *clusters.Keeper
	releases   *releases.Keeper
	folder     *web.Site // nil without a Matchbox folder
	matchbox   decision.Matchbox
	metrics    *metrics.Metrics
	webhook    *webhook.Sender // nil without --webhook
	addresses  Addresses
	started    time.Time
	term       atomic.Pointer[context.Context] // the last in which it led

	tasks    []task
	closers  closers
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
	s.started = time.Now().UTC().Truncate(time.Second)
	for _, step := range []task{
		s.prepareMonitoring, s.addMatchbox, s.openState, s.openAccess, s.prepareDriver, s.openHistory,
		s.finishRestore, s.probeStore, s.listen, s.followOthers, s.prepareToLead, s.loadAtStart,
	} {
		if err := step(ctx); err != nil {
			s.closers.close()
			return nil, err
		}
	}
	return s, nil
}

// Addresses returns where the server listens.
func (s *Server) Addresses() Addresses { return s.addresses }

// Run serves until ctx ends or a listener fails. It lets requests finish for a few seconds, stores the last
// events, and closes the server.
func (s *Server) Run(ctx context.Context) error {
	defer s.closers.close()
	view := s.inventory.View()
	s.config.Log.Info("ready", "dhcp", s.config.DHCP, "interfaces", cmp.Or(strings.Join(s.config.Interfaces, ","), "all"),
		"tftp", orOff(s.addresses.TFTP), "http", orOff(s.addresses.HTTP), "api", orOff(s.addresses.API),
		"dataDir", s.data.folder, "store", s.data.kind(), "machines", view.Count(api.KindMachine), "profiles", view.Count(api.KindProfile))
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

// closers undoes what was opened, the last first.
type closers []func()

func (c closers) close() {
	for _, closeOne := range slices.Backward(c) {
		closeOne()
	}
}
