package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/archive"
	"github.com/firesteel/firesteel/server/internal/etcd"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/swap"
	"github.com/firesteel/firesteel/store"
)

// RestoreOptions says where a backup goes, and how.
type RestoreOptions struct {
	DataDir string
	Store   StoreConfig        // if set, the stores go there
	Without []api.BackupFolder // these stay as the data folder has them
	DryRun  bool               // only check, which works beside a daemon too
}

// Restoration is what a restore did, or a dry run found.
type Restoration struct {
	DryRun   bool             `json:"dryRun,omitempty"`
	DataDir  string           `json:"dataDir"`
	Store    string           `json:"store,omitempty"`
	Version  string           `json:"version,omitempty"` // of the daemon that made the backup
	Time     time.Time        `json:"time"`
	Counts   map[api.Kind]int `json:"counts"`
	Attempts int              `json:"attempts"`           // that were open, and that the next start ends
	Kept     string           `json:"kept,omitempty"`     // the folder with what was replaced
	KeptSite string           `json:"keptSite,omitempty"` // a backup of what etcd held
	Warnings []string         `json:"warnings,omitempty"`
}

// restoring is a restore at work. All is laid out and checked in stage before target is touched.
type restoring struct {
	RestoreOptions
	target, stage dataDir
	result        Restoration
	keptName      string
	inventory     inventory.Config // for the stage's, without its store and key

	etcd      *etcd.Cluster // nil for a restore into the folder alone
	old       *etcd.Site    // may be nil
	oldIsLost bool
}

// Restore puts a backup, which may be compressed, into a data folder that no daemon is using. It changes nothing
// unless the whole backup is sound, and keeps what it replaces. If it is killed, the next start or restore finds
// the folder as it was, or finishes the work.
func Restore(ctx context.Context, backup io.Reader, options RestoreOptions) (_ Restoration, err error) {
	r := &restoring{RestoreOptions: options, keptName: "replaced-" + time.Now().UTC().Format("20060102T150405Z")}
	if r.target.folder, err = filepath.Abs(options.DataDir); err != nil {
		return Restoration{}, err
	}
	if info, err := os.Stat(r.target.folder); err == nil && !info.IsDir() {
		return Restoration{}, fmt.Errorf("%s is no folder; pass --data-dir with the daemon's data folder", r.target.folder)
	}
	r.result = Restoration{DryRun: options.DryRun, DataDir: r.target.folder}
	if err = options.Store.check(); err == nil && options.Store.isShared() {
		if err = r.reachEtcd(ctx); r.etcd != nil {
			defer r.etcd.Close()
		}
	}
	switch {
	case err != nil:
	case options.DryRun:
		err = r.rehearse(ctx, backup)
	default:
		err = r.perform(ctx, backup)
	}
	return r.result, err
}

func (r *restoring) warn(format string, args ...any) {
	r.result.Warnings = append(r.result.Warnings, fmt.Sprintf(format, args...))
}

func (r *restoring) rehearse(ctx context.Context, backup io.Reader) (err error) {
	// A daemon that holds the folder has found it fit.
	if folder, err := swap.Lock(r.target.folder, 0); err == nil {
		folder.Close()
		if err := r.target.checkStores(); errors.Is(err, store.ErrNewer) {
			return err
		}
		r.warnOfUnmergeable()
	}
	if r.stage.folder, err = os.MkdirTemp("", "firesteel-restore-"); err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder with room for the stores", err)
	}
	defer os.RemoveAll(r.stage.folder)
	if err := r.prepare(ctx, backup); err != nil {
		return err
	}
	return r.foreseeInEtcd(ctx)
}

