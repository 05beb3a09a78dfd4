package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/listen"
	"github.com/firesteel/firesteel/server/internal/audit"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/matchbox/certs"
	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc"
	"github.com/firesteel/firesteel/server/internal/matchbox/web"
)

// MatchboxConfig is a Matchbox folder, and how it is served. Each field is Matchbox's flag of that name; see docs/matchbox.md.
type MatchboxConfig struct {
	DataPath    string
	AssetsPath  string
	RPCAddress  string
	CertFile    string
	KeyFile     string
	CAFile      string
	KeyRingPath string
	Passphrase  string
}

// MatchboxListener is the HTTP listener of ServeMatchbox.
type MatchboxListener struct {
	Address           string
	TLS               bool
	CertFile, KeyFile string
}

// matchbox is an open folder, with the tasks that keep it live and serve its gRPC.
type matchbox struct {
	site *web.Site
	rpc  net.Addr // nil if that is off
}

// openMatchbox gives add each task, with what closes it. flag is how the user spells the start of each setting.
func openMatchbox(ctx context.Context, config MatchboxConfig, flag func(name string) string, log *slog.Logger, add func(task, func()),
	begin func(api.AuditEntry) *audit.Act,
) (*matchbox, error) {
	live, err := folder.Open(config.DataPath, log)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag("data-path"), err)
	}
	add(live.Run, live.Close)
	if folder.CheckDirectory(filepath.Join(config.DataPath, "groups")) != nil {
		log.Warn(flag("data-path")+" has no groups/ folder, so nothing matches until it has", "folder", config.DataPath)
	}
	m := &matchbox{site: &web.Site{Folder: live, Assets: config.AssetsPath, Log: log}}
	if err := folder.CheckDirectory(config.AssetsPath); config.AssetsPath != "" && err != nil {
		return nil, fmt.Errorf("%s: %w", flag("assets-path"), err)
	}
	if config.KeyRingPath != "" {
		if m.site.Signer, err = web.NewSigner(config.KeyRingPath, config.Passphrase); err != nil {
			return nil, fmt.Errorf("%s: %w", flag("key-ring-path"), err)
		}
	}
	if config.RPCAddress == "" {
		return m, nil
	}
	service, err := rpc.New(rpc.Config{Folder: live, CertFile: config.CertFile, KeyFile: config.KeyFile, CAFile: config.CAFile, Log: log, Audit: begin})
	if err != nil {
		return nil, err
	}
	listener, err := listen.TCP(ctx, config.RPCAddress, stallLimit, flag("rpc-address")+" with another address")
	if err != nil {
		return nil, err
	}
	add(func(ctx context.Context) error { return service.Serve(ctx, listener) }, func() { listener.Close() })
	m.rpc = listener.Addr()
	return m, nil
}

// addMatchbox makes the folder a source of the daemon's decisions.
func (s *Server) addMatchbox(ctx context.Context) error {
	config := s.config.Matchbox
	if config.DataPath == "" {
		return nil
	}
	flag := func(name string) string {
		if name == "data-path" {
			name = "dir"
		}
		return "--matchbox-" + name
	}
	m, err := openMatchbox(ctx, config, flag, s.config.Log, s.add, func(entry api.AuditEntry) *audit.Act { return s.audit.Begin(entry) })
	if err != nil {
		return err
	}
	s.folder = m.site
	s.folder.Assets = cmp.Or(s.folder.Assets, filepath.Join(config.DataPath, "assets")) // which may be made later
	s.matchbox = decision.Matchbox{Groups: m.site.Folder, AnswerAll: s.config.MatchboxAnswerAll, Discover: s.config.Discover}
	s.timeline.Named = func(mac api.MAC) bool { return m.site.Folder.Names(mac.String()) }
	groups, _ := m.site.Folder.Groups()
	s.config.Log.Warn("a Matchbox group is served at every network boot, so one that installs erases its machine's disk each time; "+
		"a Machine that is adopted or protected gets none, wherever its MAC is in the request", "folder", config.DataPath, "groups", len(groups), "rpc", orOff(m.rpc))
	if s.config.MatchboxAnswerAll && s.config.DHCP != Off {
		s.config.Log.Warn("with --matchbox-answer-all, any machine on the network that tries PXE gets whichever group matches it")
	}
	return nil
}

// exposedToMatchbox warns of a machine that a write has left to a group, which may erase it.
func (s *Server) exposedToMatchbox(before, after *inventory.View, machine *api.Machine) string {
	decide := func(view *inventory.View) decision.Decision {
		return decision.Decide(view, s.discovered, machine.MACs[0], time.Now())
	}
	if was := decide(before); was.Machine != nil && !was.Holds() {
		return ""
	}
	if group := s.matchbox.Takes(decide(after), machine.MACs); group != nil {
		return fmt.Sprintf("with this it gets the Matchbox group %q at every network boot; a profile, protected: true or adopt prevents that", group.File)
	}
	return ""
}

// ServeMatchbox stands in for Matchbox until ctx ends. It opens no other port, and keeps no state of its own.
func ServeMatchbox(ctx context.Context, config MatchboxConfig, on MatchboxListener, log *slog.Logger, ready func()) error {
	var tasks []task
	var opened closers
	defer func() { opened.close() }()
	add := func(run task, closeIt func()) { tasks, opened = append(tasks, run), append(opened, closeIt) }
	m, err := openMatchbox(ctx, config, func(name string) string { return "-" + name }, log, add, nil)
	if err != nil {
		return err
	}
	var identity tls.Certificate
	if on.TLS {
		if identity, err = tls.LoadX509KeyPair(on.CertFile, on.KeyFile); err != nil {
			return fmt.Errorf("-web-ssl cannot use -web-cert-file %s with -web-key-file %s: %w", on.CertFile, on.KeyFile, err)
		}
	}
	listener, err := listen.TCP(ctx, on.Address, stallLimit, "-address with another address")
	if err != nil {
		return err
	}
	if on.TLS {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{identity}, NextProtos: []string{"h2", "http/1.1"}})
	}
	add(httpTask(listener, m.site.Handler(), bootLimits(), log), func() { listener.Close() })
	groups, _ := m.site.Folder.Groups()
	log.Info("ready", "http", listener.Addr(), "tls", on.TLS, "rpc", orOff(m.rpc), "folder", config.DataPath, "groups", len(groups))
	ready()
	group, ctx := errgroup.WithContext(ctx)
	for _, run := range tasks {
		group.Go(func() error { return run(ctx) })
	}
	return group.Wait()
}

// MakeMatchboxCertificates writes a CA, a server's files for hosts, and a client's into folder. It replaces none,
// and returns the paths that it wrote.
func MakeMatchboxCertificates(folder string, hosts []string, validFor time.Duration) ([]string, error) {
	return certs.Make(folder, hosts, validFor)
}
