// Package audit keeps the trail of who changed what: written ahead of each change, durable and bounded.
package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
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
	log     *slog.Logger
	limits  [2]int

	mutex    sync.Mutex
	entries  []*kept // by ID
	used     [2]int
	lastID   int64
	version  uint64
	doubtful bool // a commit has failed, and may have reached the store all the same
}

// Open loads the trail.
func Open(backend store.Backend, log *slog.Logger) (_ *Trail, err error) {
	t := &Trail{backend: backend, log: log, limits: usualLimits}
	t.version, err = backend.Load(func(record store.Record) (err error) {
		entry := &kept{bytes: len(record.Data)}
		if t.lastID, err = strconv.ParseInt(record.Key, 10, 64); err != nil || json.Unmarshal(record.Data, &entry.AuditEntry) != nil {
			return fmt.Errorf("cannot read the audit entry %.80q", record.Key)
		}
		if entry.Outcome == api.AuditStarted {
			entry.Outcome = api.AuditUnknown
		}
		t.entries = append(t.entries, entry)
		t.used[entry.share()] += entry.bytes
		return nil
	})
	return t, err
}

// put stores entry, in place of the one with its ID. One without an ID is given that and its time.
func (t *Trail) put(entry *api.AuditEntry) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if entry.ID == "" {
		// IDs follow the clock, so that two trails can be merged, and rise even if that is set back.
		entry.Time = time.Now().UTC()
		t.lastID = max(t.lastID+1, entry.Time.UnixNano())
		entry.ID = fmt.Sprintf("%019d", t.lastID)
	}
	next := &kept{AuditEntry: bounded(*entry)}
	data, _ := json.Marshal(next.AuditEntry) // it holds nothing that JSON cannot
	next.bytes = len(data)
	dropped := t.makeRoom(next)
	var writes []store.Change
	for _, old := range dropped {
		if old.ID != next.ID {
			writes = append(writes, store.Change{Key: old.ID})
		}
	}
	if err := t.commit(append(writes, store.Change{Key: next.ID, Data: data})); err != nil {
		return err
	}
	for _, old := range dropped {
		at, _ := find(t.entries, old.ID)
		t.entries = slices.Delete(t.entries, at, at+1)
		t.used[old.share()] -= old.bytes
	}
	at, _ := find(t.entries, next.ID)
	t.entries = slices.Insert(t.entries, at, next)
	t.used[next.share()] += next.bytes
	return nil
}

func find(entries []*kept, id string) (int, bool) {
	return slices.BinarySearchFunc(entries, id, func(entry *kept, id string) int { return strings.Compare(entry.ID, id) })
}

// makeRoom returns what must go for next: its own earlier form, and the oldest of its share.
func (t *Trail) makeRoom(next *kept) (dropped []*kept) {
	excess := t.used[next.share()] + next.bytes - t.limits[next.share()]
	if at, found := find(t.entries, next.ID); found {
		if dropped = append(dropped, t.entries[at]); t.entries[at].share() == next.share() {
			excess -= t.entries[at].bytes
		}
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

func (t *Trail) commit(writes []store.Change) error {
	if t.doubtful {
		enough := errors.New("only the version is wanted")
		version, err := t.backend.Load(func(store.Record) error { return enough })
		if err != nil && !errors.Is(err, enough) {
			return err
		}
		t.version = version
	}
	err := t.backend.Commit(t.version, writes)
	if t.doubtful = err != nil; err == nil {
		t.version++
	}
	return err
}
