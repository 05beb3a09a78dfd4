package clusters

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/kube"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/pools"
)

const (
	// The API may be away for this long, as while its address moves to another controller.
	apiPatience = time.Minute
	// maxDrains is how many workers of a cluster are drained at once.
	maxDrains = 100
	// k0s waits five minutes before it removes a dead member.
	leaveLimit = 8 * time.Minute
)

// departure is one machine's way out of its cluster.
type departure struct {
	*watcher
	node
	client                 API
	drainLimit, readyLimit api.Duration
}

// Drain takes a machine whose work calls for it out of its cluster. It can be repeated from any point.
// All that could refuse is asked before the first pod is evicted.
func (k *Keeper) Drain(ctx context.Context, machine *api.Machine) error {
	view := k.Inventory.View()
	state := view.State(machine.Name)
	if state.Work == nil || view.Cluster(state.Member.Cluster) == nil {
		return nil
	}
	d := &departure{watcher: k.watcherOf(view, state.Member.Cluster), node: nodeOf(view, machine)}
	d.drainLimit, d.readyLimit = pools.Timeouts(view.PoolOf(machine))
	if state.Work.Purpose == api.PurposeInstall {
		for _, need := range needsOf(view, machine, state.Member.Opened.Edition) {
			if err := k.Cache.Fetch(ctx, need); err != nil {
				return err
			}
		}
	}
	var err error
	if d.client, err = d.connect(view); err != nil {
		return err
	}
	if d.Role == api.RoleWorker {
		select {
		case d.drains <- struct{}{}:
			defer func() { <-d.drains }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if d.Role == api.RoleWorker && !state.Work.Before.InService && !state.Member.Joined {
		if _, err := d.client.Observe(ctx, []kube.Node{d.Node}); err != nil {
			return ctx.Err() // it never served, so its retry need not wait for a cluster that is still starting
		}
	}
	seen, err := d.observe(ctx, []kube.Node{d.Node})
	if err != nil {
		return err
	}
	if state.Work.Before.InService && state.Member.Has.Ticket == "" && !state.Member.Joined && !seen[d.Name].Registered {
		return fmt.Errorf("it was adopted, and cluster %q has no node %q to drain; give the machine its node.name, or pass --force if it is no node", d.name, d.Name)
	}
	return d.leave(ctx)
}

func (d *departure) observe(ctx context.Context, nodes []kube.Node) (map[string]kube.Health, error) {
	for deadline := time.Now().Add(min(apiPatience, time.Duration(d.drainLimit))); ; {
		seen, err := d.client.Observe(ctx, nodes)
		if err == nil {
			return seen, nil
		}
		if time.Now().After(deadline) || !wait.For(ctx, busyInterval) {
			return nil, fmt.Errorf("it cannot be drained, since cluster %q does not answer (%w); --force goes on with no drain", d.name, err)
		}
	}
}

func (d *departure) leave(ctx context.Context) error {
	if d.Role == api.RoleController {
		if err := d.awaitTurn(ctx); err != nil {
			return err
		}
		if err := d.client.CheckQuorum(ctx, d.Node); err != nil {
			return err
		}
	}
	if err := d.stillLeads(ctx); err != nil {
		return err
	}
	if err := d.uninvite(ctx); err != nil {
		return fmt.Errorf("cannot delete its join token: %w", err)
	}
	if d.HasKubelet {
		d.Note(d.machine, "its node "+d.Name+" is being drained")
		limited, cancel := context.WithTimeout(ctx, time.Duration(d.drainLimit))
		defer cancel()
		if err := d.client.Drain(limited, d.Name); err != nil {
			return fmt.Errorf("its drain was blocked for %s: %w", d.drainLimit, err)
		}
	}
	if err := d.stillLeads(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, leaveLimit)
	defer cancel()
	if d.Role == api.RoleController {
		if err := d.client.LeaveEtcd(ctx, d.Node); err != nil {
			return err
		}
	}
	return d.client.Forget(ctx, d.Node)
}

// stillLeads comes after each wait, in which another daemon may have taken over, and the node may have come back.
func (d *departure) stillLeads(ctx context.Context) error {
	if err := d.Inventory.Sync(ctx); err != nil {
		return fmt.Errorf("%w: %w", inventory.ErrUnstored, err)
	}
	return nil
}

// uninvite keeps a system that has yet to join from doing so between its drain and its end.
func (d *departure) uninvite(ctx context.Context) error {
	view, member := d.Inventory.View(), d.state.Member
	if member.Joined || member.Has.Ticket == "" || !d.isIn(view) {
		return nil
	}
	keys, err := view.Keys(view.Cluster(d.name))
	if err != nil {
		return err
	}
	return d.client.DeleteToken(ctx, keys.Token(member.Has.Ticket, d.Role, time.Time{}))
}

// errWait means that another controller comes first.
type errWait struct{ string }

func (e errWait) Error() string { return "it waits for controller " + e.string }

// awaitTurn returns once this is the one controller that may be out of service. That is stored, so it holds through a restart.
func (d *departure) awaitTurn(ctx context.Context) error {
	for told := (errWait{}); ; {
		err := d.takeTurn(ctx)
		waiting, isWait := errors.AsType[errWait](err)
		if !isWait {
			return err
		}
		if waiting != told {
			d.Note(d.machine, waiting.Error()+", since they go one at a time")
		}
		if told = waiting; !wait.For(ctx, 5*busyInterval) {
			return ctx.Err()
		}
	}
}

func (d *departure) takeTurn(ctx context.Context) error {
	view := d.Inventory.View()
	if w := view.State(d.machine.Name).Work; w == nil || w.HoldsControlPlane || !d.isIn(view) {
		return nil
	}
	var nodes []kube.Node
	names := map[string]string{}
	for machine := range view.Nodes(d.name, api.RoleController) {
		n := nodeOf(view, machine)
		nodes, names[machine.Name] = append(nodes, n.Node), n.Name
	}
	seen, err := d.observe(ctx, nodes)
	if err != nil {
		return err
	}
	_, _, err = d.Inventory.Write(ctx, inventory.Write{Move: func(draft *inventory.Draft) error {
		own := draft.State(d.machine.Name)
		if own.Work == nil || own.Work.Ticket != d.state.Work.Ticket {
			return lifecycle.ErrOver
		}
		for machine, state := range draft.Nodes(d.name, api.RoleController) {
			if machine.Name == d.machine.Name {
				continue
			}
			if err := d.hindrance(machine.Name, state, seen[d.Name].Ready, seen[names[machine.Name]].Ready); err != nil {
				return err
			}
		}
		draft.Set(d.machine, lifecycle.Change{State: own.TakeControlPlane()})
		return nil
	}})
	return err
}

// hindrance is how another controller stands in the way, if it does. One that is down takes nothing from the cluster, so it
// waits only for its turn.
func (d *departure) hindrance(other string, state lifecycle.State, isUp, otherIsUp bool) error {
	switch w := state.Work; {
	case w != nil && w.HoldsControlPlane:
		return errWait{other}
	case !isUp, otherIsUp && ((w == nil && state.Member.Joined) || (w != nil && w.IsPreparing())):
		return nil
	case w != nil, state.Phase == api.PhaseProvisioned && !state.Member.Joined && time.Since(state.Since) < time.Duration(d.readyLimit):
		return errWait{other}
	case d.state.Work.Purpose == api.PurposeInstall:
		return fmt.Errorf("controller %s is not Ready, and they go one at a time; mend or release that one first", other)
	}
	return nil
}
