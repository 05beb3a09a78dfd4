// Package folder is a Matchbox data folder, live. Profiles and templates are read when they are asked for.
// Groups are held in an index, which each look-up first brings up to date.
package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// rescanEvery is for file systems that send no events, such as NFS.
	rescanEvery = 5 * time.Second
	// A file this fresh when it was read may change again without a new time stamp.
	stampGrain = 2 * time.Second
)

// Folder is safe for concurrent use.
type Folder struct {
	path string
	log  *slog.Logger

	mu       sync.Mutex
	watcher  *watcher
	files    map[string]groupState // by their names in groups/
	index    index
	unlisted error // why groups/ cannot be read
}

// groupState is a group's file as it was last read.
type groupState struct {
	info  fs.FileInfo // nil if it must be read again
	entry *Entry
	err   error
}

// Open reads the groups in the folder at path.
func Open(path string, log *slog.Logger) (*Folder, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := CheckDirectory(absolute); err != nil {
		return nil, err
	}
	f := &Folder{path: absolute, log: log, files: map[string]groupState{}, index: newIndex(), watcher: newWatcher(log)}
	f.reconcile()
	return f, nil
}

// CheckDirectory says why path is not a folder, or is nil.
func CheckDirectory(path string) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no folder %s", path)
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", path)
	}
	return nil
}

// Run looks for changes that no look-up has, until ctx ends.
func (f *Folder) Run(ctx context.Context) error {
	ticker := time.NewTicker(rescanEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			f.rescan()
		case <-ctx.Done():
			return nil
		}
	}
}

// Close stops the watching.
func (f *Folder) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watcher.close()
}

// catchUp takes in every change that the kernel has told of. It needs the lock.
func (f *Folder) catchUp() {
	names, all := f.watcher.drain()
	if all {
		f.reconcile()
	}
	for name := range names {
		f.load(name)
	}
}

// Select returns the group for labels, or nil. Labels that are nil match only an empty selector.
func (f *Folder) Select(labels Labels) *Entry {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.catchUp()
	return f.index.winner(labels)
}

// Names reports whether any group's selector has mac, in its normal spelling.
func (f *Folder) Names(mac string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.catchUp()
	return f.index.macs[mac] > 0
}

// Groups returns those that can match, in the order of their files, and why the other files are skipped.
func (f *Folder) Groups() (entries []*Entry, broken []error) {
	files, err := f.snapshot()
	if err != nil {
		broken = append(broken, err)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if file := files[name]; file.err != nil {
			broken = append(broken, file.err)
		} else {
			entries = append(entries, file.entry)
		}
	}
	return entries, broken
}

func (f *Folder) snapshot() (map[string]groupState, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.catchUp()
	return maps.Clone(f.files), f.unlisted
}

func (f *Folder) groupPath(name string) string { return filepath.Join(f.path, string(groups), name) }

// load reads one file of groups/ again.
func (f *Folder) load(name string) {
	if !strings.HasSuffix(name, extension) {
		return
	}
	before := f.files[name]
	if delete(f.files, name); before.entry != nil {
		f.index.remove(before.entry)
	}
	link, err := os.Lstat(f.groupPath(name))
	if errors.Is(err, fs.ErrNotExist) || (err == nil && link.IsDir()) {
		return
	} else if err == nil && link.Mode()&fs.ModeSymlink != 0 {
		f.watcher.followLink(f.groupPath(name))
	}
	file := readGroup(f.groupPath(name))
	if f.files[name] = file; file.err == nil {
		f.index.add(file.entry)
	} else if before.err == nil || before.err.Error() != file.err.Error() {
		f.log.Warn("skipping a Matchbox group", "error", file.err)
	}
}

func readGroup(path string) (file groupState) {
	data, info, err := readFile(path)
	if info != nil && time.Since(info.ModTime()).Abs() > stampGrain {
		file.info = info
	}
	var group *Group
	if err == nil {
		group, err = parseGroup(data)
	}
	if err == nil {
		file.entry, err = newEntry(strings.TrimSuffix(filepath.Base(path), extension), group)
	}
	file.err = describe(groups, filepath.Base(path), err)
	return file
}