func (r *restoring) perform(ctx context.Context, backup io.Reader) error {
	unmake, err := makeFolder(r.target.folder)
	if err != nil {
		return err
	}
	defer unmake()
	folder, err := swap.Lock(r.target.folder, lockWait)
	if err == nil {
		defer folder.Close()
		err = r.target.checkStores()
	}
	switch {
	case errors.Is(err, swap.ErrLocked), errors.Is(err, store.ErrInUse):
		return fmt.Errorf("%s is in use by a daemon or another restore; stop that first, as with `systemctl stop firesteel`", r.target.folder)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; run this as the daemon's user, or with sudo", err)
	case err != nil:
		return err
	}
	if err := r.finish(folder); err != nil {
		return err
	} else if r.result.Kept != "" {
		r.warn("an earlier restore was finished first; what that replaced is in %s", r.result.Kept)
	}
	if r.stage.folder, err = folder.Stage(); err == nil {
		err = r.prepare(ctx, backup)
	}
	if err == nil {
		err = r.carryOver()
	}
	if err = cmp.Or(err, ctx.Err()); err == nil && r.etcd != nil {
		err = r.moveToEtcd(ctx)
	}
	if err != nil {
		folder.Discard()
		return err
	}
	if err := folder.Commit(r.keptName); err != nil {
		folder.Discard()
		return err
	}
	return r.finish(folder)
}

func (r *restoring) finish(folder *swap.Folder) error {
	outcome, err := r.target.finishRestore(folder)
	if err != nil {
		return halfRestored(r.target.folder, err)
	}
	r.result.Kept, r.result.Warnings = outcome.Kept, append(r.result.Warnings, outcome.Warnings...)
	return nil
}

// finishRestore also marks what was replaced. By the time that is moved back, the fleet may have moved on from it too.
func (d *dataDir) finishRestore(folder *swap.Folder) (swap.Outcome, error) {
	outcome, err := folder.Finish()
	if err != nil || outcome.Kept == "" {
		return outcome, err
	}
	root, err := os.OpenRoot(d.folder)
	if err == nil {
		defer root.Close()
		err = root.WriteFile(filepath.Join(filepath.Base(outcome.Kept), restoredFile), nil, 0o644)
	}
	if err != nil {
		outcome.Warnings = append(outcome.Warnings, fmt.Sprintf("%v; make that file before you go back to what was replaced, or its attempts and rollouts go on", err))
	}
	return outcome, nil
}

func halfRestored(folder string, cause error) error {
	return fmt.Errorf("cannot finish the restore of %s: %w; nothing is lost: mend that, and start the daemon or restore again", folder, cause)
}

// prepare unpacks the backup in the stage, and checks it.
func (r *restoring) prepare(ctx context.Context, backup io.Reader) error {
	root, err := os.OpenRoot(r.stage.folder)
	if err != nil {
		return err
	}
	defer root.Close()
	summary, err := archive.Read(interruptible{ctx, backup}, func(entry archive.Entry, content io.Reader) error { return r.unpack(root, entry, content) })
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	r.result.Version, r.result.Time = summary.Version, summary.Time
	for _, skipped := range summary.Skipped {
		r.warn("the backup was made without %s", skipped)
	}
	if err := root.WriteFile(restoredFile, nil, 0o600); err != nil {
		return err
	}
	return r.examine(ctx)
}

// interruptible ends with its context.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (i interruptible) Read(buffer []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.Reader.Read(buffer)
}

// makeFolder makes a folder that is missing, also behind a link as systemd has one. unmake removes that if it is empty.
func makeFolder(folder string) (unmake func(), err error) {
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		return func() {}, nil
	}
	parents := fs.FileMode(0o755)
	if link, err := os.Readlink(folder); err == nil {
		if !filepath.IsAbs(link) {
			link = filepath.Join(filepath.Dir(folder), link)
		}
		folder, parents = link, 0o700 // as /var/lib/private must be
	}
	if err = os.MkdirAll(filepath.Dir(folder), parents); err == nil {
		err = os.Mkdir(folder, 0o750)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w; use sudo, or pass --data-dir with one that this user may write", err)
	}
	return func() { _ = os.Remove(folder) }, nil
}
