// Package control carries out an operator's commands: it finds the machines, checks that the work can succeed,
// has it confirmed, and commits it for all of them at once.
package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/internal/wording"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/pools"
	"github.com/firesteel/firesteel/server/internal/render"
)

// Control is safe for concurrent use.
type Control struct {
	Inventory  *inventory.Inventory
	Discovered *discovery.List
	Site       render.Site
	// Ask has a publisher say whether it has a release.
	Ask func(context.Context, api.Need) (denied bool, err error)
	// Fingerprint asks a machine's BMC for its certificate.
	Fingerprint func(context.Context, *api.Machine) (api.Fingerprint, error)
}

// Command is one verb for some machines.
type Command struct {
	Verb api.Verb
	api.Targets
	api.CommandOptions
}

// Do carries out command. A refusal is an *api.Problem.
func (c *Control) Do(ctx context.Context, command Command) (api.CommandResult, error) {
	if err := command.check(); err != nil {
		return api.CommandResult{}, err
	}
	view := c.Inventory.View()
	targets, err := c.find(view, command.Targets)
	if err != nil {
		return api.CommandResult{}, err
	}
	if command.Verb == api.VerbTrust {
		return c.trust(ctx, command, targets)
	}
	r := &run{Command: command, targets: targets, now: time.Now(), review: c.newReview(ctx)}
	documents, err := r.nameStrangers(view)
	if err != nil {
		return api.CommandResult{}, err
	}
	// The first pass holds no lock, since rendering for a whole fleet takes seconds.
	first, _, err := c.Inventory.Write(ctx, inventory.Write{Apply: documents, Require: r.requireNewNames, Move: r.order, DryRun: true})
	if err != nil {
		return api.CommandResult{}, err
	}
	if err := r.preflight(ctx, c.Site, view); err != nil {
		return api.CommandResult{}, err
	}
	r.warnings = append(r.warnings, first.Warnings...)
	if r.Plan = cmp.Or(r.Plan, r.currentPlan()); r.DryRun {
		return r.result(), nil
	}
	_, _, err = c.Inventory.Write(ctx, inventory.Write{Apply: documents, Require: r.requireNewNames, Move: func(draft *inventory.Draft) error {
		if err := r.order(draft); err != nil {
			return err
		}
		return r.checkConfirmed()
	}})
	return r.result(), err
}

// run is one command at work.
type run struct {
	Command
	targets  []*target
	now      time.Time
	warnings []api.Finding
	review   *review // of what pools do in return
}

// order gives each machine its order, as the inventory stands in draft.
func (r *run) order(draft *inventory.Draft) error {
	var refusals []api.Finding
	for _, t := range r.targets {
		if err := r.orderOne(draft, t); err != nil {
			t.effect = api.Effect{Machine: t.name, Outcome: api.Skipped, Phase: t.effect.Phase, Message: err.Error()}
			refusals = append(refusals, api.Finding{Kind: api.KindMachine, Name: t.name, Message: err.Error()})
		}
	}
	if len(refusals) > 0 && r.Selector == "" {
		return refuse(http.StatusConflict, "nothing was changed", refusals...)
	}
	var scope pools.Scope
	for _, t := range r.targets {
		switch {
		case t.effect.Outcome == api.Skipped:
		case r.Verb == api.VerbAccept:
			scope.Machines = append(scope.Machines, t.name)
		case r.Verb == api.VerbRelease && t.pool != "":
			scope.Left = append(scope.Left, t.pool)
		}
	}
	return r.review.take(draft, func(pass *pools.Pass) error { return pass.Settle(scope) })
}

func (r *run) orderOne(draft *inventory.Draft, t *target) error {
	t.effect, t.work = api.Effect{Phase: api.PhaseDiscovered}, nil
	entry := draft.Get(api.KindMachine, t.name)
	switch {
	case entry == nil && t.obstacle != nil:
		return t.obstacle
	case entry == nil && t.stranger != nil:
		return errors.New("it is only discovered; accept it first")
	case entry == nil:
		return errors.New("it was deleted meanwhile")
	}
	machine, state := entry.Resource.(*api.Machine), draft.State(t.name)
	if t.effect.Phase = state.Phase; r.Verb == api.VerbProvision && state.InService() && r.Selector != "" && !r.Reinstall {
		return errors.New("it was provisioned, and may be in service; name it, or pass --reinstall")
	}
	order := lifecycle.Order{
		Verb: r.Verb, Machine: machine, Wipe: r.Wipe, AllDisks: r.AllDisks, Stagger: cmp.Or(r.Stagger, lifecycle.DefaultStagger),
		Matched: r.Selector != "", Ticket: rand.Text(), Now: r.now,
	}
	answer, err := r.obey(draft.View, order)
	if err = cmp.Or(err, t.obstacle); err != nil {
		return err
	}
	t.effect = api.Effect{
		Machine: t.name, Outcome: api.Updated, Phase: answer.Phase, Message: answer.Message, ManualStep: answer.ManualStep,
		Erases: answer.Erases, NeedsConfirm: answer.NeedsConfirm,
	}
	switch {
	case t.stranger != nil && r.Verb == api.VerbAccept:
		t.effect.Outcome, t.effect.Message = api.Created, "make it available, with "+wording.MACs(machine.MACs, ", ")
	case t.stranger != nil:
		t.effect.Outcome = api.Created
	case answer.State == state && (answer.ManualStep == "" || state.Work != nil):
		t.effect.Outcome = api.Unchanged
	default:
		t.work = answer.Work
	}
	t.machine, t.version, t.pool = machine, entry.Version, state.Member.Pool
	draft.Set(machine, answer.Change)
	return nil
}

func (r *run) obey(view *inventory.View, order lifecycle.Order) (lifecycle.Answer, error) {
	answer, err := pools.Obey(view, order, r.Force)
	if err != nil || r.Pool == "" {
		return answer, err
	}
	pool := view.Pool(r.Pool)
	if pool == nil {
		return answer, errors.New(view.NotFound(api.KindPool, r.Pool))
	}
	answer.Message += fmt.Sprintf(", as one of pool %q", pool.Name)
	answer.State, err = pools.Adopt(view, order.Machine, answer.State, pool)
	return answer, err
}

func refuse(status int, detail string, findings ...api.Finding) *api.Problem {
	if len(findings) > manifest.MaxFindings {
		detail = fmt.Sprintf("and %d more; %s", len(findings)-manifest.MaxFindings, detail)
		findings = slices.Clone(findings[:manifest.MaxFindings])
	}
	return inventory.Refuse(status, detail, findings...)
}
