package inventory

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// A file's status is ignored, so only a write of the daemon's own brings a profile with its release pinned.

// lookup is what a publisher said of version: current.
type lookup struct {
	version string
	err     error
}

// pinnedProfile is an applied profile, and the version that it gets.
type pinnedProfile struct {
	applied *api.Profile
	version string
}

// AnyNeed is what profile takes of the cache, for one of its architectures.
func AnyNeed(profile *profiles.Profile) (api.Need, bool) {
	if need, ok := profile.Need(api.AMD64); ok {
		return need, true
	}
	return profile.Need(api.ARM64)
}

// FollowsChannel reports whether it is for the daemon to pick the version of a profile that has an os.
func FollowsChannel(profile *api.Profile) bool {
	return cmp.Or(profile.OS.Version, api.CurrentVersion) == api.CurrentVersion
}

// settled is the need of an applied profile, if it has one, with the version that the stored one, which may be nil, settles.
func (w *work) settled(applied *api.Profile, stored *Entry) (api.Need, bool) {
	if applied.OS == nil {
		return api.Need{}, false
	}
	need, ok := AnyNeed(profiles.NewIn(catalogue.HandleOf(w.config.Catalogue), applied))
	if ok && need.Version == "" && stored != nil {
		before, had := AnyNeed(stored.profile)
		if had && before.Name == need.Name && before.Channel == need.Channel && FollowsChannel(stored.profile.Spec()) {
			need.Version = before.Version
		}
	}
	return need, ok
}

// lookUpReleases asks the publishers, all at once. It must not be called under the lock.
func (w *work) lookUpReleases(ctx context.Context, base *View) {
	if w.Offline || w.config.Current == nil {
		return
	}
	waiting := map[api.Need][]*api.Profile{}
	for _, document := range w.Apply {
		if applied, ok := document.Resource.(*api.Profile); ok {
			if need, ok := w.settled(applied, base.Get(api.KindProfile, applied.Name)); ok && need.Version == "" {
				waiting[need] = append(waiting[need], applied)
			}
		}
	}
	var group errgroup.Group
	for need, all := range waiting {
		found := new(lookup)
		for _, applied := range all {
			w.lookups[applied] = found
		}
		group.Go(func() error {
			found.version, found.err = w.config.Current(ctx, need)
			return nil
		})
	}
	_ = group.Wait() // none fails
}

// pinned returns the applied profile with its release. It is the same pointer at each call, so that it is rendered once.
func (p *plan) pinned(document *manifest.Document, applied *api.Profile, stored *Entry) *profiles.Profile {
	need, _ := p.settled(applied, stored)
	if found := p.lookups[applied]; found != nil && need.Version == "" {
		switch need.Version = found.version; {
		case found.err != nil && found.version != "":
			p.warn(document, "os", "%v; so it gets %s, the newest in the cache", found.err, found.version)
		case found.err != nil:
			p.warn(document, "os", "%v; that is asked again when the files are needed", found.err)
		}
	}
	key := pinnedProfile{applied, need.Version}
	if p.profiles[key] == nil {
		spec := *applied
		if spec.Status = nil; need.Version != "" {
			spec.Status = &api.ProfileStatus{OSVersion: need.Version}
		}
		p.profiles[key] = profiles.NewIn(catalogue.HandleOf(p.config.Catalogue), &spec)
	}
	return p.profiles[key]
}

// completes reports whether the edit only pins the release of a revision that had none. That is no new revision.
func (e edit) completes() bool {
	if e.before == nil || e.after == nil || e.before.profile == nil || e.before.profile.Spec().Status != nil {
		return false
	}
	unpinned := *e.after.profile.Spec()
	unpinned.Status = nil
	return sameSpec(e.before.Resource, &unpinned)
}

// repin moves the attempts that wait for a revision's release to the entry that has it.
func (p *plan) repin(e edit) {
	for machine, state := range p.base.Busy() {
		if current := p.draft.State(machine.Name); state.Work != nil && current.Work != nil && current.Work.Profile == pinOf(e.before) {
			work := *current.Work
			work.Profile, current.Work = pinOf(e.after), &work
			p.draft.Set(machine, lifecycle.Change{State: current})
		}
	}
}
