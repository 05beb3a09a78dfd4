package clusters

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/kube"
	"github.com/firesteel/firesteel/server/internal/pools"
)

// watcher keeps one cluster, and ends when that is deleted.
type watcher struct {
	*Keeper
	name, id string
	started  bool              // for Keeper.Run alone
	tokens   map[string]issued // by ticket; for run alone
	drains   chan struct{}     // has an element for each worker that is being drained

	mu      sync.Mutex
	client  API
	madeFor connection
	health  pools.Health
	trouble string // with anything but the observation
}

// connection is all that a client depends on.
type connection struct {
	server string
	secret *inventory.Entry
}

func (w *watcher) isIn(view *inventory.View) bool { return view.ClusterID(w.name) == w.id }

func (w *watcher) connect(view *inventory.View) (API, error) {
	if !w.isIn(view) {
		return nil, errDeleted
	}
	cluster := view.Cluster(w.name)
	wanted := connection{inventory.ServerURL(cluster), view.Get(api.KindSecret, cluster.Existing)}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.client != nil && w.madeFor == wanted {
		return w.client, nil
	}
	keys, err := view.Keys(cluster)
	if err != nil {
		return nil, err
	}
	client, err := w.Connect(cluster.Distribution, wanted.server, keys)
	if err != nil {
		return nil, err
	}
	if w.client != nil {
		w.client.Close()
	}
	w.client, w.madeFor = client, wanted
	return client, nil
}

func (w *watcher) run(ctx context.Context) {
	defer w.close()
	var last time.Time
	var took time.Duration
	for view := w.Inventory.View(); w.isIn(view); view = w.Inventory.View() {
		// A large cluster takes long to list, and is then asked less often.
		if since := time.Since(last); since >= idleInterval || (since >= 4*took && w.isBusy(view)) {
			started := time.Now()
			w.round(ctx, view)
			last, took = time.Now(), time.Since(started)
		}
		if !wait.For(ctx, busyInterval) {
			return
		}
	}
}

func (w *watcher) close() {
	w.Keeper.mu.Lock()
	delete(w.watchers, w.id)
	w.Keeper.mu.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.client != nil {
		w.client.Close()
	}
}

// isBusy reports whether anything waits for the cluster.
func (w *watcher) isBusy(view *inventory.View) bool {
	for _, pool := range view.PoolsOf(w.name) {
		if view.PoolState(pool.Name).Rollout.State == api.RolloutRunning {
			return true
		}
	}
	for _, state := range view.Nodes(w.name, "") {
		if state.Work != nil || (state.Phase == api.PhaseProvisioned && !state.Member.Joined) {
			return true
		}
	}
	return false
}

func (w *watcher) round(ctx context.Context, view *inventory.View) {
	w.wantPrograms(view)
	var nodes []node
	for machine := range view.Nodes(w.name, "") {
		nodes = append(nodes, nodeOf(view, machine))
	}
	client, seen, err := w.observe(ctx, view, nodes)
	if ctx.Err() != nil {
		return
	}
	health, trouble := pools.Health{Ready: map[string]bool{}}, ""
	if err != nil {
		health.Problem = oneLine(err)
	}
	for _, n := range nodes {
		health.Ready[n.machine.Name] = seen[n.Name].Ready
	}
	w.publish(health)
	term := w.leading()
	if term != nil && err == nil {
		if err = errors.Join(w.admit(term, client, view, nodes, seen), w.issueTokens(term, client), w.tidy(term, client, nodes, seen)); err != nil {
			trouble = oneLine(err)
		}
	}
	w.mu.Lock()
	w.trouble = trouble
	if w.mu.Unlock(); term == nil {
		clear(w.tokens) // another leader may change them
		return
	}
	for _, pool := range view.PoolsOf(w.name) {
		pools.Advance(term, w.Inventory, pool.Name, health, w.Log)
	}
}

var errUnstarted = errors.New("it has not started; `firesteel get clusters` says why")

func (w *watcher) observe(ctx context.Context, view *inventory.View, nodes []node) (API, map[string]kube.Health, error) {
	if !view.IsStarted(w.name) && !view.ClusterState(w.name).Booted {
		return nil, nil, errUnstarted
	}
	client, err := w.connect(view)
	if err != nil {
		return nil, nil, err
	}
	asked := make([]kube.Node, len(nodes))
	for i, n := range nodes {
		asked[i] = n.Node
	}
	seen, err := client.Observe(ctx, asked)
	return client, seen, err
}

func (w *watcher) publish(health pools.Health) {
	w.mu.Lock()
	before := w.health.Problem
	w.health = health
	w.mu.Unlock()
	if before == "" && health.Problem != "" {
		w.Log.Warn("a cluster's API has stopped answering", "cluster", w.name, "error", health.Problem)
	} else if before != "" && health.Problem == "" {
		w.Log.Info("a cluster's API answers", "cluster", w.name)
	}
}
