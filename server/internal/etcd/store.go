package etcd

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/store"
)

const (
	recordsPerPage = 2000
	pageTime       = 20 * time.Second
)

// Store is a synced.Shared. Its versions are its own and not etcd's revisions, so that they outlast a move.
type Store struct {
	cluster *Cluster
	name    string
	folder  string
	history history
	watched sync.Once
	closed  context.Context
	close   context.CancelFunc
}

func (c *Cluster) newStore(site *Site, name string) *Store {
	s := &Store{cluster: c, name: name, folder: c.folderOf(site) + name + "/"}
	s.closed, s.close = context.WithCancel(c.closed)
	return s
}

// Close ends the store's watch.
func (s *Store) Close() error {
	s.close()
	return nil
}

func (s *Store) headKey() string     { return s.folder + "head" }
func (s *Store) recordsKey() string  { return s.folder + "records/" }
func (s *Store) turnsFolder() string { return turnsFolder + s.name + "/" }

// head is the last commit, which each one rewrites.
type head struct {
	version uint64
	id      string // tells a daemon that missed the reply whether the commit is its own
	// A watch that starts at the very revision of a compaction is not told of deletes by etcd before 3.4.34.
	deleted []string
}

// sortable has etcd's comparison of texts agree with that of numbers.
func sortable(version uint64) string { return fmt.Sprintf("%020d", version) }

func (s *Store) putHead(h head) clientv3.Op {
	return clientv3.OpPut(s.headKey(), strings.Join(append([]string{sortable(h.version), h.id}, h.deleted...), "\x00"))
}

func headIn(found []*mvccpb.KeyValue) (h head, ok bool) {
	if len(found) != 1 {
		return h, false
	}
	parts := strings.Split(string(found[0].Value), "\x00")
	version, err := strconv.ParseUint(parts[0], 10, 64)
	if err != nil || len(parts) < 2 {
		return h, false
	}
	return head{version, parts[1], parts[2:]}, true
}

func (s *Store) putRecord(r store.Record) clientv3.Op {
	return clientv3.OpPut(s.recordsKey()+r.Key, strconv.FormatUint(r.Version, 10)+" "+string(r.Data))
}

func (s *Store) recordIn(kv *mvccpb.KeyValue) (store.Record, error) {
	number, data, found := bytes.Cut(kv.Value, []byte(" "))
	version, err := strconv.ParseUint(string(number), 10, 64)
	if err != nil || !found {
		return store.Record{}, fmt.Errorf("%s %w (%.200q is no record); restore a backup", s.cluster, store.ErrDamaged, kv.Key)
	}
	return store.Record{Key: string(kv.Key[len(s.recordsKey()):]), Version: version, Data: data}, nil
}

func (s *Store) readHead(ctx context.Context) (_ head, revision int64, _ error) {
	reply, err := s.cluster.get(ctx, s.headKey())
	if err != nil {
		return head{}, 0, err
	}
	h, ok := headIn(reply.Kvs)
	if !ok {
		return h, 0, errReplaced
	}
	return h, reply.Header.Revision, nil
}

// Load implements store.Backend. It reads page by page, at one revision.
func (s *Store) Load(visit func(store.Record) error) (uint64, error) {
	c := s.cluster
	if err := c.Err(); err != nil {
		return 0, err
	}
	h, revision, err := s.readHead(s.closed)
	if err != nil {
		return 0, err
	}
	s.watched.Do(func() {
		s.history.restart(h.version, revision)
		c.running.Go(s.keepWatching)
	})
	options := []clientv3.OpOption{clientv3.WithRange(clientv3.GetPrefixRangeEnd(s.recordsKey())), clientv3.WithRev(revision), clientv3.WithLimit(recordsPerPage)}
	for from := s.recordsKey(); ; {
		page, err := try(s.closed, c, pageTime, func(ctx context.Context) (*clientv3.GetResponse, error) { return c.client.Get(ctx, from, options...) })
		if errors.Is(err, rpctypes.ErrCompacted) {
			return 0, fmt.Errorf("%w for long enough: it was compacted during the read; try again", synced.ErrUnreachable)
		} else if err != nil {
			return 0, err
		}
		for _, kv := range page.Kvs {
			record, err := s.recordIn(kv)
			if err == nil {
				err = visit(record)
			}
			if err != nil {
				return 0, err
			}
		}
		if !page.More {
			return h.version, nil
		}
		from = string(page.Kvs[len(page.Kvs)-1].Key) + "\x00"
	}
}

