package server

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/server/internal/audit"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

// Load applies the files in Config.Load, all or none. It may be called again while the server runs.
func (s *Server) Load(ctx context.Context) error { return s.load(ctx, nil) }

// load refuses to undo an edit that was made after since, unless that is nil.
func (s *Server) load(ctx context.Context, since *inventory.View) error {
	files, err := manifest.ReadPaths(s.config.Load, nil)
	if err != nil {
		return fmt.Errorf("--load: %w", err)
	}
	documents, faults := manifest.Parse(files...)
	if len(faults) > 0 {
		return inventory.Invalid(faults)
	}
	act := s.audit.Begin(api.AuditEntry{Who: daemonActor, Action: "load", Request: "--load " + strings.Join(s.config.Load, ",")})
	ctx = inventory.WithWitness(ctx, func(touched ...api.Touched) error {
		if len(touched) == 0 { // as at most starts
			return nil
		}
		return act.Announce(touched...)
	})
	unedited := func(view *inventory.View) error {
		for _, document := range documents {
			if meta := document.Resource.Metadata(); since != nil && view.Get(meta.Kind, meta.Name) != since.Get(meta.Kind, meta.Name) {
				return fmt.Errorf("the %s %q was edited meanwhile; SIGHUP applies the files over that", meta.Kind.Singular(), meta.Name)
			}
		}
		return nil
	}
	result, err := s.control.Load(ctx, inventory.Write{Apply: documents, Require: unedited, Offline: true}) // a start must not wait for the internet
	endOwn(act, err)
	if err == nil {
		inventory.Log(s.config.Log, result)
	}
	return err
}

// loadAtStart lets a daemon whose disk is full serve what is stored, and applies the files once it can.
func (s *Server) loadAtStart(ctx context.Context) error {
	unstored := func(err error) bool {
		return errors.Is(err, inventory.ErrUnstored) || errors.Is(err, audit.ErrUnwritable)
	}
	err, atStart := s.Load(ctx), s.inventory.View()
	if !unstored(err) || s.auditUnfit { // which no wait mends
		return err
	}
	s.config.Log.Error("the --load files cannot be stored; what was stored before is served, and it is tried again", "error", err)
	s.tasks = append(s.tasks, func(ctx context.Context) error {
		for pause := time.Second; unstored(err) && wait.For(ctx, pause); pause = min(2*pause, 15*time.Second) {
			if err = s.load(ctx, atStart); err != nil && !unstored(err) {
				s.config.Log.Error("the --load files were refused, and the last good state is served", "error", err)
			}
		}
		return nil
	})
	return nil
}
