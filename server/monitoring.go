package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/metrics"
	"github.com/firesteel/firesteel/server/internal/webhook"
	"github.com/firesteel/firesteel/store"
)

func (c Config) checkWebhook() error {
	if c.Webhook == "" && c.WebhookKeyFile != "" {
		return errors.New("--webhook-key-file needs --webhook")
	}
	if err := webhook.CheckURL(c.Webhook); err != nil && c.Webhook != "" {
		return fmt.Errorf("--webhook: %w", err)
	}
	return nil
}

// prepareMonitoring comes before all that it counts.
func (s *Server) prepareMonitoring(context.Context) (err error) {
	s.metrics = metrics.New()
	s.timeline.Recorded = s.metrics.Recorded
	if s.config.Webhook == "" {
		return nil
	}
	var key []byte
	if s.config.WebhookKeyFile != "" {
		if key, err = webhook.ReadKey(s.config.WebhookKeyFile); err != nil {
			return fmt.Errorf("--webhook-key-file: %w", err)
		}
	}
	s.webhook = webhook.New(s.config.Webhook, key, s.config.Log)
	s.tasks = append(s.tasks, s.webhook.Run)
	s.discovered.Listed = func(stranger *discovery.Stranger) {
		if s.config.Store.isShared() && s.leading() == nil { // each daemon comes to list it
			return
		}
		s.webhook.Send(webhook.Change{
			Machine: stranger.Machine().Name, MACs: stranger.MACs, Labels: discovery.Labels(nil, stranger.Hardware),
			To: api.PhaseDiscovered, Reason: "it asked to boot, and no machine has its MAC",
		})
	}
	return nil
}

// counted is the store of that name in the data folder, with its commits counted.
func (s *Server) counted(name string, file store.Backend) store.Backend {
	return s.metrics.Store(s.data.path(name), file)
}

func (s *Server) transitioned(t inventory.Transition) {
	if s.metrics.Moved(t); s.webhook == nil {
		return
	}
	from, reason, hardware := t.Before.Phase, t.Message, t.Hardware
	if t.Phase == api.PhaseFailed {
		reason = cmp.Or(t.Reason, reason)
	}
	for _, mac := range t.Machine.MACs {
		if from != "" {
			break
		}
		if stranger := s.discovered.Get(mac); stranger != nil {
			from, reason, hardware = api.PhaseDiscovered, "it was "+stranger.Machine().Name, stranger.Hardware
		}
	}
	if from != "" && t.Phase != "" && from != t.Phase {
		s.webhook.Send(webhook.Change{
			Machine: t.Machine.Name, MACs: t.Machine.MACs, Labels: discovery.Labels(t.Machine.Labels, hardware), From: from, To: t.Phase, Reason: reason,
		})
	}
}

// withMetrics serves /metrics, and leaves every other path to rest.
func (s *Server) withMetrics(rest http.Handler) http.Handler {
	s.metrics.Watch(metrics.Fleet{Inventory: s.inventory, Discovered: s.discovered, Explainer: s.explainer, Leases: s.leases, Webhook: s.webhook})
	scrape := s.metrics.Handler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/metrics" {
			scrape.ServeHTTP(w, r)
		} else {
			rest.ServeHTTP(w, r)
		}
	})
}
