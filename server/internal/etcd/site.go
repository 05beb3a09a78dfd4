package etcd

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/firesteel/firesteel/internal/storeformat"
	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/store"
)

// The keys under the prefix.
const (
	siteKey      = "site"
	dataFolder   = "data/"
	turnsFolder  = "turns/"
	daemonsKey   = "daemons"
	errandFolder = "errands/"
)

// Site is what a prefix holds.
type Site struct {
	Format int `json:"format"`
	// Generation is the folder of the stores. A restore fills a new one, and then changes this.
	Generation string   `json:"generation"`
	Stores     []string `json:"stores"`
	// Key tells which key seals the secrets, and does not give it away.
	Key string `json:"key"`

	revision int64
}

func newSite(key string, stores []string) *Site {
	return &Site{Format: storeformat.Current, Generation: strings.ToLower(rand.Text()[:8]), Stores: stores, Key: key}
}

func (c *Cluster) folderOf(site *Site) string { return c.key(dataFolder + site.Generation + "/") }

func (c *Cluster) putSite(site *Site) clientv3.Op {
	text, _ := json.Marshal(site) // it holds nothing that JSON cannot
	return clientv3.OpPut(c.key(siteKey), string(text))
}

// is holds while site, which may be nil, is what the prefix has.
func (c *Cluster) is(site *Site) clientv3.Cmp {
	if site == nil {
		site = new(Site)
	}
	return clientv3.Compare(clientv3.ModRevision(c.key(siteKey)), "=", site.revision)
}

func (c *Cluster) isEmpty(folder string) clientv3.Cmp {
	return clientv3.Compare(clientv3.CreateRevision(c.key(folder)), "=", 0).WithPrefix()
}

// Site returns nil for a prefix that no daemon has used.
func (c *Cluster) Site(ctx context.Context) (*Site, error) {
	reply, err := c.get(ctx, c.key(siteKey))
	if err != nil || len(reply.Kvs) == 0 {
		return nil, err
	}
	site := &Site{revision: reply.Kvs[0].ModRevision}
	switch err := json.Unmarshal(reply.Kvs[0].Value, site); {
	case site.Format > storeformat.Current:
		return nil, fmt.Errorf("%s %w: it has format %d, and this firesteel reads up to %d; run the release that wrote it", c, store.ErrNewer, site.Format, storeformat.Current)
	case err != nil || site.Format < 1 || site.Generation == "":
		return nil, fmt.Errorf("the key %s in etcd is not firesteel's; use another prefix", c.key(siteKey))
	}
	return site, nil
}

// Found makes a site with empty stores, unless another daemon is faster. It returns the one that is there.
func (c *Cluster) Found(ctx context.Context, key string, stores []string) (*Site, error) {
	site := newSite(key, stores)
	puts := []clientv3.Op{c.putSite(site)}
	for _, name := range stores {
		puts = append(puts, c.newStore(site, name).putHead(head{}))
	}
	if _, err := c.txn(ctx, 0, []clientv3.Cmp{c.is(nil)}, puts...); err != nil {
		return nil, err
	}
	site, err := c.Site(ctx)
	if site == nil && err == nil {
		err = errReplaced
	}
	return site, err
}

// Attach opens the stores of site, and from now on keeps an eye on etcd.
func (c *Cluster) Attach(ctx context.Context, site *Site) error {
	c.site, c.stores = site, map[string]*Store{}
	for _, name := range site.Stores {
		c.stores[name] = c.newStore(site, name)
	}
	first, err := c.read(ctx)
	if err != nil {
		return err
	}
	c.looks.last.Store(first)
	c.running.Go(c.keepLooking)
	return nil
}

// Store returns one of the attached site's.
func (c *Cluster) Store(name string) (synced.Shared, error) {
	if c.stores[name] == nil {
		return nil, fmt.Errorf("%s %w (it has no store %s)", c, store.ErrDamaged, name)
	}
	return c.stores[name], nil
}

