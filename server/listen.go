package server

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/dhcp"
	"github.com/firesteel/firesteel/internal/listen"
	"github.com/firesteel/firesteel/server/internal/boothttp"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/listing"
	"github.com/firesteel/firesteel/server/internal/netboot"
	"github.com/firesteel/firesteel/server/internal/rest"
	"github.com/firesteel/firesteel/server/internal/routeradv"
	"github.com/firesteel/firesteel/server/internal/timeline"
	"github.com/firesteel/firesteel/server/internal/webui"
	"github.com/firesteel/firesteel/tftp"
)

// listen binds each listener that is not off, and adds its task.
func (s *Server) listen(ctx context.Context) error {
	s.address.advertised, _ = s.config.advertised()
	s.address.interfaces = s.config.Interfaces
	firmware := &netboot.Handlers{
		Inventory: s.inventory, Timeline: s.timeline, Loaders: s.site.Loaders, Log: s.config.Log,
		Discovered: s.discovered, Matchbox: s.matchbox, URL: s.bootURL, Offered: func(dhcp.Request) {}, Asked: s.driver.Asked,
		CutOff: func() bool { return s.cutOff() != nil },
	}
	if err := s.listenDHCP(ctx, firmware); err != nil {
		return err
	}
	responder := s.listenForSolicitations(ctx)
	boot := boothttp.Config{
		Inventory: s.inventory, Timeline: s.timeline, Site: s.site, Discovered: s.discovered, Matchbox: s.matchbox, Folder: s.folder, URL: s.bootURL, Releases: s.releases,
		Loaders: firmware, CutOff: firmware.CutOff,
		Scripted: func(mac api.MAC, d decision.Decision) {
			if responder != nil {
				responder.Done(mac)
			}
			s.driver.Scripted(d)
		},
	}
	if responder != nil {
		firmware.Offered = func(request dhcp.Request) {
			if request.Stage == dhcp.Discover && !request.Relay.IsValid() {
				responder.Offered(request.MAC, request.Interface.Index, request.Transaction)
			}
		}
	}
	s.logBootNetworks()
	routes := boothttp.New(boot)
	if err := s.listenTFTP(ctx, firmware, routes); err != nil {
		return err
	}
	if err := s.listenBootHTTP(ctx, s.fence.Around(routes)); err != nil {
		return err
	}
	return s.listenAPI(ctx)
}

type knownURL struct {
	local netip.Addr
	url   string
}

// bootURL gives most requests one string, which the cached renderings then share.
func (s *Server) bootURL(local netip.Addr) string {
	last := s.lastURL.Load()
	if last == nil || last.local != local {
		last = &knownURL{local, s.address.urlFor(local)}
		s.lastURL.Store(last)
	}
	return last.url
}

func (s *Server) add(run task, closeIt func()) {
	s.tasks, s.closers = append(s.tasks, run), append(s.closers, closeIt)
}

// listenForSolicitations returns nil where solicitations are not answered. Machines then boot more slowly.
func (s *Server) listenForSolicitations(ctx context.Context) *routeradv.Responder {
	if s.config.DHCP == Off || s.config.RouterAdvert == Off {
		return nil
	}
	responder, err := routeradv.Listen(ctx, routeradv.Config{Interfaces: s.config.Interfaces, Log: s.config.Log,
		Answered: func(mac api.MAC, offered time.Time) {
			if machine := s.inventory.View().Owner(mac); machine != nil || s.timeline.Named(mac) {
				event := timeline.NewEvent(api.StepRouter, machine, mac, netip.Addr{}, offered)
				event.Message = "ended iPXE's wait for an IPv6 router"
				s.timeline.Record(event)
			}
		},
	})
	if err != nil {
		if errors.Is(err, fs.ErrPermission) {
			err = errors.New("the daemon lacks CAP_NET_RAW")
		}
		s.config.Log.Warn("cannot answer router solicitations, so iPXE may wait 16 s for an IPv6 router; --router-advert off silences this", "error", err)
		return nil
	}
	s.add(responder.Run, responder.Close)
	return responder
}

