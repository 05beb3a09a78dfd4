package etcd

import (
	"context"
	"encoding/json"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/server/internal/synced"
)

// termSeconds is how long a leader may be silent. If etcd's own leader is lost with it, a takeover needs up to 3 s more.
const termSeconds = 8

// term is one daemon's time as the leader. It runs for as long as etcd has its key, whatever the daemon believes.
type term struct {
	key      string
	revision int64
	end      context.CancelCauseFunc
}

type termKey struct{}

// termOf returns nil for work that any daemon may do.
func termOf(ctx context.Context) *term {
	t, _ := ctx.Value(termKey{}).(*term)
	return t
}

func (t *term) runs() clientv3.Cmp {
	return clientv3.Compare(clientv3.CreateRevision(t.key), "=", t.revision)
}

// Campaign stands for leader until ctx ends, and calls lead for each term, whose context fences every commit that is
// made with it. When lead returns, the next daemon takes over.
func (c *Cluster) Campaign(ctx context.Context, self func() api.Daemon, lead func(term context.Context)) {
	for going := true; going; going = wait.For(ctx, 500*time.Millisecond) {
		if err := c.stand(ctx, self(), lead); err != nil && ctx.Err() == nil {
			c.config.Log.Debug("cannot stand for leader; it is tried again", "error", err)
		}
	}
}

func (c *Cluster) stand(ctx context.Context, self api.Daemon, lead func(context.Context)) error {
	session, leave, err := c.newSession(ctx, termSeconds)
	if err != nil {
		return err
	}
	defer leave()
	election := concurrency.NewElection(session, c.key(daemonsKey))
	description, _ := json.Marshal(self) // it holds nothing that JSON cannot
	if err := await(session.Ctx(), func(ctx context.Context) error { return election.Campaign(ctx, string(description)) }); err != nil {
		return err
	}
	t := &term{key: election.Key(), revision: election.Rev()}
	ctx, t.end = context.WithCancelCause(context.WithValue(ctx, termKey{}, t))
	defer t.end(synced.ErrDeposed)
	defer context.AfterFunc(session.Ctx(), func() { t.end(synced.ErrDeposed) })()
	c.term.Store(t)
	defer c.term.Store(nil)
	if _, err := c.look(ctx); err != nil { // a campaign also ends when its own key has gone with the others
		return err
	}
	lead(ctx)
	return nil
}

// Daemons lists those that run now, the leader first.
func (c *Cluster) Daemons(ctx context.Context) ([]api.Daemon, error) {
	seen, err := c.look(ctx)
	if err != nil {
		return nil, err
	}
	return seen.daemons(), nil
}

// LastDaemons is the list as of a second ago, or of when etcd last answered. It does not block.
func (c *Cluster) LastDaemons() []api.Daemon { return c.looks.last.Load().daemons() }

func (s *sight) daemons() []api.Daemon {
	daemons := make([]api.Daemon, len(s.candidates))
	for i, kv := range s.candidates {
		_ = json.Unmarshal(kv.Value, &daemons[i]) // it is a candidate all the same
		daemons[i].Leader = i == 0
	}
	return daemons
}