// Version implements store.Backend, by a linearizable read. With the context of a term, it fails once that is over.
func (s *Store) Version(ctx context.Context) (uint64, error) {
	seen, err := s.cluster.look(ctx)
	if err != nil {
		return 0, err
	}
	return seen.versions[s], nil
}

// Commit implements store.Backend, by one transaction. With the context of a term, it is made only while that runs.
// The end of ctx does not cut it short, which would leave its outcome open.
func (s *Store) Commit(ctx context.Context, base uint64, changes []store.Change) error {
	c := s.cluster
	if err := c.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	next, conditions := head{version: base + 1, id: rand.Text()}, s.conditions(ctx, base)
	writes, size := s.writes(next, changes)
	inDoubt, extra := false, time.Duration(len(writes))*time.Millisecond+time.Duration(size)*time.Second/(1<<20)
	reply, err := try(ctx, c, extra, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		reply, err := c.client.Txn(ctx).If(conditions...).Then(writes...).Commit()
		inDoubt = inDoubt || isPassing(err)
		return reply, err
	})
	switch {
	case err == nil && reply.Succeeded:
		return nil
	case isTooLarge(err):
		return c.limitsPassed(ctx, len(writes), size)
	case inDoubt && err != nil:
		return fmt.Errorf("%w: %w", synced.ErrInDoubt, err)
	case inDoubt:
		return s.settle(ctx, next)
	case err != nil:
		return err
	}
	if _, err := c.look(ctx); err != nil { // which tells of any condition but the version and the turn
		return err
	}
	return store.ErrConflict
}

func (s *Store) conditions(ctx context.Context, base uint64) []clientv3.Cmp {
	head := clientv3.Value(s.headKey())
	conditions := []clientv3.Cmp{s.cluster.is(s.cluster.site), clientv3.Compare(head, ">", sortable(base)), clientv3.Compare(head, "<", sortable(base+1))}
	if t := termOf(ctx); t != nil {
		conditions = append(conditions, t.runs())
	}
	if ctx.Value(turnKey{s}) == nil {
		conditions = append(conditions, s.cluster.isEmpty(s.turnsFolder()))
	}
	return conditions
}

// writes has one operation for each key, since etcd takes no more.
func (s *Store) writes(next head, changes []store.Change) (writes []clientv3.Op, size int) {
	last := make(map[string]int, len(changes))
	for i, change := range changes {
		last[change.Key] = i
	}
	for i, change := range changes {
		switch {
		case last[change.Key] != i:
		case change.Data == nil:
			writes, next.deleted = append(writes, clientv3.OpDelete(s.recordsKey()+change.Key)), append(next.deleted, change.Key)
		default:
			writes = append(writes, s.putRecord(store.Record{Key: change.Key, Version: next.version, Data: change.Data}))
		}
	}
	writes = append(writes, s.putHead(next))
	for _, write := range writes {
		const framing = 12
		size += len(write.KeyBytes()) + len(write.ValueBytes()) + framing
	}
	return writes, size
}

// settle finds out whether a repeated commit was refused because an earlier try of it had been made.
func (s *Store) settle(ctx context.Context, ours head) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	h, _, err := s.readHead(ctx)
	if err == nil && h.version != ours.version { // the version is taken sooner or later, and only then is nothing on its way
		var commits []watched
		if commits, err = s.history.since(ctx, ours.version-1, false); err == nil {
			h.id = commits[0].id
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w: its reply was lost", synced.ErrInDoubt)
	case h.id != ours.id:
		return store.ErrConflict
	}
	return nil
}
