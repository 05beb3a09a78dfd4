package inventory

import (
	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// Transition is a stored change of a machine's state. The state of a machine that does not exist, before it is
// applied or after it is deleted, has no phase.
type Transition struct {
	Machine *api.Machine
	Before  lifecycle.State
	lifecycle.Change
}

func (p *plan) tellTransitions(tell func(Transition)) {
	for _, e := range p.edits {
		switch before, after := machineIn(e.before), machineIn(e.after); {
		case before == nil && after != nil:
			tell(Transition{Machine: after, Change: lifecycle.Change{State: lifecycle.New}})
		case before != nil && after == nil:
			tell(Transition{Machine: before, Before: p.base.State(before.Name)})
		}
	}
	for _, m := range p.draft.moves {
		if p.next.Get(api.KindMachine, m.machine.Name) != nil {
			tell(Transition{m.machine, m.before, m.Change})
		}
	}
}

// tellDifferences is for a write that failed, and turned out to be stored. What it said of its changes is lost.
func tellDifferences(before, after *View, tell func(Transition)) {
	for machine := range after.Machines() {
		if was, is := before.State(machine.Name), after.State(machine.Name); was != is {
			tell(Transition{machine, was, lifecycle.Change{State: is, Failed: is.Phase == api.PhaseFailed && was.Phase != is.Phase}})
		}
	}
}
