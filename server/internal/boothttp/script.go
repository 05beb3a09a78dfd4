package boothttp

import (
	"errors"
	"net/http"
	"reflect"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

// script is what is cached of one.
type script struct {
	text string
	plan *render.Plan
}

// shared has the machines of a rack, which mostly boot the same, keep one plan.
func (h *routes) shared(plan render.Plan) *render.Plan {
	if last := h.lastPlan.Load(); reflect.DeepEqual(last, &plan) {
		return last
	}
	h.lastPlan.Store(&plan)
	return &plan
}

func (h *routes) ipxeScript(w http.ResponseWriter, r *http.Request) {
	if t, ok := h.resolve(w, r, ipxeAgent); ok {
		h.script(w, &t, render.IPXE)
	}
}

func (h *routes) grubConfig(w http.ResponseWriter, r *http.Request) {
	if t, ok := h.resolve(w, r, grubAgent, firmwareAgent); ok {
		h.script(w, &t, render.GRUB)
	}
}

func (h *routes) script(w http.ResponseWriter, t *target, loader render.Loader) {
	if t.own {
		h.Timeline.Sighted(t.address(), t.mac)
	}
	if t.decision.Action == api.ActionLocal {
		event := t.event(api.StepScript, "boot from the local disk", false)
		if t.unconfirmed {
			event.Message, event.Failed = "it was sent to its disk: "+errUnconfirmed.Error(), true
		}
		h.serveScript(w, t, loader.LocalScript(t.machine), event)
		return
	}
	if h.holdBack(w, t, loader) {
		return
	}
	build := func() (script, error) {
		built, err := render.BootScript(t.decision.Profile, t.input, loader)
		return script{strings.Clone(built.Text), h.shared(built.Plan)}, err // without the builder's spare room
	}
	var script script
	var err error
	if t.machine == nil { // a flood of unknown MACs must not empty the cache
		script, err = build()
	} else {
		key := t.key()
		key.Loader = loader
		script, err = h.scripts.Get(t.request.Context(), key, build)
	}
	if h.overtaken(t) {
		if again, ok := h.resolve(w, t.request); ok {
			again.own = t.own
			h.script(w, &again, loader)
		}
		return
	}
	if err != nil {
		t.refuse(w, api.StepScript, err)
		return
	}
	if err := h.countTry(t); err != nil {
		t.decision, t.unconfirmed = t.decision.Unconfirmed(), !errors.Is(err, lifecycle.ErrOver)
		h.script(w, t, loader)
		return
	}
	event := t.event(api.StepScript, "boot the profile "+t.decision.Profile.Spec().Name, false)
	if t.decision.Profile == profiles.Agent {
		event.Message = "boot the agent"
	} else if t.decision.Action == api.ActionLive {
		_, pin := t.view.Pin(t.view.ProfileName(t.machine))
		event.Profile, event.Revision = pin.Name, pin.Revision
	}
	event.Plan, event.Loader = script.plan, loader
	h.serveScript(w, t, script.text, event)
}

// serveScript counts no try for a transfer by TFTP that never began.
func (h *routes) serveScript(w http.ResponseWriter, t *target, script string, event *timeline.Event) {
	if !reply(w, plainText, script) {
		event = t.event(api.StepScript, "it asked for its script and took none of it; a firewall may drop the replies", true)
	} else if t.own {
		h.Scripted(t.mac, t.decision)
	}
	t.record(event)
}
