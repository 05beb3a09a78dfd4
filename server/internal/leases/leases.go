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

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/store"
)

const (
	maxWaiting = 16384
	// remembered is how long an ended lease is kept, so that its client may get the same address again.
	remembered = 30 * 24 * time.Hour
)

var errBacklog = errors.New("too many leases are waiting for the disk")

// File is the stored leases. An address is a record's key, so the file cannot give one to two clients.
type File struct {
	backend store.Backend
	log     *slog.Logger
	waiting chan write

	// These belong to Run.
	version   uint64
	forgotten []store.Change // go with the next commit
	failing   bool

	mu     sync.Mutex
	stored map[netip.Addr]api.Lease
}

type write struct {
	leases []api.Lease
	done   func(error)
}

// Open reads the leases in backend.
func Open(backend store.Backend, log *slog.Logger) (*File, error) {
	f := &File{backend: backend, log: log, waiting: make(chan write, maxWaiting), stored: map[netip.Addr]api.Lease{}}
	var err error
	f.version, err = backend.Load(func(record store.Record) error {
		var lease api.Lease
		switch {
		case json.Unmarshal(record.Data, &lease) != nil || lease.Address.String() != record.Key:
			return fmt.Errorf("%w (the record %.80q is no lease)", store.ErrDamaged, record.Key)
		case time.Since(lease.Expires) > remembered:
			f.forgotten = append(f.forgotten, store.Change{Key: record.Key})
		default:
			f.stored[lease.Address] = lease
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f, nil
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
	for ctx.Err() == nil {
		var batch []write
		select {
		case first := <-f.waiting:
			batch = append(batch, first)
		case <-ctx.Done():
		}
		f.flush(batch)
	}
	f.flush(nil)
	return nil
}

// flush commits batch together with all that is waiting.
func (f *File) flush(batch []write) {
	for range len(f.waiting) {
		batch = append(batch, <-f.waiting)
	}
	if len(batch) == 0 {
		return
	}
	latest := make(map[netip.Addr]api.Lease, len(batch))
	for _, each := range batch {
		for _, lease := range each.leases {
			latest[lease.Address] = lease
		}
	}
	err := f.commit(latest)
	if err != nil && !f.failing {
		f.log.Error("cannot store leases, so a client gets no more than the rest of one that is stored; check the data folder's disk", "error", err)
	} else if err == nil && f.failing {
		f.log.Info("leases are stored again")
	}
	f.failing = err != nil
	for _, each := range batch {
		each.done(err)
	}
}

func (f *File) commit(leases map[netip.Addr]api.Lease) error {
	changes := slices.Grow(slices.Clone(f.forgotten), len(leases))
	for address, lease := range leases {
		data, _ := json.Marshal(lease) // it holds nothing that JSON cannot
		changes = append(changes, store.Change{Key: address.String(), Data: data})
	}
	err := f.backend.Commit(f.version, changes)
	if errors.Is(err, store.ErrConflict) { // an earlier commit reached the file although it reported a failure
		if f.version, err = f.backend.Load(func(store.Record) error { return nil }); err == nil {
			err = f.backend.Commit(f.version, changes)
		}
	}
	if err != nil {
		return err
	}
	f.version, f.forgotten = f.version+1, nil
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.Copy(f.stored, leases)
	return nil
}
