package inventory

import (
	"context"

	"github.com/firesteel/firesteel/server/internal/synced"
)

// Probe makes sure that the open attempts can be stored, with a commit that changes nothing. That an earlier run could
// not store one is itself not stored, and its installer may have run. So until a probe succeeds, none is served.
// Among several daemons, a try is stored before it is served.
func (i *Inventory) Probe(ctx context.Context) error {
	if i.IsShared() {
		return nil
	}
	i.writing.Lock()
	defer i.writing.Unlock()
	if err := i.copy.CatchUp(ctx); err != nil {
		return err
	}
	base := i.View()
	next, attempts := base.draft(), false
	for machine, state := range base.Busy() {
		if state.Work.IsAttempt() && (!state.Unstored || i.probed[nameKey(machine.Name)]) {
			attempts, i.probed[nameKey(machine.Name)] = true, true
		}
	}
	if !attempts {
		return nil
	}
	mark := func(unstored bool) {
		for name := range i.probed {
			if state := next.State(name); state.Work.IsAttempt() {
				state.Unstored = unstored
				next.states.Set(name, state)
			}
		}
		i.view.Store(next)
	}
	err := i.copy.Update(ctx, func() (*synced.Write, error) { return &synced.Write{Publish: func() { mark(false) }}, nil })
	if err == nil {
		clear(i.probed)
		return nil
	}
	next.version = base.version
	mark(true)
	return unstored(err)
}
