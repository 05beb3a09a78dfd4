package boothttp

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/server/internal/grub"
	"github.com/firesteel/firesteel/server/internal/releases"
	"github.com/firesteel/firesteel/server/internal/render"
)

func (h *routes) cachedFile(w http.ResponseWriter, r *http.Request) {
	v := h.assetVisit(r)
	file, info, err := h.Releases.Cache.File(strings.TrimPrefix(r.URL.Path, render.CachePrefix))
	switch {
	case err == nil:
		h.serveDownload(w, v, r.URL.Path, file, info)
	case errors.Is(err, fs.ErrNotExist) && h.Inventory.IsShared() && h.isOnItsWay(r.URL.Path): // another daemon has sent the machine
		w.Header().Set("Retry-After", "5")
		http.Error(w, "this daemon is still downloading that release; see `firesteel os list`", http.StatusServiceUnavailable)
	case errors.Is(err, fs.ErrNotExist):
		http.Error(w, "the cache has no verified file of this name; see `firesteel os list`", http.StatusNotFound)
		h.recordAsset(v, r.URL.Path, fmt.Sprintf("the cache has no verified file %.300q; run `firesteel os fetch`", r.URL.Path), true)
	default:
		refuseAsset(w, err)
	}
}

func (h *routes) isOnItsWay(path string) bool {
	return slices.ContainsFunc(h.Releases.Cache.List(), func(files api.Cached) bool {
		return files.State == api.CacheFetching && strings.HasPrefix(path, render.CachePrefix+files.Path()+"/")
	})
}

// holdBack has the loader ask again, and reports that it did, unless all that the machine boots is in the cache.
func (h *routes) holdBack(w http.ResponseWriter, t *target, loader render.Loader) bool {
	if !t.decision.Profile.BootsFromCache() {
		return false
	}
	files, ok := h.Releases.Want(t.decision.Profile, t.input.Arch)
	if work := t.decision.State.Work; !ok || (files.State == api.CacheReady && (!work.IsAttempt() || work.Stage != api.StageFetching)) {
		return false
	}
	message, progress := fmt.Sprint("wait for the download of ", files.Release), fmt.Sprintf("%d MiB so far", releases.Bytes(files)>>20)
	failed := files.State == api.CacheFailed
	if failed {
		message, progress = files.Error, "the last try failed, and `firesteel explain` says why"
	}
	if line := fmt.Sprintf("waiting for %s: %s", files.Release, progress); loader == render.GRUB {
		reply(w, plainText, grub.WaitConfig(line, t.input.Server, t.input.Machine.LocalBoot))
	} else {
		reply(w, plainText, ipxe.WaitScript(line, fmt.Sprintf("%s/ipxe?mac=%s&arch=%s", t.input.Server, t.mac, t.input.Arch)))
	}
	// It asks every few seconds, which would soon fill the timeline.
	for earlier := range h.Timeline.Backward(t.mac) {
		if earlier.Waits && earlier.Message == message {
			return true
		} else if !earlier.Waits && earlier.Step != api.StepLookup {
			break
		}
	}
	event := t.event(api.StepScript, message, failed)
	event.Waits, event.Loader = true, loader
	t.record(event)
	return true
}
