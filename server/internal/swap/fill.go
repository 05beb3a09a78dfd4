package swap

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
)

// fill copies a staged folder into one that has to stay where it is, as on another disk. What else is there remains.
// If that fails the swap goes on, and leaves the staged folder for a person to place.
func (s *swap) fill(name string) error {
	staged := path.Join(stage, name)
	if err := s.copyInto(name); err != nil {
		aside := path.Join(s.kept, name+".from-backup")
		s.warnings = append(s.warnings, fmt.Sprintf("%s cannot be moved, and was not filled: %v; copy what you need from %s", s.path(name), err, s.path(aside)))
		return s.renameToNew(staged, aside)
	}
	// In one step, since a later Finish takes what is staged for all that is left to do.
	return s.root.Rename(staged, path.Join(workFolder, name))
}

func (s *swap) copyInto(name string) error {
	target, err := os.OpenRoot(s.path(name))
	if err != nil {
		return err
	}
	defer target.Close()
	info, err := target.Stat(".")
	if err != nil {
		return err
	}
	staged := path.Join(stage, name)
	source, _ := fs.Sub(s.root.FS(), staged) // the name is valid
	return fs.WalkDir(source, ".", func(inner string, entry fs.DirEntry, err error) error {
		from, to, keep := place{s.root, path.Join(staged, inner)}, place{target, inner}, place{s.root, path.Join(s.kept, name, inner)}
		switch {
		case err != nil, from.isLike(to):
			return err
		case ownerOf(info).user != s.owner.user: // root must not write wherever a link of the owner's points
			return errors.New("it belongs to another user than the data folder does")
		case entry.IsDir():
			return s.makeFolders(to)
		case to.exists() && !keep.exists():
			if err := s.makeFolders(place{s.root, path.Dir(keep.name)}); err != nil {
				return err
			}
			if err := s.copy(to, keep); err != nil {
				return err
			}
		}
		return s.copy(from, to)
	})
}

// place is a name in a folder that it cannot lead out of.
type place struct {
	root *os.Root
	name string
}

func (p place) exists() bool {
	_, err := p.root.Lstat(p.name)
	return err == nil
}

// isLike reports whether both are folders, links to one name, or files of one mode and content.
func (p place) isLike(other place) bool {
	mine, err := p.root.Lstat(p.name)
	theirs, otherErr := other.root.Lstat(other.name)
	if err != nil || otherErr != nil || mine.IsDir() || theirs.IsDir() {
		return err == nil && otherErr == nil && mine.IsDir() == theirs.IsDir()
	}
	if mine.Mode() != theirs.Mode() || mine.Size() != theirs.Size() {
		return false
	}
	digest := p.digest()
	return digest != "" && digest == other.digest()
}

// digest is "" for what cannot be read.
func (p place) digest() string {
	if link, err := p.root.Readlink(p.name); err == nil {
		return link
	}
	file, err := p.root.Open(p.name)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return string(hash.Sum(nil))
}

func (s *swap) makeFolders(p place) error {
	if info, err := p.root.Stat(p.name); err == nil && info.IsDir() {
		return nil
	}
	if err := s.makeFolders(place{p.root, path.Dir(p.name)}); err != nil {
		return err
	}
	if err := p.root.Mkdir(p.name, 0o755); err != nil {
		return err
	}
	return errors.Join(s.owner.give(p.root, p.name), sync(p.root, path.Dir(p.name)))
}

// copy replaces to with a whole copy of a file or a link, or not at all.
func (s *swap) copy(from, to place) error {
	partial := place{to.root, path.Join(path.Dir(to.name), ".restore-partial")}
	if err := to.root.RemoveAll(partial.name); err != nil {
		return err
	}
	defer to.root.Remove(partial.name) //nolint:errcheck // after a success it is gone
	if err := duplicate(from, partial); err != nil {
		return err
	}
	if err := errors.Join(s.owner.give(to.root, partial.name), s.interrupt()); err != nil {
		return err
	}
	return errors.Join(to.root.Rename(partial.name, to.name), sync(to.root, path.Dir(to.name)))
}

func duplicate(from, to place) error {
	if link, err := from.root.Readlink(from.name); err == nil {
		return to.root.Symlink(link, to.name)
	}
	info, err := from.root.Lstat(from.name)
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("its %s is not a file", from.name)
	}
	source, err := from.root.Open(from.name)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := to.root.OpenFile(to.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Chmod(info.Mode().Perm()), to.root.Chtimes(to.name, info.ModTime(), info.ModTime()), file.Sync(), file.Close())
}
