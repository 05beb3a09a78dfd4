package render

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
)

const entryOverhead = 400

// Key is all that a rendering depends on. A stored resource never changes, so its pointer stands for its
// revision, and an edit is seen by the very next request.
type Key struct {
	Profile *profiles.Profile
	Machine *api.Machine
	Secrets uint64 // a version that changes with any Secret
	MAC     api.MAC
	Arch    api.Arch
	Server  string
	Ticket  string
	Private bool
	Loader  Loader // for a script
}

// Cache keeps the latest renderings, up to a size. It is safe for concurrent use.
type Cache[T any] struct {
	size func(T) int

	mu      sync.Mutex
	entries *simplelru.LRU[Key, T]
	room    int
}

// NewCache returns a cache of about maxBytes, as measured by size.
func NewCache[T any](maxBytes int, size func(T) int) *Cache[T] {
	c := &Cache[T]{size: size, room: maxBytes}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ Key, value T) { c.room += size(value) + entryOverhead })
	return c
}

// Get returns the rendering for key. It calls render without a lock, so that no machine waits for another's template.
func (c *Cache[T]) Get(key Key, render func() (T, error)) (T, error) {
	c.mu.Lock()
	value, found := c.entries.Get(key)
	c.mu.Unlock()
	if found {
		return value, nil
	}
	value, err := render()
	if err != nil {
		return value, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.entries.Contains(key) {
		c.entries.Add(key, value)
		c.room -= c.size(value) + entryOverhead
	}
	for c.room < 0 {
		c.entries.RemoveOldest()
	}
	return value, nil
}
