package etcd

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/server/internal/synced"
)

const (
	pickUpLimit   = 15 * time.Second // which outlasts a takeover
	errandSeconds = 600              // which outlast a wait for a BMC's turn, and the change
	replyPoll     = 100 * time.Millisecond
)

// The ways in which an errand gets no reply.
var (
	ErrNoLeader   = errors.New("no leader took this up, and nothing was done; see `firesteel daemons`")
	ErrUnanswered = errors.New("the leader's answer was lost, so this may have been done; look before you try again")
)

// errand is a request that only the leader may carry out. Daemons need no way to each other but etcd.
type errand struct {
	Request json.RawMessage `json:"request"`
	// Until keeps one from being run long after its caller has given up: a lease does not run out while etcd is down.
	Until   time.Time       `json:"until"`
	TakenBy string          `json:"takenBy,omitempty"` // a term's key
	Reply   json.RawMessage `json:"reply,omitempty"`
}

func (e errand) put(key string, lease clientv3.OpOption) clientv3.Op {
	text, _ := json.Marshal(e) // it holds nothing that JSON cannot
	return clientv3.OpPut(key, string(text), lease)
}

func unchanged(kv *mvccpb.KeyValue) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(string(kv.Key)), "=", kv.ModRevision)
}

// Ask has the leader run an errand, at most once, and returns its reply.
func (c *Cluster) Ask(ctx context.Context, request json.RawMessage) (json.RawMessage, error) {
	lease, err := c.grant(ctx, errandSeconds)
	if err != nil {
		return nil, err
	}
	defer c.revoke(lease)
	key, sent := c.key(errandFolder+rand.Text()), errand{Request: request, Until: time.Now().Add(pickUpLimit)}
	_, err = c.txn(ctx, 0, []clientv3.Cmp{clientv3.Compare(clientv3.CreateRevision(key), "=", 0)}, sent.put(key, clientv3.WithLease(lease)))
	for err == nil && wait.For(ctx, replyPoll) {
		var reply json.RawMessage
		if reply, err = c.lookAfter(ctx, key); reply != nil || errors.Is(err, ErrNoLeader) {
			return reply, err
		}
	}
	return nil, ErrUnanswered
}

// lookAfter returns nothing while an errand waits, or is being run.
func (c *Cluster) lookAfter(ctx context.Context, key string) (json.RawMessage, error) {
	seen, err := c.look(ctx) // first, so that a leader which answers and then goes is heard
	if err != nil {
		return nil, err
	}
	found, err := c.get(ctx, key)
	var now errand
	switch {
	case err != nil || len(found.Kvs) == 0 || json.Unmarshal(found.Kvs[0].Value, &now) != nil:
		return nil, ErrUnanswered
	case now.Reply != nil:
		return now.Reply, nil
	case now.TakenBy != "" && found.Kvs[0].ModRevision <= seen.revision && !seen.has(now.TakenBy):
		return nil, ErrUnanswered
	case now.TakenBy == "" && time.Now().After(now.Until):
		withdrawn, err := c.txn(ctx, 0, []clientv3.Cmp{unchanged(found.Kvs[0])}, clientv3.OpDelete(key))
		if err == nil && withdrawn.Succeeded {
			err = ErrNoLeader
		}
		return nil, err
	}
	return nil, nil
}

// RunErrands has run answer each, until the term of ctx ends.
func (c *Cluster) RunErrands(ctx context.Context, run func(context.Context, json.RawMessage) json.RawMessage) {
	var running sync.WaitGroup
	defer running.Wait()
	folder, arrived := c.key(errandFolder), make(chan struct{}, 1)
	running.Go(func() {
		for going := true; going; going = wait.For(ctx, time.Second) {
			for range c.client.Watch(clientv3.WithRequireLeader(ctx), folder, clientv3.WithPrefix(), clientv3.WithFilterDelete()) {
				select {
				case arrived <- struct{}{}:
				default:
				}
			}
		}
	})
	for begun := map[string]bool{}; ctx.Err() == nil; {
		if waiting, err := c.get(ctx, folder, clientv3.WithPrefix()); err == nil {
			before := begun
			begun = map[string]bool{}
			for _, kv := range waiting.Kvs {
				key := string(kv.Key)
				if before[key] {
					begun[key] = true
				} else if e, ok := c.take(ctx, kv); ok {
					begun[key] = true
					running.Go(func() {
						e.Reply = run(ctx, e.Request)
						c.answer(ctx, key, e)
					})
				}
			}
		}
		select {
		case <-arrived:
		case <-time.After(lookEvery): // the watch may be on a member that hangs
		case <-ctx.Done():
		}
	}
}

// take makes an errand that has not begun this term's. It may be that already, by a try whose reply was lost.
func (c *Cluster) take(ctx context.Context, kv *mvccpb.KeyValue) (e errand, ok bool) {
	t, key := termOf(ctx), string(kv.Key)
	if json.Unmarshal(kv.Value, &e) != nil || (e.TakenBy != "" && e.TakenBy != t.key) {
		return e, false
	}
	isLate, wasOurs := time.Now().After(e.Until), e.TakenBy != ""
	if e.TakenBy = t.key; isLate && !wasOurs { // its caller withdraws it
		return e, false
	} else if isLate {
		e.TakenBy = ""
	}
	taken, err := c.txn(ctx, 0, []clientv3.Cmp{t.runs(), unchanged(kv)}, e.put(key, clientv3.WithIgnoreLease()))
	return e, err == nil && taken.Succeeded && !isLate
}

// answer tries for as long as the term runs, since the caller waits for that long.
func (c *Cluster) answer(ctx context.Context, key string, e errand) {
	for going := true; going; going = wait.For(ctx, time.Second) {
		if _, err := c.txn(context.WithoutCancel(ctx), 0, nil, e.put(key, clientv3.WithIgnoreLease())); !synced.IsOutage(err) { // or its caller has gone
			return
		}
	}
}
