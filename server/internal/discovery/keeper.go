package discovery

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/store"
)

const saveEvery = time.Second

// Keeper stores a list, and adds to it what other daemons have stored.
type Keeper struct {
	list    *List
	backend store.Backend
	copy    *synced.Copy
	keep    func(*Stranger) bool
	log     *slog.Logger

	mu    sync.Mutex
	saved map[string]*Stranger // by record key; nil for one that cannot be read
}

// Restore fills list from backend, leaving out the strangers that keep does not want.
func Restore(list *List, backend store.Backend, keep func(*Stranger) bool, log *slog.Logger) (_ *Keeper, err error) {
	k := &Keeper{list: list, backend: backend, keep: keep, log: log, saved: map[string]*Stranger{}}
	k.copy, err = synced.Open(backend, k.load, k.apply)
	return k, err
}

func (k *Keeper) load() (uint64, error) {
	stored := map[string][]byte{}
	version, err := k.backend.Load(func(r store.Record) error {
		stored[r.Key] = bytes.Clone(r.Data)
		return nil
	})
	if err != nil {
		return 0, err
	}
	var changes []store.Change
	k.mu.Lock()
	for key, stranger := range k.saved {
		if !bytes.Equal(stored[key], encode(stranger)) {
			changes = append(changes, store.Change{Key: key, Data: stored[key]})
		}
		delete(stored, key)
	}
	k.mu.Unlock()
	for key, data := range stored {
		changes = append(changes, store.Change{Key: key, Data: data})
	}
	return version, k.apply(store.Commit{Changes: changes})
}

func encode(stranger *Stranger) []byte {
	data, _ := json.Marshal(stranger) // it holds nothing that JSON cannot
	return data
}

func (k *Keeper) apply(commit store.Commit) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	var found []*Stranger
	for _, change := range commit.Changes {
		if before := k.saved[change.Key]; change.Data == nil && before != nil {
			k.list.withdraw(before)
		}
		if k.saved[change.Key] = nil; change.Data == nil {
			delete(k.saved, change.Key)
		} else if stranger := new(Stranger); json.Unmarshal(change.Data, stranger) == nil && len(stranger.MACs) > 0 {
			if k.saved[change.Key] = stranger; k.keep(stranger) {
				found = append(found, stranger)
			}
		}
	}
	slices.SortFunc(found, func(a, b *Stranger) int { return a.Since.Compare(b.Since) })
	for _, stranger := range found {
		k.list.adopt(stranger, k.copy != nil)
	}
	return nil
}

// Run works until ctx ends, and then writes what is left.
func (k *Keeper) Run(ctx context.Context) error {
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { _ = k.copy.Follow(ctx) })
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for failing := false; ctx.Err() == nil; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		err := k.save(context.WithoutCancel(ctx))
		if err != nil && !failing && !synced.IsOutage(err) {
			k.log.Error("cannot store the discovered machines; it is tried again", "error", err)
		}
		failing = err != nil
	}
	return nil
}

func (k *Keeper) save(ctx context.Context) error {
	if len(k.unsaved()) == 0 {
		return nil
	}
	return k.copy.Update(ctx, func() (*synced.Write, error) {
		unsaved := k.unsaved()
		changes := make([]store.Change, len(unsaved))
		for i, each := range unsaved {
			if changes[i].Key = each.key; each.stranger != nil {
				changes[i].Data = encode(each.stranger)
			}
		}
		if changes = k.copy.Fit(changes); len(changes) == 0 {
			return nil, nil
		}
		return &synced.Write{Changes: changes, Publish: func() {
			k.mu.Lock()
			defer k.mu.Unlock()
			for _, each := range unsaved[:len(changes)] {
				if k.saved[each.key] = each.stranger; each.stranger == nil {
					delete(k.saved, each.key)
				}
			}
		}}, nil
	})
}

// difference has no stranger for a record that is to go.
type difference struct {
	key      string
	stranger *Stranger
}

// urgency keeps the store bounded, and a flood from holding up hardware that was read.
func (d difference) urgency() int {
	switch {
	case d.stranger == nil:
		return 2
	case d.stranger.Hardware != nil:
		return 1
	}
	return 0
}

func (k *Keeper) unsaved() (found []difference) {
	k.mu.Lock()
	defer k.mu.Unlock()
	listed := map[string]bool{}
	for _, stranger := range k.list.All() {
		key := stranger.MACs[0].String()
		if listed[key] = true; k.saved[key] != stranger {
			found = append(found, difference{key, stranger})
		}
	}
	for key := range k.saved {
		if !listed[key] {
			found = append(found, difference{key: key})
		}
	}
	slices.SortStableFunc(found, func(a, b difference) int { return cmp.Compare(b.urgency(), a.urgency()) })
	return found
}
