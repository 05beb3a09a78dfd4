package pools

import (
	"cmp"
	"fmt"
	"net/http"

	"golang.org/x/mod/semver"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// Command is an operator's word to a pool's rollout.
type Command struct {
	Verb     api.RolloutVerb
	Pool     string
	Machines []string
	Force    bool
}

// Roll carries out a command. It opens no work but a surge's: Advance does that, a few machines at a time.
func (p *Pass) Roll(c Command) error {
	pool := p.Pool(c.Pool)
	if pool == nil {
		return inventory.Refuse(http.StatusNotFound, p.NotFound(api.KindPool, c.Pool))
	}
	named, err := p.find(pool, c)
	rollout := p.PoolState(pool.Name).Rollout
	switch {
	case err != nil:
		return err
	case c.Verb != api.RolloutPause && p.ClaimsPaused():
		return refuse("pool %q cannot be rolled yet: %s", pool.Name, paused)
	case c.Verb == api.RolloutStart:
		return p.start(pool, named, c.Force)
	case c.Verb == api.RolloutUndo:
		return p.undo(pool, rollout)
	case !rollout.IsOpen():
		return refuse("pool %q has no rollout to %s", pool.Name, c.Verb)
	case c.Verb == api.RolloutResume:
		return p.resume(pool, rollout, named)
	case rollout.State == api.RolloutRunning:
		rollout.State = api.RolloutPaused
		p.SetRollout(pool.Name, rollout)
	}
	return nil
}

func (p *Pass) find(pool *api.Pool, c Command) (map[string]bool, error) {
	if c.Force && c.Verb != api.RolloutStart {
		return nil, inventory.Refuse(http.StatusBadRequest, fmt.Sprintf("%s has no option force", c.Verb))
	}
	if len(c.Machines) > 0 && c.Verb != api.RolloutStart && c.Verb != api.RolloutResume {
		return nil, inventory.Refuse(http.StatusBadRequest, fmt.Sprintf("%s takes no machines", c.Verb))
	}
	named := map[string]bool{}
	for _, name := range c.Machines {
		switch machine := p.FindMachine(name); {
		case machine == nil:
			return nil, inventory.Refuse(http.StatusNotFound, p.NotFound(api.KindMachine, name))
		case p.PoolOf(machine) != pool:
			return nil, refuse("machine %q is not in pool %q; one that is in service is put there by `firesteel adopt --pool %[2]s %[1]s`", machine.Name, pool.Name)
		case machine.Protected:
			return nil, refuse("machine %q: %v", machine.Name, lifecycle.ErrProtected)
		default:
			named[machine.Name] = true
		}
	}
	return named, nil
}

func (p *Pass) start(pool *api.Pool, named map[string]bool, force bool) error {
	to := p.Latest(pool)
	if err := p.checkControllersLead(pool, to.Version); err != nil {
		return err
	}
	if err := p.CheckEdition(pool, to); err != nil {
		return refuse("pool %q cannot be rolled: %v", pool.Name, err)
	}
	members := membersOf(p.View, pool.Name)
	due := filter(members, func(m member) bool {
		if len(named) > 0 {
			return named[m.machine.Name]
		}
		return !m.IsAdopted() && (force || !m.runs(p.View, to))
	})
	if adopted := filter(members, member.IsAdopted); len(adopted) > 0 && len(named) == 0 {
		p.warn(pool, "adopted machines are replaced only when named: %s", namesOf(adopted))
	}
	if len(due) == 0 && !force {
		p.warn(pool, "has no machine that is out of date; --force replaces the others too")
	}
	from := p.commonest(due, to)
	if last := p.PoolState(pool.Name).Rollout; last.IsOpen() && last.Undone == (lifecycle.Edition{}) {
		from = cmp.Or(last.From, from) // what that one left behind is not known to be good
	}
	return p.begin(pool, lifecycle.Rollout{To: to, From: from}, due)
}

// commonest is the edition that most of some members have, other than but.
func (p *Pass) commonest(members []member, but lifecycle.Edition) (edition lifecycle.Edition) {
	counts := map[lifecycle.Edition]int{}
	for _, m := range members {
		if has := m.Member.Has.Edition; has.Profile != "" && m.Phase != api.PhaseFailed && !p.Alike(has, but) {
			if counts[has]++; counts[has] > counts[edition] {
				edition = has
			}
		}
	}
	return edition
}

func (p *Pass) checkControllersLead(pool *api.Pool, version string) error {
	if inventory.RoleOf(pool) != api.RoleWorker {
		return nil
	}
	for machine, state := range p.Nodes(pool.Cluster, api.RoleController) {
		rollout := p.PoolState(state.Member.Pool).Rollout
		isHeaded := state.Member.Turn != lifecycle.NoTurn && semver.Compare(rollout.To.Version, version) >= 0 &&
			limitsOf(pool, 1).surge == 0 // a surge would not wait
		if has := state.Version(); has != "" && (state.InService() || state.Work != nil) && semver.Compare(has, version) < 0 && !isHeaded {
			return refuse("controllers go to a new version first, and %s runs %s; run `firesteel rollout start %s`, and this when that is complete", machine.Name, has, state.Member.Pool)
		}
	}
	return nil
}

func (p *Pass) undo(pool *api.Pool, last lifecycle.Rollout) error {
	profile, _ := p.Resolve(last.From)
	switch {
	case last.State == "":
		return refuse("pool %q has no rollout to undo", pool.Name)
	case last.From == lifecycle.Edition{}:
		return refuse("the last rollout of pool %q replaced nothing that could be installed again", pool.Name)
	case profile == nil:
		return refuse("pool %q had revision %d of the profile %q, which was deleted", pool.Name, last.From.Revision, last.From.Profile)
	case profile.Spec().Install == nil:
		return refuse("a machine that runs in RAM boots its profile's latest revision; run `firesteel profile rollback %s`, and start a rollout", last.From.Profile)
	}
	if err := p.CheckEdition(pool, last.From); err != nil {
		return refuse("the rollout cannot be undone: %v", err)
	}
	rollout := lifecycle.Rollout{To: last.From, From: last.To}
	if latest := p.Latest(pool); !p.Alike(latest, rollout.To) {
		rollout.Undone = latest
		p.warn(pool, "installs revision %d of %q, with its earlier settings, until a rollout is started, or an edit changes what it would install",
			rollout.To.Revision, rollout.To.Profile)
	}
	return p.begin(pool, rollout, filter(membersOf(p.View, pool.Name), func(m member) bool {
		return p.Alike(m.Member.Opened.Edition, last.To) && !m.IsAdopted() && !m.runs(p.View, rollout.To)
	}))
}

// resume has each machine that failed tried again.
func (p *Pass) resume(pool *api.Pool, rollout lifecycle.Rollout, ready map[string]bool) error {
	for _, m := range membersOf(p.View, pool.Name) {
		turn := m.Member.Turn
		if m.isBroken() {
			turn = map[lifecycle.Turn]lifecycle.Turn{lifecycle.TurnTaken: lifecycle.TurnDue, lifecycle.TurnRetired: lifecycle.TurnRetire}[turn]
		}
		if ready[m.machine.Name] && turn == lifecycle.NoTurn {
			return refuse("the rollout has nothing left to do with machine %q", m.machine.Name)
		} else if ready[m.machine.Name] && turn == lifecycle.TurnDue {
			turn = lifecycle.TurnCleared
		}
		p.place(m.machine, func(place *lifecycle.Member) { place.Turn = turn })
	}
	if rollout.State != api.RolloutRunning {
		rollout.State, rollout.Reason, rollout.Resumed = api.RolloutRunning, "", p.Now.UTC()
		p.SetRollout(pool.Name, rollout)
	}
	p.announce(pool, rollout.To)
	return nil
}
