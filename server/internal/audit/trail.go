// Package audit keeps the trail of who changed what: written ahead of each change, durable and bounded.
package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/store"
)

// share is a part of the trail with a limit of its own, so that calls which change nothing, and are all that a
// viewer can add, push out no change.
type share int

const (
	changes share = iota
	tries
)

var usualLimits = [...]int{changes: 32 << 20, tries: 4 << 20} // in bytes of JSON

// kept is a stored entry. It is never edited.
type kept struct {
	api.AuditEntry
	bytes int
}

func (k *kept) share() share {
	if k.Outcome == api.AuditDenied || k.Outcome == api.AuditRefused || k.Outcome == api.AuditUnchanged {
		return tries
	}
	return changes
}

// Trail is safe for concurrent use.
type Trail struct {
	backend store.Backend
	copy    *synced.Copy
	log     *slog.Logger
	limits  [2]int

	mutex   sync.Mutex
	entries []*kept // by ID
	used    [2]int
	lastID  int64
}

// Open loads the trail.
func Open(backend store.Backend, log *slog.Logger) (_ *Trail, err error) {
	t := &Trail{backend: backend, log: log, limits: usualLimits}
	t.copy, err = synced.Open(backend, t.load, t.apply)
	return t, err
}

// Copy is how the trail keeps up with the entries of other daemons.
func (t *Trail) Copy() *synced.Copy { return t.copy }

func (t *Trail) load() (uint64, error) {
	var loaded Trail
	_, shared := t.backend.(synced.Shared)
	version, err := t.backend.Load(func(record store.Record) error {
		entry, err := loaded.take(store.Change{Key: record.Key, Data: record.Data})
		if err == nil && entry.Outcome == api.AuditStarted && !shared {
			entry.Outcome = api.AuditUnknown
		}
		return err
	})
	if err == nil {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.entries, t.used, t.lastID = loaded.entries, loaded.used, max(t.lastID, loaded.lastID)
	}
	return version, err
}

func (t *Trail) apply(commit store.Commit) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, change := range commit.Changes {
		if _, err := t.take(change); err != nil {
			return err
		}
	}
	return nil
}

// take makes a stored change in memory, and returns the new entry, if any.
func (t *Trail) take(change store.Change) (*kept, error) {
	at, found := find(t.entries, change.Key)
	if found {
		t.used[t.entries[at].share()] -= t.entries[at].bytes
		t.entries = slices.Delete(t.entries, at, at+1)
	}
	if change.Data == nil {
		return nil, nil
	}
	entry := &kept{bytes: len(change.Data)}
	id, err := strconv.ParseInt(change.Key, 10, 64)
	if err != nil || json.Unmarshal(change.Data, &entry.AuditEntry) != nil {
		return nil, fmt.Errorf("cannot read the audit entry %.80q", change.Key)
	}
	t.entries, t.lastID = slices.Insert(t.entries, at, entry), max(t.lastID, id)
	t.used[entry.share()] += entry.bytes
	return entry, nil
}

// put stores entry, in place of the one with its ID. One without an ID is given that and its time.
func (t *Trail) put(entry *api.AuditEntry) error {
	isNew := entry.ID == ""
	return t.copy.Update(context.Background(), func() (*synced.Write, error) { // a caller who hangs up is in the trail too
		t.mutex.Lock()
		defer t.mutex.Unlock()
		if isNew {
			// IDs follow the clock, so that two trails can be merged, and rise even if that is set back.
			entry.Time = time.Now().UTC()
			t.lastID = max(t.lastID+1, entry.Time.UnixNano())
			entry.ID = fmt.Sprintf("%019d", t.lastID)
		}
		next := &kept{AuditEntry: bounded(*entry)}
		data, _ := json.Marshal(next.AuditEntry) // it holds nothing that JSON cannot
		next.bytes = len(data)
		writes := []store.Change{{Key: next.ID, Data: data}}
		for _, old := range t.makeRoom(next) {
			writes = append(writes, store.Change{Key: old.ID})
		}
		writes = t.copy.Fit(writes) // the next entry drops the rest
		return &synced.Write{Changes: writes, Publish: func() { _ = t.apply(store.Commit{Changes: writes}) }}, nil
	})
}

func find(entries []*kept, id string) (int, bool) {
	return slices.BinarySearchFunc(entries, id, func(entry *kept, id string) int { return strings.Compare(entry.ID, id) })
}

// makeRoom returns what must go for next: the oldest of its share.
func (t *Trail) makeRoom(next *kept) (dropped []*kept) {
	excess := t.used[next.share()] + next.bytes - t.limits[next.share()]
	if at, found := find(t.entries, next.ID); found && t.entries[at].share() == next.share() {
		excess -= t.entries[at].bytes
	}
	for _, old := range t.entries {
		if excess <= 0 {
			break
		}
		if old.share() == next.share() && old.ID != next.ID {
			dropped, excess = append(dropped, old), excess-old.bytes
		}
	}
	return dropped
}
