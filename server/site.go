package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/firesteel/firesteel/server/internal/etcd"
	"github.com/firesteel/firesteel/store"
)

// nameInEtcd is that of one of storeFiles.
func nameInEtcd(file string) string { return strings.TrimSuffix(file, ".db") }

// keyID tells a key to the secrets from any other.
func keyID(key string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte("firesteel's secrets key "+strings.ToLower(key))))
}

// joinSite has the stores be those in etcd. The first daemon makes them, for its own key.
func (d *dataDir) joinSite(ctx context.Context, config StoreConfig, log *slog.Logger) (err error) {
	if err := d.checkUnused(); err != nil {
		return err
	}
	var site *etcd.Site
	if d.etcd, site, err = config.connect(ctx, log); err != nil {
		return err
	}
	if site == nil || d.has(keyFile) {
		if err := d.readKey(); err != nil {
			return err
		}
	}
	if site == nil {
		var names []string
		for _, file := range storeFiles {
			names = append(names, nameInEtcd(file))
		}
		if site, err = d.etcd.Found(ctx, keyID(d.key), names); err != nil {
			return err
		}
		log.Info("etcd had no site under this prefix, and now has an empty one; each further daemon needs this one's "+keyFile, "store", d.etcd.String())
	}
	if err := d.checkKey(site, d.key); err != nil {
		return err
	}
	if !d.has(sharedFile) {
		_ = os.WriteFile(d.path(sharedFile), nil, 0o644) // a full disk must not stop the start
	}
	if err = d.etcd.Attach(ctx, site); err == nil {
		d.store, err = d.open(inventoryFile)
	}
	return err
}

// leaveSite keeps a daemon whose --store was forgotten from serving an empty site beside the real one.
func (d *dataDir) leaveSite() error {
	switch {
	case !d.has(sharedFile):
		return nil
	case d.has(restoredFile):
		return os.Remove(d.path(sharedFile))
	}
	return fmt.Errorf("%s was last used with --store, so its site is in etcd; pass that flag, restore a backup here, or delete %s to start an empty site", d.folder, d.path(sharedFile))
}

func (d *dataDir) checkKey(site *etcd.Site, key string) error {
	if site.Key == keyID(key) {
		return nil
	}
	fault := "is not the key that the site's secrets are sealed with"
	if !d.has(keyFile) {
		fault = "is missing"
	}
	return fmt.Errorf("%s %s; all daemons of %s need the same, so copy it from another's data folder, or from a backup", d.path(keyFile), fault, d.etcd)
}

// checkUnused keeps an inventory from being left behind unnoticed, as by a restore without --store.
func (d *dataDir) checkUnused() error {
	if !d.has(inventoryFile) {
		return nil
	}
	file, err := store.OpenReadOnly(d.path(inventoryFile))
	if err == nil {
		defer file.Close()
		_, err = file.Load(func(store.Record) error { return errors.ErrUnsupported })
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s holds an inventory that --store would leave unused; to move that to etcd, run `firesteel backup` without --store, "+
		"and then `firesteel restore` with it; or else move the file aside", d.path(inventoryFile))
}
