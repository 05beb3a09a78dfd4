package folder

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// list names the files of groups/, without their details.
func (f *Folder) list() (map[string]fs.FileInfo, error) {
	entries, err := os.ReadDir(f.groupPath(""))
	files := make(map[string]fs.FileInfo, len(entries))
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), extension) && !entry.IsDir() {
			files[entry.Name()] = nil
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return files, describe(groups, "", err)
}

// reconcile reads every file, after a change on the way to them. It watches before it looks, so that no later
// change is missed.
func (f *Folder) reconcile() {
	f.watcher.reset(f.groupPath(""))
	f.take(f.list())
}

// rescan lists the files without the lock, since that takes long on a network's file system.
func (f *Folder) rescan() {
	files, err := f.list()
	for name := range files {
		files[name], _ = os.Stat(f.groupPath(name))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.catchUp()
	if f.take(files, err) {
		f.watcher.extend(f.groupPath("")) // another file system may have been mounted there
	}
}

// take reads again each file whose details are missing or differ, and reports whether there was one.
func (f *Folder) take(files map[string]fs.FileInfo, err error) (changed bool) {
	if err != nil && f.unlisted == nil {
		f.log.Error("cannot list the Matchbox groups", "error", err)
	}
	f.unlisted = err
	for name := range f.files {
		if _, listed := files[name]; !listed {
			files[name] = nil
		}
	}
	for name, now := range files {
		if was := f.files[name].info; was == nil || now == nil || !os.SameFile(was, now) || was.Size() != now.Size() || !was.ModTime().Equal(now.ModTime()) {
			f.load(name)
			changed = true
		}
	}
	return changed
}
