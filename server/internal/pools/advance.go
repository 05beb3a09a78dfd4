package pools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/server/internal/synced"
)

// judge renders for the machines that are next. A Secret or a file may have gone since the rollout was confirmed.
func (a *assessment) judge(checker *render.Checker) map[*api.Machine]inventory.Verdict {
	profile, _ := a.view.Resolve(a.rollout.To)
	verdicts := map[*api.Machine]inventory.Verdict{}
	for _, m := range a.next {
		if verdicts[m.machine] = (inventory.Verdict{}); !m.isRetiring() {
			verdicts[m.machine] = a.view.Judge(checker, m.machine, profile)
		}
	}
	return verdicts
}

// keepBootable leaves a machine that was not judged for the next round.
func (a *assessment) keepBootable(verdicts map[*api.Machine]inventory.Verdict) {
	a.next = filter(a.next, func(m member) bool {
		verdict, judged := verdicts[m.machine]
		if verdict.Refuses && !errors.Is(verdict.Obstacle, profiles.ErrTime) {
			a.halt = cmp.Or(a.halt, fmt.Sprintf("%s: it was not touched, since it could not boot: %v", m.machine.Name, verdict.Obstacle))
		}
		return judged && !verdict.Refuses
	})
}

// Advance takes the rollout of the pool of that name as far as its limits allow.
func Advance(ctx context.Context, fleet *inventory.Inventory, name string, health Health, log *slog.Logger) {
	view := fleet.View()
	if view.Pool(name) == nil {
		return
	}
	foreseen := assess(view, view.Pool(name), health, time.Now())
	if !foreseen.changesAnything() {
		return
	}
	verdicts := foreseen.judge(fleet.NewChecker())
	var before, after lifecycle.Rollout
	_, _, err := fleet.Write(ctx, inventory.Write{Move: func(draft *inventory.Draft) error {
		if pool := draft.Pool(name); pool != nil && pool.Cluster == view.Pool(name).Cluster {
			p := &Pass{Draft: draft, Now: time.Now()}
			a := assess(draft.View, pool, health, p.Now)
			if a.keepBootable(verdicts); fleet.IsShared() {
				a.limit(synced.BatchChanges)
			}
			before, after = a.rollout, p.advance(a)
			draft.SetRollout(name, after)
		}
		return nil
	}})
	switch {
	case err != nil && ctx.Err() == nil:
		log.Error("cannot store a rollout's progress; it is tried again", "pool", name, "error", err)
	case err != nil, after.State == before.State:
	case after.State == api.RolloutHalted:
		log.Warn("a rollout has halted", "pool", name, "reason", after.Reason)
	default:
		log.Info("a rollout is complete", "pool", name, "machines", after.Total)
	}
}

// limit leaves all but that many machines to the next steps.
func (a *assessment) limit(machines int) {
	if len(a.finished) > machines {
		a.finished, a.complete = a.finished[:machines], false
	}
	a.next = a.next[:min(len(a.next), machines-len(a.finished))]
}

func (p *Pass) advance(a *assessment) lifecycle.Rollout {
	for _, m := range a.finished {
		p.place(m.machine, func(place *lifecycle.Member) { place.Turn = lifecycle.NoTurn })
	}
	for i := 0; i < len(a.next) && a.halt == ""; i++ {
		verb, turn := api.VerbProvision, lifecycle.TurnTaken
		if a.next[i].isRetiring() {
			verb, turn = api.VerbRelease, lifecycle.TurnRetired
		}
		err := p.give(p.newOrder(verb, a.next[i].machine, a.rollout.To), turn, fmt.Sprintf("a rollout of pool %q", a.pool.Name))
		if refusal, ok := errors.AsType[*api.Problem](err); ok {
			a.halt = refusal.Errors[0].String()
		}
	}
	if a.halt != "" {
		a.rollout.State, a.rollout.Reason = api.RolloutHalted, a.halt
	} else if a.complete {
		a.rollout.State, a.rollout.Ended = api.RolloutComplete, p.Now.UTC()
	}
	return a.rollout
}
