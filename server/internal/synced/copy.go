// Package synced keeps a copy in memory in step with its store, whoever commits to that.
package synced

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/store"
)

const (
	catchUpLimit = 10 * time.Second
	maxConflicts = 10
)

// Copy knows which version its owner's memory shows. It is safe for concurrent use, and never makes two calls of
// reload, apply and Publish at once.
type Copy struct {
	backend store.Backend
	shared  Shared // nil if nobody else commits
	reload  func() (version uint64, err error)
	apply   func(store.Commit) error

	writing  sync.Mutex
	applying sync.Mutex // is held for no longer than a commit or a load, so that Sync need not wait for a writer's plan
	version  atomic.Uint64
	unread   atomic.Pointer[error]
}

// Open calls reload, which brings the memory in line with all of the store. apply takes in another daemon's commit.
func Open(backend store.Backend, reload func() (uint64, error), apply func(store.Commit) error) (*Copy, error) {
	c := &Copy{backend: backend, reload: reload, apply: apply}
	c.shared, _ = backend.(Shared)
	return c, c.load()
}

// IsShared reports whether other daemons commit to the store.
func (c *Copy) IsShared() bool { return c.shared != nil }

// Fit returns as many of the first changes as one commit should have.
func (c *Copy) Fit(changes []store.Change) []store.Change {
	if c.shared == nil {
		return changes
	}
	return Fit(changes)
}

func (c *Copy) load() error {
	version, err := c.reload()
	if err == nil {
		c.version.Store(version)
	}
	return err
}

// Sync returns once the memory has every commit that any daemon made before the call.
func (c *Copy) Sync(ctx context.Context) error {
	if c.shared == nil {
		return nil
	}
	target, err := c.backend.Version(ctx)
	if err != nil || c.version.Load() >= target {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, catchUpLimit, fmt.Errorf("%w: its latest commits did not arrive within %s", ErrUnreachable, catchUpLimit))
	defer cancel()
	for err == nil && c.version.Load() < target {
		err = c.advance(ctx)
	}
	return err
}

// CatchUp is Sync, and also finds a commit of its own that reached a file although it failed.
func (c *Copy) CatchUp(ctx context.Context) error {
	if c.shared != nil {
		return c.Sync(ctx)
	}
	c.applying.Lock()
	defer c.applying.Unlock()
	version, err := c.backend.Version(ctx)
	if err == nil && version != c.version.Load() {
		err = c.load()
	}
	if err != nil {
		return fmt.Errorf("cannot read the store: %w", err)
	}
	return nil
}

// Follow takes in other daemons' commits until ctx ends.
func (c *Copy) Follow(ctx context.Context) error {
	for c.shared != nil && ctx.Err() == nil {
		if c.advance(ctx) != nil {
			wait.For(ctx, time.Second)
		}
	}
	return nil
}

// Err says why the memory is stuck behind the store, or is nil.
func (c *Copy) Err() error {
	if err := c.unread.Load(); err != nil {
		return *err
	}
	return nil
}

// advance waits for the next commits, and applies those that nobody else has meanwhile.
func (c *Copy) advance(ctx context.Context) error {
	after := c.version.Load()
	commits, err := c.backend.Watch(ctx, after)
	if err != nil && !errors.Is(err, store.ErrNoHistory) {
		return err
	}
	c.applying.Lock()
	defer c.applying.Unlock()
	if c.version.Load() != after {
		return nil
	}
	if err != nil {
		err = c.load()
	}
	for _, commit := range commits {
		if err = c.apply(commit); err != nil {
			err = c.load() // a later commit may have replaced what cannot be read
			break
		}
		c.version.Store(commit.Version)
	}
	if err != nil {
		c.unread.Store(&err)
	} else {
		c.unread.Store(nil)
	}
	return err
}

// Write is a commit to make. Publish puts it in the memory, once it is stored.
type Write struct {
	Changes []store.Change
	Publish func()
}

// Update commits what prepare makes of the latest memory, unless that is nil. If another daemon commits first,
// prepare is called again.
func (c *Copy) Update(ctx context.Context, prepare func() (*Write, error)) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	err := c.try(ctx, prepare)
	if c.shared == nil || !errors.Is(err, store.ErrConflict) {
		return err
	}
	reserved, release, err := c.shared.Reserve(ctx)
	if err != nil {
		return err
	}
	defer release()
	for range maxConflicts {
		if err = c.try(reserved, prepare); !errors.Is(err, store.ErrConflict) {
			break
		}
	}
	return err
}

func (c *Copy) try(ctx context.Context, prepare func() (*Write, error)) error {
	if err := c.CatchUp(ctx); err != nil {
		return err
	}
	base := c.version.Load()
	write, err := prepare()
	if err != nil || write == nil {
		return err
	}
	c.applying.Lock()
	defer c.applying.Unlock()
	if c.version.Load() != base {
		return store.ErrConflict
	}
	if err := c.backend.Commit(ctx, base, write.Changes); err != nil {
		return err
	}
	write.Publish()
	c.version.Store(base + 1)
	return nil
}

// Still calls look while no commit is being taken in.
func (c *Copy) Still(look func()) {
	c.applying.Lock()
	defer c.applying.Unlock()
	look()
}
