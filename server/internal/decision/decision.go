// Package decision holds all boot policy. DHCP, HTTP and explain each ask it, so that they cannot disagree.
package decision

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
	"github.com/firesteel/firesteel/server/internal/render"
)

// Inventory is what a decision is based on.
type Inventory interface {
	Owner(api.MAC) *api.Machine
	State(machine string) lifecycle.State
	ProfileOf(*api.Machine) *profiles.Profile
	Pinned(lifecycle.State) *profiles.Profile
}

// Strangers knows the MACs that no machine has.
type Strangers interface {
	// Unread returns a stand-in for the machine, if discovery is on and has yet to read its hardware.
	Unread(api.MAC) *api.Machine
}

// Decision is what one MAC gets.
type Decision struct {
	Action  api.Action
	Machine *api.Machine // nil for an unknown MAC
	State   lifecycle.State
	// Profile is set if there is anything to render, which is then rendered for Subject and with Ticket. An installer
	// on its last try still gets its config, although the Action for another boot is ActionLocal.
	Profile *profiles.Profile
	Subject *api.Machine
	Ticket  string
	Loader  string // empty for the firmware's default
	reasons []reason
	// Matchbox is set where the Matchbox folder answers, with Group once the labels are known.
	Matchbox bool
	Group    *folder.Entry
	Withheld bool // a group matches, and is not served
}

// DiscoveryTicket stands in the report URL of an unknown machine. It opens nothing.
const DiscoveryTicket = "discover"

// Decide is a pure function of its arguments.
func Decide(inventory Inventory, strangers Strangers, mac api.MAC, now time.Time) Decision {
	machine := inventory.Owner(mac)
	if machine == nil {
		return decideUnknown(strangers, mac)
	}
	d := Decision{Action: api.ActionLocal, Machine: machine, State: inventory.State(machine.Name), Loader: machine.Loader}
	d.because("%s belongs to machine %q", mac, machine.Name)
	if pool := d.State.Member.Pool; pool != "" {
		d.because("the pool %q has claimed it", pool)
	} else if d.State.Member.Owner != "" {
		d.because("%s has claimed it", d.State.Member.Holder())
	}
	switch d.State.Member.Turn {
	case lifecycle.TurnDue, lifecycle.TurnCleared:
		d.because("that pool's rollout is to replace its system in its turn; pausing the rollout, or protecting the machine, prevents that")
	case lifecycle.TurnRetire:
		d.because("that pool's rollout is to release it in the end")
	default:
	}
	profile := inventory.ProfileOf(machine)
	if d.State.Work.IsAttempt() {
		d.duringAttempt(inventory, mac, now)
	} else {
		d.atRest(profile)
	}
	// A machine that needs a certain loader needs it to reach its disk, too.
	for _, source := range []*profiles.Profile{d.Profile, profile} {
		if source != nil {
			d.Loader = cmp.Or(d.Loader, source.Spec().Loader)
		}
	}
	if d.Loader != "" {
		d.because("its firmware is given the loader %s in place of the default", d.Loader)
	}
	return d
}

func decideUnknown(strangers Strangers, mac api.MAC) Decision {
	d := Decision{Action: api.ActionIgnore}
	if standIn := strangers.Unread(mac); standIn != nil {
		d = Decision{Action: api.ActionInspect, Profile: profiles.Agent, Subject: standIn, Ticket: DiscoveryTicket}
		d.because("no machine has the MAC %s, and with --discover it boots the agent once, which only reads its hardware", mac)
	} else {
		d.because("no machine has the MAC %s, and unknown machines get nothing to boot", mac)
	}
	return d
}

// reason is put into words only when it is asked for, which a boot that goes well never does.
type reason struct {
	format string
	args   []any
	toDisk bool
}

func (d *Decision) because(format string, args ...any) {
	if d.reasons == nil {
		d.reasons = make([]reason, 0, 2)
	}
	d.reasons = append(d.reasons, reason{format: format, args: args})
}

func (d *Decision) toDisk(format string, args ...any) {
	d.reasons = append(d.reasons, reason{format, args, true})
}

// Reasons says how the decision came about.
func (d *Decision) Reasons() (reasons []string) {
	for _, r := range d.reasons {
		text := fmt.Sprintf(r.format, r.args...)
		if r.toDisk {
			text += ", so it is sent to its own disk"
		}
		reasons = append(reasons, text)
	}
	return reasons
}

// atRest never boots a profile on a machine that was installed: that profile may have been an installer until an edit.
func (d *Decision) atRest(profile *profiles.Profile) {
	switch state := d.State; {
	case state.Phase == api.PhaseFailed:
		d.toDisk("it is failed")
		d.because("it failed because: %s", state.Reason)
	case state.Phase != api.PhaseAvailable:
		d.toDisk("it is %s", state.Phase)
	case profile == nil:
		d.toDisk("it has no profile")
	case profile.Spec().Install != nil:
		d.toDisk("its profile %q is installed only by `firesteel provision`, and no attempt is open", profile.Spec().Name)
	case state.Released:
		d.toDisk("it was released and has not been accepted since")
	default:
		d.Action, d.Profile, d.Subject = api.ActionLive, profile, d.Machine
		d.because("it has the profile %q, which it gets at every network boot", profile.Spec().Name)
	}
}

func (d *Decision) duringAttempt(inventory Inventory, mac api.MAC, now time.Time) {
	w := d.State.Work
	profile, action, goal := profiles.Agent, api.ActionInstall, "wipe it"
	switch w.Purpose {
	case api.PurposeInstall:
		profile, goal = inventory.Pinned(d.State), fmt.Sprintf("install revision %d of the profile %q", w.Profile.Revision, w.Profile.Name)
	case api.PurposeInspect:
		action, goal = api.ActionInspect, "read its hardware"
	default:
	}
	d.because("an attempt to %s is open", goal)
	switch {
	case d.Machine.Protected:
		d.toDisk("it is protected")
	case w.Stage == api.StageFirstBoot:
		d.toDisk("the installer is done")
	case w.Overdue(now):
		d.toDisk("the deadline has passed")
	case !slices.Contains(w.Machine.MACs, mac):
		d.toDisk("this MAC was added after the attempt was confirmed (cancel, and start again)")
	case w.Stage == api.StageDraining:
		d.toDisk("it has yet to leave its cluster")
	case w.Stage == api.StageFetching && (w.Drain || lifecycle.ControlsOf(d.Machine.BMC).On):
		d.toDisk("the files of its OS are not in the cache yet")
	case w.OwnBoot && w.Stage == api.StageStopping: // unlike the agent, such an installer would not wait
		d.toDisk("its BMC has yet to restart it")
	default:
		d.Profile, d.Subject, d.Ticket = profile, w.Machine, w.Ticket
		switch {
		case d.State.Unstored:
			d.because("the daemon cannot store its progress, so another boot goes to its own disk")
		case !w.HasTry(now):
			d.because("it is on its last try (%d of %d), so another boot goes to its own disk", w.Tries, w.MaxTries)
		default:
			d.Action = action
		}
		if w.ManualStep != "" {
			d.because("what is left to do by hand: %s", w.ManualStep)
		}
	}
}

// Input is what the decision's Profile is rendered with. It is not Private.
func (d *Decision) Input(mac api.MAC, arch api.Arch, server string, vault render.Vault) profiles.Input {
	in := render.NewInput(d.Subject, mac, arch, server, vault)
	in.Ticket = d.Ticket
	return in
}
