package etcd

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/server/internal/synced"
)

const probeEvery = 3 * time.Second

// Probe finds out whether etcd would take a write, by one whose condition never holds. Reads succeed for a user who may
// only read, and may in an etcd that is full.
func (c *Cluster) Probe(ctx context.Context) error {
	never := clientv3.Compare(clientv3.CreateRevision(c.key(siteKey)), "<", 0)
	_, err := c.txn(ctx, 0, []clientv3.Cmp{never}, clientv3.OpPut(c.key(siteKey), "probe"))
	return err
}

// Refusal says why etcd took no write at the last probe, although it answered, or is nil.
func (c *Cluster) Refusal() error {
	if err := c.refusal.Load(); err != nil {
		return *err
	}
	return nil
}

// KeepProbing works until ctx ends.
func (c *Cluster) KeepProbing(ctx context.Context) error {
	for going := true; going; going = wait.For(ctx, probeEvery) {
		switch err := c.Probe(ctx); {
		case ctx.Err() != nil, synced.IsOutage(err):
		case err != nil && c.refusal.Swap(&err) == nil:
			c.config.Log.Error("etcd takes no write, so there is no installer and no lease", "error", err)
		case err == nil && c.refusal.Swap(nil) != nil:
			c.config.Log.Info("etcd takes writes again")
		}
	}
	return nil
}
