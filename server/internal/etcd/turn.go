package etcd

import (
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/firesteel/firesteel/server/internal/synced"
)

const (
	turnSeconds  = 3 // for which a daemon that dies in its turn holds the others back
	turnPatience = 30 * time.Second
)

type turnKey struct{ *Store }

// Reserve implements synced.Shared, with etcd's lock.
func (s *Store) Reserve(ctx context.Context) (context.Context, func(), error) {
	c := s.cluster
	session, leave, err := c.newSession(ctx, turnSeconds)
	if err != nil {
		return nil, nil, err
	}
	waiting, cancel := context.WithTimeout(session.Ctx(), turnPatience)
	defer cancel()
	lock := concurrency.NewMutex(session, c.key(turnsFolder+s.name))
	// Without the lock the commit is tried all the same, since its version guards it.
	if err := await(waiting, lock.Lock); err != nil && ctx.Err() != nil {
		leave()
		return nil, nil, context.Cause(ctx)
	}
	return context.WithValue(ctx, turnKey{s}, true), leave, nil
}

// newSession keeps a lease alive until ctx ends. leave gives it up at once.
func (c *Cluster) newSession(ctx context.Context, seconds int) (_ *concurrency.Session, leave func(), _ error) {
	lease, err := c.grant(ctx, seconds)
	if err != nil {
		return nil, nil, err
	}
	session, err := concurrency.NewSession(c.client, concurrency.WithLease(lease), concurrency.WithContext(ctx))
	if err != nil {
		return nil, nil, fmt.Errorf("%w (%w)", synced.ErrUnreachable, err)
	}
	return session, func() {
		session.Orphan()
		c.revoke(lease)
	}, nil
}

func (c *Cluster) grant(ctx context.Context, seconds int) (clientv3.LeaseID, error) {
	if err := c.Err(); err != nil {
		return 0, err
	}
	lease, err := try(ctx, c, 0, func(ctx context.Context) (*clientv3.LeaseGrantResponse, error) {
		return c.client.Grant(ctx, int64(seconds))
	})
	if err != nil {
		return 0, err
	}
	return lease.ID, nil
}

// revoke tries once. Failing that, the lease runs out.
func (c *Cluster) revoke(lease clientv3.LeaseID) {
	ctx, cancel := context.WithTimeout(c.closed, time.Second)
	defer cancel()
	_, _ = c.client.Revoke(ctx, lease)
}

// await returns when ctx ends, although a lock or a campaign then goes on to withdraw for as long as etcd is away.
func await(ctx context.Context, queue func(context.Context) error) error {
	result := make(chan error, 1)
	go func() { result <- queue(clientv3.WithRequireLeader(ctx)) }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
