package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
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
	loaded, err := p.loadInventory()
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
func (p *patient) loadInventory() (_ *inventory.Inventory, err error) {
	config := inventory.Config{Observer: unobserved{}, Site: p.site, InRange: p.config.inRange}
	if config.Catalogue, err = catalogue.Load(p.data.path(catalogueFolder), p.config.OSMirrors); err != nil {
		return nil, err
	}
	if config.Unleased, err = p.config.whyUnleased(); err != nil {
		return nil, err
	}
	var backend unwritten
	if _, err := os.Lstat(p.data.path(inventoryFile)); !errors.Is(err, fs.ErrNotExist) {
		if backend.stored, err = store.OpenReadOnly(p.data.path(inventoryFile)); errors.Is(err, store.ErrDamaged) {
			return nil, fmt.Errorf("%w; run `firesteel restore BACKUP`, or move it aside and apply your files again", err)
		} else if err != nil {
			return nil, err
		}
		defer backend.stored.Close()
	}
	key, err := os.ReadFile(p.data.path(keyFile))
	if errors.Is(err, fs.ErrNotExist) { // a start would make one, which opens nothing that is stored either
		key = []byte(strings.Repeat("0", 64))
	} else if err != nil {
		return nil, fmt.Errorf("%w; run this as the daemon's user, or with sudo", err)
	}
	if config.Sealer, err = inventory.Sealer(strings.TrimSpace(string(key))); err != nil {
		return nil, fmt.Errorf("%s %w; restore it from a backup", p.data.path(keyFile), err)
	}
	config.Backend = backend
	loaded, err := inventory.Open(config)
	if errors.Is(err, inventory.ErrWrongKey) {
		return nil, fmt.Errorf("%s is missing, or %w; restore the one that belongs to %s", p.data.path(keyFile), err, inventoryFile)
	}
	return loaded, err
}

func (p *patient) checkToken() error {
	if _, err := os.Lstat(p.data.path(TokenFile)); errors.Is(err, fs.ErrNotExist) { // readToken would make one
		return nil
	}
	return p.data.readToken()
}

func (p *patient) checkLeases() error {
	path := p.data.path(leasesFile)
	if _, err := os.Lstat(path); p.config.DHCP != dhcpServer || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	file, err := store.OpenReadOnly(path)
	if err == nil {
		defer file.Close()
		if _, err = leases.Open(unwritten{file}, p.config.Log); err != nil {
			err = fmt.Errorf("%s %w", path, err)
		}
	}
	if errors.Is(err, store.ErrDamaged) {
		return fmt.Errorf("%w; move it aside to start without leases", err)
	}
	return err
}

// unwritten has the records of a store, if there is one, and drops every commit.
type unwritten struct{ stored *store.Store }

func (u unwritten) Load(visit func(store.Record) error) (uint64, error) {
	if u.stored == nil {
		return 0, nil
	}
	return u.stored.Load(visit)
}

func (unwritten) Commit(uint64, []store.Change) error { return nil }

type unobserved struct{}

func (unobserved) Freed(api.MAC)                        {}
func (unobserved) Edited(string, *api.Machine)          {}
func (unobserved) Moved(*api.Machine, lifecycle.Change) {}
func (unobserved) Found(api.MAC) *api.Hardware          { return nil }
