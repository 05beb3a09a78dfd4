package inventory

import (
	"cmp"
	"fmt"
	"iter"
	"net/http"
	"reflect"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// State returns the state of the machine of that name.
func (v *View) State(machine string) lifecycle.State {
	if state, ok := v.states.Get(nameKey(machine)); ok {
		return state
	}
	return lifecycle.New
}

// Busy yields each machine that the daemon has work for.
func (v *View) Busy() iter.Seq2[*api.Machine, lifecycle.State] {
	return func(yield func(*api.Machine, lifecycle.State) bool) {
		v.states.Scan(func(name string, state lifecycle.State) bool {
			return !state.Busy() || yield(machineIn(v.Get(api.KindMachine, name)), state)
		})
	}
}

// Pin returns the profile of that name as it is now, or nil.
func (v *View) Pin(name string) (*profiles.Profile, lifecycle.Pin) {
	entry := v.Get(api.KindProfile, name)
	if entry == nil {
		return nil, lifecycle.Pin{}
	}
	return entry.profile, pinOf(entry)
}

func pinOf(entry *Entry) lifecycle.Pin {
	return lifecycle.Pin{Name: entry.Resource.Metadata().Name, Revision: entry.Revision, Version: entry.Version}
}

// Pinned returns the profile that an open attempt has pinned.
func (v *View) Pinned(pin lifecycle.Pin) *profiles.Profile {
	if profile, current := v.Pin(pin.Name); current == pin {
		return profile
	}
	if entry, ok := v.retired.Get(retiredKey(pin)); ok {
		return entry.profile
	}
	return nil
}

// Draft is the view that a write is about to publish.
type Draft struct {
	*View
	moves []move
}

type move struct {
	machine *api.Machine
	lifecycle.Change
}

// Set gives machine a state, unless it has that one.
func (d *Draft) Set(machine *api.Machine, change lifecycle.Change) {
	if change.State == d.State(machine.Name) {
		return
	}
	switch change.Unstored = false; change.State {
	case lifecycle.New:
		d.states.Delete(nameKey(machine.Name))
	default:
		d.states.Set(nameKey(machine.Name), change.State)
	}
	d.moves = append(d.moves, move{machine, change})
}

// withUnstored is the view before the plan, in which the attempts that it would have moved are marked.
func (p *plan) withUnstored() *View {
	marked := p.base.draft()
	marked.version = p.base.version
	for _, m := range p.draft.moves {
		if state := marked.State(m.machine.Name); state.Work.IsAttempt() {
			state.Unstored = true
			marked.states.Set(nameKey(m.machine.Name), state)
		}
	}
	return marked
}

// checkUnused refuses to delete, unless by force, the only record that a machine is in use.
func (p *plan) checkUnused(machine *api.Machine) error {
	var use, remedy string
	switch state := p.base.State(machine.Name); {
	case machine.Protected:
		use, remedy = "it is protected", "apply it with protected: false"
	case state.Work != nil:
		use, remedy = "its "+string(state.Work.Purpose)+" is under way", "cancel that"
	case state.InService():
		use, remedy = "it may be in service", "release it"
	default:
		return nil
	}
	if !p.Force {
		return refuse(http.StatusConflict, fmt.Sprintf("machine %q was not deleted: %s; %s first, or pass --force (force=true to the API)", machine.Name, use, remedy))
	}
	p.result.Warnings = append(p.result.Warnings, api.Finding{
		Kind: api.KindMachine, Name: machine.Name, Message: "no BMC was contacted, so the machine may still be running",
	})
	return nil
}

// checkInstallers refuses, unless it is confirmed, an edit that would have an installer booted at every network boot.
func (p *plan) checkInstallers() {
	for _, e := range p.edits {
		if e.before == nil || e.after == nil || e.before.profile == nil {
			continue
		}
		before, after := e.before.profile.Spec(), e.after.profile.Spec()
		if before.Install == nil || after.Install != nil || before.Script != after.Script || !reflect.DeepEqual(before.Boot, after.Boot) {
			continue
		}
		const danger = "is dropped while the rest boots as before, so its installer would run at every network boot of %s; if that is meant, pass --yes (confirm=true to the API)"
		switch users := p.next.usersOf(after.Name); {
		case len(users) == 0, p.Confirm:
		case p.DryRun:
			p.warn(e.document, "install", danger, someOf(users))
		default:
			p.fail(e.document, "install", danger, someOf(users))
		}
	}
}

func (p *plan) warnOfExposure() {
	if p.exposed == nil {
		return
	}
	seen := map[string]bool{}
	check := func(machine *api.Machine) {
		if machine == nil || seen[machine.Name] || len(p.result.Warnings) >= manifest.MaxFindings {
			return
		}
		seen[machine.Name] = true
		if message := p.exposed(p.base, p.next, machine); message != "" {
			p.result.Warnings = append(p.result.Warnings, api.Finding{Kind: machine.Kind, Name: machine.Name, Message: message})
		}
	}
	for _, e := range p.edits {
		check(cmp.Or(machineIn(e.after), machineIn(e.before)))
	}
	for _, m := range p.draft.moves {
		check(m.machine)
	}
}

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
