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
	"sync"
	"time"
)

const (
	// rescanEvery is for file systems that send no events, such as NFS.
	rescanEvery = 5 * time.Second
	// A file this fresh when it was read may change again without a new time stamp.
	stampGrain = 2 * time.Second
	briefWait  = 20 * time.Millisecond
)

// Folder is safe for concurrent use.
type Folder struct {
	path string
	log  *slog.Logger

	mu       sync.Mutex
	watcher  *watcher
	files    map[string]groupState // by their names in groups/
	unlisted error                 // why groups/ cannot be read

	indexing sync.RWMutex // unlike mu, it is never held while a file is read
	index    index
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
func (f *Folder) catchUp() { f.takeIn(f.watcher.drain()) }

func (f *Folder) takeIn(names map[string]bool, all bool) {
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

// SelectsBy returns the first of keys that any group's selector has, or "".
func (f *Folder) SelectsBy(keys ...string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.catchUp()
	for _, key := range keys {
		for _, s := range f.index.shapes {
			if slices.Contains(s.keys, key) {
				return key
			}
		}
	}
	return ""
}

// Names reports whether any group's selector has mac, in its normal spelling. DHCP asks this, so it does not
// wait for a slow disk, and may then miss a change that is being read.
func (f *Folder) Names(mac string) bool {
	if f.mu.TryLock() {
		f.catchUpBriefly()
	}
	f.indexing.RLock()
	defer f.indexing.RUnlock()
	return f.index.macs[mac] > 0
}

// catchUpBriefly takes over the lock.
func (f *Folder) catchUpBriefly() {
	names, all := f.watcher.drain()
	if !all && len(names) == 0 {
		f.mu.Unlock()
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer f.mu.Unlock()
		f.takeIn(names, all)
	}()
	select {
	case <-done:
	case <-time.After(briefWait):
	}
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
