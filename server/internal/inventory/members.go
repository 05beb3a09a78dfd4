package inventory

import (
	"cmp"
	"iter"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// find returns the resource of that kind and name, or nil.
func find[T api.Resource](v *View, kind api.Kind, name string) T {
	resource, _ := cmp.Or(v.Get(kind, name), &Entry{}).Resource.(T)
	return resource
}

func each[T api.Resource](v *View, kind api.Kind) iter.Seq[T] {
	return func(yield func(T) bool) {
		v.byName[kind].Scan(func(_ string, entry *Entry) bool { return yield(entry.Resource.(T)) })
	}
}

// Pool returns the pool of that name, or nil.
func (v *View) Pool(name string) *api.Pool { return find[*api.Pool](v, api.KindPool, name) }

// Pools yields every pool, in the order of their names.
func (v *View) Pools() iter.Seq[*api.Pool] { return each[*api.Pool](v, api.KindPool) }

// Cluster returns the cluster of that name, or nil.
func (v *View) Cluster(name string) *api.Cluster { return find[*api.Cluster](v, api.KindCluster, name) }

// Clusters yields every cluster, in the order of their names.
func (v *View) Clusters() iter.Seq[*api.Cluster] { return each[*api.Cluster](v, api.KindCluster) }

// PoolsOf lists the pools of a cluster.
func (v *View) PoolsOf(cluster string) (pools []*api.Pool) {
	for pool := range v.Pools() {
		if strings.EqualFold(pool.Cluster, cluster) {
			pools = append(pools, pool)
		}
	}
	return pools
}

// PoolOf returns the pool that has machine, or nil.
func (v *View) PoolOf(machine *api.Machine) *api.Pool {
	return v.Pool(v.State(machine.Name).Member.Pool)
}

// RoleOf is the role of a pool's machines, and "" outside a cluster.
func RoleOf(pool *api.Pool) api.Role {
	if pool.Cluster == "" {
		return ""
	}
	return cmp.Or(api.Role(strings.ToLower(string(pool.Role))), api.RoleWorker)
}

// PoolState returns where the pool of that name stands.
func (v *View) PoolState(name string) lifecycle.PoolState { return v.pools.get(name) }

// SetRollout gives a pool's rollout a state.
func (d *Draft) SetRollout(pool string, rollout lifecycle.Rollout) {
	d.pools.set(d, pool, lifecycle.PoolState{Recipe: d.PoolState(pool).Recipe, Rollout: rollout})
}

// allPools names the state that all pools share. No pool can have that name.
const allPools = "*"

// ClaimsPaused reports whether pools are to claim and release nothing.
func (v *View) ClaimsPaused() bool { return v.pools.get(allPools).Paused }

// PauseClaims starts or ends that pause.
func (d *Draft) PauseClaims(paused bool) {
	d.pools.set(d, allPools, lifecycle.PoolState{Paused: paused})
}

// ClusterState returns where the cluster of that name stands.
func (v *View) ClusterState(name string) lifecycle.ClusterState { return v.clusters.get(name) }

// SetCluster gives a cluster a state.
func (d *Draft) SetCluster(name string, state lifecycle.ClusterState) { d.clusters.set(d, name, state) }

// Members yields the machines of a pool, in the order of their names. The view must not be changed meanwhile.
func (v *View) Members(pool string) iter.Seq2[*api.Machine, lifecycle.State] {
	return v.group(poolGroup(pool))
}

// Nodes yields, likewise, the machines of a cluster that have a role or, for "", any.
func (v *View) Nodes(cluster string, role api.Role) iter.Seq2[*api.Machine, lifecycle.State] {
	return v.group(clusterGroup(cluster) + string(role))
}

func poolGroup(pool string) string { return "pool " + nameKey(pool) + " " }

func clusterGroup(cluster string) string { return "cluster " + nameKey(cluster) + " " }

func (v *View) group(prefix string) iter.Seq2[*api.Machine, lifecycle.State] {
	return func(yield func(*api.Machine, lifecycle.State) bool) {
		v.groups.Ascend(prefix, func(key, name string) bool {
			return strings.HasPrefix(key, prefix) && yield(find[*api.Machine](v, api.KindMachine, name), v.State(name))
		})
	}
}

// groupKeys are those of a machine in View.groups.
func groupKeys(name string, member lifecycle.Member) (keys []string) {
	if member.Pool != "" {
		keys = append(keys, poolGroup(member.Pool)+name)
	}
	if member.Owner != "" {
		keys = append(keys, ownerGroup(member.Owner)+name)
	}
	if member.Cluster != "" {
		keys = append(keys, clusterGroup(member.Cluster)+string(member.Role)+" "+name)
	}
	return keys
}

// setState changes a view that is not published yet. name is in lower case.
func (v *View) setState(name string, state lifecycle.State) {
	if before, after := v.State(name).Member, state.Member; before.Pool != after.Pool || before.Owner != after.Owner || before.Cluster != after.Cluster || before.Role != after.Role {
		for _, key := range groupKeys(name, before) {
			v.groups.Delete(key)
		}
		for _, key := range groupKeys(name, after) {
			v.groups.Set(key, name)
		}
	}
	if state == lifecycle.New {
		v.states.Delete(name)
	} else {
		v.states.Set(name, state)
	}
}

// followFounder keeps a cluster's state in step with that of its first controller, in the same commit.
func (d *Draft) followFounder(machine *api.Machine, state lifecycle.State) {
	cluster := d.ClusterState(state.Member.Cluster)
	switch w := state.Work; {
	case state.Member.Role != api.RoleController:
		return
	case w != nil && w.Founds && !d.State(machine.Name).Work.Holds(w.Ticket):
		cluster.Founder, cluster.Ticket, cluster.Booted, cluster.Version = machine.Name, w.Ticket, false, state.Member.Opened.Version
	case state.Phase == api.PhaseProvisioned && cluster.Ticket != "" && state.Member.Has.Ticket == cluster.Ticket:
		cluster.Booted = true
	}
	d.SetCluster(state.Member.Cluster, cluster)
}
