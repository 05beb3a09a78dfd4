package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/leases"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/swap"
	"github.com/firesteel/firesteel/store"
)

// read rehearses a start in memory: it loads the store, applies the --load files, and checks the result.
func (p *patient) read(ctx context.Context) (api.Checkup, error) {
	if swap.Pending(p.data.folder) {
		return api.Checkup{}, fmt.Errorf("a restore of %s was interrupted; start the daemon, which finishes it", p.data.folder)
	}
	if err := p.data.checkStores(); err != nil {
		return api.Checkup{}, err
	}
	loaded, err := p.loadInventory(ctx)
	if err == nil {
		err = cmp.Or(p.checkToken(), p.checkLeases())
	}
	if err != nil {
		return api.Checkup{}, err
	}
	files, err := manifest.ReadPaths(p.config.Load, nil)
	if err != nil {
		return api.Checkup{}, fmt.Errorf("--load: %w", err)
	}
	documents, faults := manifest.Parse(files...)
	if len(faults) > 0 {
		err = inventory.Invalid(faults)
	} else {
		_, _, err = loaded.Write(ctx, inventory.Write{Apply: documents, Offline: true})
	}
	if problem, ok := errors.AsType[*api.Problem](err); ok && len(problem.Errors) > 0 {
		return api.Checkup{}, fmt.Errorf("--load would be refused: %s; `firesteel serve` lists every fault", problem.Errors[0])
	} else if err != nil {
		return api.Checkup{}, fmt.Errorf("--load: %w", err)
	}
	return loaded.Checkup(ctx)
}

// loadInventory lets go of the store before anything is rendered, since a daemon that starts waits for it only briefly.
func (p *patient) loadInventory(ctx context.Context) (_ *inventory.Inventory, err error) {
	config := inventory.Config{Observer: unobserved{}, Site: p.site, InRange: p.config.inRange}
	if config.Catalogue, err = catalogue.Load(p.data.path(catalogueFolder), p.config.OSMirrors); err != nil {
		return nil, err
	}
	if config.Unleased, err = p.config.whyUnleased(); err != nil {
		return nil, err
	}
	stored, done, err := p.openInventory(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	key, err := os.ReadFile(p.data.path(keyFile))
	if errors.Is(err, fs.ErrNotExist) { // a start would make one, which opens nothing that is stored either
		key = []byte(strings.Repeat("0", 64))
	} else if err != nil {
		return nil, fmt.Errorf("%w; run this as the daemon's user, or with sudo", err)
	}
	if config.Sealer, err = inventory.Sealer(strings.TrimSpace(string(key))); err != nil {
		return nil, fmt.Errorf("%s %w; restore it from a backup", p.data.path(keyFile), err)
	}
	config.Backend = &unwritten{stored: stored}
	loaded, err := inventory.Open(config)
	if errors.Is(err, inventory.ErrWrongKey) {
		return nil, fmt.Errorf("%s is missing, or %w; restore the one that belongs to %s", p.data.path(keyFile), err, inventoryFile)
	}
	return loaded, err
}

// openInventory returns no store where a start would make one.
func (p *patient) openInventory(ctx context.Context) (_ store.Backend, done func(), _ error) {
	if p.config.Store.isShared() {
		return p.openInEtcd(ctx)
	}
	if !p.data.has(inventoryFile) {
		return nil, func() {}, nil
	}
	file, err := store.OpenReadOnly(p.data.path(inventoryFile))
	if errors.Is(err, store.ErrDamaged) {
		return nil, nil, fmt.Errorf("%w; run `firesteel restore BACKUP`, or move it aside and apply your files again", err)
	} else if err != nil {
		return nil, nil, err
	}
	return file, func() { file.Close() }, nil
}

func (p *patient) openInEtcd(ctx context.Context) (stored store.Backend, done func(), _ error) {
	cluster, site, err := p.config.Store.connect(ctx, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, nil, err
	}
	shared := dataDir{folder: p.data.folder, etcd: cluster}
	if err = cmp.Or(shared.checkUnused(), cluster.Probe(ctx)); err == nil && site != nil {
		key, keyErr := os.ReadFile(shared.path(keyFile))
		if err = shared.checkKey(site, strings.TrimSpace(string(key))); errors.Is(keyErr, fs.ErrPermission) {
			err = fmt.Errorf("%w; run this as the daemon's user, or with sudo", keyErr)
		}
		if err = cmp.Or(err, cluster.Attach(ctx, site)); err == nil {
			stored, err = shared.open(inventoryFile)
		}
	}
	if err != nil {
		cluster.Close()
		return nil, nil, err
	}
	return stored, cluster.Close, nil
}

// checkEtcd is doctor's check of --store, whether or not a daemon runs.
func (p *patient) checkEtcd(ctx context.Context) []api.Check {
	if !p.config.Store.isShared() {
		return nil
	}
	check := api.Check{Status: api.CheckOK, Name: "etcd", Message: "it answers, and this folder's key is the site's"}
	stored, done, err := p.openInEtcd(ctx)
	switch {
	case errors.Is(err, fs.ErrPermission):
		check.Status, check.Message = api.CheckSkipped, err.Error()
	case err != nil:
		check.Status, check.Message = api.CheckFailed, err.Error()
	default:
		if done(); stored == nil {
			check.Message = "it answers, and has no site under this prefix yet"
		}
	}
	return []api.Check{check}
}

func (p *patient) checkToken() error {
	if _, err := os.Lstat(p.data.path(TokenFile)); errors.Is(err, fs.ErrNotExist) { // readToken would make one
		return nil
	}
	return p.data.readToken()
}

func (p *patient) checkLeases() error {
	path := p.data.path(leasesFile)
	if _, err := os.Lstat(path); p.config.DHCP != dhcpServer || p.config.Store.isShared() || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	file, err := store.OpenReadOnly(path)
	if err == nil {
		defer file.Close()
		if _, err = leases.Open(&unwritten{stored: file}, p.config.Log); err != nil {
			err = fmt.Errorf("%s %w", path, err)
		}
	}
	if errors.Is(err, store.ErrDamaged) {
		return fmt.Errorf("%w; move it aside to start without leases", err)
	}
	return err
}

// unwritten has the records of a store, if there is one, and drops every commit. Once it is loaded, it needs that no more.
type unwritten struct {
	stored  store.Backend
	version uint64
}

func (u *unwritten) Load(visit func(store.Record) error) (_ uint64, err error) {
	if u.stored != nil {
		u.version, err = u.stored.Load(visit)
	}
	return u.version, err
}

func (u *unwritten) Commit(context.Context, uint64, []store.Change) error {
	u.version++
	return nil
}

func (u *unwritten) Version(context.Context) (uint64, error) { return u.version, nil }
func (*unwritten) Close() error                              { return nil }

func (*unwritten) Watch(context.Context, uint64) ([]store.Commit, error) {
	return nil, errors.ErrUnsupported
}

type unobserved struct{}

func (unobserved) Freed(api.MAC)                        {}
func (unobserved) Edited(string, *api.Machine)          {}
func (unobserved) Moved(*api.Machine, lifecycle.Change) {}
func (unobserved) Found(api.MAC) *api.Hardware          { return nil }
