package ipxe

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/confine"
	"github.com/firesteel/firesteel/internal/suggest"
)

// Loaders finds a loader by its name: first in the operator's folder, then among the distribution's files.
// It is safe for concurrent use.
type Loaders struct {
	folder   string
	root     string // where the distribution is installed
	chosen   map[api.Firmware]string
	defaults atomic.Pointer[defaultLoaders]
}

// NewLoaders returns the loaders of this host, with those in folder first. chosen, which may be nil, replaces
// the default for the firmware in it.
func NewLoaders(folder string, chosen map[api.Firmware]string) *Loaders {
	return &Loaders{folder: folder, root: "/", chosen: chosen}
}

// Folder is the operator's folder.
func (l *Loaders) Folder() string { return l.folder }

// Open opens the loader called name. Its errors name no path, and may be shown to a client.
func (l *Loaders) Open(name string) (*os.File, error) {
	file, _, err := confine.Open(l.folder, name)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	for _, path := range packagedPaths[name] {
		if file, err := os.Open(filepath.Join(l.root, path)); err == nil {
			return file, nil
		}
	}
	return nil, fs.ErrNotExist
}

// Check returns nil if the loader called name and its second stage can be served, and otherwise says how to mend that.
func (l *Loaders) Check(name string) error {
	if err := l.checkFile(name); err != nil || SecondStage(name) == "" {
		return err
	}
	file, err := l.OpenSecondStage(name)
	switch second := SecondStage(name); {
	case errors.Is(err, fs.ErrNotExist) && LeadsToGRUB(name):
		return fmt.Errorf("the shim %s goes on to load %s, which is missing: put the same distribution's signed network build of GRUB in %s under that name, as `firesteel loaders add FILE --as %[2]s` does", name, second, l.folder)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the shim %s goes on to load %s, which is missing: put iPXE's signed build in %s under that name", name, second, l.folder)
	case err != nil:
		return fmt.Errorf("the loader %s in %s cannot be read: %w", second, l.folder, err)
	}
	return file.Close()
}

// OpenSecondStage opens what the shim called name loads. It is never the distribution's iPXE, which is not signed.
func (l *Loaders) OpenSecondStage(name string) (*os.File, error) {
	file, _, err := confine.Open(l.folder, SecondStage(name))
	return file, err
}

func (l *Loaders) checkFile(name string) error {
	file, err := l.Open(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && l.similar(name) != "":
		return fmt.Errorf("the loader %s is missing from %s; did you mean %q?", name, l.folder, l.similar(name))
	case errors.Is(err, fs.ErrNotExist) && l.installHint(name) != "":
		return fmt.Errorf("the loader %s is missing: %s, or put the file in %s", name, l.installHint(name), l.folder)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the loader %s is missing: put the file in %s", name, l.folder)
	case err != nil:
		return fmt.Errorf("the loader %s in %s cannot be read: %w", name, l.folder, err)
	}
	return file.Close()
}

// similar names a file of the same name in a folder whose name is near, or is "".
func (l *Loaders) similar(name string) string {
	folder, base := path.Split(name)
	if folder == "" {
		return ""
	}
	found, _ := fs.Glob(os.DirFS(l.folder), "*/"+base) // no loader's name is a pattern
	for i := range found {
		found[i] = path.Dir(found[i])
	}
	if near, ok := suggest.Nearest(path.Dir(name), slices.Values(found)); ok && near != path.Dir(name) {
		return near + "/" + base
	}
	return ""
}

// Caveat says why the loader called name may not do its job although it can be served, or is "".
func (l *Loaders) Caveat(name string) string {
	file, err := l.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	if filepath.Dir(file.Name()) != filepath.Join(l.root, alpineFolder) {
		return ""
	}
	return fmt.Sprintf("the loader %s is Alpine's build, whose embedded script may go to Alpine's boot menu instead of here; "+
		"if it does, put a plain build in %s", name, l.folder)
}

// The builds that use the firmware's own network driver come first: they work on any card, and do not
// reset the link.
var preferred = map[api.Firmware][]string{
	api.BIOS:      {"undionly.kpxe", "ipxe.pxe"},
	api.UEFI:      {"snponly.efi", "ipxe.efi"},
	api.UEFIARM64: {"snponly-arm64.efi", "ipxe-arm64.efi"},
}

type defaultLoaders struct {
	names   map[api.Firmware]string
	expires time.Time
}

// Default names the loader for firmware, which may be missing, or is "" for a firmware that has none.
// It looks at the disk at most once a second.
func (l *Loaders) Default(firmware api.Firmware) string {
	if name := l.chosen[firmware]; name != "" {
		return name
	}
	current := l.defaults.Load()
	if current == nil || time.Now().After(current.expires) {
		current = &defaultLoaders{names: map[api.Firmware]string{}, expires: time.Now().Add(time.Second)}
		for firmware, names := range preferred {
			current.names[firmware] = l.firstPresent(names)
		}
		l.defaults.Store(current)
	}
	return current.names[firmware]
}

func (l *Loaders) firstPresent(names []string) string {
	for _, name := range names {
		if file, err := l.Open(name); err == nil {
			file.Close()
			return name
		}
	}
	return names[0]
}
