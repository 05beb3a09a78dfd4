package timeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/store"
)

const (
	saveEvery = time.Second
	// The log gets this many events of unknown MACs between two saves, so that a flood does not fill it.
	unknownLogLines = 10
)

// Journal writes a timeline to disk and to the log, behind the boot path. Events of unknown MACs are not stored.
type Journal struct {
	timeline *Timeline
	backend  store.Backend // nil if events are only logged
	log      *slog.Logger
	version  uint64
	logged   uint64 // the ID of the last event in the log
	unknown  int    // events of unknown MACs since the last save
	failing  bool
}

// NewJournal returns a journal that only logs, until it is given a backend.
func NewJournal(timeline *Timeline, log *slog.Logger) *Journal {
	return &Journal{timeline: timeline, log: log}
}

func eventKey(id uint64) string { return fmt.Sprintf("%016x", id) }

// Restore fills the timeline, which must be unused, from backend, and keeps it there from now on.
// It drops the events that keep does not want.
func (j *Journal) Restore(backend store.Backend, keep func(*Event) bool) error {
	t := j.timeline
	version, err := backend.Load(func(r store.Record) error {
		id, err := strconv.ParseUint(r.Key, 16, 64)
		if err != nil {
			return fmt.Errorf("%q is not the key of an event", r.Key)
		}
		t.lastID = id
		if event := new(Event); json.Unmarshal(r.Data, event) == nil && keep(event) {
			t.add(event)
		} else {
			t.unsaved[id] = nil
		}
		return nil
	})
	if j.logged = t.lastID; err == nil {
		j.backend, j.version = backend, version
	}
	return err
}

// Run works until ctx ends, and then writes what is left.
func (j *Journal) Run(ctx context.Context) {
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for {
		changed := j.timeline.Changed()
		j.logNew(ctx)
		select {
		case <-changed:
		case <-ticker.C:
			if j.unknown > unknownLogLines {
				j.log.Info("further requests from unknown MACs were not logged", "count", j.unknown-unknownLogLines)
			}
			j.unknown = 0
			j.save()
		case <-ctx.Done():
			j.logNew(ctx)
			j.save()
			return
		}
	}
}

func (j *Journal) logNew(ctx context.Context) {
	for _, event := range j.timeline.Recent(j.logged) {
		if j.logged = event.ID; event.stranger {
			if j.unknown++; j.unknown > unknownLogLines {
				continue
			}
		}
		level := slog.LevelInfo
		if event.Step == api.StepLookup {
			level = slog.LevelDebug
		} else if event.Failed {
			level = slog.LevelWarn
		}
		j.log.LogAttrs(ctx, level, event.Message, slog.String("step", string(event.Step)), slog.String("machine", event.Machine),
			slog.Any("mac", event.MAC), slog.String("address", event.Address), slog.Float64("durationMs", event.DurationMS))
	}
}

func (j *Journal) save() {
	t := j.timeline
	t.mu.Lock()
	batch := t.unsaved
	t.unsaved = map[uint64]*Event{}
	t.mu.Unlock()
	if len(batch) == 0 || j.backend == nil {
		return
	}
	err := j.commit(batch)
	if err != nil && !j.failing {
		j.log.Error("cannot store events; boots go on, and it is tried again", "error", err)
	} else if err == nil && j.failing {
		j.log.Info("events are being stored again")
	}
	if j.failing = err != nil; !j.failing {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, event := range batch {
		if _, discarded := t.unsaved[id]; discarded {
			delete(t.unsaved, id) // it never reached the disk
		} else {
			t.unsaved[id] = event
		}
	}
}

func (j *Journal) commit(batch map[uint64]*Event) (err error) {
	changes := make([]store.Change, 0, len(batch))
	for id, event := range batch {
		change := store.Change{Key: eventKey(id)}
		if event != nil {
			if change.Data, err = json.Marshal(event); err != nil {
				return err
			}
		}
		changes = append(changes, change)
	}
	// A conflict means that an earlier commit reached the file although it reported a failure.
	if err = j.backend.Commit(j.version, changes); err == nil || errors.Is(err, store.ErrConflict) {
		j.version++
	}
	return err
}
