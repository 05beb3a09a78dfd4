package timeline

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/store"
)

const (
	saveEvery = time.Second
	// One save takes this many MACs, so that in a storm the disk lags behind and leaves the cores to the boots.
	macsPerSave = 1000
)

// Journal writes a timeline to a store, with a record for each known MAC, and to the log, behind the boot path.
type Journal struct {
	// CatchUp brings what Restore's keep goes by up to date: an event may come before the write that made its machine.
	CatchUp func() error

	timeline *Timeline
	backend  store.Backend
	copy     *synced.Copy // nil if events are only logged
	keep     keeper
	log      *slog.Logger
	lines    lines
	due      []api.MAC // in order, so that one save touches few pages
	foreign  []store.Change
	sending  store.Change // a batch that has yet to be stored
	failing  atomic.Bool

	mu      sync.Mutex
	batches map[string]bool // the keys of those in the store
}

// NewJournal returns a journal that only logs, until it is given a backend.
func NewJournal(timeline *Timeline, log *slog.Logger) *Journal {
	return &Journal{CatchUp: func() error { return nil }, timeline: timeline, log: log, lines: lines{timeline: timeline, log: log}, batches: map[string]bool{}}
}

// Restore fills the timeline, which must be unused, from backend, and keeps it there from now on.
// It drops the events that keep does not want; their machine is "" if they have none.
func (j *Journal) Restore(backend store.Backend, keep func(mac api.MAC, machine string) bool) error {
	j.backend, j.keep = backend, keep
	_, j.timeline.shared = backend.(synced.Shared)
	opened, err := synced.Open(backend, func() (uint64, error) {
		if j.copy == nil {
			return j.load()
		}
		return j.reload()
	}, j.apply)
	if err == nil {
		j.copy = opened
	}
	return err
}

func (j *Journal) load() (uint64, error) {
	t := j.timeline
	var batches []store.Change
	keep := j.keeper()
	version, err := j.backend.Load(func(r store.Record) error {
		switch mac, err := api.ParseMAC(r.Key); {
		case isBatch(r.Key):
			batches = append(batches, store.Change{Key: r.Key, Data: bytes.Clone(r.Data)})
		case err != nil || mac.String() != r.Key:
			j.foreign = append(j.foreign, store.Change{Key: r.Key})
		default:
			j.loadHistory(mac, r.Data, keep)
		}
		return nil
	})
	if len(j.foreign) > 0 {
		j.log.Warn("some stored records are no machine's events, and are dropped", "count", len(j.foreign))
	}
	t.recent = latest(t.known)
	for _, batch := range batches {
		if j.take(batch, keep); !t.shared { // it came with a backup of several daemons
			j.foreign = append(j.foreign, store.Change{Key: batch.Key})
		}
	}
	j.lines.logged = t.lastID
	return version, err
}

type keeper func(mac api.MAC, machine string) bool

// keeper is for the records of one load or one commit. It drops nothing on the word of a view that may be older than they are.
func (j *Journal) keeper() keeper {
	catchUp := sync.OnceValue(j.CatchUp)
	return func(mac api.MAC, machine string) bool {
		return j.keep(mac, machine) || catchUp() != nil || j.keep(mac, machine)
	}
}

func (j *Journal) loadHistory(mac api.MAC, data []byte, keep keeper) {
	t := j.timeline
	h, whole := readStored(data, func(machine string) bool { return keep(mac, machine) })
	if h.count > 0 {
		t.known[mac] = &knownMAC{history: h}
		t.lastID = max(t.lastID, h.topID)
		t.hear(mac, t.known[mac])
	}
	if !whole {
		t.unsaved[mac] = struct{}{}
	}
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
		heard = append(heard, candidate{mark{id: h.topID}, mac})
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
	var beside sync.WaitGroup
	defer beside.Wait()
	beside.Go(func() { j.lines.run(ctx) })
	if j.copy == nil {
		return
	}
	beside.Go(func() { _ = j.copy.Follow(ctx) })
	write, lasting := j.save, context.WithoutCancel(ctx)
	if j.copy.IsShared() {
		write = j.send
	}
	for wait.For(ctx, saveEvery) {
		write(lasting)
	}
	for write(lasting) {
	}
}

func (j *Journal) takeDue() {
	j.due = slices.AppendSeq(j.due, maps.Keys(j.timeline.takeUnsaved()))
	slices.SortFunc(j.due, func(a, b api.MAC) int { return slices.Compare(a[:], b[:]) })
	j.due = slices.Compact(j.due)
}

// save reports whether it has stored anything.
func (j *Journal) save(ctx context.Context) bool {
	if len(j.due) == 0 {
		j.takeDue()
	}
	if len(j.due)+len(j.foreign) == 0 {
		return false
	}
	err := j.copy.Update(ctx, func() (*synced.Write, error) {
		var changes []store.Change
		for _, mac := range j.due[:min(len(j.due), macsPerSave)] {
			changes = append(changes, store.Change{Key: mac.String(), Data: j.timeline.packed(mac)})
		}
		changes = j.copy.Fit(append(changes, j.foreign...))
		return &synced.Write{Changes: changes, Publish: func() {
			saved := min(len(j.due), macsPerSave, len(changes))
			j.due, j.foreign = j.due[saved:], j.foreign[len(changes)-saved:]
		}}, nil
	})
	j.report(err)
	return err == nil
}

func (j *Journal) report(err error) {
	if synced.IsOutage(err) { // the log has that already
		return
	}
	if was := j.failing.Swap(err != nil); err != nil && !was {
		j.log.Error("cannot store events; boots go on, and it is tried again", "error", err)
	} else if err == nil && was {
		j.log.Info("events are being stored again")
	}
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
