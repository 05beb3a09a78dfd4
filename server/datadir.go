package server

import (
	"context"
	"crypto/cipher"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/firesteel/firesteel/internal/durable"
	"github.com/firesteel/firesteel/server/internal/etcd"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/swap"
	"github.com/firesteel/firesteel/store"
)

// TokenFile is the name of the admin's token in the data folder.
const TokenFile = "admin.token"

const (
	inventoryFile   = "firesteel.db"
	eventsFile      = "events.db"
	discoveredFile  = "discovered.db"
	hooksFolder     = "hooks"
	restoredFile    = "restored" // comes with a backup, and goes at the next start
	sharedFile      = "shared"   // is there once the folder has been used with --store
	keyFile         = "secrets.key"
	assetsFolder    = "assets"
	loadersFolder   = "loaders"
	catalogueFolder = "catalogue"
	cacheFolder     = "os"

	leasesFile         = "leases.db"
	accessFile         = "access.db"
	auditFile          = "audit.db"
	certificateFile    = "api.crt"
	certificateKeyFile = "api.key"
)

// All that a data folder has, and so all that a backup holds.
var (
	storeFiles  = []string{inventoryFile, accessFile, auditFile, leasesFile, eventsFile, discoveredFile}
	smallFiles  = []string{keyFile, TokenFile, certificateFile, certificateKeyFile, restoredFile}
	dataFolders = []string{catalogueFolder, hooksFolder, loadersFolder, assetsFolder, cacheFolder}
)

const (
	lockWait      = 2 * time.Second
	shortestToken = 16
)

// dataDir is the open data folder.
type dataDir struct {
	folder string
	lock   *swap.Folder
	opened map[string]*store.Store // by name; only a start adds to it
	etcd   *etcd.Cluster           // has the stores in place of the folder; may be nil
	store  store.Backend
	key    string
	sealer cipher.AEAD
	token  string
}

func (d *dataDir) path(name string) string { return filepath.Join(d.folder, name) }

func (d *dataDir) has(name string) bool {
	_, err := os.Lstat(d.path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// openDataDir makes what is missing at a first start. Its lock keeps out a second daemon, and a restore.
func openDataDir(ctx context.Context, config Config) (_ *dataDir, err error) {
	d := &dataDir{opened: map[string]*store.Store{}}
	if d.folder, err = filepath.Abs(config.DataDir); err != nil {
		return nil, err
	}
	if err := d.makeFolders("."); err != nil {
		return nil, err
	}
	if d.lock, err = swap.Lock(d.folder, lockWait); errors.Is(err, swap.ErrLocked) {
		return nil, fmt.Errorf("%w; stop that one, or use another data folder", err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot open the data folder: %w; pass --data-dir with one that this user may write", err)
	}
	if err := d.openLocked(ctx, config.Store, config.Log); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *dataDir) openLocked(ctx context.Context, shared StoreConfig, log *slog.Logger) error {
	if err := d.checkStores(); err != nil {
		return err
	}
	if restore, err := d.finishRestore(d.lock); err != nil {
		return halfRestored(d.folder, err)
	} else if restore.Swapped {
		log.Info("finished a restore that was interrupted", "replaced", restore.Kept)
		for _, warning := range restore.Warnings {
			log.Warn(warning)
		}
	}
	durable.Sweep(d.folder, slices.Concat(storeFiles, smallFiles, []string{endpointFile})...)
	err := d.makeFolders(assetsFolder, loadersFolder, hooksFolder)
	if err != nil {
		return err
	}
	if shared.isShared() {
		err = d.joinSite(ctx, shared, log)
	} else {
		err = d.openInventory()
	}
	if err != nil {
		return err
	}
	return d.readToken()
}

func (d *dataDir) openInventory() (err error) {
	if err := d.leaveSite(); err != nil {
		return err
	}
	if d.store, err = d.open(inventoryFile); errors.Is(err, store.ErrDamaged) {
		return fmt.Errorf("%w, and was left as it is; run `firesteel restore BACKUP --data-dir %s`, "+
			"or move it aside to start afresh and apply your files again", err, d.folder)
	} else if err != nil {
		return err
	}
	if !d.has(keyFile) {
		if needed, err := inventory.HasSecrets(d.store); err != nil {
			return err
		} else if needed {
			return fmt.Errorf("%s is missing, and the stored Secrets and BMC passwords cannot be read without it; restore it from a backup", d.path(keyFile))
		}
	}
	return d.readKey()
}

func (d *dataDir) makeFolders(names ...string) error {
	for _, name := range names {
		if err := os.MkdirAll(d.path(name), 0o755); err != nil {
			return fmt.Errorf("cannot make the data folder: %w; pass --data-dir with one that this user may write", err)
		}
	}
	return nil
}

// checkStores refuses a folder of which any store is a newer release's, or is in use. It writes nothing.
func (d *dataDir) checkStores() error {
	for _, name := range storeFiles {
		if err := store.Peek(d.path(name)); errors.Is(err, store.ErrNewer) || errors.Is(err, store.ErrInUse) { // any other fault is for the store's user to judge
			return err
		}
	}
	return nil
}

// open opens one of storeFiles, until the folder is closed.
func (d *dataDir) open(name string) (store.Backend, error) {
	if d.etcd != nil {
		return d.etcd.Store(nameInEtcd(name))
	}
	file, err := store.Open(d.path(name))
	if err != nil {
		return nil, err
	}
	d.opened[name] = file
	return file, nil
}

func (d *dataDir) kind() string {
	if d.etcd != nil {
		return d.etcd.String()
	}
	return "bbolt"
}

// place is where one of storeFiles is, for a message.
func (d *dataDir) place(name string) string {
	if d.etcd != nil {
		return fmt.Sprintf("the store %s of %s", nameInEtcd(name), d.etcd)
	}
	return d.path(name)
}

func (d *dataDir) close() {
	for _, file := range d.opened {
		file.Close()
	}
	if d.etcd != nil {
		d.etcd.Close()
	}
	d.lock.Close()
}

// readKey makes one if there is none.
func (d *dataDir) readKey() (err error) {
	if d.key, err = durable.Key(d.path(keyFile)); err != nil {
		return err
	}
	if d.sealer, err = inventory.Sealer(d.key); err != nil {
		return fmt.Errorf("%s %w; restore it from a backup", d.path(keyFile), err)
	}
	return nil
}

func (d *dataDir) readToken() (err error) {
	if d.token, err = durable.Key(d.path(TokenFile)); err == nil && len(d.token) < shortestToken {
		return fmt.Errorf("%s holds fewer than %d characters; delete it, and a new token is made", d.path(TokenFile), shortestToken)
	}
	return err
}
