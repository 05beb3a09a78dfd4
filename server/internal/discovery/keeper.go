package discovery

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/firesteel/firesteel/store"
)

const saveEvery = time.Second

// Keeper writes a list to disk.
type Keeper struct {
	list    *List
	backend store.Backend
	log     *slog.Logger
	version uint64
	saved   map[string]*Stranger // by record key; nil for one that must be written again
}

// Restore fills list from backend, leaving out the strangers that keep does not want.
func Restore(list *List, backend store.Backend, keep func(*Stranger) bool, log *slog.Logger) (*Keeper, error) {
	k := &Keeper{list: list, backend: backend, log: log}
	var wanted []*Stranger
	err := k.load(func(r store.Record) {
		if stranger := new(Stranger); json.Unmarshal(r.Data, stranger) == nil && len(stranger.MACs) > 0 && keep(stranger) {
			k.saved[r.Key], wanted = stranger, append(wanted, stranger)
		}
	})
	slices.SortFunc(wanted, func(a, b *Stranger) int { return a.Since.Compare(b.Since) })
	list.mu.Lock()
	defer list.mu.Unlock()
	for _, stranger := range wanted {
		list.add(stranger)
	}
	return k, err
}

func (k *Keeper) load(visit func(store.Record)) (err error) {
	k.saved = map[string]*Stranger{}
	k.version, err = k.backend.Load(func(r store.Record) error {
		k.saved[r.Key] = nil
		visit(r)
		return nil
	})
	return err
}

// Run works until ctx ends, and then writes what is left.
func (k *Keeper) Run(ctx context.Context) error {
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for failing := false; ctx.Err() == nil; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		err := k.save()
		if err != nil && !failing {
			k.log.Error("cannot store the discovered machines; it is tried again", "error", err)
		}
		failing = err != nil
	}
	return nil
}

func (k *Keeper) save() error {
	var changes []store.Change
	current := map[string]*Stranger{}
	for _, stranger := range k.list.All() {
		key := stranger.MACs[0].String()
		if current[key] = stranger; k.saved[key] != stranger {
			data, _ := json.Marshal(stranger) // it holds nothing that JSON cannot
			changes = append(changes, store.Change{Key: key, Data: data})
		}
	}
	for key := range k.saved {
		if current[key] == nil {
			changes = append(changes, store.Change{Key: key})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	err := k.backend.Commit(k.version, changes)
	if errors.Is(err, store.ErrConflict) { // an earlier commit reached the file although it reported a failure
		return k.load(func(store.Record) {})
	} else if err == nil {
		k.version, k.saved = k.version+1, current
	}
	return err
}
