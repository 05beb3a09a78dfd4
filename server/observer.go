package server

import (
	"net/netip"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

// observer keeps the timeline, the discovered machines and the driver in step with the inventory.
type observer struct{ *Server }

func (o observer) Freed(mac api.MAC) { o.timeline.Forget(mac) }

func (o observer) Edited(name string, machine *api.Machine) {
	if o.driver.Edited(name, machine); machine != nil {
		for _, mac := range machine.MACs {
			o.discovered.Forget(mac)
		}
	}
}

func (o observer) Found(mac api.MAC) *api.Hardware {
	if stranger := o.discovered.Get(mac); stranger != nil {
		return stranger.Hardware
	}
	return nil
}

func (o observer) Moved(machine *api.Machine, change lifecycle.Change) {
	if change.Message != "" {
		o.notePhase(machine, change.Message, change.Failed)
	}
	if o.driver.Wake(machine.Name); o.data.etcd != nil {
		o.releases.Prepare(machine)
	}
}

func (s *Server) notePhase(machine *api.Machine, message string, failed bool) {
	event := timeline.NewEvent(api.StepPhase, machine, machine.MACs[0], netip.Addr{}, time.Now())
	event.Message, event.Failed = message, failed
	s.timeline.Record(event)
}
