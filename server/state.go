package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc"
	"github.com/firesteel/firesteel/internal/catalogue"
	"github.com/firesteel/firesteel/internal/loaderset"
	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/server/internal/audit"
	"github.com/firesteel/firesteel/server/internal/clusters"
	"github.com/firesteel/firesteel/server/internal/control"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/driver"
	"github.com/firesteel/firesteel/server/internal/explain"
	"github.com/firesteel/firesteel/server/internal/fence"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/kube"
	"github.com/firesteel/firesteel/server/internal/oscache"
	"github.com/firesteel/firesteel/server/internal/pki"
	"github.com/firesteel/firesteel/server/internal/pools"
	"github.com/firesteel/firesteel/server/internal/releases"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

func (s *Server) openState(ctx context.Context) (err error) {
	if s.data, err = openDataDir(ctx, s.config); err != nil {
		return err
	}
	s.closers = append(s.closers, s.data.close)
	chosen, _ := ipxe.ParseDefaults(s.config.Loaders)
	s.site = render.Site{
		Assets:  s.data.path(assetsFolder),
		Loaders: ipxe.NewLoaders(s.data.path(loadersFolder), chosen),
		URL:     func() string { return s.address.likelyURL() },
	}
	s.site.Unfit = func(name string) string { return loaderset.Unfit(s.site.Loaders, name) }
	if s.data.etcd != nil {
		s.site.Daemons = s.data.etcd.LastDaemons
	}
	if err := s.openCache(); err != nil {
		return err
	}
	config := inventory.Config{Backend: s.counted(inventoryFile, s.data.store), Sealer: s.data.sealer, Observer: observer{s}, Catalogue: s.releases.Catalogue, Current: s.releases.Current}
	if s.folder != nil {
		s.site.MoreAssets, config.Exposed = s.folder.Assets, s.exposedToMatchbox
	}
	config.Site, config.InRange, config.Transitioned = s.site, s.config.inRange, s.transitioned
	config.Holder = func(address netip.Addr) (api.MAC, bool) { return s.leases.Holder(address) }
	if config.Unleased, err = s.config.whyUnleased(); err != nil {
		return err
	}
	s.inventory, err = inventory.Open(config)
	if errors.Is(err, inventory.ErrWrongKey) {
		return fmt.Errorf("%s %w; restore the one that belongs to %s", s.data.path(keyFile), err, inventoryFile)
	} else if err != nil {
		return fmt.Errorf("%s: %w", s.data.place(inventoryFile), err)
	}
	s.releases.Inventory = s.inventory
	return nil
}

// openHistory may take in other daemons' writes, so all that the observer tells must be there.
func (s *Server) openHistory(context.Context) error {
	s.journal = timeline.NewJournal(s.timeline, s.config.Log)
	s.journal.CatchUp = func() error { return s.inventory.Sync(context.Background()) }
	if s.data.etcd != nil {
		return errors.Join(s.restoreEvents(), s.restoreDiscovered())
	}
	if err := s.restoreEvents(); err != nil {
		// History is not worth a data centre that cannot boot.
		s.config.Log.Error("events will not outlast this run; to start a new history, delete "+s.data.path(eventsFile), "error", err)
	}
	if err := s.restoreDiscovered(); err != nil {
		s.config.Log.Error("discovered machines will not outlast this run; to start a new list, delete "+s.data.path(discoveredFile), "error", err)
	}
	return nil
}

func (s *Server) openCache() error {
	systems, err := catalogue.Load(s.data.path(catalogueFolder), s.config.OSMirrors)
	if err != nil {
		return err
	}
	cache, err := oscache.Open(oscache.Config{Folder: s.data.path(cacheFolder), Catalogue: systems, Log: s.config.Log})
	if err != nil {
		return err
	}
	s.releases = releases.New(systems, cache, s.config.Log)
	s.closers = append(s.closers, s.releases.Close)
	return nil
}

