package boothttp

import (
	"errors"
	"time"

	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// errUnconfirmed leaves the cause to the log, since anyone may read it.
var errUnconfirmed = errors.New("this daemon cannot use etcd, so it serves no installer and takes no report")

// confirm decides anew on the latest view, where that of a daemon among several will not do: for an attempt, and for a
// ticket that another may just have made.
func (h *routes) confirm(t *target, hasTicket bool) {
	if !hasTicket && !t.decision.NeedsConfirming() {
		return
	}
	if h.CutOff() || h.Inventory.Sync(t.request.Context()) != nil {
		t.decision, t.unconfirmed = t.decision.Unconfirmed(), true
		return
	}
	t.view = h.Inventory.View()
	t.decision = decision.Decide(t.view, h.Discovered, t.mac, time.Now())
}

// countTry stores a try before its script is sent, where the installer would not ask before it writes. Otherwise
// a daemon that is lost just then would leave another to give the same try again.
func (h *routes) countTry(t *target) error {
	if !h.Inventory.IsShared() || !t.own || !t.decision.NeedsConfirming() || !t.decision.State.Work.OwnBoot {
		return nil
	}
	return h.Inventory.Move(t.request.Context(), t.machine.Name, func(state lifecycle.State) (lifecycle.Change, error) {
		if now := time.Now(); state.Work.Holds(t.decision.Ticket) && state.Work.HasTry(now) {
			return state.Scripted(now), nil
		}
		return lifecycle.Change{}, lifecycle.ErrOver
	})
}
