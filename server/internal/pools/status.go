package pools

import (
	"cmp"
	"fmt"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// Status tells how a pool stands.
func Status(view *inventory.View, pool *api.Pool, health Health) *api.PoolStatus {
	members, latest := membersOf(view, pool.Name), view.Latest(pool)
	failed := filter(members, func(m member) bool { return m.Phase == api.PhaseFailed })
	status := &api.PoolStatus{
		Machines: len(members), Available: len(filter(members, health.available)), Failed: len(failed), Paused: view.ClaimsPaused(),
		Outdated: len(filter(members, func(m member) bool { return m.isOutdated(view, latest) })),
	}
	say := func(when bool, format string, args ...any) {
		if when {
			status.Messages = append(status.Messages, fmt.Sprintf(format, args...))
		}
	}
	if lack := lackOf(view, pool); status.Paused {
		if say(true, "%s", paused); pool.Replicas != nil {
			status.Short = max(lack, 0)
		}
	} else if pool.Replicas == nil {
		spares := newChooser(pool).matching(view, view.Machines(), member.isSpare)
		say(len(spares) > 0, "applying it again would claim %s", namesOf(spares))
	} else if status.Short = max(lack, 0); lack > 0 {
		say(true, "%s", shortage(view, pool))
	} else {
		say(lack < 0, "has %s too many; raise replicas, or apply it again to release the surplus", machinesIn(-lack))
	}
	idle := filter(members, func(m member) bool { return m.Phase == api.PhaseAvailable && m.Work == nil && !m.serves() })
	rollout := view.PoolState(pool.Name).Rollout
	say(len(failed) > 0, "failed: %s; `firesteel explain` says why, and provision tries again", namesOf(failed))
	say(rollout.State == api.RolloutHalted, "its rollout has halted: %s", haltOf(pool, rollout))
	say(len(idle) > 0, "claimed, and not installed: %s; provision or release them", namesOf(idle))
	say(view.Wanted(pool) != latest, "a rollout was undone, so it installs revision %d of %q with its earlier settings", view.Wanted(pool).Revision, view.Wanted(pool).Profile)
	if rollout.State != "" {
		status.Rollout = summary(assess(view, pool, health, time.Now()), members)
	}
	return status
}

func (m member) isOutdated(view *inventory.View, latest lifecycle.Edition) bool {
	return m.Member.Has.Ticket != "" && !view.Alike(m.Member.Has.Edition, latest)
}

func shortage(view *inventory.View, pool *api.Pool) string {
	c, short := newChooser(pool), fmt.Sprintf("is %s short of its %d", machinesIn(lackOf(view, pool)), *pool.Replicas)
	if spares := c.matching(view, view.Machines(), member.isSpare); len(spares) > 0 {
		return fmt.Sprintf("%s; applying it again would claim from %s", short, namesOf(spares))
	}
	return fmt.Sprintf("%s: %s; it takes the next that is applied or accepted, once that is confirmed", short, noSpare(view, c))
}

// noSpare says why a pool finds no machine to claim.
func noSpare(view *inventory.View, c chooser) string {
	others := c.matching(view, view.Machines(), func(m member) bool { return !m.IsMember() })
	for _, hindrance := range []struct {
		words   string
		applies func(member) bool
	}{
		{"were released, and are claimed only after accept", func(m member) bool { return m.Released }},
		{"have a profile of their own", func(m member) bool { return m.machine.Profile != "" }},
		{"are protected", func(m member) bool { return m.machine.Protected }},
		{"are in another phase, or at work", func(member) bool { return true }},
	} {
		if found := filter(others, hindrance.applies); len(found) > 0 {
			return fmt.Sprintf("no available machine matches (these do, but %s: %s)", hindrance.words, namesOf(found))
		}
	}
	if c.namesHardware {
		return "no available machine matches (a machine has its hardware labels only after discovery or inspect)"
	}
	return "no available machine matches"
}

func haltOf(pool *api.Pool, rollout lifecycle.Rollout) string {
	if rollout.State != api.RolloutHalted {
		return ""
	}
	return fmt.Sprintf("%s; once that is mended, run `firesteel rollout resume %s`", rollout.Reason, pool.Name)
}

func summary(a *assessment, members []member) *api.Rollout {
	r := a.rollout
	return &api.Rollout{
		State: cmp.Or(r.State, api.RolloutNone), Message: cmp.Or(haltOf(a.pool, r), a.halt, a.waiting), Undoes: r.Undone != lifecycle.Edition{},
		Profile: r.To.Profile, Revision: r.To.Revision, Version: r.To.Version, Started: r.Started, Ended: r.Ended,
		Total: r.Total, Done: max(r.Total-len(filter(members, member.isPending))+len(a.finished), 0),
	}
}

// Rollout tells how a pool's rollout stands, and each of its machines.
func Rollout(view *inventory.View, pool *api.Pool, health Health) *api.Rollout {
	members, latest := membersOf(view, pool.Name), view.Latest(pool)
	rollout := summary(assess(view, pool, health, time.Now()), members)
	for _, m := range members {
		shown := api.Member{Machine: m.machine.Name, Phase: m.Phase, Available: health.available(m), Outdated: m.isOutdated(view, latest), Pending: m.isPending()}
		if shown.Message = m.standing(pool, shown); shown.Available && shown.Outdated && !m.isOutdated(view, view.Wanted(pool)) {
			shown.Message = fmt.Sprint("back on revision ", m.Member.Has.Revision, ", by an undo")
		}
		rollout.Machines = append(rollout.Machines, shown)
	}
	return rollout
}

func (m member) standing(pool *api.Pool, shown api.Member) string {
	switch {
	case m.Work != nil && m.Work.ManualStep != "":
		return "by hand: " + m.Work.ManualStep
	case m.Work != nil:
		return fmt.Sprintf("%s: %s", m.Work.Purpose, m.Work.Stage)
	case m.Phase == api.PhaseFailed, m.isBroken():
		return cmp.Or(m.Reason, m.Warning, "its work ended early")
	case m.needsOperator():
		return operatorStep(pool, m)
	case m.Member.Turn == lifecycle.TurnRetire:
		return "it is released in the end"
	case m.Member.Turn == lifecycle.TurnDue, m.Member.Turn == lifecycle.TurnCleared:
		return "it waits for its turn"
	case !m.serves():
		return "it is not installed"
	case !shown.Available && !m.Member.Joined:
		return "its node has yet to be Ready"
	case !shown.Available:
		return "its node is not Ready"
	case m.IsAdopted():
		return "adopted"
	case shown.Outdated:
		return "out of date"
	}
	return "up to date"
}
