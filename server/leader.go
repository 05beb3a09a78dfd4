package server

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/version"
	"github.com/firesteel/firesteel/internal/wait"
)

// prepareToLead has a daemon on its own lead for as long as it runs, and one of several in the terms that it wins.
func (s *Server) prepareToLead(context.Context) error {
	s.metrics.Standing(func() bool { return s.leading() != nil }, func() bool { return s.cutOff() == nil }, func() int {
		if s.data.etcd == nil {
			return 1
		}
		return len(s.data.etcd.LastDaemons())
	})
	s.tasks = append(s.tasks, func(ctx context.Context) error {
		if s.data.etcd == nil {
			s.beginTerm(ctx)
			return nil
		}
		s.data.etcd.Campaign(ctx, s.describe, func(term context.Context) {
			s.config.Log.Info("this daemon leads")
			if s.lead(term); ctx.Err() == nil {
				s.config.Log.Warn("this daemon no longer leads, since etcd did not hear from it in time")
			}
		})
		return nil
	})
	return nil
}

func (s *Server) beginTerm(term context.Context) {
	s.term.Store(&term)
	s.driver.Lead(term)
	s.clusters.Lead(term)
}

// leading returns the term that runs, as far as the daemon knows, or nil.
func (s *Server) leading() context.Context {
	if term := s.term.Load(); term != nil && (*term).Err() == nil {
		return *term
	}
	return nil
}

// lead returns once the term has ended.
func (s *Server) lead(term context.Context) {
	var duties sync.WaitGroup
	defer duties.Wait()
	if !caughtUp(term, s.inventory.Sync) {
		return
	}
	if s.beginTerm(term); s.leases != nil {
		duties.Go(func() { s.giveLeases(term) })
	}
	duties.Go(func() { s.journal.Lead(term) })
	s.data.etcd.RunErrands(term, s.runErrand)
}

// caughtUp is false if the term ends first.
func caughtUp(term context.Context, catchUp func(context.Context) error) bool {
	for catchUp(term) != nil {
		if !wait.For(term, 200*time.Millisecond) {
			return false
		}
	}
	return true
}

// giveLeases starts from all that earlier leaders have stored. What its pools save is committed in this term or never.
func (s *Server) giveLeases(term context.Context) {
	if !caughtUp(term, s.leases.Copy().Sync) {
		return
	}
	s.setLeasing(true)
	writing, stop := context.WithCancel(context.WithoutCancel(term))
	context.AfterFunc(term, func() {
		s.setLeasing(false)
		stop()
	})
	_ = s.leases.Run(writing) // it has no error
}

func (s *Server) describe() api.Daemon {
	self := api.Daemon{Version: version.String(), Started: s.started}
	if self.Host, _ = os.Hostname(); s.config.HTTP != Off {
		self.BootURL = s.address.likelyURL()
	}
	return self
}

func (s *Server) daemons(ctx context.Context) ([]api.Daemon, error) {
	if s.data.etcd != nil {
		return s.data.etcd.Daemons(ctx)
	}
	self := s.describe()
	self.Leader = true
	return []api.Daemon{self}, nil
}
