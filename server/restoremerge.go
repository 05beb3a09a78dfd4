package server

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"

	"github.com/firesteel/firesteel/store"
)

// merged are the stores that must not go back in time, with what it means if the folder's cannot be read.
var merged = []struct{ name, loss string }{
	{accessFile, "a token that was revoked since the backup is valid again; see `firesteel token list`"},
	{auditFile, "the audit trail lacks what happened since the backup"},
	{leasesFile, "an address that was leased since the backup may be offered to another client"},
}

// carryOver puts into the stage what the data folder knows better than the backup.
func (r *restoring) carryOver() error {
	for _, each := range merged {
		if !r.stage.has(each.name) || !r.target.has(each.name) {
			continue
		}
		later, err := store.OpenReadOnly(r.target.path(each.name))
		if errors.Is(err, os.ErrPermission) {
			return err
		} else if err != nil {
			r.warn("%v, so %s", err, each.loss)
			continue
		}
		if err := errors.Join(merge(later, r.stage.path(each.name)), later.Close()); err != nil {
			return fmt.Errorf("cannot merge %s with the backup's: %w", r.target.path(each.name), err)
		}
	}
	return r.keepCredentials()
}

// merge writes the records of later over those of the store at path.
func merge(later *store.Store, path string) error {
	earlier, err := store.Open(path)
	if err != nil {
		return err
	}
	defer earlier.Close()
	version, err := earlier.Load(func(store.Record) error { return nil })
	if err != nil {
		return err
	}
	const batch = 10_000
	var changes []store.Change
	_, err = later.Load(func(record store.Record) (err error) {
		if changes = append(changes, store.Change{Key: record.Key, Data: bytes.Clone(record.Data)}); len(changes) == batch {
			err = earlier.Commit(version, changes)
			version, changes = version+1, nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return earlier.Commit(version, changes)
}

// keepCredentials leaves a folder its own token and certificate if it is the one that the backup was made of, which its key shows:
// any others have been replaced on purpose. A new installation gets the backup's, so that clients work as before.
func (r *restoring) keepCredentials() error {
	var kept []string
	if bytes.Equal(r.target.text(keyFile), r.stage.text(keyFile)) {
		if len(r.target.text(TokenFile)) >= shortestToken {
			kept = append(kept, TokenFile)
		}
		if _, err := tls.LoadX509KeyPair(r.target.path(certificateFile), r.target.path(certificateKeyFile)); err == nil {
			kept = append(kept, certificateFile, certificateKeyFile)
		}
	}
	for _, name := range kept {
		if !r.stage.has(name) {
			continue
		}
		if name != certificateKeyFile && !bytes.Equal(r.target.text(name), r.stage.text(name)) {
			r.warn("%s was renewed since the backup, and stays as it is", r.target.path(name))
		}
		if err := os.Remove(r.stage.path(name)); err != nil {
			return err
		}
	}
	return nil
}

// text is empty for a file that cannot be read.
func (d *dataDir) text(name string) []byte {
	content, _ := os.ReadFile(d.path(name))
	return bytes.TrimSpace(content)
}
