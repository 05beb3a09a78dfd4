package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/archive"
	"github.com/firesteel/firesteel/internal/catalogue"
	"github.com/firesteel/firesteel/internal/wording"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/releases"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/server/internal/swap"
	"github.com/firesteel/firesteel/store"
)

const (
	maxStoreSize = 8 << 30
	maxKeySize   = 1 << 20
	// sniffed is as much of an asset as a check of a profile reads.
	sniffed = 512
)

// checkPlace sees that a data folder has a place for entry.
func checkPlace(entry archive.Entry) error {
	top, _, nested := strings.Cut(entry.Name, "/")
	limit := int64(maxKeySize)
	switch {
	case slices.Contains(dataFolders, top) && (nested || entry.Mode.IsDir()):
		return nil
	case !entry.Mode.IsRegular() || !slices.Contains(slices.Concat(storeFiles, smallFiles), entry.Name):
		return fmt.Errorf("the backup holds %.200q, which no data folder of this release has; restore it with the release that wrote it", entry.Name)
	case slices.Contains(storeFiles, top):
		limit = maxStoreSize
	}
	if entry.Size > limit {
		return fmt.Errorf("%w (its %s has %s, and the limit is %s)", archive.ErrDamaged, entry.Name, wording.Bytes(entry.Size), wording.Bytes(limit))
	}
	return nil
}

func (r *restoring) unpack(stage *os.Root, entry archive.Entry, content io.Reader) error {
	top, _, _ := strings.Cut(entry.Name, "/")
	if err := checkPlace(entry); err != nil || slices.Contains(r.Without, api.BackupFolder(top)) {
		return err
	}
	switch entry.Mode.Type() {
	case fs.ModeDir:
		return errors.Join(stage.Mkdir(entry.Name, 0o700), stage.Chmod(entry.Name, entry.Mode.Perm()|0o700))
	case fs.ModeSymlink:
		return stage.Symlink(entry.Link, entry.Name)
	}
	if !slices.Contains(dataFolders, top) {
		entry.Mode = 0o600
	} else if r.DryRun && (top == assetsFolder || top == cacheFolder) {
		entry.Size = min(entry.Size, sniffed)
	}
	if room := swap.Room(r.stage.folder); entry.Size > room {
		return fmt.Errorf("%s has %s free, and the backup's %.200q takes %s; make room, or pass --without assets,os",
			r.stage.folder, wording.Bytes(room), entry.Name, wording.Bytes(entry.Size))
	}
	file, err := stage.OpenFile(entry.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, content, entry.Size)
	return errors.Join(err, file.Chmod(entry.Mode|0o400), file.Close(), stage.Chtimes(entry.Name, entry.Modified, entry.Modified))
}

// future is where to find now what the data folder will have of that name.
func (r *restoring) future(name string) string {
	if r.stage.has(name) {
		return r.stage.path(name)
	}
	return r.target.path(name)
}

// examine loads what is staged as a start would.
func (r *restoring) examine(ctx context.Context) error {
	r.dropDamaged(eventsFile, discoveredFile)
	systems, err := catalogue.Load(r.future(catalogueFolder), nil)
	if err != nil {
		r.warn("the daemon will not start until this is mended: %s", r.asRestored(err.Error()))
	}
	r.inventory = inventory.Config{Observer: unobserved{}, Catalogue: systems, Site: render.Site{
		Assets: r.future(assetsFolder), Loaders: ipxe.NewLoaders(r.future(loadersFolder), nil), URL: func() string { return "http://localhost" },
	}}
	loaded, err := r.stage.loadRestored(r.inventory)
	if err != nil {
		return fmt.Errorf("the backup cannot be restored: %s", strings.ReplaceAll(err.Error(), r.stage.folder+string(os.PathSeparator), "its "))
	}
	view := loaded.View()
	r.result.Counts = map[api.Kind]int{}
	for _, kind := range api.Kinds() {
		r.result.Counts[kind] = view.Count(kind)
	}
	for _, state := range view.Busy() {
		if state.Work != nil {
			r.result.Attempts++
		}
	}
	checkup, err := loaded.Checkup(ctx)
	for _, finding := range slices.Concat(checkup.Problems, checkup.Unused) {
		r.warn("%s", r.asRestored(finding.String()))
	}
	r.result.Warnings = append(r.result.Warnings, releases.Absent(view, r.future(cacheFolder))...)
	return err
}

// dropDamaged takes stores out of the stage that are not worth refusing a backup for.
func (r *restoring) dropDamaged(names ...string) {
	for _, name := range names {
		if file, err := store.OpenReadOnly(r.stage.path(name)); err == nil {
			file.Close()
		} else if errors.Is(err, store.ErrDamaged) && os.Remove(r.stage.path(name)) == nil {
			r.warn("the backup's %s is damaged, and is left out", name)
		}
	}
}

// asRestored has a message name files by where they will be.
func (r *restoring) asRestored(message string) string {
	return strings.ReplaceAll(message, r.stage.folder, r.target.folder)
}

// loadRestored checks every store, and opens all that is sealed.
func (d *dataDir) loadRestored(config inventory.Config) (*inventory.Inventory, error) {
	for _, name := range []string{inventoryFile, keyFile} {
		if !d.has(name) {
			return nil, fmt.Errorf("it lacks %s", name)
		}
	}
	var stored *store.Store
	for _, name := range storeFiles {
		if !d.has(name) {
			continue
		}
		file, err := store.OpenReadOnly(d.path(name))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if name == inventoryFile {
			stored = file
		}
	}
	key, err := os.ReadFile(d.path(keyFile))
	if err != nil {
		return nil, err
	}
	if config.Sealer, err = inventory.Sealer(strings.TrimSpace(string(key))); err != nil {
		return nil, fmt.Errorf("%s %w", d.path(keyFile), err)
	}
	config.Backend = &unwritten{stored: stored}
	loaded, err := inventory.Open(config)
	if errors.Is(err, inventory.ErrWrongKey) {
		return nil, fmt.Errorf("%s %w", d.path(keyFile), err)
	}
	return loaded, err
}
