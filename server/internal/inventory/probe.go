package inventory

import "fmt"

// Probe makes sure that the open attempts can be stored, with a commit that changes nothing. That an earlier run could
// not store one is itself not stored, and its installer may have run. So until a probe succeeds, none is served.
func (i *Inventory) Probe() error {
	i.writing.Lock()
	defer i.writing.Unlock()
	if err := i.catchUp(); err != nil {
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
	err := i.config.Backend.Commit(base.version, nil)
	for name := range i.probed {
		if state := next.State(name); state.Work.IsAttempt() {
			state.Unstored = err != nil
			next.states.Set(name, state)
		}
	}
	if err == nil {
		i.view.Store(next)
		clear(i.probed)
		return nil
	}
	next.version, i.doubtful = base.version, true
	i.view.Store(next)
	return fmt.Errorf("%w: %w", ErrUnstored, err)
}
