package inventory

import (
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// followEdits brings states and pins in line with the edited resources.
func (p *plan) followEdits(now time.Time) {
	var replaced []edit
	for _, e := range p.edits {
		switch before, after := machineIn(e.before), machineIn(e.after); {
		case e.before != nil && e.before.profile != nil:
			replaced = append(replaced, e)
		case before != nil && after == nil:
			p.draft.Set(before, lifecycle.Change{State: lifecycle.New})
		case after != nil:
			p.followMachine(e, after, now)
		}
	}
	if len(replaced) > 0 {
		p.retire(replaced)
	}
}

func (p *plan) followMachine(e edit, machine *api.Machine, now time.Time) {
	change := lifecycle.Change{State: p.draft.State(machine.Name)}
	switch w := change.Work; {
	case machine.Protected && w != nil:
		change = change.Cancel("the machine was protected", now)
		p.warn(e.document, "protected", "this cancels the work under way (%s)", w.Goal)
	case w == nil:
	case addressOf(machine) != addressOf(machineIn(e.before)):
		change = change.Rewired(machine.BMC)
		fallthrough
	default:
		if !w.Pins(machine) {
			p.warn(e.document, "", "this does not reach the open attempt (%s); for that, cancel and start again", w.Goal)
		}
	}
	if before := machineIn(e.before); before != nil && before.Protected && !machine.Protected {
		p.warn(e.document, "protected", "with this it is no longer protected")
	}
	change.PointAtDisk = change.PointAtDisk && !machine.Protected
	for _, mac := range machine.MACs {
		if hardware := p.found(mac); hardware != nil && p.base.Owner(mac) == nil {
			change.Hardware = hardware
			break
		}
	}
	p.draft.Set(machine, change)
}

// retire keeps the replaced profiles that an attempt has pinned, and drops those that none pins any more.
func (p *plan) retire(replaced []edit) {
	pinned := map[string]bool{}
	for _, state := range p.next.Busy() {
		if state.Work != nil {
			pinned[retiredKey(state.Work.Profile)] = true
		}
	}
	p.retirements = map[string]*Entry{}
	for _, key := range p.base.retired.Keys() {
		if !pinned[key] {
			p.retirements[key] = nil
			p.next.retired.Delete(key)
		}
	}
	for _, e := range replaced {
		if key := retiredKey(pinOf(e.before)); pinned[key] {
			p.retirements[key] = e.before
			if p.next.retired.Set(key, e.before); e.document != nil {
				p.warn(e.document, "", "the attempts that are open keep revision %d; to change that, cancel them and start again", e.before.Revision)
			}
		}
	}
}