func (s *Server) restoreDiscovered() error {
	file, err := s.data.open(discoveredFile)
	if err != nil {
		return err
	}
	keeper, err := discovery.Restore(s.discovered, s.counted(discoveredFile, file), func(stranger *discovery.Stranger) bool {
		return !slices.ContainsFunc(stranger.MACs, func(mac api.MAC) bool { return s.inventory.View().Owner(mac) != nil })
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
	s.clusters = clusters.New(clusters.Config{
		Inventory: s.inventory, Cache: s.releases.Cache, Log: s.config.Log,
		Connect: func(d api.Distribution, server string, keys *pki.Keys) (clusters.API, error) {
			return kube.New(d, server, keys)
		},
		Note: func(machine *api.Machine, message string) { s.notePhase(machine, message, false) },
	})
	s.fence = &fence.Fence{Networks: s.config.BootNetworks, Inventory: s.inventory, Timeline: s.timeline, Log: s.config.Log}
	s.explainer = &explain.Explainer{
		Fence: s.fence, CutOff: s.cutOff, DHCPObstacle: func() string { return s.dhcpObstacle().detail },
		Timeline: s.timeline, Site: s.site, Discovered: s.discovered, Matchbox: s.matchbox, Folder: s.folder, URL: s.bootURL, Interfaces: s.config.Interfaces,
		Releases: s.releases, Clusters: s.clusters, DHCPOff: s.config.DHCP == Off, TFTPOff: s.config.TFTP == Off, HTTPOff: s.config.HTTP == Off,
	}
	s.driver = driver.New(driver.Config{
		Inventory: s.inventory, Timeline: s.timeline, LastBoot: s.explainer.LastBoot, Drain: s.clusters.Drain, Log: s.config.Log,
		BMCs: s.metrics.BMCs(bmc.New(bmc.Config{HooksDir: hooks, Interfaces: s.config.Interfaces})),
		Fetch: func(ctx context.Context, machine *api.Machine) error {
			return s.releases.Fetch(ctx, machine, func(message string) { s.notePhase(machine, message, false) })
		},
	})
	s.control = &control.Control{Inventory: s.inventory, Discovered: s.discovered, Site: s.site, Fingerprint: s.driver.Fingerprint, Ask: s.releases.Cache.Ask}
	s.tasks = append(s.tasks, s.driver.Run, s.clusters.Run)
	if problem := s.site.AgentProblem(); s.config.Discover && problem != "" {
		s.config.Log.Warn("--discover needs the agent: " + problem)
	}
	return nil
}

// finishRestore is the start's part of a restore into the data folder.
func (s *Server) finishRestore(ctx context.Context) error {
	if !s.data.has(restoredFile) || s.data.etcd != nil {
		return nil
	}
	if err := endRestoredWork(ctx, s.inventory, s.audit); err != nil {
		return err
	}
	s.config.Log.Info("started from a backup: open attempts are ended, rollouts are halted, and claims are paused until `firesteel claims resume`")
	return os.Remove(s.data.path(restoredFile))
}

// endRestoredWork keeps a backup from erasing, long after, a machine that was being installed when it was made.
// It goes ahead even if the trail fails.
func endRestoredWork(ctx context.Context, restored *inventory.Inventory, trail *audit.Trail) error {
	busy, act := restored.View().Busy(), trail.Begin(api.AuditEntry{Who: daemonActor, Action: "restore"})
	ctx = inventory.WithWitness(ctx, func(touched ...api.Touched) error {
		_ = act.Announce(touched...) // which logs its failure
		return nil
	})
	_, _, err := restored.Write(ctx, inventory.Write{Move: func(draft *inventory.Draft) error {
		for machine, state := range busy {
			draft.Set(machine, state.Restored(time.Now()))
		}
		pools.Restored(draft)
		return nil
	}})
	endOwn(act, err)
	return err
}

// probeStore keeps installers back for as long as the disk takes no write.
func (s *Server) probeStore(ctx context.Context) error {
	if err := s.inventory.Probe(ctx); err != nil {
		s.config.Log.Error("the open attempts get no installer until the store takes writes", "error", err)
		s.tasks = append(s.tasks, func(ctx context.Context) error {
			for err != nil && wait.For(ctx, 2*time.Second) {
				err = s.inventory.Probe(ctx)
			}
			return nil
		})
	}
	return nil
}

func (s *Server) restoreEvents() error {
	events, err := s.data.open(eventsFile)
	if err != nil {
		return err
	}
	return s.journal.Restore(s.counted(eventsFile, events), func(mac api.MAC, machine string) bool {
		owner := s.inventory.View().Owner(mac)
		return (owner != nil && owner.Name == machine) || (machine == "" && s.timeline.Named(mac))
	})
}
