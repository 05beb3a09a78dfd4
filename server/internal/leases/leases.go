// Package leases keeps the DHCP server's leases on disk. All that arrive during one commit share the next.
package leases

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/store"
)

const (
	maxWaiting = 16384
	// sharedPerSecond bounds what the boot network can add to etcd's history, where even a renewal takes room.
	sharedPerSecond = 2000
	// remembered is how long an ended lease is kept, so that its client may get the same address again.
	remembered = 30 * 24 * time.Hour
)

var errBacklog = errors.New("too many leases are waiting for the disk")

// File is the stored leases. An address is a record's key, so the file cannot give one to two clients.
type File struct {
	backend store.Backend
	log     *slog.Logger
	waiting chan write

	copy *synced.Copy
	// These belong to Run.
	failing bool
	pace    *rate.Limiter

	mu        sync.Mutex
	stored    map[netip.Addr]api.Lease
	forgotten map[string]bool // the keys of records that go with the next commits
}

type write struct {
	leases []api.Lease
	done   func(error)
}

// Open reads the leases in backend.
func Open(backend store.Backend, log *slog.Logger) (_ *File, err error) {
	f := &File{backend: backend, log: log, waiting: make(chan write, maxWaiting), pace: rate.NewLimiter(sharedPerSecond, maxWaiting)}
	if f.copy, err = synced.Open(backend, f.load, f.apply); err != nil {
		return nil, err
	}
	return f, nil
}

// Copy is how the leases keep up with those of a leader.
func (f *File) Copy() *synced.Copy { return f.copy }

func (f *File) load() (uint64, error) {
	loaded := File{stored: map[netip.Addr]api.Lease{}, forgotten: map[string]bool{}}
	version, err := f.backend.Load(func(record store.Record) error { return loaded.take(store.Change{Key: record.Key, Data: record.Data}) })
	if err == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.stored, f.forgotten = loaded.stored, loaded.forgotten
	}
	return version, err
}

func (f *File) apply(commit store.Commit) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, change := range commit.Changes {
		if err := f.take(change); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) take(change store.Change) error {
	address, _ := netip.ParseAddr(change.Key)
	delete(f.stored, address)
	delete(f.forgotten, change.Key)
	var lease api.Lease
	switch {
	case change.Data == nil:
	case json.Unmarshal(change.Data, &lease) != nil || lease.Address.String() != change.Key:
		return fmt.Errorf("%w (the record %.80q is no lease)", store.ErrDamaged, change.Key)
	case time.Since(lease.Expires) > remembered:
		f.forgotten[change.Key] = true
	default:
		f.stored[address] = lease
	}
	return nil
}

// Stored returns the last lease of each address, though it may have ended.
func (f *File) Stored() []api.Lease {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.stored))
}

// List returns the leases that are on disk and have not ended, by address. A nil File has none.
func (f *File) List() []api.Lease {
	if f == nil {
		return nil
	}
	now := time.Now()
	list := slices.DeleteFunc(f.Stored(), func(lease api.Lease) bool { return !lease.Expires.After(now) })
	for i := range list {
		list[i].Expires = list[i].Expires.UTC().Truncate(time.Second)
	}
	slices.SortFunc(list, func(a, b api.Lease) int { return a.Address.Compare(b.Address) })
	return list
}

// Count is how many leases List would give, by state.
func (f *File) Count() map[api.LeaseState]int {
	if f == nil {
		return nil
	}
	counts, now := map[api.LeaseState]int{}, time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, lease := range f.stored {
		if lease.Expires.After(now) {
			counts[lease.State]++
		}
	}
	return counts
}

// Holder is the client that has address now. A nil File has none.
func (f *File) Holder(address netip.Addr) (mac api.MAC, held bool) {
	if f == nil {
		return mac, false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	lease := f.stored[address]
	return lease.MAC, lease.State == api.LeaseActive && lease.Expires.After(time.Now())
}

// Save queues leases for one commit, and never waits. Unless it fails, Run calls done with the outcome.
func (f *File) Save(leases []api.Lease, done func(error)) error {
	select {
	case f.waiting <- write{leases, done}:
		return nil
	default:
		return errBacklog
	}
}

// Run writes until ctx ends, and then writes what is left.
func (f *File) Run(ctx context.Context) error {
	lasting := context.WithoutCancel(ctx)
	for ctx.Err() == nil {
		select {
		case first := <-f.waiting:
			f.flush(lasting, []write{first})
		case <-ctx.Done():
		}
	}
	f.flush(lasting, nil)
	return nil
}

// flush commits batch together with all that is waiting.
func (f *File) flush(ctx context.Context, batch []write) {
	for range len(f.waiting) {
		batch = append(batch, <-f.waiting)
	}
	for len(batch) > 0 {
		latest, taken := make(map[netip.Addr]api.Lease), 0
		for ; taken < len(batch) && (len(latest) < synced.BatchChanges || !f.copy.IsShared()); taken++ {
			for _, lease := range batch[taken].leases {
				latest[lease.Address] = lease
			}
		}
		err := f.commit(ctx, latest)
		f.report(err)
		for _, each := range batch[:taken] {
			each.done(err)
		}
		if batch = batch[taken:]; err == nil && f.copy.IsShared() {
			_ = f.pace.WaitN(ctx, len(latest)) // ctx does not end
		}
	}
}

func (f *File) report(err error) {
	switch {
	case err != nil && !f.failing && f.copy.IsShared():
		f.log.Error("cannot store leases, so none is given", "error", err)
	case err != nil && !f.failing:
		f.log.Error("cannot store leases, so a client gets no more than the rest of one that is stored; check the data folder's disk", "error", err)
	case err == nil && f.failing:
		f.log.Info("leases are stored again")
	}
	f.failing = err != nil
}

func (f *File) commit(ctx context.Context, leases map[netip.Addr]api.Lease) error {
	const forgottenPerCommit = 20
	changes := make([]store.Change, 0, len(leases))
	for address, lease := range leases {
		data, _ := json.Marshal(lease) // it holds nothing that JSON cannot
		changes = append(changes, store.Change{Key: address.String(), Data: data})
	}
	return f.copy.Update(ctx, func() (*synced.Write, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		var all []store.Change // of two for one key, the later counts
		for key := range f.forgotten {
			if all = append(all, store.Change{Key: key}); len(all) == forgottenPerCommit {
				break
			}
		}
		all = append(all, changes...)
		return &synced.Write{Changes: all, Publish: func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			for _, change := range all {
				delete(f.forgotten, change.Key)
			}
			maps.Copy(f.stored, leases)
		}}, nil
	})
}
