package inventory

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/bootstrap"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// recipe is what a pool and its cluster add to a profile. It never changes, and is kept for as long as a machine
// or a rollout has it, so that an edit reaches neither.
type recipe struct {
	Vars api.Vars `json:"vars,omitempty"`
	// Cluster has only what reaches every node, apart from the version, with the pool's settings merged over its own.
	Cluster *api.Cluster `json:"cluster,omitempty"`

	derived derivedProfiles
}

// newRecipe returns that of pool and of cluster, which may be nil, with its ID.
func newRecipe(pool *api.Pool, cluster *api.Cluster) (*recipe, string) {
	r := &recipe{Vars: pool.Vars}
	if cluster != nil {
		c := *cluster
		c.Labels, c.Version, c.Manifests, c.TokenLifetime = nil, "", nil, 0
		if c.Kubernetes = bootstrap.Merge(cluster.Kubernetes, pool.Kubernetes); RoleOf(pool) == api.RoleWorker {
			c.OIDC = nil
		}
		r.Cluster = &c
	}
	text, _ := json.Marshal(r) // it holds nothing that JSON cannot
	return r, fmt.Sprintf("%.12x", sha256.Sum256(text))
}

// profile is base with the recipe. Either may be nil.
func (r *recipe) profile(base *profiles.Profile) *profiles.Profile {
	if r == nil || base == nil {
		return base
	}
	return r.derived.of(base, func() *profiles.Profile { return base.InPool(r.Vars, r.Cluster) })
}

// Latest is the edition of a pool as it, its profile and its cluster are written now.
func (v *View) Latest(pool *api.Pool) lifecycle.Edition {
	entry := v.Get(api.KindProfile, pool.Profile)
	edition := lifecycle.Edition{Profile: entry.Resource.Metadata().Name, Revision: entry.Revision, Time: entry.time, Recipe: v.PoolState(pool.Name).Recipe}
	if cluster := v.Cluster(pool.Cluster); cluster != nil {
		edition.Version = cluster.Release()
	}
	return edition
}

// Wanted is the latest edition, unless a rollout to that was undone.
func (v *View) Wanted(pool *api.Pool) lifecycle.Edition {
	latest, rollout := v.Latest(pool), v.PoolState(pool.Name).Rollout
	if v.Alike(latest, rollout.Undone) && v.entryOf(rollout.To) != nil {
		return rollout.To
	}
	return latest
}

// Next is what a machine of the pool is installed with outside a rollout. A kubelet must not be newer than the API.
func (v *View) Next(pool *api.Pool) lifecycle.Edition {
	edition := v.Wanted(pool)
	if RoleOf(pool) != api.RoleWorker {
		return edition
	}
	for _, state := range v.Nodes(pool.Cluster, api.RoleController) {
		if version := state.Version(); version != "" && semver.Compare(version, edition.Version) < 0 {
			edition.Version = version
		}
	}
	return edition
}

// ControllerVersions are the oldest and the newest that a cluster's controllers are known to run, or "".
func (v *View) ControllerVersions(cluster string) (oldest, newest string) {
	for _, state := range v.Nodes(cluster, api.RoleController) {
		if version := state.Member.Has.Version; version != "" && (state.InService() || state.Member.Joined) {
			if oldest == "" || semver.Compare(version, oldest) < 0 {
				oldest = version
			}
			if semver.Compare(version, newest) > 0 {
				newest = version
			}
		}
	}
	return oldest, newest
}

// revision returns the revision of a profile that it had at a time, or nil if that is no longer kept.
func (v *View) revision(profile string, revision uint64, at time.Time) *Entry {
	entry := v.Get(api.KindProfile, profile)
	if entry != nil && entry.Revision != revision && revision != 0 {
		history, _ := v.History(profile)
		entry, _ = history.Get(revision)
	}
	if entry == nil || entry.time.After(at) { // a later one is of another profile by the same name
		return nil
	}
	return entry
}

func (v *View) entryOf(edition lifecycle.Edition) *Entry {
	return v.revision(edition.Profile, edition.Revision, edition.Time)
}

// Alike reports whether two editions install the same, as they do after a profile's rollback.
func (v *View) Alike(a, b lifecycle.Edition) bool {
	if a.Profile == "" || a.Recipe != b.Recipe || a.Version != b.Version || !strings.EqualFold(a.Profile, b.Profile) {
		return false
	}
	first, second := v.entryOf(a), v.entryOf(b)
	return first != nil && second != nil && first.digest == second.digest
}

// Resolve returns the profile of an edition, or nil if its revision is no longer kept.
func (v *View) Resolve(edition lifecycle.Edition) (*profiles.Profile, lifecycle.Pin) {
	entry := v.entryOf(edition)
	if entry == nil {
		return nil, lifecycle.Pin{}
	}
	return v.recipes.get(edition.Recipe).profile(entry.profile), pinOf(entry)
}

// ProfileName is the machine's own, its pool's or its owner's.
func (v *View) ProfileName(machine *api.Machine) string {
	member := v.State(machine.Name).Member
	if pool := v.Pool(member.Pool); pool != nil {
		return pool.Profile
	}
	return cmp.Or(member.Profile, machine.Profile)
}

// ProfileOf returns what machine would be provisioned with, or nil.
func (v *View) ProfileOf(machine *api.Machine) *profiles.Profile {
	member := v.State(machine.Name).Member
	if member.Owner != "" {
		return v.configsOf(machine.Name).profile(v.Profile(member.Profile))
	}
	pool := v.Pool(member.Pool)
	if pool == nil {
		return v.Profile(machine.Profile)
	}
	profile, _ := v.Resolve(v.Wanted(pool))
	return profile
}

// Pinned returns the profile that an open attempt to install has pinned.
func (v *View) Pinned(state lifecycle.State) *profiles.Profile {
	profile, current := v.Pin(state.Work.Profile.Name)
	if current != state.Work.Profile {
		retired, _ := v.retired.Get(retiredKey(state.Work.Profile))
		profile = cmp.Or(retired, &Entry{}).profile
	}
	return v.configsOf(state.Work.Machine.Name).profile(v.recipes.get(state.Member.Opened.Recipe).profile(profile))
}

// dropRecipes deletes those that nothing refers to.
func (d *Draft) dropRecipes() {
	used := map[string]bool{}
	for _, pool := range d.pools.rows.Values() {
		used[pool.Recipe], used[pool.Rollout.To.Recipe], used[pool.Rollout.From.Recipe] = true, true, true
	}
	d.states.Scan(func(_ string, state lifecycle.State) bool {
		used[state.Member.Opened.Recipe], used[state.Member.Has.Recipe] = true, true
		return true
	})
	for _, id := range d.recipes.rows.Keys() {
		if !used[id] {
			d.recipes.set(d, id, nil)
		}
	}
}
