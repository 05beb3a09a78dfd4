package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/firesteel/firesteel/server/internal/synced"
)

// followOthers keeps the memory up with what other daemons commit. The timeline and the discovered machines see to that themselves.
func (s *Server) followOthers(context.Context) error {
	if s.data.etcd == nil {
		return nil
	}
	s.tasks = append(s.tasks, s.data.etcd.KeepProbing, s.inventory.Follow, s.access.Copy().Follow, s.audit.Copy().Follow, func(context.Context) error {
		for machine := range s.inventory.View().Busy() {
			s.releases.Prepare(machine)
		}
		return nil
	})
	if s.leases != nil {
		s.tasks = append(s.tasks, s.leases.Copy().Follow)
	}
	return nil
}

// cutOff says why the daemon has to do without etcd, or is nil.
func (s *Server) cutOff() error {
	if s.data.etcd == nil {
		return nil
	}
	return cmp.Or(s.data.etcd.Err(), s.data.etcd.Refusal(), s.inventory.Stuck())
}

// unready is for /readyz, which anyone may ask.
func (s *Server) unready() string {
	if s.cutOff() != nil {
		return "etcd is unreachable or takes no write, so this daemon serves only diskless and local boots, from its last view; the log says why"
	}
	return s.dhcpObstacle().brief
}

const (
	staleHeader  = "Firesteel-Stale"
	readPatience = 5 * time.Second
)

// upToDate lets a client read at one daemon what it has just written at another. Without etcd, the last view is served.
func (s *Server) upToDate(next http.Handler) http.Handler {
	if s.data.etcd == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if slices.Contains([]string{"/healthz", "/readyz", "/metrics"}, r.URL.Path) {
			next.ServeHTTP(w, r)
			return
		}
		copies := []*synced.Copy{s.access.Copy()}
		if strings.HasPrefix(r.URL.Path, "/api/v1/audit") {
			copies = append(copies, s.audit.Copy())
		} else if strings.HasPrefix(r.URL.Path, "/api/v1/leases") && s.leases != nil {
			copies = append(copies, s.leases.Copy())
		}
		ctx, cancel := context.WithTimeout(r.Context(), readPatience)
		defer cancel()
		err := s.inventory.Sync(ctx)
		for i := 0; err == nil && i < len(copies); i++ {
			err = copies[i].Sync(ctx)
		}
		if err != nil {
			w.Header().Set(staleHeader, "etcd cannot be read, so this is the daemon's last view")
		}
		next.ServeHTTP(w, r)
	})
}
