// Package inventory keeps the resources with their states, and the clusters' keys: indexed in memory
// for the boot path, and changed only by writes that were checked as a whole and are durable.
package inventory

import (
	"cmp"
	"context"
	"crypto/cipher"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/store"
)

// Config is what an Inventory needs.
type Config struct {
	Backend  store.Backend
	Sealer   cipher.AEAD
	Site     render.Site
	Observer Observer
	// Transitioned, if set, is told before the Observer, and on the same terms.
	Transitioned func(Transition)
	// Current, if set, looks up what version: current stands for. With an error it may give a version to make do with.
	Current   func(context.Context, api.Need) (string, error)
	Catalogue *catalogue.Catalogue // nil for the built-in one
	// Exposed, if set, says what else a write has left a machine open to, or is "". machine may have been deleted.
	Exposed func(before, after *View, machine *api.Machine) string
	// Unleased, if set, says why a machine will not be given the address that is reserved for it, or is "".
	Unleased func(netip.Addr) string
	// Holder, if set, is the client that has a lease of an address.
	Holder func(netip.Addr) (api.MAC, bool)
	// InRange, if set, reports whether DHCP may give an address to any client that asks.
	InRange func(netip.Addr) bool
}

// Observer is told of what a write did, in the order of the writes. It must not block, or write.
type Observer interface {
	// Freed is told of each MAC that was taken from its machine.
	Freed(api.MAC)
	// Edited is told of each machine that was applied, and with nil of each that was deleted.
	Edited(name string, machine *api.Machine)
	// Moved is told of each machine whose state was changed, or deleted.
	Moved(*api.Machine, lifecycle.Change)
	// Found returns the hardware that discovery has read behind a MAC, or nil.
	Found(api.MAC) *api.Hardware
}

// ErrUnstored is in the error of a write that the store did not take.
var ErrUnstored = errors.New("cannot store the change")

// Inventory is safe for concurrent use.
type Inventory struct {
	config  Config
	copy    *synced.Copy
	view    atomic.Pointer[View]
	writing sync.Mutex
	probed  map[string]bool // under writing: the attempts that only a probe has marked as unstored
}

// Open loads the inventory.
func Open(config Config) (_ *Inventory, err error) {
	if config.Transitioned == nil {
		config.Transitioned = func(Transition) {}
	}
	i := &Inventory{config: config, probed: map[string]bool{}}
	i.copy, err = synced.Open(config.Backend, i.load, i.apply)
	return i, err
}

func (i *Inventory) load() (_ uint64, err error) {
	view := newView()
	if view.version, err = i.config.Backend.Load(func(r store.Record) error { return view.restore(r, i.config) }); err != nil {
		return 0, err
	}
	if before := i.view.Swap(view); before != nil {
		i.tellOfReload(before, view)
	}
	return view.version, nil
}

// View returns the inventory as it is now.
func (i *Inventory) View() *View { return i.view.Load() }

// Write is a set of changes, made all or none.
type Write struct {
	Apply   []*manifest.Document
	Delete  *api.Meta
	Force   bool // a machine may be deleted although it is in use
	Confirm bool // a profile in use may lose its install
	Offline bool // no publisher is asked, so a new profile's release is pinned when it is first needed
	// Move, if set, changes states, after the rest. It may be called several times.
	Move func(*Draft) error
	// Require, if set, may refuse the write by what it would be based on.
	Require func(*View) error
	DryRun  bool
}

// Write checks w, commits it, and returns the view that it made. A refusal is an *api.Problem.
func (i *Inventory) Write(ctx context.Context, w Write) (api.Result, *View, error) {
	work, p := newWork(w, i.config), plan{}
	// Rendering for a whole fleet takes seconds, so it is done before taking the lock. If another write
	// comes between, only what that one changed is rendered again.
	if len(w.Apply) > 0 || w.Delete != nil || w.DryRun {
		err := i.Sync(ctx)
		if err != nil {
			return p.result, nil, unstored(err)
		}
		work.lookUpReleases(ctx, i.View())
		if p, err = work.plan(ctx, i.View()); err != nil || w.DryRun {
			return p.result, nil, err
		}
	}
	i.writing.Lock()
	defer i.writing.Unlock()
	if err := i.commit(ctx, work, &p); err != nil {
		return p.result, i.View(), err
	}
	return p.result, cmp.Or(p.published, p.base), nil
}

