package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/archive"
	"github.com/firesteel/firesteel/internal/confine"
	"github.com/firesteel/firesteel/internal/version"
	"github.com/firesteel/firesteel/server/internal/oscache"
	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/server/internal/upload"
	"github.com/firesteel/firesteel/store"
)

// backup writes an archive of the data folder. What a restore can do without, and cannot be read, is named in it.
func (d *dataDir) backup(ctx context.Context, out io.Writer, without []api.BackupFolder) error {
	w, err := archive.NewWriter(out, version.String(), time.Now())
	if err != nil {
		return err
	}
	for _, name := range storeFiles {
		// A copy in memory lets writes go on however slow the reader is, and needs no room on a disk that may be full.
		switch snapshot, err := d.snapshot(name); {
		case err == nil:
			if err := w.AddBytes(name, snapshot); err != nil {
				return err
			}
		case name == inventoryFile, synced.IsOutage(err):
			return err
		case !errors.Is(err, fs.ErrNotExist):
			w.Skip(name, err)
		}
	}
	// With the marker, even an archive that is unpacked by hand resumes no attempt.
	if err := errors.Join(w.AddBytes(keyFile, []byte(d.key+"\n")), w.AddBytes(TokenFile, []byte(d.token+"\n")), w.AddBytes(restoredFile, nil)); err != nil {
		return err
	}
	if err := d.addCertificate(w); err != nil {
		return err
	}
	for _, name := range dataFolders {
		if !slices.Contains(without, api.BackupFolder(name)) {
			if err := d.addFolder(ctx, w, name); err != nil {
				return err
			}
		}
	}
	return w.Finish()
}

func (d *dataDir) snapshot(name string) ([]byte, error) {
	if d.etcd != nil {
		return d.snapshotOfEtcd(name)
	}
	file := d.opened[name]
	if file == nil {
		var err error
		if file, err = store.OpenReadOnly(d.path(name)); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	return file.Snapshot()
}

// snapshotOfEtcd gives the file that a daemon on its own would have, so that any backup restores into either.
func (d *dataDir) snapshotOfEtcd(name string) ([]byte, error) {
	stored, err := d.open(name)
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "firesteel-backup-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder with room for the stores", errors.Unwrap(err))
	}
	defer os.RemoveAll(folder)
	if err := store.Copy(filepath.Join(folder, name), stored); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(folder, name))
}

// addCertificate adds both of its files or neither.
func (d *dataDir) addCertificate(w *archive.Writer) error {
	certificate, err := os.ReadFile(d.path(certificateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	key, keyErr := os.ReadFile(d.path(certificateKeyFile))
	if err != nil || keyErr != nil {
		w.Skip(certificateFile, errors.Join(err, keyErr))
		return nil
	}
	return errors.Join(w.AddBytes(certificateFile, certificate), w.AddBytes(certificateKeyFile, key))
}

// addFolder follows the folder itself if that is a link, and no link in it.
func (d *dataDir) addFolder(ctx context.Context, w *archive.Writer, top string) error {
	return fs.WalkDir(os.DirFS(d.path(top)), ".", func(inner string, found fs.DirEntry, err error) error {
		name := path.Join(top, inner)
		if upload.IsUnfinished(name) || (top == cacheFolder && oscache.IsUnfinished(inner)) {
			return pass(found)
		}
		var entry archive.Entry
		var content *os.File
		if err == nil {
			entry, content, err = d.openEntry(name, found)
		}
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) { // it may have been deleted meanwhile
				w.Skip(name, err)
			} else if inner == "." && d.has(top) {
				w.Skip(name, errors.New("it is a link that leads nowhere"))
			}
			return pass(found)
		}
		defer content.Close() // which a nil file allows
		if err := w.Add(entry, interruptible{ctx, content}); err != nil {
			return fmt.Errorf("cannot back up %s: %w", d.path(name), err)
		}
		return nil
	})
}

// pass has a walk go on without an entry, which may be nil.
func pass(entry fs.DirEntry) error {
	if entry != nil && entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

// openEntry also returns the content of a file.
func (d *dataDir) openEntry(name string, found fs.DirEntry) (entry archive.Entry, content *os.File, err error) {
	info, err := found.Info()
	if err != nil {
		return entry, nil, err
	}
	entry = archive.Entry{Name: name, Mode: info.Mode(), Modified: info.ModTime()}
	top, inner, _ := strings.Cut(name, "/")
	switch {
	case inner == "" && !info.IsDir():
		err = errors.New("it is no folder")
	case info.Mode().Type() == fs.ModeSymlink:
		entry.Link, err = os.Readlink(d.path(name))
	case info.Mode().IsRegular():
		if content, info, err = confine.Open(d.path(top), inner); err == nil {
			entry.Size = info.Size()
		}
	}
	if err == nil {
		err = entry.Check()
	}
	if err != nil {
		content.Close()
	}
	return entry, content, err
}
