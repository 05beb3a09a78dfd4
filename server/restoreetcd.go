package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/durable"
	"github.com/firesteel/firesteel/server/internal/audit"
	"github.com/firesteel/firesteel/server/internal/etcd"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/store"
)

// reachEtcd attaches the site that is to be replaced, if there is one.
func (r *restoring) reachEtcd(ctx context.Context) (err error) {
	if r.etcd, r.old, err = r.Store.connect(ctx, slog.New(slog.DiscardHandler)); err != nil {
		return err
	}
	r.result.Store = r.etcd.String()
	if err = r.etcd.Idle(ctx); r.DryRun && errors.Is(err, etcd.ErrInUse) {
		r.warn("the restore would be refused: %v", err)
		err = nil
	}
	if err == nil && r.old != nil {
		if err = r.etcd.Attach(ctx, r.old); errors.Is(err, store.ErrDamaged) {
			r.warn("%v, so nothing of it is merged or kept", err)
			r.oldIsLost, err = true, nil
		}
	}
	return err
}

// moveToEtcd takes the stores out of the stage, and makes them the site's.
func (r *restoring) moveToEtcd(ctx context.Context) error {
	if r.old != nil && !r.oldIsLost {
		if err := r.keepOldSite(ctx); err != nil {
			return err
		}
		if err := r.mergeFromEtcd(); err != nil {
			return err
		}
	}
	r.stage.opened = map[string]*store.Store{}
	err := r.upload(ctx)
	for _, file := range r.stage.opened {
		file.Close()
	}
	if err != nil {
		return err
	}
	errs := []error{os.Remove(r.stage.path(restoredFile))}
	for _, name := range storeFiles {
		// An empty one takes the place of the folder's own, which is so kept with the rest.
		if errs = append(errs, os.Remove(r.stage.path(name))); r.target.has(name) {
			errs = append(errs, store.Copy(r.stage.path(name), new(unwritten)))
		}
	}
	return errors.Join(errs...)
}

func (r *restoring) upload(ctx context.Context) error {
	for _, name := range storeFiles {
		if _, err := r.stage.open(name); err != nil {
			return err
		}
	}
	if err := r.endStagedWork(ctx); err != nil {
		return err
	}
	next, err := r.etcd.Succeed(ctx, r.old, keyID(r.stage.key))
	for i := 0; err == nil && i < len(storeFiles); i++ {
		err = next.Add(ctx, nameInEtcd(storeFiles[i]), r.stage.opened[storeFiles[i]])
	}
	if err != nil {
		return fmt.Errorf("%w; the site in etcd is as it was", err)
	}
	return next.Finish(ctx)
}

// endStagedWork does what a first start would. That may be more than one of etcd's transactions holds.
func (r *restoring) endStagedWork(ctx context.Context) error {
	if err := r.stage.readKey(); err != nil {
		return err
	}
	config := r.inventory
	config.Backend, config.Sealer = r.stage.opened[inventoryFile], r.stage.sealer
	staged, err := inventory.Open(config)
	if err != nil {
		return err
	}
	trail, err := audit.Open(r.stage.opened[auditFile], slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	return endRestoredWork(ctx, staged, trail)
}

func (r *restoring) mergeFromEtcd() error {
	for _, each := range merged {
		if each.name == accessFile && keyID(string(r.stage.text(keyFile))) != r.old.Key { // another site's tokens must not open this one
			continue
		}
		own, err := r.etcd.Store(nameInEtcd(each.name))
		if err == nil {
			err = each.merge(own, r.stage.path(each.name))
		}
		if errors.Is(err, store.ErrDamaged) {
			r.warn("%v, so %s", err, each.loss)
		} else if err != nil {
			return fmt.Errorf("cannot merge what etcd has with the backup's %s: %w", each.name, err)
		}
	}
	return nil
}

// oldSite returns what a backup of the site in etcd is made of, or nil if nothing was ever applied there.
func (r *restoring) oldSite(ctx context.Context) (*dataDir, error) {
	if r.old == nil || r.oldIsLost {
		return nil, nil
	}
	old := &dataDir{folder: r.target.folder, etcd: r.etcd}
	stored, err := old.open(inventoryFile)
	if err != nil {
		return nil, err
	}
	if version, err := stored.Version(ctx); err != nil || version == 0 {
		return nil, err
	}
	for _, folder := range []*dataDir{&r.target, &r.stage} {
		if old.key = string(folder.text(keyFile)); keyID(old.key) == r.old.Key {
			old.token = cmp.Or(string(folder.text(TokenFile)), rand.Text())
			return old, nil
		}
	}
	return nil, fmt.Errorf("%s holds another site than the backup's, and %s is not its key, so there would be no way back; "+
		"check --store and --data-dir, and to replace that site copy its key there, or else restore under another prefix", r.etcd, r.target.path(keyFile))
}

// foreseeInEtcd is a dry run's part of moveToEtcd.
func (r *restoring) foreseeInEtcd(ctx context.Context) error {
	old, err := r.oldSite(ctx)
	if old != nil {
		r.warn("%s holds a site, which this would replace, and keep as a backup", r.etcd)
	}
	return err
}

func (r *restoring) keepOldSite(ctx context.Context) error {
	old, err := r.oldSite(ctx)
	if old == nil {
		return err
	}
	name := r.keptName + ".tar"
	for n := 2; r.target.has(name); n++ {
		name = fmt.Sprintf("%s-%d.tar", r.keptName, n)
	}
	path := r.target.path(name)
	switch err := durable.Replace(path, func(file *os.File) error {
		return old.backup(ctx, file, []api.BackupFolder{api.BackupAssets, api.BackupOS})
	}); {
	case errors.Is(err, store.ErrDamaged):
		r.warn("%v, so it is not kept", err)
	case err != nil:
		return fmt.Errorf("cannot keep what etcd holds: %w", err)
	default:
		r.result.KeptSite = path
	}
	return nil
}
