package clusters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/bootstrap"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/kube"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/synced"
)

// admit stores that the cluster has answered, and which nodes have become Ready.
func (w *watcher) admit(ctx context.Context, client API, view *inventory.View, nodes []node, seen map[string]kube.Health) (trouble error) {
	var joined []node
	for _, n := range nodes {
		if n.state.Member.Joined || n.state.Phase != api.PhaseProvisioned || !seen[n.Name].Ready || len(joined) == synced.BatchChanges {
			continue
		}
		if err := w.welcome(ctx, client, view, n); err != nil {
			trouble = fmt.Errorf("node %s: %w", n.Name, err)
		} else {
			joined = append(joined, n)
		}
	}
	if len(joined) == 0 && !view.ClusterState(w.name).Answered.IsZero() {
		return trouble
	}
	return errors.Join(trouble, w.store(ctx, func(draft *inventory.Draft, cluster *lifecycle.ClusterState) {
		cluster.Started, cluster.Answered = true, cmp.Or(cluster.Answered, time.Now().UTC().Truncate(time.Millisecond))
		for _, n := range joined {
			if state := draft.State(n.machine.Name); state.Member == n.state.Member && state.Phase == api.PhaseProvisioned {
				state.Member.Joined = true
				draft.Set(n.machine, lifecycle.Change{State: state, Message: fmt.Sprintf("it is Ready, as %s %s of cluster %q", n.Role, n.Name, w.name)})
			}
		}
	}))
}

// welcome gives a node that has joined its labels, and deletes its token, whoever issued that.
func (w *watcher) welcome(ctx context.Context, client API, view *inventory.View, n node) error {
	if n.state.IsAdopted() {
		return nil
	}
	_, settings := view.Settings(n.machine, n.state.Member.Has.Edition)
	if labels := cmp.Or(settings.Node, &api.Node{}).Labels; len(labels) > 0 && n.HasKubelet {
		if err := client.Label(ctx, n.Name, labels); err != nil {
			return err
		}
	}
	keys, err := view.Keys(view.Cluster(w.name))
	if err != nil {
		return err
	}
	return client.DeleteToken(ctx, keys.Token(n.state.Member.Has.Ticket, n.Role, time.Time{}))
}

func (w *watcher) store(ctx context.Context, change func(*inventory.Draft, *lifecycle.ClusterState)) error {
	_, _, err := w.Inventory.Write(ctx, inventory.Write{Move: func(draft *inventory.Draft) error {
		if !w.isIn(draft.View) {
			return errDeleted
		}
		cluster := draft.ClusterState(w.name)
		change(draft, &cluster)
		cluster.Booted = cluster.Booted || draft.ClusterState(w.name).Booted
		draft.SetCluster(w.name, cluster)
		return nil
	}})
	return err
}

// tidy gives back the nodes whose drain came to nothing, and has kube-proxy follow the controllers' version.
func (w *watcher) tidy(ctx context.Context, client API, nodes []node, seen map[string]kube.Health) error {
	for _, n := range nodes {
		if !seen[n.Name].Drained {
			continue
		}
		if err := w.Inventory.Sync(ctx); err != nil { // a later leader may be draining it again
			return err
		}
		if w.Inventory.View().State(n.machine.Name).Work == nil {
			if err := client.Uncordon(ctx, n.Name); err != nil {
				return fmt.Errorf("cannot uncordon node %s: %w", n.Name, err)
			}
		}
	}
	if err := w.Inventory.Sync(ctx); err != nil {
		return err
	}
	view := w.Inventory.View()
	for _, state := range view.Nodes(w.name, api.RoleController) {
		if !state.Member.Joined || state.IsAdopted() {
			return nil
		}
	}
	oldest, newest := view.ControllerVersions(w.name)
	if oldest == "" || oldest != newest || oldest == view.ClusterState(w.name).Version || cmp.Or(view.Cluster(w.name), &api.Cluster{}).Existing != "" {
		return nil
	}
	if err := client.UpgradeProxy(ctx, oldest); err != nil {
		return fmt.Errorf("cannot bring kube-proxy to %s: %w", oldest, err)
	}
	return w.store(ctx, func(_ *inventory.Draft, cluster *lifecycle.ClusterState) { cluster.Version = oldest })
}

// node is a machine of the cluster.
type node struct {
	kube.Node
	machine *api.Machine
	state   lifecycle.State
}

// nodeOf is the node that is on a machine's disk.
func nodeOf(view *inventory.View, machine *api.Machine) node {
	state := view.State(machine.Name)
	install := state.Member.Has
	if !state.IsAdopted() && (state.Work == nil || !state.Work.Before.InService) {
		install = cmp.Or(install, state.Member.Opened)
	}
	cluster, settings := view.Settings(machine, install.Edition)
	return node{kube.Node{Name: cmp.Or(install.Node, machine.NodeName()), Role: state.Member.Role, HasKubelet: bootstrap.HasKubelet(cluster, state.Member.Role, settings)}, machine, state}
}
