package inventory

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// Witness is told what a write is about to commit, which may be nothing. Its error stops the write.
type Witness func(...api.Touched) error

type witnessKey struct{}

// WithWitness has every write that is made with the context told to witness, whichever package makes it.
func WithWitness(ctx context.Context, witness Witness) context.Context {
	return context.WithValue(ctx, witnessKey{}, witness)
}

func (p *plan) announce(ctx context.Context) error {
	witness, ok := ctx.Value(witnessKey{}).(Witness)
	if !ok {
		return nil
	}
	// A write that is planned again, since another daemon came first, mostly does the same.
	summary := p.summary()
	if len(summary) > 0 && reflect.DeepEqual(summary, p.announced) {
		return nil
	}
	p.announced = summary
	return witness(summary...)
}

func (p *plan) summary() (groups []api.Touched) {
	const stateChanged = "changed state"
	add := func(kind api.Kind, how, name string, revision uint64) {
		at := slices.IndexFunc(groups, func(group api.Touched) bool { return group.Kind == string(kind) && group.How == how })
		if at < 0 {
			groups = append(groups, api.Touched{Kind: string(kind), How: how, Count: 1, Names: []string{name}, Revision: revision})
			return
		}
		group := &groups[at]
		group.Count, group.Names, group.Revision = group.Count+1, append(group.Names, name), 0
	}
	for _, e := range p.edits {
		switch meta := cmp.Or(e.after, e.before).Resource.Metadata(); {
		case e.after == nil:
			add(meta.Kind, string(api.Deleted), meta.Name, 0)
		case e.before == nil:
			add(meta.Kind, string(api.Created), meta.Name, e.after.Revision)
		default:
			add(meta.Kind, string(api.Updated), meta.Name, e.after.Revision)
		}
	}
	seen := map[string]bool{}
	for _, m := range p.draft.moves {
		name, how := m.machine.Name, stateChanged
		if phase := p.next.State(name).Phase; phase != p.base.State(name).Phase {
			how = string(phase)
		}
		if !seen[name] && p.next.Get(api.KindMachine, name) != nil {
			add(api.KindMachine, how, name, 0)
		}
		seen[name] = true
	}
	for _, key := range slices.Sorted(maps.Keys(p.draft.rows)) {
		if kind, name, ok := strings.Cut(key, "State/"); ok && p.base.Get(api.Kind(kind), name) != nil && p.next.Get(api.Kind(kind), name) != nil {
			add(api.Kind(kind), stateChanged, name, 0)
		}
	}
	return groups
}
