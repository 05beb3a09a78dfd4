// Package releases joins profiles to the cache: it pins their releases, and has their files ready when a machine needs them.
package releases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/oscache"
)

// Keeper is safe for concurrent use. Where it refuses an operator, the error is an *api.Problem.
type Keeper struct {
	Catalogue *catalogue.Catalogue
	Cache     *oscache.Cache
	Inventory *inventory.Inventory

	log      *slog.Logger
	mu       sync.Mutex
	pinnings map[string]*pinning // the latest for each profile
	stopped  context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// New returns a keeper that has yet to be given its Inventory.
func New(systems *catalogue.Catalogue, cache *oscache.Cache, log *slog.Logger) *Keeper {
	k := &Keeper{Catalogue: systems, Cache: cache, log: log, pinnings: map[string]*pinning{}}
	k.stopped, k.stop = context.WithCancel(context.Background())
	return k
}

// Close ends all work, the cache's too.
func (k *Keeper) Close() {
	k.mu.Lock()
	k.stop()
	k.mu.Unlock()
	k.running.Wait()
	k.Cache.Close()
}

// Status tells how far the files of profile are, if it has any. It reads only memory.
func (k *Keeper) Status(profile *profiles.Profile, arch api.Arch) (api.Cached, bool) {
	need, ok := profile.Need(arch)
	if !ok {
		return api.Cached{}, false
	}
	if need.Version != "" {
		return k.Cache.Status(need), true
	}
	need.Version = api.CurrentVersion
	files := api.Cached{Need: need, State: api.CacheMissing}
	k.mu.Lock()
	defer k.mu.Unlock()
	if last := k.pinnings[profile.Spec().Name]; last != nil && last.isOver() && last.err != nil {
		files.State, files.Error = api.CacheFailed, last.err.Error()
	}
	return files, true
}

// Want is Status, and has any files that are missing fetched. It does not block.
func (k *Keeper) Want(profile *profiles.Profile, arch api.Arch) (api.Cached, bool) {
	files, ok := k.Status(profile, arch)
	switch {
	case !ok, files.State == api.CacheReady:
	case files.Version == api.CurrentVersion:
		k.startPinning(profile.Spec().Name, pinAgainAfter)
	default:
		k.Cache.Start(files.Need)
	}
	return files, ok
}

// Prepare starts on the files that the work on machine boots, which the leader fetches only into its own cache. It does not block.
func (k *Keeper) Prepare(machine *api.Machine) {
	view := k.Inventory.View()
	if work := view.State(machine.Name).Work; work == nil || (work.Purpose != api.PurposeInstall && work.Purpose != api.PurposeReboot) {
		return
	}
	if need, ok := needOf(workOn(view, machine), view.Arch(machine)); ok && need.Version != "" && k.Cache.Status(need).State != api.CacheReady {
		k.Cache.Start(need)
	}
}

// Fetch returns once the cache has the files that the work on machine boots. It calls note before it waits for a download.
func (k *Keeper) Fetch(ctx context.Context, machine *api.Machine, note func(string)) error {
	// Work that restarts a machine into RAM pins no revision, so an edit may change what it needs.
	for fetched, askedFor := (api.Need{}), (*profiles.Profile)(nil); ; {
		view := k.Inventory.View()
		profile := workOn(view, machine)
		switch need, ok := needOf(profile, view.Arch(machine)); {
		case !ok, need == fetched:
			return nil
		case need.Version == "" && profile == askedFor:
			return errors.New("its profile was edited before its release was known; provision it again")
		case need.Version == "":
			if err := k.awaitPin(ctx, profile.Spec().Name); err != nil {
				return err
			}
			askedFor = profile
		default:
			if k.Cache.Status(need).State != api.CacheReady {
				note(waitNote(need, machine.Firmware == "" && view.State(machine.Name).Hardware == nil))
			}
			if err := k.Cache.Fetch(ctx, need); err != nil {
				return err
			}
			fetched = need
		}
	}
}

func waitNote(need api.Need, isGuess bool) string {
	note := fmt.Sprintf("it waits for the download of %s; `firesteel os list` shows how far that is", need.Release)
	if isGuess && need.Arch == api.AMD64 {
		note += "; if the machine is arm64, cancel, and give it firmware: uefi-arm64"
	}
	return note
}

// workOn is the profile that the work on machine boots, or the agent's if there no longer is one.
func workOn(view *inventory.View, machine *api.Machine) *profiles.Profile {
	if state := view.State(machine.Name); state.Work.IsAttempt() {
		return cmp.Or(view.Pinned(state), profiles.Agent)
	}
	return cmp.Or(view.ProfileOf(cmp.Or(view.FindMachine(machine.Name), machine)), profiles.Agent)
}

// needOf falls back on the one architecture that an OS has, since arch may be a guess.
func needOf(profile *profiles.Profile, arch api.Arch) (api.Need, bool) {
	if need, ok := profile.Need(arch); ok {
		return need, true
	}
	return inventory.AnyNeed(profile)
}

// Describe says how far files that are not ready are.
func Describe(files api.Cached) string {
	switch files.State {
	case api.CacheFailed:
		return files.Error
	case api.CacheFetching:
		return fmt.Sprintf("%s is being downloaded, and %d MiB are here", files.Release, Bytes(files)>>20)
	default:
		return fmt.Sprintf("%s is not in the cache; it is downloaded when a machine needs it, or by `firesteel os fetch`", files.Release)
	}
}

// Bytes is how much of files is in the cache.
func Bytes(files api.Cached) (sum int64) {
	for _, file := range files.Files {
		sum += file.Bytes
	}
	return sum
}