func (s *Server) listenTFTP(ctx context.Context, firmware *netboot.Handlers, routes http.Handler) error {
	if s.config.TFTP == Off {
		return nil
	}
	server, err := tftp.Listen(ctx, tftp.Config{
		Address: s.config.TFTP, MaxBlockSize: s.config.TFTPBlockSize, SinglePort: s.config.TFTPSinglePort, Admit: s.fence.AdmitTFTP,
		Favour: firmware.Expects,
		Open: func(request tftp.Request) (io.ReadSeekCloser, error) {
			if s.isForRoutes(request) {
				return boothttp.OpenByTFTP(routes, request)
			}
			return firmware.OpenLoader(request)
		},
		Done: func(transfer tftp.Transfer) {
			if !s.isForRoutes(transfer.Request) { // the routes record their own
				firmware.LoaderDone(transfer)
			}
		},
	})
	if err != nil {
		return err
	}
	s.add(server.Run, server.Close)
	s.addresses.TFTP = server.Addr()
	for _, kind := range []api.Firmware{api.BIOS, api.UEFI, api.UEFIARM64} {
		level, name := slog.LevelWarn, s.site.Loaders.Default(kind)
		if kind == api.UEFIARM64 { // few distributions have one, and most sites need none
			level = slog.LevelInfo
		}
		if err := s.site.Loaders.Check(name); err != nil {
			s.config.Log.Log(ctx, level, err.Error(), "firmware", kind)
		} else if caveat := s.site.Loaders.Caveat(name); caveat != "" {
			s.config.Log.Log(ctx, level, caveat, "firmware", kind)
		}
	}
	return nil
}

// isForRoutes reports whether the boot routes answer a request by TFTP. They do so only at an address where they
// answer by HTTP, and a file in loaders/ comes first.
func (s *Server) isForRoutes(request tftp.Request) bool {
	if bound := s.address.boundAddress(); !boothttp.ForGRUB(request.Name) || s.config.HTTP == Off || (bound.IsValid() && bound != request.Local) {
		return false
	}
	file, err := s.site.Loaders.Open(request.Name)
	if err == nil {
		file.Close()
	}
	return err != nil
}

func (s *Server) listenBootHTTP(ctx context.Context, routes http.Handler) error {
	if s.config.HTTP == Off {
		return nil
	}
	listener, err := listen.TCP(ctx, s.config.HTTP, stallLimit, "--http with another address, or off")
	if err != nil {
		return err
	}
	s.add(httpTask(listener, routes, bootLimits(), s.config.Log), func() { listener.Close() })
	s.addresses.HTTP, s.address.listening = listener.Addr(), listener.Addr().(*net.TCPAddr).AddrPort()
	if s.config.DHCP != Off && s.config.Advertise == "" && s.address.boundAddress().IsLoopback() {
		s.config.Log.Warn("--http is on loopback, where machines cannot reach it")
	}
	return nil
}

func (s *Server) listenAPI(ctx context.Context) error {
	if s.config.API == Off {
		return s.unpublish()
	}
	listener, err := listen.TCP(ctx, s.config.API, stallLimit, "--api with another address, or off")
	if err == nil {
		listener, err = s.secureAPI(listener)
	}
	if err != nil {
		return err
	}
	config := rest.Config{
		Inventory: s.inventory, Timeline: s.timeline, Site: s.site, Access: s.access, Audit: s.audit,
		Backup: s.data.backup, BackedUp: s.metrics.BackedUp, Stopping: s.stopping, Unready: s.unready, Log: s.config.Log,
		Explainer: s.explainer, Discovered: s.discovered, Driver: s.driver, Releases: s.releases,
		DHCP: s.config.DHCP, Control: s.control, Clusters: s.clusters, SetPower: s.setPower, Daemons: s.daemons,
		Lister: &listing.Lister{Inventory: s.inventory, Discovered: s.discovered, Explainer: s.explainer, Clusters: s.clusters, Driver: s.driver},
	}
	if s.leases != nil {
		config.Leases, config.EndLease = s.leases.List, s.endLease
	}
	page := webui.New(webui.Config{API: s.withMetrics(rest.New(config)), Access: s.access, Lister: config.Lister, Log: s.config.Log})
	s.add(httpTask(listener, s.upToDate(page), apiLimits(), s.config.Log), func() { listener.Close() })
	s.addresses.API = listener.Addr()
	return nil
}
