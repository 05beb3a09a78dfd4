package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/store"
)

const lookEvery = time.Second

// errReplaced lasts: the view is of another history, and work that the store shows as open may be long over.
var errReplaced = fmt.Errorf("%w as it was: what it holds was deleted, restored or set back since this daemon started; restart the daemon", synced.ErrUnreachable)

// sight is the result of one linearizable read.
type sight struct {
	revision   int64
	versions   map[*Store]uint64
	candidates []*mvccpb.KeyValue // the leader first
}

func (s *sight) has(candidate string) bool {
	return slices.ContainsFunc(s.candidates, func(kv *mvccpb.KeyValue) bool { return string(kv.Key) == candidate })
}

// looks has all who wait share one read, so that no flood of requests is a flood for etcd.
type looks struct {
	wanted  chan struct{}
	first   int64 // the revision at Attach
	last    atomic.Pointer[sight]
	trouble atomic.Pointer[error]

	mu   sync.Mutex
	next *look // has yet to begin
}

type look struct {
	done chan struct{}
	*sight
	err error
}

func (l *looks) takeNext() *look {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := l.next
	l.next = nil
	return next
}

func (l *look) end(seen *sight, err error) {
	if l != nil {
		l.sight, l.err = seen, err
		close(l.done)
	}
}

// Err says why etcd could not be read at the last try, or is nil. While it is not, calls fail at once.
func (c *Cluster) Err() error {
	if err := c.looks.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

// look returns a read that began after the call. With the context of a term, it fails unless that still ran then.
func (c *Cluster) look(ctx context.Context) (*sight, error) {
	c.looks.mu.Lock()
	err := c.Err()
	if err == nil && c.looks.next == nil {
		c.looks.next = &look{done: make(chan struct{})}
	}
	l := c.looks.next
	if c.looks.mu.Unlock(); err != nil {
		return nil, err
	}
	select {
	case c.looks.wanted <- struct{}{}:
	default:
	}
	select {
	case <-l.done:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if t := termOf(ctx); l.err == nil && t != nil && !l.has(t.key) {
		return nil, synced.ErrDeposed
	}
	return l.sight, l.err
}

func (c *Cluster) keepLooking() {
	for {
		select {
		case <-c.looks.wanted:
		case <-time.After(lookEvery):
		case <-c.closed.Done():
		}
		waiting := c.looks.takeNext()
		seen, err := c.read(c.closed)
		if c.closed.Err() != nil {
			err = fmt.Errorf("%w (the daemon is stopping)", synced.ErrUnreachable)
		}
		c.note(seen, err)
		if waiting.end(seen, err); err != nil {
			c.looks.takeNext().end(nil, err)
		}
		if c.closed.Err() != nil || errors.Is(err, errReplaced) {
			return
		}
	}
}

func (c *Cluster) note(seen *sight, err error) {
	t := c.term.Load()
	if err != nil {
		if before := c.looks.trouble.Swap(&err); c.closed.Err() == nil && (before == nil || errors.Is(err, errReplaced)) {
			c.config.Log.Error("diskless and local boots go on from the last view; there is no installer, no lease and no write", "error", err)
		}
		if t != nil && errors.Is(err, errReplaced) {
			t.end(synced.ErrDeposed)
		}
		return
	}
	if c.looks.last.Store(seen); c.looks.trouble.Swap(nil) != nil {
		c.config.Log.Info("etcd answers again")
	}
	if t != nil && seen.revision >= t.revision && !seen.has(t.key) {
		t.end(synced.ErrDeposed)
	}
	for s, version := range seen.versions {
		s.history.expect(version)
	}
}

func (c *Cluster) read(ctx context.Context) (*sight, error) {
	gets := []clientv3.Op{clientv3.OpGet(c.key(daemonsKey+"/"), clientv3.WithPrefix(), clientv3.WithSort(clientv3.SortByCreateRevision, clientv3.SortAscend))}
	for _, name := range c.site.Stores {
		gets = append(gets, clientv3.OpGet(c.stores[name].headKey()))
	}
	reply, err := c.txn(ctx, 0, []clientv3.Cmp{c.is(c.site)}, gets...)
	if err != nil {
		return nil, err
	}
	last := c.looks.last.Load()
	if last == nil {
		last, c.looks.first = new(sight), reply.Header.Revision
	}
	if !reply.Succeeded {
		return nil, errReplaced
	}
	seen := &sight{revision: reply.Header.Revision, versions: map[*Store]uint64{}, candidates: reply.Responses[0].GetResponseRange().Kvs}
	for i, name := range c.site.Stores {
		s := c.stores[name]
		head, ok := headIn(reply.Responses[1+i].GetResponseRange().Kvs)
		if !ok {
			return nil, fmt.Errorf("%s %w (%s is missing, or is no version); restore a backup", c, store.ErrDamaged, s.headKey())
		}
		if seen.versions[s] = head.version; head.version < last.versions[s] {
			return nil, errReplaced
		}
	}
	return seen, nil
}
