package store

import (
	"context"
	"errors"
)

// ErrConflict means that the store is no longer at the version that a commit was based on.
var ErrConflict = errors.New("the store has changed since it was read")

// ErrNoHistory means that the store has moved on, and cannot tell by which commits. Load gives the result.
var ErrNoHistory = errors.New("the store no longer has the commits since that version")

// Record is one value. Its Version is that of the commit which last wrote it.
type Record struct {
	Key     string
	Version uint64
	Data    []byte
}

// Change sets the record called Key, or deletes it if Data is nil.
type Change struct {
	Key  string
	Data []byte
}

// Commit is the changes that brought a store to Version, one for each key.
type Commit struct {
	Version uint64
	Changes []Change
}

// Backend is records at a version, which each commit raises by one. It is safe for concurrent use.
type Backend interface {
	// Load calls visit for each record, in the order of their keys, and returns the version that they are at.
	// A record's Data is valid only during the call.
	Load(visit func(Record) error) (version uint64, err error)
	// Version counts every commit that has returned, whoever made it.
	Version(ctx context.Context) (uint64, error)
	// Commit makes all of the changes or none, if the store is at version base. Of two for one key, the later counts.
	// After any error but ErrConflict they may have been made.
	Commit(ctx context.Context, base uint64, changes []Change) error
	// Watch waits until the store is past version after, which is no earlier than the first Load, and returns the
	// commits since, or ErrNoHistory. It may forget those up to after.
	Watch(ctx context.Context, after uint64) ([]Commit, error)
	Close() error
}
