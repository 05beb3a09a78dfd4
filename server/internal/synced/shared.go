package synced

import (
	"context"
	"errors"

	"github.com/firesteel/firesteel/store"
)

// Shared is a backend that other daemons commit to as well.
type Shared interface {
	store.Backend
	// Reserve waits for a turn in which only commits with the context that it returns succeed. It keeps a busy daemon
	// from starving another, and nothing depends on it for being right.
	Reserve(ctx context.Context) (reserved context.Context, release func(), err error)
}

// The errors of a Shared backend. Only after ErrInDoubt may a commit have been made.
var (
	ErrUnreachable = errors.New("etcd cannot be reached")
	ErrDeposed     = errors.New("this daemon is no longer the leader")
	ErrTooLarge    = errors.New("this is more than one etcd transaction holds")
	ErrInDoubt     = errors.New("etcd did not confirm it")
)

// IsOutage reports whether err tells only of the daemon's own standing, and nothing of the work that it stopped.
func IsOutage(err error) bool { return errors.Is(err, ErrUnreachable) || errors.Is(err, ErrDeposed) }

// What the daemon commits of its own accord stays within these, which an etcd with its default flags takes.
const (
	BatchChanges = 100
	BatchBytes   = 1 << 20
)

// Fit returns the first of changes, as many as that allows, and at least one.
func Fit(changes []store.Change) []store.Change {
	size := 0
	for i, change := range changes {
		if size += len(change.Key) + len(change.Data); i == BatchChanges || (i > 0 && size > BatchBytes) {
			return changes[:i]
		}
	}
	return changes
}
