package render

import (
	"context"
	"sync"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
)

const entryOverhead = 200

// Key is all that a rendering depends on. A stored resource never changes, so its pointer stands for its
// revision, and an edit is seen by the very next request.
type Key struct {
	Profile *profiles.Profile
	Machine *api.Machine
	Secrets uint64 // a version that changes with any Secret
	MAC     api.MAC
	Arch    api.Arch
	Server  string
	Others  string // the other servers, joined
	Ticket  string
	Private bool
	Loader  Loader // for a script
}

// Cache keeps each MAC's latest rendering, so that an edit replaces entries and adds none. It is safe for concurrent use.
type Cache[T any] struct {
	size  func(T) int
	limit func() int
	turns turns

	mu      sync.RWMutex
	entries map[api.MAC]*cached[T]
	used    int
}

type cached[T any] struct {
	key   Key
	value T
}

// NewCache returns a cache of about limit bytes, as measured by size.
func NewCache[T any](limit func() int, size func(T) int) *Cache[T] {
	return &Cache[T]{size: size, limit: limit, entries: map[api.MAC]*cached[T]{}}
}

// Get returns the rendering for key. It calls render in its turn, and without a lock.
func (c *Cache[T]) Get(ctx context.Context, key Key, render func() (T, error)) (T, error) {
	c.mu.RLock()
	entry := c.entries[key.MAC]
	c.mu.RUnlock()
	if entry != nil && entry.key == key {
		return entry.value, nil
	}
	done, err := c.turns.take(ctx, key.Profile)
	if err != nil {
		return *new(T), err
	}
	defer done()
	value, err := render()
	if err == nil {
		c.put(&cached[T]{key, value})
	}
	return value, err
}

// put makes room at random: a fleet boots in turn, so the oldest entry is the very one that is wanted next.
func (c *Cache[T]) put(entry *cached[T]) {
	size, limit := c.size(entry.value)+entryOverhead, c.limit()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.drop(entry.key.MAC); size > limit {
		return
	}
	for mac := range c.entries {
		if c.used+size <= limit {
			break
		}
		c.drop(mac)
	}
	c.entries[entry.key.MAC], c.used = entry, c.used+size
}

func (c *Cache[T]) drop(mac api.MAC) {
	if entry := c.entries[mac]; entry != nil {
		c.used -= c.size(entry.value) + entryOverhead
		delete(c.entries, mac)
	}
}
