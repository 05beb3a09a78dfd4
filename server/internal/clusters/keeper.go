// Package clusters keeps pools and clusters going: it asks each cluster's API how its nodes are, issues their
// tokens, drains them, and takes rollouts forward.
package clusters

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/kube"
	"github.com/firesteel/firesteel/server/internal/pki"
	"github.com/firesteel/firesteel/server/internal/pools"
)

// API is a *kube.Client.
type API interface {
	Observe(context.Context, []kube.Node) (map[string]kube.Health, error)
	PutToken(context.Context, pki.Token) error
	DeleteToken(context.Context, pki.Token) error
	Label(ctx context.Context, node string, labels map[string]string) error
	Drain(ctx context.Context, node string) error
	Uncordon(ctx context.Context, node string) error
	CheckQuorum(context.Context, kube.Node) error
	LeaveEtcd(context.Context, kube.Node) error
	Forget(context.Context, kube.Node) error
	Configure(ctx context.Context, version, clusterConfiguration string) error
	UpgradeProxy(ctx context.Context, version string) error
	Close()
}

// Cache is an *oscache.Cache.
type Cache interface {
	Start(api.Need)
	Fetch(context.Context, api.Need) error
	Status(api.Need) api.Cached
}

// Config is what a Keeper works with.
type Config struct {
	Inventory *inventory.Inventory
	Cache     Cache
	Connect   func(d api.Distribution, server string, keys *pki.Keys) (API, error)
	// Note puts a message on a machine's timeline.
	Note func(machine *api.Machine, message string)
	Log  *slog.Logger
}

// Keeper has a goroutine for each cluster, so that none waits for another's API.
type Keeper struct {
	Config

	mu       sync.Mutex
	watchers map[string]*watcher // by the cluster's ID
	term     context.Context     // in which the daemon leads; nil before the first
}

// New returns a keeper that does nothing until Run.
func New(config Config) *Keeper { return &Keeper{Config: config, watchers: map[string]*watcher{}} }

const (
	busyInterval = time.Second
	idleInterval = 15 * time.Second
)

// Lead has the keeper change clusters and take rollouts forward until term ends. It does not block.
func (k *Keeper) Lead(term context.Context) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.term = term
}

// leading returns the term, if etcd confirms that it runs, and else nil.
func (k *Keeper) leading() context.Context {
	k.mu.Lock()
	term := k.term
	k.mu.Unlock()
	if term == nil || term.Err() != nil || k.Inventory.Sync(term) != nil {
		return nil
	}
	return term
}

// Run watches until ctx ends. Every daemon does, so that each can tell how a cluster is, and has the programs of its nodes.
func (k *Keeper) Run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	var last *inventory.View
	var lastTime time.Time
	for {
		view := k.Inventory.View()
		for cluster := range view.Clusters() {
			if w := k.watcherOf(view, cluster.Name); !w.started {
				w.started = true
				running.Go(func() { w.run(ctx) })
			}
		}
		// Mostly it is a write that takes such a rollout further, but a machine in RAM settles by time alone.
		if term := k.leading(); term != nil && (view != last || time.Since(lastTime) >= idleInterval) {
			last, lastTime = view, time.Now()
			for pool := range view.Pools() {
				if pool.Cluster == "" {
					pools.Advance(term, k.Inventory, pool.Name, pools.Health{}, k.Log)
				}
			}
		}
		if !wait.For(ctx, busyInterval) {
			return nil
		}
	}
}

// watcherOf is that of a cluster which view has.
func (k *Keeper) watcherOf(view *inventory.View, name string) *watcher {
	k.mu.Lock()
	defer k.mu.Unlock()
	id := view.ClusterID(name)
	if k.watchers[id] == nil {
		k.watchers[id] = &watcher{Keeper: k, name: view.Cluster(name).Name, id: id, tokens: map[string]issued{},
			drains: make(chan struct{}, maxDrains), health: pools.Health{Problem: unasked}}
	}
	return k.watchers[id]
}

const unasked = "its API has not been asked yet"

// Health is what the API of a cluster last said. It is the zero value for "".
func (k *Keeper) Health(view *inventory.View, cluster string) pools.Health {
	if view.Cluster(cluster) == nil {
		return pools.Health{}
	}
	w := k.watcherOf(view, cluster)
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.health
}

var errDeleted = errors.New("the cluster was deleted")

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }
