package pools

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// Scope is what an operator's write is about. Pools do nothing outside it, so no write has to answer for another's.
type Scope struct {
	Applied  []string // pools, which come to their size
	Left     []string // pools that a machine has left, which make up for that
	Machines []string // which any pool may claim
}

// want is a pool that lacks machines.
type want struct {
	chooser
	among        iter.Seq[*api.Machine]
	lack, spares int
	applied      bool
}

// Settle releases and claims machines, within scope.
func (p *Pass) Settle(scope Scope) error {
	if p.ClaimsPaused() {
		p.warnOfPause()
		return nil
	}
	var arrived []*api.Machine
	for _, name := range scope.Machines {
		if entry := p.Get(api.KindMachine, name); entry != nil {
			arrived = append(arrived, entry.Resource.(*api.Machine))
		}
	}
	var wants []want
	for _, pool := range slices.Collect(p.Pools()) {
		w := want{chooser: newChooser(pool), among: slices.Values(arrived)}
		applied := slices.Contains(scope.Applied, pool.Name)
		if w.applied = applied; applied {
			p.warnOfLabels(w.chooser)
		}
		if applied || (slices.Contains(scope.Left, pool.Name) && pool.Replicas != nil) {
			w.among = p.Machines()
		}
		if w.spares = len(w.matching(p.View, w.among, member.isSpare)); w.spares == 0 && !applied {
			continue
		}
		if w.lack = lackOf(p.View, pool); w.lack > 0 {
			wants = append(wants, w)
		} else if applied {
			if err := p.shrink(w.chooser, -w.lack); err != nil {
				return err
			}
		}
	}
	slices.SortStableFunc(wants, func(a, b want) int { return cmp.Or(a.precedence()-b.precedence(), a.spares-b.spares) })
	for _, w := range wants {
		if err := p.claim(w.chooser, w.among, w.lack, p.Next(w.pool), lifecycle.NoTurn); err != nil {
			return err
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(scope.Applied, scope.Left)))) {
		if pool := p.Pool(name); pool != nil && pool.Replicas != nil && lackOf(p.View, pool) > 0 {
			p.warn(pool, "%s", shortage(p.View, pool))
		}
	}
	return nil
}

// precedence has the write's own pools choose first, since its machines are likely meant for them. Among either kind
// controllers come first, and last the pools that take all they can.
func (w want) precedence() (rank int) {
	if !w.applied {
		rank = 3
	}
	switch {
	case inventory.RoleOf(w.pool) == api.RoleController:
		return rank
	case w.pool.Replicas != nil:
		return rank + 1
	}
	return rank + 2
}

// lackOf is negative for a pool with too many machines.
func lackOf(view *inventory.View, pool *api.Pool) int {
	if pool.Replicas == nil {
		return math.MaxInt
	}
	return *pool.Replicas - len(filter(membersOf(view, pool.Name), member.counts))
}

func (p *Pass) claim(c chooser, among iter.Seq[*api.Machine], count int, edition lifecycle.Edition, turn lifecycle.Turn) error {
	why := fmt.Sprintf("claimed by pool %q", c.pool.Name)
	if c.pool.Cluster != "" {
		why += fmt.Sprintf(", as a %s of cluster %q", inventory.RoleOf(c.pool), c.pool.Cluster)
	}
	for _, m := range c.best(c.matching(p.View, among, member.isSpare), filter(membersOf(p.View, c.pool.Name), member.counts), count) {
		p.place(m.machine, func(place *lifecycle.Member) { *place = memberOf(p.View, c.pool) })
		if err := p.give(p.newOrder(api.VerbProvision, m.machine, edition), turn, why); err != nil {
			return err
		}
	}
	return nil
}

func memberOf(view *inventory.View, pool *api.Pool) lifecycle.Member {
	return lifecycle.Member{Pool: pool.Name, Cluster: cmp.Or(view.Cluster(pool.Cluster), &api.Cluster{}).Name, Role: inventory.RoleOf(pool)}
}

// Adopt returns state, which is that of an adopted machine, with a place in a pool.
func Adopt(view *inventory.View, machine *api.Machine, state lifecycle.State, pool *api.Pool) (lifecycle.State, error) {
	switch {
	case state.Member.Pool == pool.Name:
	case state.Member.Owner != "":
		return state, fmt.Errorf("%s has claimed it; release it first", state.Member.Holder())
	case state.Member.Pool != "":
		return state, fmt.Errorf("it is already in another pool, %q; release it first", state.Member.Pool)
	case state.IsMember() && (state.Member.Cluster != memberOf(view, pool).Cluster || state.Member.Role != inventory.RoleOf(pool)):
		return state, fmt.Errorf("it is still a %s of cluster %q; name a pool of those, or release it first", state.Member.Role, state.Member.Cluster)
	case state.IsMember(): // its pool was deleted, and its drain came to nothing
		state.Member.Pool = pool.Name
	case machine.Profile != "":
		return state, fmt.Errorf("it has the profile %q; apply it without one first", machine.Profile)
	case pool.Cluster != "" && !view.IsStarted(pool.Cluster):
		return state, fmt.Errorf("cluster %q has not started, so the machine cannot be a node of it; a running cluster is named with existing", pool.Cluster)
	default:
		state.Member = memberOf(view, pool)
	}
	return state, nil
}

// dispensability ranks a member for a release, the lowest first.
func (p *Pass) dispensability(c chooser) func(member) int {
	latest := p.Latest(c.pool)
	return func(m member) int {
		switch {
		case !m.serves():
			return 0
		case m.Member.Cluster != "" && !m.Member.Joined:
			return 1
		case !c.matches(m):
			return 2
		case m.IsAdopted(): // nobody could install it again
			return 5
		case !m.runs(p.View, latest):
			return 3
		}
		return 4
	}
}

func (p *Pass) shrink(c chooser, count int) error {
	if count == 0 {
		return nil
	}
	members := filter(membersOf(p.View, c.pool.Name), member.counts)
	free := filter(members, func(m member) bool { return !m.machine.Protected })
	if len(free) < count {
		p.warn(c.pool, "keeps %s too many, since they are protected", machinesIn(count-len(free)))
	}
	for _, m := range c.worst(free, members, count, p.dispensability(c)) {
		if err := p.release(m.machine, fmt.Sprintf("pool %q is scaled down", c.pool.Name)); err != nil {
			return err
		}
	}
	return nil
}

// release ends any other work first.
func (p *Pass) release(machine *api.Machine, why string) error {
	state := p.State(machine.Name)
	if state.IsLeaving() && state.Work != nil {
		return nil
	}
	if state.Work != nil {
		p.Set(machine, state.Cancel(why, p.Now))
	}
	return p.give(p.newOrder(api.VerbRelease, machine, lifecycle.Edition{}), lifecycle.NoTurn, why)
}

// Disband releases the machines of a pool or a cluster that the write deletes. Those of a cluster are not drained.
func (p *Pass) Disband(deleted *api.Meta) error {
	var members []member
	group := p.Members(deleted.Name)
	if deleted.Kind == api.KindCluster {
		group = p.Nodes(deleted.Name, "")
	}
	for machine, state := range group {
		members = append(members, member{machine, state})
	}
	if len(members) > 0 && p.ClaimsPaused() {
		return refuse("%s %q has machines, and %s", deleted.Kind.Singular(), deleted.Name, paused)
	}
	why := fmt.Sprintf("%s %q is deleted", deleted.Kind.Singular(), deleted.Name)
	for _, m := range members {
		if m.IsLeaving() && m.Work != nil && m.Work.Stage == api.StageDraining && deleted.Kind == api.KindCluster {
			p.Set(m.machine, m.Cancel(why, p.Now))
		}
		p.place(m.machine, func(place *lifecycle.Member) {
			if place.Pool, place.Turn = "", lifecycle.NoTurn; deleted.Kind == api.KindCluster || place.Cluster == "" {
				*place = lifecycle.Member{}
			}
		})
		if err := p.release(m.machine, why); err != nil {
			return err
		}
	}
	return nil
}
