package etcd

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/store"
)

const (
	maxUntaken = 10_000 // commits; a reader that is further behind loads anew
	// A watch that is behind for this long is on a member that hangs, or else has a huge commit on its way.
	firstPatience = 1500 * time.Millisecond
	rewatchPause  = 200 * time.Millisecond
)

type watched struct {
	store.Commit
	id string
}

// history is the commits that a watch has brought, and that their reader has yet to pass.
type history struct {
	mu       sync.Mutex
	commits  []watched // up to version, without a gap
	version  uint64
	revision int64         // up to which etcd has been heard
	grown    chan struct{} // closed at the next change; nil if nobody waits

	abandon  context.CancelFunc // ends the watch; nil without one
	behind   time.Time          // since when etcd is known to have more
	patience time.Duration      // beyond the first
}

// Watch implements store.Backend.
func (s *Store) Watch(ctx context.Context, after uint64) ([]store.Commit, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closed, cancel)()
	found, err := s.history.since(ctx, after, true)
	commits := make([]store.Commit, len(found))
	for i, each := range found {
		commits[i] = each.Commit
	}
	return commits, err
}

func (h *history) since(ctx context.Context, after uint64, forget bool) ([]watched, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for {
		if forget {
			h.commits = slices.DeleteFunc(h.commits, func(commit watched) bool { return commit.Version <= after })
		}
		if h.version > after {
			if h.version-after > uint64(len(h.commits)) {
				return nil, store.ErrNoHistory
			}
			return slices.Clone(h.commits[uint64(len(h.commits))-(h.version-after):]), nil
		}
		if h.grown == nil {
			h.grown = make(chan struct{})
		}
		grown := h.grown
		h.mu.Unlock()
		select {
		case <-grown:
		case <-ctx.Done():
		}
		if h.mu.Lock(); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// reach needs the lock.
func (h *history) reach(version uint64, revision int64) {
	h.version, h.revision, h.behind, h.patience = version, revision, time.Time{}, 0
	if h.grown != nil {
		close(h.grown)
		h.grown = nil
	}
}

// restart passes over what etcd no longer has.
func (h *history) restart(version uint64, revision int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if version != h.version {
		h.commits = nil
	}
	h.reach(version, revision)
}

func (h *history) add(commit watched, revision int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if commit.Version != h.version+1 || len(h.commits) == maxUntaken {
		h.commits = nil
	}
	h.commits = append(h.commits, commit)
	h.reach(commit.Version, revision)
}

// expect is told how far etcd is, and has a watch that stays behind begun anew.
func (h *history) expect(version uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.abandon == nil || version <= h.version:
	case h.behind.IsZero():
		h.behind = time.Now()
	case time.Since(h.behind) > firstPatience+h.patience:
		h.abandon()
		h.behind, h.patience = time.Time{}, min(2*h.patience+time.Second, time.Minute)
	}
}

func (s *Store) keepWatching() {
	for going := true; going; going = wait.For(s.closed, rewatchPause) {
		if lost := s.watchOnce(); lost {
			if h, revision, err := s.readHead(s.closed); err == nil {
				s.history.restart(h.version, revision)
			}
		}
	}
}

// watchOnce reports whether it cannot go on from where it is. Each has a stream of its own, so the next may reach another member.
func (s *Store) watchOnce() (lost bool) {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(s.closed))
	defer cancel()
	s.history.mu.Lock()
	s.history.abandon = cancel
	from := s.history.revision + 1
	s.history.mu.Unlock()
	watcher := clientv3.NewWatcher(s.cluster.client)
	defer watcher.Close()
	for reply := range watcher.Watch(ctx, s.folder, clientv3.WithPrefix(), clientv3.WithRev(from), clientv3.WithFilterDelete()) {
		if reply.Err() != nil {
			return reply.CompactRevision != 0
		}
		if !s.take(reply.Events) {
			return true
		}
	}
	return false
}

// take reports whether it could read the events. etcd sends a revision whole, and in the order of its transaction.
func (s *Store) take(events []*clientv3.Event) bool {
	var changes []store.Change
	var revision int64
	for _, event := range events {
		if event.Kv.ModRevision != revision { // what came without a head is no commit
			changes, revision = nil, event.Kv.ModRevision
		}
		if strings.HasPrefix(string(event.Kv.Key), s.recordsKey()) {
			record, err := s.recordIn(event.Kv)
			if err != nil {
				return false
			}
			changes = append(changes, store.Change{Key: record.Key, Data: record.Data})
		} else if h, ok := headIn([]*mvccpb.KeyValue{event.Kv}); ok {
			for _, key := range h.deleted {
				changes = append(changes, store.Change{Key: key})
			}
			s.history.add(watched{store.Commit{Version: h.version, Changes: changes}, h.id}, revision)
		}
	}
	return true
}