// ErrInUse means that a site has daemons.
var ErrInUse = errors.New("is in use by a daemon")

// Idle fails with ErrInUse while any daemon runs on the prefix.
func (c *Cluster) Idle(ctx context.Context) error {
	reply, err := c.get(ctx, c.key(daemonsKey+"/"), clientv3.WithPrefix(), clientv3.WithCountOnly())
	if err == nil && reply.Count > 0 {
		return fmt.Errorf("%s %w; stop every one, as with `systemctl stop firesteel`, and give any that was killed %d s", c, ErrInUse, termSeconds)
	}
	return err
}

// Successor is a site that is being filled beside the one in use.
type Successor struct {
	cluster   *Cluster
	site, old *Site
}

// Succeed begins the replacement of old, which may be nil. It clears away what an unfinished one has left.
func (c *Cluster) Succeed(ctx context.Context, old *Site, key string) (*Successor, error) {
	return &Successor{c, newSite(key, nil), old}, c.dropAllBut(ctx, old)
}

func (c *Cluster) dropAllBut(ctx context.Context, site *Site) error {
	all := c.key(dataFolder)
	drops := []clientv3.Op{clientv3.OpDelete(all, clientv3.WithPrefix())}
	if site != nil {
		kept := c.folderOf(site)
		drops = []clientv3.Op{
			clientv3.OpDelete(all, clientv3.WithRange(kept)),
			clientv3.OpDelete(clientv3.GetPrefixRangeEnd(kept), clientv3.WithRange(clientv3.GetPrefixRangeEnd(all))),
		}
	}
	_, err := c.txn(ctx, time.Minute, []clientv3.Cmp{c.is(site)}, drops...)
	return err
}

// Add copies a store, with its versions.
func (s *Successor) Add(ctx context.Context, name string, from store.Backend) error {
	to := s.cluster.newStore(s.site, name)
	var puts []clientv3.Op
	size := 0
	flush := func() error {
		_, err := s.cluster.txn(ctx, 5*time.Second, nil, puts...)
		puts, size = nil, 0
		return err
	}
	// The version comes first, so that Finish sees if another restore has cleared the folder since.
	version, err := from.Version(ctx)
	if err != nil {
		return err
	}
	if _, err := s.cluster.txn(ctx, 0, nil, to.putHead(head{version: version})); err != nil {
		return err
	}
	_, err = from.Load(func(record store.Record) error {
		if len(puts) == synced.BatchChanges || (size > 0 && size+len(record.Data) > synced.BatchBytes) {
			if err := flush(); err != nil {
				return err
			}
		}
		puts, size = append(puts, to.putRecord(record)), size+len(record.Data)
		return nil
	})
	if err != nil {
		return err
	}
	s.site.Stores = append(s.site.Stores, name)
	return flush()
}

// Finish puts the new site in the place of the old, in one transaction, unless that has been in use meanwhile.
func (s *Successor) Finish(ctx context.Context) error {
	c := s.cluster
	conditions := []clientv3.Cmp{c.is(s.old), c.isEmpty(daemonsKey + "/")}
	for _, name := range s.site.Stores {
		conditions = append(conditions, clientv3.Compare(clientv3.CreateRevision(c.newStore(s.site, name).headKey()), ">", 0))
	}
	if s.old != nil {
		conditions = append(conditions, clientv3.Compare(clientv3.ModRevision(c.folderOf(s.old)), "<", c.looks.first+1).WithPrefix())
	}
	_, putErr := c.txn(ctx, time.Minute, conditions, c.putSite(s.site))
	now, err := c.Site(context.WithoutCancel(ctx))
	switch {
	case err != nil:
		return fmt.Errorf("%w, so it may hold the old site or the new; restore again", err)
	case now != nil && now.Generation == s.site.Generation:
		_ = c.dropAllBut(ctx, now) // or else the next restore does
		return nil
	case putErr != nil:
		return putErr
	}
	return fmt.Errorf("%s %w or another restore, and was left as it is", c, ErrInUse)
}
