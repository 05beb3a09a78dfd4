// Package pools decides which machines a pool or an owner claims and releases, and in which order a rollout replaces them.
// Each decision is made in the draft of one write, so that it is one transaction.
package pools

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// Pass is the pools' part in one write. It collects what the operator has to be told.
type Pass struct {
	*inventory.Draft
	Now      time.Time
	Effects  []Effect
	Warnings []api.Finding
}

// Effect is what a write does to a machine, at once or in its turn.
type Effect struct {
	api.Effect
	Subject *api.Machine
	Profile *profiles.Profile // that it is to boot, or nil
	Edition lifecycle.Edition
}

// Obey carries out an order, with what a machine's pool and cluster add to it. It changes nothing.
// With force, the machine is not drained.
func Obey(view *inventory.View, order lifecycle.Order, force bool) (lifecycle.Answer, error) {
	state := view.State(order.Machine.Name)
	order = complete(view, order, force)
	answer, err := state.Obey(order)
	if err != nil || answer.Work == state.Work || answer.Work == nil || state.Member.Cluster == "" {
		return answer, err
	}
	if pool := view.PoolOf(order.Machine); order.Verb == api.VerbProvision && pool != nil {
		if err := view.CheckEdition(pool, order.Edition); err != nil {
			return answer, err
		}
	}
	cluster := view.ClusterState(state.Member.Cluster)
	switch {
	case order.Founds:
		answer.Message += "; it is to start the cluster"
	case force:
	case order.Verb == api.VerbInspect && state.MayBeNode() && view.IsStarted(state.Member.Cluster):
		return answer, errors.New("it may be a node of a cluster, and would be restarted with no drain; drain it yourself, and pass --force")
	case order.Drain && isOnlyController(view, order.Machine.Name):
		return answer, fmt.Errorf("it is the only controller of cluster %q, which would be lost with it; add another first, or delete the cluster", state.Member.Cluster)
	case order.Verb == api.VerbProvision && !view.IsStarted(state.Member.Cluster) && cluster.Founder == order.Machine.Name:
		answer.Message += "; it will only join, although it never started the cluster (for that, pass --force)"
	}
	return answer, nil
}

func complete(view *inventory.View, order lifecycle.Order, force bool) lifecycle.Order {
	state := view.State(order.Machine.Name)
	if pool := view.PoolOf(order.Machine); pool == nil {
		_, order.Pin = view.Pin(view.ProfileName(order.Machine))
		order.Profile = view.ProfileOf(order.Machine)
	} else {
		order.Edition = cmp.Or(order.Edition, view.Next(pool))
		order.Profile, order.Pin = view.Resolve(order.Edition)
	}
	order.Founds = order.Verb == api.VerbProvision && view.Founds(order.Machine.Name, force)
	order.Drain = (order.Verb == api.VerbProvision || order.Verb == api.VerbRelease) && !force && state.MayBeNode() && view.IsStarted(state.Member.Cluster)
	return order
}

func isOnlyController(view *inventory.View, name string) bool {
	member := view.State(name).Member
	if member.Role != api.RoleController || view.Cluster(member.Cluster).Existing != "" || !view.State(name).InService() {
		return false
	}
	for machine, state := range view.Nodes(member.Cluster, api.RoleController) {
		if machine.Name != name && !state.IsLeaving() && state.MayBeNode() {
			return false
		}
	}
	return true
}

func (p *Pass) newOrder(verb api.Verb, machine *api.Machine, edition lifecycle.Edition) lifecycle.Order {
	return lifecycle.Order{Verb: verb, Machine: machine, Edition: edition, Stagger: lifecycle.DefaultStagger, Ticket: rand.Text(), Now: p.Now}
}

// give opens work on a member, and gives it a turn. why starts what its timeline says.
func (p *Pass) give(order lifecycle.Order, turn lifecycle.Turn, why string) error {
	answer, err := Obey(p.View, order, false)
	if err != nil {
		return inventory.Refuse(http.StatusConflict, "nothing was changed", api.Finding{Kind: api.KindMachine, Name: order.Machine.Name, Message: why + ": " + err.Error()})
	}
	if answer.Message += " (" + why + ")"; answer.IsMember() {
		answer.Member.Turn = turn
	}
	p.note(complete(p.View, order, false), answer)
	p.Set(order.Machine, answer.Change)
	return nil
}

func (p *Pass) note(order lifecycle.Order, answer lifecycle.Answer) {
	effect := Effect{Subject: order.Machine, Edition: order.Edition, Effect: api.Effect{
		Machine: order.Machine.Name, Outcome: api.Updated, Phase: answer.Phase, Message: answer.Message, ManualStep: answer.ManualStep,
		Erases: answer.Erases, NeedsConfirm: true,
	}}
	if order.Verb == api.VerbProvision {
		effect.Profile = order.Profile
	}
	p.Effects = append(p.Effects, effect)
}

// place changes a machine's place in its pool, and nothing else.
func (p *Pass) place(machine *api.Machine, change func(*lifecycle.Member)) {
	state := p.State(machine.Name)
	change(&state.Member)
	p.Set(machine, lifecycle.Change{State: state})
}

func (p *Pass) warn(pool *api.Pool, format string, args ...any) {
	p.Warnings = append(p.Warnings, api.Finding{Kind: api.KindPool, Name: pool.Name, Message: fmt.Sprintf(format, args...)})
}

func refuse(format string, args ...any) error {
	return inventory.Refuse(http.StatusConflict, fmt.Sprintf(format, args...))
}

// member is a machine of a pool.
type member struct {
	machine *api.Machine
	lifecycle.State
}

func membersOf(view *inventory.View, pool string) (members []member) {
	for machine, state := range view.Members(pool) {
		members = append(members, member{machine, state})
	}
	return members
}

func filter(members []member, keep func(member) bool) (kept []member) {
	for _, m := range members {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}

// counts reports whether m is one of its pool's replicas.
func (m member) counts() bool { return !m.IsLeaving() && m.Member.Turn != lifecycle.TurnRetire }

const namesShown = 5

func namesOf(members []member) string {
	var names []string
	for _, m := range members[:min(len(members), namesShown)] {
		names = append(names, m.machine.Name)
	}
	if len(members) > namesShown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(members)-namesShown)
	}
	return strings.Join(names, ", ")
}

func machinesIn(count int) string {
	if count == 1 {
		return "1 machine"
	}
	return fmt.Sprint(count, " machines")
}
