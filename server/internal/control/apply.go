package control

import (
	"context"
	"slices"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/pools"
)

// Write makes an operator's write of resources, with what pools claim and release for it. plan may be "".
func (c *Control) Write(ctx context.Context, w inventory.Write, plan string) (api.Result, *inventory.View, error) {
	unanswered, err := c.askForVersions(ctx, w.Apply)
	if err != nil {
		return api.Result{}, nil, err
	}
	review := c.newReview(ctx)
	w.Move = func(draft *inventory.Draft) error {
		err := review.take(draft, func(pass *pools.Pass) error { return settle(pass, w, draft.Base) })
		if err != nil || w.DryRun {
			return err
		}
		if loss := lossOf(w.Delete, draft.Base); loss != nil {
			return confirm(review.effects(), review.plan([]byte(loss.Message)), plan, w.Confirm, *loss)
		}
		return confirm(review.effects(), review.plan(nil), plan, w.Confirm)
	}
	result, view, err := c.Inventory.Write(ctx, w)
	result.Effects, result.Plan, result.Warnings = review.effects(), review.plan(nil), slices.Concat(result.Warnings, unanswered, review.warnings)
	return result, view, err
}

// lossOf is what goes with a deleted cluster that has machines or has started, and is nil for any other write.
func lossOf(deleted *api.Meta, view *inventory.View) *api.Finding {
	if deleted == nil || deleted.Kind != api.KindCluster {
		return nil
	}
	inUse := view.ClusterState(deleted.Name).Started
	for range view.Nodes(deleted.Name, "") {
		inUse = true
		break
	}
	if !inUse {
		return nil
	}
	return &api.Finding{Kind: deleted.Kind, Name: deleted.Name, Message: "this would delete its keys for good, and its pools; no node is drained"}
}

// Load makes a write that nobody can confirm, so pools claim and release nothing for it.
func (c *Control) Load(ctx context.Context, w inventory.Write) (api.Result, error) {
	result, view, err := c.Inventory.Write(ctx, w)
	if err != nil {
		return result, err
	}
	for _, change := range result.Changes {
		if pool := view.Pool(change.Name); change.Kind == api.KindPool && pool != nil {
			for _, message := range pools.Status(view, pool, pools.Health{}).Messages {
				result.Warnings = append(result.Warnings, api.Finding{Kind: change.Kind, Name: change.Name,
					Message: message + " (--load claims and releases nothing)"})
			}
		}
	}
	return result, nil
}

func settle(pass *pools.Pass, w inventory.Write, before *inventory.View) error {
	var scope pools.Scope
	switch deleted := w.Delete; {
	case deleted == nil:
	case deleted.Kind == api.KindPool || deleted.Kind == api.KindCluster:
		return pass.Disband(deleted)
	case deleted.Kind == api.KindMachine:
		scope.Left = []string{before.State(deleted.Name).Member.Pool}
	}
	for _, document := range w.Apply {
		switch meta := document.Resource.Metadata(); meta.Kind {
		case api.KindPool:
			scope.Applied = append(scope.Applied, meta.Name)
		case api.KindMachine:
			scope.Machines = append(scope.Machines, meta.Name)
		default:
		}
	}
	pass.WarnOfOutdated(before)
	return pass.Settle(scope)
}

// Roll carries out a command to a pool's rollout.
func (c *Control) Roll(ctx context.Context, command pools.Command, options api.RolloutOptions) (api.CommandResult, error) {
	return c.commandPools(ctx, func(pass *pools.Pass) error { return pass.Roll(command) }, api.ClaimsOptions{DryRun: options.DryRun, Confirm: options.Confirm, Plan: options.Plan})
}

func (c *Control) commandPools(ctx context.Context, act func(*pools.Pass) error, options api.ClaimsOptions) (api.CommandResult, error) {
	review := c.newReview(ctx)
	write := inventory.Write{DryRun: true, Move: func(draft *inventory.Draft) error {
		if err := review.take(draft, act); err != nil || options.DryRun {
			return err
		}
		return confirm(review.effects(), review.plan(nil), options.Plan, options.Confirm)
	}}
	// The first pass holds no lock, and the second finds the machines rendered.
	_, _, err := c.Inventory.Write(ctx, write)
	if write.DryRun = false; err == nil && !options.DryRun {
		_, _, err = c.Inventory.Write(ctx, write)
	}
	return api.CommandResult{DryRun: options.DryRun, Plan: review.plan(nil), Effects: append([]api.Effect{}, review.effects()...), Warnings: review.warnings}, err
}
