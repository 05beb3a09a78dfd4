package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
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

func (f *Folder) groupPath(name string) string { return filepath.Join(f.path, string(groups), name) }

// load reads one file of groups/ again.
func (f *Folder) load(name string) {
	if !strings.HasSuffix(name, extension) {
		return
	}
	var file groupState
	before := f.files[name]
	if link, err := os.Lstat(f.groupPath(name)); errors.Is(err, fs.ErrNotExist) || (err == nil && link.IsDir()) {
		delete(f.files, name)
	} else {
		if err == nil && link.Mode()&fs.ModeSymlink != 0 {
			f.watcher.followLink(f.groupPath(name))
		}
		file = readGroup(f.groupPath(name))
		f.files[name] = file
	}
	if file.err != nil && (before.err == nil || before.err.Error() != file.err.Error()) {
		f.log.Warn("skipping a Matchbox group", "error", file.err)
	}
	f.indexing.Lock()
	defer f.indexing.Unlock()
	if before.entry != nil {
		f.index.remove(before.entry)
	}
	if file.entry != nil {
		f.index.add(file.entry)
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