func (i *Inventory) tellOfReload(before, after *View) {
	if !i.IsShared() { // or else the daemon that wrote has told
		tellDifferences(before, after, i.config.Transitioned)
	}
	for machine := range before.Machines() {
		tellOfEdit(i.config.Observer, machine, find[*api.Machine](after, api.KindMachine, machine.Name), after)
	}
	for machine := range after.Machines() {
		if before.Get(api.KindMachine, machine.Name) == nil {
			tellOfEdit(i.config.Observer, nil, machine, after)
		}
	}
	for _, view := range []*View{before, after} {
		for machine := range view.Busy() {
			i.config.Observer.Moved(machine, lifecycle.Change{State: after.State(machine.Name)})
		}
	}
}

// Move changes the state of one machine, unless move leaves it as it is. If there is no such machine, the
// error is lifecycle.ErrOver.
func (i *Inventory) Move(ctx context.Context, name string, move func(lifecycle.State) (lifecycle.Change, error)) error {
	// Most reports change nothing, and need not wait for another write.
	if view := i.View(); view.Get(api.KindMachine, name) != nil {
		if change, err := move(view.State(name)); err != nil || change.State == view.State(name) {
			return err
		}
	}
	_, _, err := i.Write(ctx, Write{Move: func(draft *Draft) error {
		entry := draft.Get(api.KindMachine, name)
		if entry == nil {
			return lifecycle.ErrOver
		}
		change, err := move(draft.State(name))
		if err == nil {
			draft.Set(entry.Resource.(*api.Machine), change)
		}
		return err
	}})
	return err
}

func (i *Inventory) commit(ctx context.Context, work *work, p *plan) error {
	var refusal error
	offered := false
	err := i.copy.Update(ctx, func() (write *synced.Write, _ error) {
		write, refusal = i.prepare(ctx, work, p)
		offered = write != nil
		return write, refusal
	})
	switch {
	case err == nil || refusal != nil:
		return err
	case !offered || i.IsShared():
		return unstored(err)
	}
	for _, m := range p.draft.moves {
		delete(i.probed, nameKey(m.machine.Name))
	}
	i.view.Store(p.withUnstored())
	// Otherwise an attempt could lie in the store unseen, and be taken up at the next start.
	if i.copy.CatchUp(ctx) != nil || i.View().version != p.base.version {
		return inDoubt(err)
	}
	return unstored(err)
}

func (i *Inventory) prepare(ctx context.Context, work *work, p *plan) (_ *synced.Write, err error) {
	if current := i.View(); current != p.base {
		if *p, err = work.plan(ctx, current); err != nil {
			return nil, err
		}
	}
	changes, err := p.records(i.config.Sealer)
	if err == nil {
		err = p.announce(ctx)
	}
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	return &synced.Write{Changes: changes, Publish: func() {
		i.view.Store(p.next)
		p.published = p.next
		p.tellTransitions(i.config.Transitioned)
		p.tell(i.config.Observer)
	}}, nil
}

func inDoubt(cause error) error {
	return fmt.Errorf("%w safely, and it may have taken effect: %w", ErrUnstored, cause)
}

func unstored(cause error) error {
	switch {
	case errors.Is(cause, synced.ErrTooLarge):
		return Refuse(http.StatusRequestEntityTooLarge, "nothing was changed, since "+cause.Error())
	case errors.Is(cause, synced.ErrInDoubt):
		return inDoubt(cause)
	}
	return fmt.Errorf("%w: %w", ErrUnstored, cause)
}

func (p *plan) tell(observer Observer) {
	for _, e := range p.edits {
		tellOfEdit(observer, machineIn(e.before), machineIn(e.after), p.next)
	}
	for _, m := range p.draft.moves {
		observer.Moved(m.machine, m.Change)
	}
}

// tellOfEdit takes a machine before and after the edit that made view. Either may be nil.
func tellOfEdit(observer Observer, before, after *api.Machine, view *View) {
	if before != nil {
		for _, mac := range before.MACs {
			if owner := view.Owner(mac); owner == nil || owner.Name != before.Name {
				observer.Freed(mac)
			}
		}
	}
	if machine := cmp.Or(after, before); machine != nil {
		observer.Edited(machine.Name, after)
	}
}
