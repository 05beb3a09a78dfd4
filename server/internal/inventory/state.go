package inventory

import (
	"iter"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/pki"
)

// State returns the state of the machine of that name.
func (v *View) State(machine string) lifecycle.State {
	if state, ok := v.states.Get(nameKey(machine)); ok {
		return state
	}
	return lifecycle.New
}

// Arch is a machine's architecture by its firmware or else its hardware, and amd64 where neither is known.
func (v *View) Arch(machine *api.Machine) api.Arch {
	hardware := v.State(machine.Name).Hardware
	if machine.Firmware == api.UEFIARM64 || (machine.Firmware == "" && hardware != nil && hardware.Arch == api.ARM64) {
		return api.ARM64
	}
	return api.AMD64
}

// Busy yields each machine that the daemon has work for.
func (v *View) Busy() iter.Seq2[*api.Machine, lifecycle.State] {
	return func(yield func(*api.Machine, lifecycle.State) bool) {
		v.states.Scan(func(name string, state lifecycle.State) bool {
			return !state.Busy() || yield(machineIn(v.Get(api.KindMachine, name)), state)
		})
	}
}

// States yields the state of each machine that has any other than lifecycle.New.
func (v *View) States() iter.Seq[lifecycle.State] {
	return func(yield func(lifecycle.State) bool) {
		v.states.Scan(func(_ string, state lifecycle.State) bool { return yield(state) })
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

// Draft is the view that a write is about to publish.
type Draft struct {
	*View
	Base  *View // as it was before the write
	moves []move
	// These are the further records to store, by key. nil deletes one.
	rows       map[string][]byte
	newKeys    map[string]*pki.Keys
	newConfigs map[string]*OwnerConfigs
}

func newDraft(base, view *View) *Draft {
	return &Draft{View: view, Base: base, rows: map[string][]byte{}, newKeys: map[string]*pki.Keys{}, newConfigs: map[string]*OwnerConfigs{}}
}

type move struct {
	machine *api.Machine
	before  lifecycle.State
	lifecycle.Change
}

// Set gives machine a state, unless it has that one.
func (d *Draft) Set(machine *api.Machine, change lifecycle.Change) {
	before := d.State(machine.Name)
	if change.State == before {
		return
	}
	change.Unstored = false
	if before.Member.Owner != "" && change.Member.Owner == "" {
		d.SetConfigs(machine.Name, nil)
	}
	d.followFounder(machine, change.State)
	d.setState(nameKey(machine.Name), change.State)
	d.moves = append(d.moves, move{machine, before, change})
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
