// Package swap replaces several entries of a folder as one, and keeps the old ones. The new ones are laid out
// beside them first. Once that is committed, Finish completes the swap however often it was interrupted.
package swap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/firesteel/firesteel/internal/durable"
)

const (
	workFolder = ".restore"
	stage      = workFolder + "/new"
	// commitFile holds the name of the folder that keeps the old entries. Without it, workFolder is only litter.
	commitFile = workFolder + "/commit"
)

// Folder is a folder that this process has locked.
type Folder struct {
	root  *os.Root
	lock  *os.File
	owner owner
	// interrupt lets a test stop a swap before each of its steps.
	interrupt func() error
}

// ErrLocked means that another process has the folder.
var ErrLocked = errors.New("is in use by another process")

// Lock opens a folder, and waits that long for another process to let go of it.
func Lock(folder string, patience time.Duration) (_ *Folder, err error) {
	f := &Folder{interrupt: func() error { return nil }}
	if f.root, err = os.OpenRoot(folder); err != nil {
		return nil, err
	}
	if f.lock, err = f.root.Open("."); err != nil {
		f.root.Close()
		return nil, err
	}
	for deadline := time.Now().Add(patience); isLockedElsewhere(f.lock); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Close()
			return nil, fmt.Errorf("%s %w", folder, ErrLocked)
		}
	}
	info, err := f.lock.Stat()
	if err != nil {
		f.Close()
		return nil, err
	}
	f.owner = ownerOf(info)
	return f, nil
}

// Close lets go of the folder.
func (f *Folder) Close() {
	f.lock.Close()
	f.root.Close()
}

// Pending reports whether folder has a swap that is committed, and not finished.
func Pending(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, commitFile))
	return err == nil
}

// Stage returns an empty folder for the new entries. It must follow a Finish.
func (f *Folder) Stage() (string, error) {
	if user := os.Geteuid(); user > 0 && user != f.owner.user {
		return "", fmt.Errorf("%s belongs to another user; run this as that one, or with sudo", f.root.Name())
	}
	if err := f.root.RemoveAll(workFolder); err != nil {
		return "", err
	}
	return f.path(stage), f.root.MkdirAll(stage, 0o700)
}

// Discard removes what is staged, unless it is committed. What it cannot remove, such as root's, does no harm.
func (f *Folder) Discard() {
	if !f.has(commitFile) {
		_ = f.root.RemoveAll(workFolder)
	}
}

func (f *Folder) path(name string) string { return filepath.Join(f.root.Name(), name) }

// Commit gives what is staged to the folder's owner, and decides that it takes the place of what has the same names.
// That will be kept in a new folder, whose name starts with prefix.
func (f *Folder) Commit(prefix string) error {
	err := fs.WalkDir(f.root.FS(), workFolder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = f.owner.give(f.root, name)
		}
		if err == nil && entry.Type() != fs.ModeSymlink {
			err = sync(f.root, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	kept := prefix
	for n := 2; f.has(kept); n++ {
		kept = fmt.Sprint(prefix, "-", n)
	}
	return durable.Create(f.path(commitFile), func(file *os.File) error {
		_, err := file.WriteString(kept)
		return errors.Join(err, f.owner.give(f.root, path.Join(workFolder, filepath.Base(file.Name()))), f.lock.Sync(), f.interrupt())
	})
}

func (f *Folder) has(name string) bool {
	_, err := f.root.Lstat(name)
	return err == nil
}

// Outcome is what Finish did.
type Outcome struct {
	Swapped  bool
	Kept     string // the path of the folder with what was replaced, or "" if nothing was
	Warnings []string
}

// Finish completes a swap that is committed, and discards one that is not.
func (f *Folder) Finish() (Outcome, error) {
	kept, err := f.root.ReadFile(commitFile)
	// Root gives its work to the owner before it commits.
	if errors.Is(err, fs.ErrNotExist) || (errors.Is(err, fs.ErrPermission) && !f.ownsWork()) {
		f.Discard()
		return Outcome{}, nil
	} else if err != nil {
		return Outcome{}, err
	}
	s := &swap{Folder: f, kept: string(kept)}
	// Every old entry goes before any new one comes, so that even a crash leaves no mix of the two in place.
	for _, step := range []func(name string) error{s.setAside, s.moveIn} {
		if err := s.forEachStaged(step); err != nil {
			return Outcome{}, err
		}
	}
	outcome := Outcome{Swapped: true, Warnings: s.warnings}
	if entries, _ := fs.ReadDir(f.root.FS(), s.kept); len(entries) > 0 {
		outcome.Kept = f.path(s.kept)
	} else {
		_ = f.root.Remove(s.kept) // it is empty, if it is there at all
	}
	if err := f.interrupt(); err != nil {
		return Outcome{}, err
	}
	return outcome, errors.Join(f.root.RemoveAll(workFolder), f.lock.Sync())
}

func (f *Folder) ownsWork() bool {
	info, err := f.root.Lstat(workFolder)
	return err == nil && ownerOf(info).user == f.owner.user
}

// swap is a Finish at work. While a name is staged, what the folder has of that name is old.
type swap struct {
	*Folder
	kept     string
	warnings []string
}

func (s *swap) forEachStaged(step func(name string) error) error {
	staged, err := fs.ReadDir(s.root.FS(), stage)
	if errors.Is(err, fs.ErrNotExist) { // only the clearing up was left
		return nil
	} else if err != nil {
		return err
	}
	if err := s.root.MkdirAll(s.kept, 0o700); err != nil {
		return err
	}
	if err := errors.Join(s.owner.give(s.root, s.kept), s.lock.Sync()); err != nil {
		return err
	}
	for _, entry := range staged {
		if err := s.interrupt(); err != nil {
			return err
		}
		if err := step(entry.Name()); err != nil {
			return err
		}
	}
	return errors.Join(sync(s.root, s.kept), sync(s.root, stage), s.lock.Sync())
}

func (s *swap) setAside(name string) error {
	old, err := s.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	bothFolders := isFolder(s.path(name)) && isFolder(s.path(path.Join(stage, name)))
	if !bothFolders || old.IsDir() {
		if err = s.renameToNew(name, path.Join(s.kept, name)); err == nil || !bothFolders {
			return err
		}
	}
	return s.fill(name) // a link to a folder, or a mount point
}

func (s *swap) moveIn(name string) error { return s.renameToNew(path.Join(stage, name), name) }

func (s *swap) renameToNew(from, to string) error {
	if s.has(to) {
		return fmt.Errorf("%s is in the way of %s; move one of them elsewhere", s.path(to), s.path(from))
	}
	return s.root.Rename(from, to)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func sync(root *os.Root, name string) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
