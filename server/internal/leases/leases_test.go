package leases

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/store"
)

// disk is a real store whose commits can fail, before they reach the file or after.
type disk struct {
	*store.Store
	before, after error
	commits       int
	log           LogBuffer
}

func (d *disk) Commit(ctx context.Context, base uint64, changes []store.Change) error {
	if d.commits++; d.before != nil {
		return d.before
	}
	return errors.Join(d.Store.Commit(ctx, base, changes), d.after)
}

func newDisk(t *testing.T) *disk {
	file, err := store.Open(filepath.Join(t.TempDir(), "leases.db"))
	Must(t, err)
	t.Cleanup(func() { file.Close() })
	return &disk{Store: file}
}

func (d *disk) open(t *testing.T) *File {
	f, err := Open(d, slog.New(slog.NewTextHandler(&d.log, nil)))
	Must(t, err)
	return f
}

func lease(host, client byte, left time.Duration) api.Lease {
	return api.Lease{Address: netip.AddrFrom4([4]byte{10, 0, 0, host}), MAC: api.MAC{5: client}, State: api.LeaseActive, Expires: time.Now().Add(left)}
}

// save queues each lease by itself, and runs f as at a shutdown.
func save(t *testing.T, f *File, leases ...api.Lease) (err error) {
	var outcomes []error
	for _, each := range leases {
		Must(t, f.Save([]api.Lease{each}, func(err error) { outcomes = append(outcomes, err) }))
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	Must(t, f.Run(ctx))
	Equal(t, "outcomes", len(outcomes), len(leases))
	return errors.Join(outcomes...)
}

func listed(f *File) (text string) {
	for _, each := range f.List() {
		text += fmt.Sprintf("%d:%d ", each.Address.As4()[3], each.MAC[5])
	}
	return strings.TrimSpace(text)
}

func TestWaitingLeasesShareACommit(t *testing.T) {
	d := newDisk(t)
	f := d.open(t)
	Must(t, save(t, f, lease(10, 1, time.Hour), lease(9, 2, time.Hour), lease(10, 3, time.Hour), lease(11, 4, 0)))
	Equal(t, "commits", d.commits, 1)
	Equal(t, "the list", listed(f), "9:2 10:3")
	Equal(t, "the count", f.Count()[api.LeaseActive], 2)
	Equal(t, "after a restart", listed(d.open(t)), "9:2 10:3")
	Equal(t, "with the one that ended", len(d.open(t).Stored()), 3)
	Equal(t, "without a file", listed(nil), "")
}

func TestALeaseIsOnDiskWhenItIsDone(t *testing.T) {
	d := newDisk(t)
	f, found := d.open(t), ""
	ctx, cancel := context.WithCancel(t.Context())
	Must(t, f.Save([]api.Lease{lease(10, 1, time.Hour)}, func(error) { found = listed(d.open(t)); cancel() }))
	Must(t, f.Run(ctx))
	Equal(t, "on disk", found, "10:1")
}

func TestAFailedCommitIsReportedAndOutlived(t *testing.T) {
	d := newDisk(t)
	f := d.open(t)
	d.before = errors.New("no space left")
	Fails(t, save(t, f, lease(10, 1, time.Hour)), "no space left")
	d.before, d.after = nil, errors.New("cannot sync")
	Fails(t, save(t, f, lease(11, 2, time.Hour)), "cannot sync")
	Equal(t, "the list", listed(f), "")
	d.after = nil
	Must(t, save(t, f, lease(12, 3, time.Hour)))
	Equal(t, "the list, with the one that reached the disk", listed(f), "11:2 12:3")
	Equal(t, "errors in the log", strings.Count(d.log.String(), "level=ERROR"), 1)
	Contains(t, d.log.String(), "stored again")
}

func TestTheQueueIsBounded(t *testing.T) {
	f := newDisk(t).open(t)
	for range maxWaiting {
		Must(t, f.Save(nil, nil))
	}
	Fails(t, f.Save(nil, nil), "waiting for the disk")
}

func TestLeasesThatEndedLongAgoAreForgotten(t *testing.T) {
	d := newDisk(t)
	Must(t, save(t, d.open(t), lease(10, 1, -remembered-time.Hour), lease(11, 2, -remembered-time.Hour)))
	Must(t, save(t, d.open(t), lease(11, 3, time.Hour)))
	keys := ""
	_, err := d.Load(func(record store.Record) error { keys += record.Key; return nil })
	Must(t, err)
	Equal(t, "the records", keys, "10.0.0.11")
}

func TestALeaseOfAnyMACIsReadBack(t *testing.T) {
	d := newDisk(t)
	ones := lease(11, 0, time.Hour)
	ones.MAC = api.MAC{255, 255, 255, 255, 255, 255}
	Must(t, save(t, d.open(t), lease(10, 0, time.Hour), ones))
	Equal(t, "after a restart", listed(d.open(t)), "10:0 11:255")
}

func TestARecordThatIsNoLeaseIsDamage(t *testing.T) {
	d := newDisk(t)
	Must(t, d.Commit(context.Background(), 0, []store.Change{{Key: "Machine/node1", Data: []byte("{}")}}))
	_, err := Open(d, slog.Default())
	Fails(t, err, "is damaged", "Machine/node1")
}
