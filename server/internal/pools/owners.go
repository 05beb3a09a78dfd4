package pools

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// ClaimFor takes one machine for owner, as a pool would, unless owner has one. It passes over those named as unfit.
func (p *Pass) ClaimFor(owner string, request api.ClaimRequest, configs *inventory.OwnerConfigs, unfit []string) error {
	if machine := p.Claimed(owner); machine != nil {
		p.noteUnchanged(machine, "this owner has it already")
		return nil
	}
	profile := p.Profile(request.Profile)
	switch {
	case profile == nil:
		return inventory.Invalid([]api.Finding{{Field: "profile", Message: p.NotFound(api.KindProfile, request.Profile)}})
	case profile.Spec().Install == nil:
		return inventory.Invalid([]api.Finding{{Field: "profile", Message: fmt.Sprintf("%q has no install, and a claimed machine is installed on its disk", request.Profile)}})
	case p.ClaimsPaused():
		return refuse("%s", paused)
	}
	c := chooserOf(request.AnyOf, request.Prefer)
	picked := c.best(c.matching(p.View, p.Machines(), func(m member) bool { return m.isSpare() && !slices.Contains(unfit, m.machine.Name) }), nil, 1)
	if len(picked) == 0 {
		problem := inventory.Refuse(http.StatusConflict, noSpare(p.View, c))
		problem.Type = api.ProblemNoMachine
		return problem
	}
	machine := picked[0].machine
	p.place(machine, func(place *lifecycle.Member) { *place = lifecycle.Member{Owner: owner, Profile: profile.Spec().Name} })
	p.SetConfigs(machine.Name, configs)
	return p.give(p.newOrder(api.VerbProvision, machine, lifecycle.Edition{Profile: profile.Spec().Name}), lifecycle.NoTurn, "claimed for "+owner)
}

// ReleaseFor releases the machine that owner has, if any. One that has failed waits for an operator, or it would be claimed again at once.
func (p *Pass) ReleaseFor(owner string) error {
	machine := p.Claimed(owner)
	if machine == nil {
		return nil
	}
	state := p.State(machine.Name)
	if state.IsLeaving() && state.Work != nil {
		p.noteUnchanged(machine, "its release is under way")
		return nil
	}
	p.place(machine, func(place *lifecycle.Member) { place.HandedBack = state.Phase != api.PhaseFailed })
	return p.release(machine, "handed back by "+owner)
}

func (p *Pass) noteUnchanged(machine *api.Machine, message string) {
	p.Effects = append(p.Effects, Effect{Subject: machine, Effect: api.Effect{
		Machine: machine.Name, Outcome: api.Unchanged, Phase: p.State(machine.Name).Phase, Message: message,
	}})
}
