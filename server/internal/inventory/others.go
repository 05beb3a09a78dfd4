package inventory

import (
	"context"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/store"
)

// IsShared reports whether other daemons write too, so that a view may be behind.
func (i *Inventory) IsShared() bool { return i.copy.IsShared() }

// Sync returns once the view has every write that any daemon made before the call. For the leader's work, it fails
// unless the daemon still leads.
func (i *Inventory) Sync(ctx context.Context) error { return i.copy.Sync(ctx) }

// Follow takes in other daemons' writes until ctx ends.
func (i *Inventory) Follow(ctx context.Context) error { return i.copy.Follow(ctx) }

// Stuck says why other daemons' writes cannot be taken in, or is nil.
func (i *Inventory) Stuck() error { return i.copy.Err() }

// apply takes in another daemon's commit. That one has told of its transitions, and has put them on the timeline.
func (i *Inventory) apply(commit store.Commit) error {
	before := i.View()
	next := before.draft()
	for _, change := range commit.Changes { // all first, since two machines may have swapped MACs
		next.drop(change.Key)
	}
	for _, change := range commit.Changes {
		if change.Data == nil {
			continue
		}
		if err := next.restore(store.Record{Key: change.Key, Version: commit.Version, Data: change.Data}, i.config); err != nil {
			return err
		}
	}
	i.view.Store(next)
	for _, change := range commit.Changes {
		switch table, name, _ := strings.Cut(change.Key, "/"); {
		case table == string(api.KindMachine):
			tellOfEdit(i.config.Observer, find[*api.Machine](before, api.KindMachine, name), find[*api.Machine](next, api.KindMachine, name), next)
		case table+"/" == statePrefix:
			if machine := find[*api.Machine](next, api.KindMachine, name); machine != nil {
				i.config.Observer.Moved(machine, lifecycle.Change{State: next.State(name)})
			}
		}
	}
	return nil
}

// drop takes what a record held out of a draft.
func (v *View) drop(key string) {
	table, name, _ := strings.Cut(key, "/")
	switch table + "/" {
	case statePrefix:
		v.setState(name, lifecycle.New)
	case keysPrefix:
		v.keys.Delete(name)
	case configsPrefix:
		v.configs.Delete(name)
	case retiredPrefix:
		v.retired.Delete(key)
	case v.pools.prefix:
		v.pools.rows.Delete(name)
	case v.clusters.prefix:
		v.clusters.rows.Delete(name)
	case v.recipes.prefix:
		v.recipes.rows.Delete(name)
	default:
		if kind := api.Kind(table); v.byName[kind] != nil && v.Get(kind, name) != nil {
			v.remove(v.Get(kind, name))
		}
	}
}
