package inventory

import (
	"cmp"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/profiles"
)

// checkUnused refuses to delete, unless by force, the only record that a machine is in use.
func (p *plan) checkUnused(machine *api.Machine) error {
	var use, remedy string
	switch state := p.base.State(machine.Name); {
	case machine.Protected:
		use, remedy = "it is protected", "apply it with protected: false"
	case state.Work != nil:
		use, remedy = "its "+string(state.Work.Purpose)+" is under way", "cancel that"
	case state.IsMember():
		use, remedy = state.Member.Holder()+" has claimed it", "release it"
	case state.InService():
		use, remedy = "it may be in service", "release it"
	default:
		return nil
	}
	if !p.Force {
		return Refuse(http.StatusConflict, fmt.Sprintf("machine %q was not deleted: %s; %s first, or pass --force (force=true to the API)", machine.Name, use, remedy))
	}
	p.result.Warnings = append(p.result.Warnings, api.Finding{
		Kind: api.KindMachine, Name: machine.Name, Message: "no BMC was contacted, so the machine may still be running",
	})
	return nil
}

// checkInstallers refuses, unless it is confirmed, an edit that would have an installer booted at every network boot.
func (p *plan) checkInstallers() {
	for _, e := range p.edits {
		if e.before == nil || e.after == nil || e.before.profile == nil {
			continue
		}
		before, after := e.before.profile.Spec(), e.after.profile.Spec()
		if before.Install == nil || after.Install != nil || before.Script != after.Script || !reflect.DeepEqual(before.Boot, after.Boot) ||
			(before.OS != nil && after.OS != nil && before.Install.Image == "" && after.Boot == nil) { // the catalogue's installer goes with install
			continue
		}
		const danger = "is dropped while the rest boots as before, so its installer would run at every network boot of %s; if that is meant, pass --yes (confirm=true to the API)"
		switch users := p.next.usersOf(after.Name); {
		case len(users) == 0, p.Confirm:
		case p.DryRun:
			p.warn(e.document, "install", danger, someOf(users))
		default:
			p.fail(e.document, "install", danger, someOf(users))
		}
	}
}

// sharedAddress is a warning, or nil: that a profile gives one static address to several machines.
func (p *plan) sharedAddress(profile *api.Profile) error {
	if profile.Network == nil || !slices.ContainsFunc(profile.Network.Addresses, func(address string) bool { return !strings.Contains(address, "{{") }) {
		return nil
	}
	users := slices.DeleteFunc(p.next.usersOf(profile.Name), func(name string) bool {
		own := p.next.FindMachine(name).Network
		return own != nil && len(own.Addresses) > 0
	})
	if len(users) < 2 {
		return nil
	}
	return &profiles.Fault{Field: "network.addresses", Message: "is the same for " + someOf(users) + "; give each machine its own, or use a template"}
}

func (p *plan) warnOfExposure() {
	if p.config.Exposed == nil {
		return
	}
	seen := map[string]bool{}
	check := func(machine *api.Machine) {
		if machine == nil || seen[machine.Name] || len(p.result.Warnings) >= manifest.MaxFindings {
			return
		}
		seen[machine.Name] = true
		if message := p.config.Exposed(p.base, p.next, machine); message != "" {
			p.result.Warnings = append(p.result.Warnings, api.Finding{Kind: machine.Kind, Name: machine.Name, Message: message})
		}
	}
	for _, e := range p.edits {
		check(cmp.Or(machineIn(e.after), machineIn(e.before)))
	}
	for _, m := range p.draft.moves {
		check(m.machine)
	}
}
