package oscache

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
)

const everyRelease = "*/*/*/*"

// scan returns, in order, the releases that fit a pattern of paths and are on disk, or were tried since the start.
func (c *Cache) scan(pattern string) []*release {
	folders, _ := fs.Glob(os.DirFS(c.config.Folder), pattern)
	for _, folder := range folders {
		id, _ := parsePath(folder)
		c.lookUp(id, true)
	}
	c.mu.Lock()
	releases := slices.Collect(maps.Values(c.releases))
	c.mu.Unlock()
	releases = slices.DeleteFunc(releases, func(r *release) bool {
		if fits, _ := path.Match(pattern, r.Path()); !fits {
			return true
		}
		r.refresh()
		r.mu.Lock()
		defer r.mu.Unlock()
		return !r.onDisk && r.job == nil
	})
	slices.SortFunc(releases, func(a, b *release) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Channel, b.Channel), CompareVersions(a.Version, b.Version), cmp.Compare(a.Arch, b.Arch))
	})
	return releases
}

// List has the releases on disk, and those tried since the start. It starts the check of any that was copied in.
func (c *Cache) List() []api.Cached {
	list := []api.Cached{}
	for _, r := range c.scan(everyRelease) {
		c.checkInBackground(r)
		list = append(list, r.summary())
	}
	return list
}

// Newest is the newest version of need's channel that has its files: for its architecture or, failing that, for
// another. It may be "". It looks at the folder, and counts files that are yet to be hashed.
func (c *Cache) Newest(need api.Need) (version string) {
	for _, r := range slices.Backward(c.scan(need.Name + "/" + need.Channel + "/*/*")) {
		r.mu.Lock()
		whole := r.unknown == nil && r.holds(r.files(need.Install))
		r.mu.Unlock()
		if whole && r.Arch == need.Arch {
			return r.Version
		} else if whole {
			version = cmp.Or(version, r.Version)
		}
	}
	return version
}

// Prune removes the releases, whole or partial, that keep does not want, and returns them as they were. It passes
// over one that is being fetched.
func (c *Cache) Prune(keep func(api.Release) bool, dryRun bool) ([]api.Cached, error) {
	removed := []api.Cached{}
	var failures []error
	for _, r := range c.scan(everyRelease) {
		if keep(r.Release) {
			continue
		}
		before := r.summary()
		if gone, err := c.remove(r, dryRun); err != nil {
			failures = append(failures, fmt.Errorf("cannot remove %s: %w", r, err))
		} else if gone {
			removed = append(removed, before)
		}
	}
	return removed, errors.Join(failures...)
}

func (c *Cache) remove(r *release, dryRun bool) (bool, error) {
	r.letFinish()
	r.hashing.Lock()
	defer r.hashing.Unlock()
	r.disk.Lock() // a fetch that starts now waits for this before it looks at the folder
	defer r.disk.Unlock()
	r.mu.Lock()
	idle := !r.job.running()
	if idle && !dryRun {
		r.job = nil
		clear(r.verified)
		clear(r.unchecked)
		clear(r.progress)
	}
	r.mu.Unlock()
	if !idle || dryRun {
		return idle, nil
	}
	if err := os.RemoveAll(r.folder); err != nil {
		return false, err
	}
	c.removeEmptyParents(r)
	return true, nil
}

func (c *Cache) removeEmptyParents(r *release) {
	c.parents.Lock()
	defer c.parents.Unlock()
	for parent := path.Dir(r.Path()); parent != "."; parent = path.Dir(parent) {
		// Remove would also take away a link to a folder that is not empty.
		folder := filepath.Join(c.config.Folder, parent)
		if info, err := os.Lstat(folder); err != nil || !info.IsDir() || os.Remove(folder) != nil {
			return
		}
	}
}

var versionPiece = regexp.MustCompile(`\d+|\D+`)

// CompareVersions compares runs of digits as numbers.
func CompareVersions(a, b string) int {
	order := slices.CompareFunc(versionPiece.FindAllString(a, -1), versionPiece.FindAllString(b, -1), func(a, b string) int {
		if isNumber(a) && isNumber(b) {
			a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
			return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
		}
		return cmp.Compare(a, b)
	})
	return cmp.Or(order, cmp.Compare(a, b))
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// IsUnfinished reports whether a name in the cache's folder is where downloads are kept until they are checked.
func IsUnfinished(name string) bool { return path.Base(name) == partialFolder }
