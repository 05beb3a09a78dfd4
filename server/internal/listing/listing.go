// Package listing gives the resources as people and programs see them: with their status, with the discovered
// machines among the stored ones, and without secrets.
package listing

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/clusters"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/driver"
	"github.com/firesteel/firesteel/server/internal/explain"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/pools"
)

// Lister joins the inventory with what the daemon knows beside it.
type Lister struct {
	Inventory  *inventory.Inventory
	Discovered *discovery.List
	Explainer  *explain.Explainer
	Clusters   *clusters.Keeper
	Driver     *driver.Driver
}

// Item is a stored resource, or a discovered machine.
type Item struct {
	*inventory.Entry
	State lifecycle.State // of a machine
	view  *inventory.View // that has it; nil for a discovered machine
}

func storedItem(view *inventory.View, entry *inventory.Entry) Item {
	if machine, ok := entry.Resource.(*api.Machine); ok {
		return Item{entry, view.State(machine.Name), view}
	}
	return Item{Entry: entry, view: view}
}

func discoveredItem(stranger *discovery.Stranger) Item {
	return Item{&inventory.Entry{Resource: stranger.Machine()}, lifecycle.State{Phase: api.PhaseDiscovered, Since: stranger.Since, Hardware: stranger.Hardware}, nil}
}

// Name is the resource's.
func (i Item) Name() string { return i.Resource.Metadata().Name }

// Labels includes those of a machine's hardware.
func (i Item) Labels() map[string]string {
	return discovery.Labels(i.Resource.Metadata().Labels, i.State.Hardware)
}

// Profile is the name of a machine's own profile, or of its pool's or its owner's, or "".
func (i Item) Profile() string {
	if i.view == nil {
		return ""
	}
	return i.view.ProfileName(i.Resource.(*api.Machine))
}

// Find returns the resource of that name. A machine may also be named by a MAC.
func (l *Lister) Find(view *inventory.View, kind api.Kind, name string) (Item, bool) {
	if kind == api.KindMachine {
		if machine := view.FindMachine(name); machine != nil {
			name = machine.Name
		} else if stranger := l.Discovered.Find(name); stranger != nil {
			return discoveredItem(stranger), true
		}
	}
	if entry := view.Get(kind, name); entry != nil {
		return storedItem(view, entry), true
	}
	return Item{}, false
}

// After yields the resources of a kind whose names come after name, in order.
func (l *Lister) After(view *inventory.View, kind api.Kind, name string) iter.Seq[Item] {
	var discovered []Item
	if kind == api.KindMachine {
		for _, stranger := range l.Discovered.All() {
			if found := discoveredItem(stranger); found.Name() > strings.ToLower(name) && view.Owner(stranger.MACs[0]) == nil {
				discovered = append(discovered, found)
			}
		}
	}
	return func(yield func(Item) bool) {
		for entry := range view.After(kind, name) {
			for ; len(discovered) > 0 && discovered[0].Name() < strings.ToLower(entry.Resource.Metadata().Name); discovered = discovered[1:] {
				if !yield(discovered[0]) {
					return
				}
			}
			if !yield(storedItem(view, entry)) {
				return
			}
		}
		slices.Values(discovered)(yield)
	}
}

// Show returns a copy of the resource with its revision and status, and without a password or a Secret's values.
func (l *Lister) Show(i Item) api.Resource {
	var shown api.Resource
	switch resource := i.Resource.(type) {
	case *api.Machine:
		machine := inventory.WithPassword(resource, "")
		machine.Labels, machine.Status = i.Labels(), i.State.Status()
		machine.Status.LastBoot = l.Explainer.Progress(machine.MACs)
		machine.Status.Running = l.Explainer.Running(l.Inventory.View(), resource)
		machine.Status.Power = l.Driver.LastPower(machine.Name)
		if machine.Status.Pool+machine.Status.Owner != "" {
			machine.Status.Profile = i.view.ProfileName(resource)
		}
		shown = machine
	case *api.Profile:
		shown = new(*resource)
	case *api.Pool:
		pool := *resource
		pool.Status, shown = pools.Status(i.view, resource, l.Clusters.Health(i.view, pool.Cluster)), &pool
	case *api.Cluster:
		cluster := *resource
		cluster.Status, shown = l.Clusters.Status(i.view, resource), &cluster
	case *api.Secret:
		shown = &api.Secret{Meta: resource.Meta, Status: &api.SecretStatus{Keys: slices.Sorted(maps.Keys(resource.Data))}}
	}
	shown.Metadata().Revision = i.Revision
	return shown
}
