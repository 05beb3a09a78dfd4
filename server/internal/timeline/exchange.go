package timeline

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/store"
)

// Among several daemons, each commits its events in batches, and merges the others'. The leader folds those into the
// records of their MACs, and only then deletes them. So the store is whole at every moment, for a daemon that starts.

const foldEvery = time.Minute

// send reports whether it has stored anything.
func (j *Journal) send(ctx context.Context) bool {
	if j.sending.Data == nil {
		if j.sending = (store.Change{Key: newBatchKey(), Data: j.timeline.takeBatch()}); j.sending.Data == nil {
			return false
		}
	}
	err := j.copy.Update(ctx, func() (*synced.Write, error) {
		return &synced.Write{Changes: []store.Change{j.sending}, Publish: func() { j.noteBatch(j.sending.Key, true) }}, nil
	})
	if j.report(err); err == nil {
		j.sending = store.Change{}
	}
	return err == nil
}

// noteBatch notes whether the store has a batch, and reports whether that is news.
func (j *Journal) noteBatch(key string, stored bool) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	known := j.batches[key]
	if j.batches[key] = true; !stored {
		delete(j.batches, key)
	}
	return known != stored
}

func (j *Journal) batchKeys() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Sorted(maps.Keys(j.batches))
}

func (j *Journal) apply(commit store.Commit) error {
	keep := j.keeper()
	for _, change := range commit.Changes {
		j.take(change, keep)
	}
	return nil
}

// take merges a record into a timeline that is in use.
func (j *Journal) take(record store.Change, keep keeper) {
	var events []*Event
	if mac, err := api.ParseMAC(record.Key); err == nil && record.Data != nil {
		h, _ := readStored(record.Data, func(string) bool { return true })
		events = j.timeline.lacking(mac, h)
	} else if isBatch(record.Key) && j.noteBatch(record.Key, record.Data != nil) {
		events = readBatch(record.Data)
	}
	j.timeline.merge(slices.DeleteFunc(events, func(e *Event) bool { return e.Machine != "" && !keep(e.MAC, e.Machine) }))
}

// lacking spares merge the events of h at whose very time the timeline has one, which is mostly all.
func (t *Timeline) lacking(mac api.MAC, h history) (events []*Event) {
	own, _ := t.lookUp(mac)
	times, u := map[uint64]bool{}, h.unpack()
	for m := range own.all {
		times[m.time] = true
	}
	for _, m := range u.marks {
		if !times[m.time] {
			events = append(events, u.event(mac, m))
		}
	}
	return events
}

// reload merges all of the store, after a gap in what was heard of it.
func (j *Journal) reload() (uint64, error) {
	if !j.copy.IsShared() { // nobody else has written
		return j.backend.Version(context.Background())
	}
	gone, keep := map[string]bool{}, j.keeper()
	for _, key := range j.batchKeys() {
		gone[key] = true
	}
	version, err := j.backend.Load(func(r store.Record) error {
		delete(gone, r.Key)
		j.take(store.Change{Key: r.Key, Data: r.Data}, keep)
		return nil
	})
	for key := range gone {
		j.noteBatch(key, err != nil)
	}
	return version, err
}

// Lead folds until the term ends.
func (j *Journal) Lead(term context.Context) {
	for j.copy != nil && j.copy.IsShared() && wait.For(term, foldEvery) {
		j.fold(term)
	}
}

func (j *Journal) fold(ctx context.Context) {
	var folded []store.Change
	if j.copy.Sync(ctx) != nil {
		return
	}
	j.copy.Still(func() { // so that each of these is merged by now
		for _, key := range j.batchKeys() {
			folded = append(folded, store.Change{Key: key})
		}
	})
	for j.takeDue(); len(j.due) > 0; {
		if !j.save(ctx) || (len(j.due) > 0 && !wait.For(ctx, saveEvery)) {
			return
		}
	}
	for some := range slices.Chunk(folded, synced.BatchChanges) {
		err := j.copy.Update(ctx, func() (*synced.Write, error) {
			return &synced.Write{Changes: some, Publish: func() { _ = j.apply(store.Commit{Changes: some}) }}, nil
		})
		if err != nil {
			return
		}
	}
}
