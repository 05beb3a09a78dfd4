package timeline

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/store"
)

const (
	saveEvery = time.Second
	// One save takes this many MACs, so that in a storm the disk lags behind and leaves the cores to the boots.
	macsPerSave = 1000
)

// Journal writes a timeline to disk, with a record for each known MAC, and to the log, behind the boot path.
type Journal struct {
	timeline *Timeline
	backend  store.Backend // nil if events are only logged
	log      *slog.Logger
	lines    lines
	version  uint64
	due      []api.MAC // in order, so that one save touches few pages
	foreign  []store.Change
	failing  bool
}

// NewJournal returns a journal that only logs, until it is given a backend.
func NewJournal(timeline *Timeline, log *slog.Logger) *Journal {
	return &Journal{timeline: timeline, log: log, lines: lines{timeline: timeline, log: log}}
}

// Restore fills the timeline, which must be unused, from backend, and keeps it there from now on.
// It drops the events that keep does not want; their machine is "" if they have none.
func (j *Journal) Restore(backend store.Backend, keep func(mac api.MAC, machine string) bool) error {
	t := j.timeline
	version, err := backend.Load(func(r store.Record) error {
		mac, err := api.ParseMAC(r.Key)
		if err != nil || mac.String() != r.Key {
			j.foreign = append(j.foreign, store.Change{Key: r.Key})
			return nil //nolint:nilerr // it is dropped, and the rest is kept
		}
		h, whole := readStored(r.Data, func(machine string) bool { return keep(mac, machine) })
		if h.count > 0 {
			t.known[mac], t.lastID = &knownMAC{history: h}, max(t.lastID, h.lastID)
			t.hear(mac, t.known[mac])
		}
		if !whole {
			t.unsaved[mac] = struct{}{}
		}
		return nil
	})
	if len(j.foreign) > 0 {
		j.log.Warn("some stored records are no machine's events, and are dropped", "count", len(j.foreign))
	}
	t.recent, j.lines.logged = latest(t.known), t.lastID
	if err == nil {
		j.backend, j.version = backend, version
	}
	return err
}

// latest unpacks the last maxRecent events of all. They are among those of the MACs that were heard last.
func latest(known map[api.MAC]*knownMAC) (events []*Event) {
	type candidate struct {
		mark
		mac api.MAC
	}
	var heard, candidates []candidate
	latestFirst := func(a, b candidate) int { return cmp.Compare(b.id, a.id) }
	for mac, h := range known {
		heard = append(heard, candidate{mark{id: h.lastID}, mac})
	}
	slices.SortFunc(heard, latestFirst)
	var least uint64
	if len(heard) >= maxRecent {
		heard, least = heard[:maxRecent], heard[maxRecent-1].id
	}
	trim := func() {
		if slices.SortFunc(candidates, latestFirst); len(candidates) >= maxRecent {
			candidates, least = candidates[:maxRecent], candidates[maxRecent-1].id
		}
	}
	for _, last := range heard {
		for _, m := range known[last.mac].unpack().marks {
			if m.id >= least {
				candidates = append(candidates, candidate{m, last.mac})
			}
		}
		if len(candidates) > 2*maxRecent {
			trim()
		}
	}
	trim()
	for _, c := range slices.Backward(candidates) {
		events = append(events, known[c.mac].unpack().event(c.mac, c.mark))
	}
	return events
}

// Run works until ctx ends, and then writes what is left.
func (j *Journal) Run(ctx context.Context) {
	var logging sync.WaitGroup
	defer logging.Wait()
	logging.Go(func() { j.lines.run(ctx) })
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			j.save()
		case <-ctx.Done():
			for j.save() {
			}
			return
		}
	}
}

// save reports whether it has stored anything.
func (j *Journal) save() bool {
	if j.backend == nil {
		return false
	}
	if len(j.due) == 0 {
		j.due = slices.SortedFunc(maps.Keys(j.timeline.takeUnsaved()), func(a, b api.MAC) int { return slices.Compare(a[:], b[:]) })
	}
	batch, changes := j.due[:min(len(j.due), macsPerSave)], slices.Clip(j.foreign)
	for _, mac := range batch {
		changes = append(changes, store.Change{Key: mac.String(), Data: j.timeline.packed(mac)})
	}
	if len(changes) == 0 {
		return false
	}
	err := j.backend.Commit(j.version, changes)
	if errors.Is(err, store.ErrConflict) { // an earlier commit reached the file although it reported a failure
		j.version++
		err = j.backend.Commit(j.version, changes)
	}
	if err != nil && !j.failing {
		j.log.Error("cannot store events; boots go on, and it is tried again", "error", err)
	} else if err == nil && j.failing {
		j.log.Info("events are being stored again")
	}
	if j.failing = err != nil; !j.failing {
		j.version, j.due, j.foreign = j.version+1, j.due[len(batch):], nil
	}
	return !j.failing
}

func (t *Timeline) takeUnsaved() map[api.MAC]struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	unsaved := t.unsaved
	t.unsaved = map[api.MAC]struct{}{}
	return unsaved
}

// packed is nil for a MAC without a history.
func (t *Timeline) packed(mac api.MAC) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.known[mac]
	if h == nil {
		return nil
	}
	h.unsaved = false
	return h.stored()
}
