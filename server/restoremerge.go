package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/archive"
	"github.com/firesteel/firesteel/server/internal/access"
	"github.com/firesteel/firesteel/store"
)

// mergedStore must not go back in time. Either side may be the later, as when a standby host gets a newer backup.
type mergedStore struct {
	name string
	loss string // if the folder's cannot be read
	// outranks reports whether the backup's record stays, where the folder has another of the same key.
	outranks func(backup, folder []byte) bool
}

var merged = []mergedStore{
	{accessFile, "a token that was revoked since the backup is valid again; see `firesteel token list`", func(backup, _ []byte) bool {
		return access.IsRevoked(backup)
	}},
	{auditFile, "the audit trail lacks what happened since the backup", func(_, folder []byte) bool {
		outcome := decoded[api.AuditEntry](folder).Outcome
		return outcome == api.AuditStarted || outcome == api.AuditUnknown
	}},
	{leasesFile, "an address that was leased since the backup may be offered to another client", func(backup, folder []byte) bool {
		return decoded[api.Lease](backup).Expires.After(decoded[api.Lease](folder).Expires)
	}},
}

// decoded is empty for a record that cannot be read, which is for the store's user to judge.
func decoded[T any](data []byte) (value T) {
	_ = json.Unmarshal(data, &value)
	return value
}

// carryOver puts into the stage what the data folder knows better than the backup.
func (r *restoring) carryOver() error {
	for _, each := range merged {
		if !r.stage.has(each.name) || !r.target.has(each.name) {
			continue
		}
		own, err := store.OpenReadOnly(r.target.path(each.name))
		if errors.Is(err, os.ErrPermission) {
			return err
		} else if err != nil {
			r.warn("%v, so %s", err, each.loss)
			continue
		}
		if err := errors.Join(each.merge(own, r.stage.path(each.name)), own.Close()); err != nil {
			return fmt.Errorf("cannot merge %s with the backup's: %w", r.target.path(each.name), err)
		}
	}
	return errors.Join(r.keepOuterLinks(), r.keepCredentials())
}

// warnOfUnmergeable is a dry run's part of carryOver.
func (r *restoring) warnOfUnmergeable() {
	for _, each := range merged {
		if own, err := store.OpenReadOnly(r.target.path(each.name)); err == nil {
			own.Close()
		} else if errors.Is(err, store.ErrDamaged) {
			r.warn("%v, so %s", err, each.loss)
		}
	}
}

// merge writes the folder's records over those of the backup's store at path.
func (m mergedStore) merge(folder store.Backend, path string) error {
	staged, err := store.Open(path)
	if err != nil {
		return err
	}
	defer staged.Close()
	backedUp := map[string][]byte{}
	version, err := staged.Load(func(record store.Record) error {
		backedUp[record.Key] = bytes.Clone(record.Data)
		return nil
	})
	if err != nil {
		return err
	}
	const batch = 10_000
	var changes []store.Change
	_, err = folder.Load(func(record store.Record) (err error) {
		if other, both := backedUp[record.Key]; both && (bytes.Equal(other, record.Data) || m.outranks(other, record.Data)) {
			return nil
		}
		if changes = append(changes, store.Change{Key: record.Key, Data: bytes.Clone(record.Data)}); len(changes) == batch {
			err = staged.Commit(context.Background(), version, changes)
			version, changes = version+1, nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return staged.Commit(context.Background(), version, changes)
}

// keepOuterLinks leaves a folder its links that no backup can hold, such as a hook that is a link to a program.
func (r *restoring) keepOuterLinks() error {
	stage, err := os.OpenRoot(r.stage.folder)
	if err != nil {
		return err
	}
	defer stage.Close()
	for _, top := range dataFolders {
		_ = fs.WalkDir(os.DirFS(r.target.path(top)), ".", func(inner string, found fs.DirEntry, err error) error { // which gives no error
			if name := path.Join(top, inner); err == nil && found.Type() == fs.ModeSymlink {
				link, _ := os.Readlink(r.target.path(name))
				if entry := (archive.Entry{Name: name, Mode: fs.ModeSymlink, Link: link}); entry.Check() != nil && stage.Symlink(link, name) == nil {
					r.warn("the link %s stays as it is", r.target.path(name))
				}
			}
			return nil
		})
	}
	return nil
}

// keepCredentials leaves a folder its own token and certificate if it is the one that the backup was made of, which its key shows,
// and they were renewed since. Any other gets the backup's, so that clients work as before.
func (r *restoring) keepCredentials() error {
	if !bytes.Equal(r.target.text(keyFile), r.stage.text(keyFile)) {
		return nil
	}
	var errs []error
	keep := func(names ...string) {
		info, err := os.Stat(r.target.path(names[0]))
		if err != nil || !r.stage.has(names[0]) || bytes.Equal(r.target.text(names[0]), r.stage.text(names[0])) || !info.ModTime().After(r.result.Time) {
			return
		}
		r.warn("%s was renewed since the backup, and stays as it is", r.target.path(names[0]))
		for _, name := range names {
			errs = append(errs, os.RemoveAll(r.stage.path(name)))
		}
	}
	if len(r.target.text(TokenFile)) >= shortestToken {
		keep(TokenFile)
	}
	if _, err := tls.LoadX509KeyPair(r.target.path(certificateFile), r.target.path(certificateKeyFile)); err == nil {
		keep(certificateFile, certificateKeyFile)
	}
	return errors.Join(errs...)
}

// text is empty for a file that cannot be read.
func (d *dataDir) text(name string) []byte {
	content, _ := os.ReadFile(d.path(name))
	return bytes.TrimSpace(content)
}
