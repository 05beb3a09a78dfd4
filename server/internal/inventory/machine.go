package inventory

import (
	"cmp"
	"errors"
	"maps"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/bmcurl"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/server/internal/discovery"
)

// mergedMachine is an applied machine, with what it keeps of the stored one.
type mergedMachine struct {
	stored *Entry
	merged *api.Machine
}

// mergeMachine keeps what a file cannot be expected to repeat, and drops what `get` adds. stored may be nil.
func mergeMachine(applied, stored *api.Machine) *api.Machine {
	merged := *applied
	for key := range applied.Labels {
		if discovery.IsLabel(key) {
			merged.Labels = maps.Clone(applied.Labels)
			maps.DeleteFunc(merged.Labels, func(key, _ string) bool { return discovery.IsLabel(key) })
			break
		}
	}
	if applied.BMC == nil {
		return &merged
	}
	bmc := *applied.BMC
	merged.BMC, bmc.Password = &bmc, strings.TrimRight(bmc.Password, "\r\n")
	if stored == nil || stored.BMC == nil {
		return &merged
	}
	address, before := addressOf(applied), addressOf(stored)
	if address.HasLogin() && bmc.PasswordFrom == "" {
		bmc.Password = cmp.Or(bmc.Password, stored.BMC.Password)
	}
	if address.Scheme == bmcurl.Redfish && address.Controller() == before.Controller() && bmc.CA == "" && !bmc.Insecure {
		bmc.Fingerprint = cmp.Or(bmc.Fingerprint, stored.BMC.Fingerprint)
	}
	return &merged
}

func (p *plan) warnOfLabels(document *manifest.Document, machine *api.Machine) {
	for key, value := range machine.Labels {
		if discovery.IsLabel(key) && discovery.Labels(nil, p.base.State(machine.Name).Hardware)[key] != value {
			p.warn(document, "labels."+key, "is left out: only the agent sets the labels under %s", discovery.LabelPrefix)
			return
		}
	}
}

// standsForDiscovered lets a discovered machine, as `get` prints it, pass through an apply without being accepted.
func (p *plan) standsForDiscovered(document *manifest.Document, machine *api.Machine) bool {
	if !discovery.IsName(machine.Name) {
		return false
	}
	bare := &api.Machine{Meta: api.Meta{Kind: machine.Kind, Name: machine.Name}, MACs: machine.MACs}
	if !sameSpec(bare, mergeMachine(machine, nil)) {
		p.fail(document, "name", "stands for a discovered machine, which cannot be edited; give it a name of your own")
	}
	p.result.Changes = append(p.result.Changes, api.Change{Kind: machine.Kind, Name: machine.Name, Outcome: api.Unchanged})
	return true
}

// addressOf is the zero URL for a machine without a BMC.
func addressOf(machine *api.Machine) bmcurl.URL {
	if machine.BMC == nil {
		return bmcurl.URL{}
	}
	address, _ := bmcurl.Parse(machine.BMC.URL) // it was validated
	return address
}

// bmcKey has two empty parts for a machine that has no BMC to share.
func bmcKey(machine *api.Machine) (controller, system string) {
	if address := addressOf(machine); address.HasLogin() {
		return address.Controller() + " ", address.System
	}
	return "", ""
}

// bmcOwner returns a machine that machine's BMC could switch in its place, or nil.
func (v *View) bmcOwner(machine *api.Machine) (owner *api.Machine) {
	controller, system := bmcKey(machine)
	if controller == "" {
		return nil
	}
	v.byBMC.Ascend(controller, func(key string, other *api.Machine) bool {
		otherSystem, shared := strings.CutPrefix(key, controller)
		if shared && (system == "" || otherSystem == "" || system == otherSystem) {
			owner = other
		}
		return shared && owner == nil
	})
	return owner
}

// passwordOf is the password that machine, which may be nil, holds itself.
func passwordOf(machine *api.Machine) string {
	if machine == nil || machine.BMC == nil {
		return ""
	}
	return machine.BMC.Password
}

// WithPassword returns a copy of machine whose BMC, if it has one, has that password.
func WithPassword(machine *api.Machine, password string) *api.Machine {
	changed := *machine
	if machine.BMC != nil {
		changed.BMC = new(*machine.BMC)
		changed.BMC.Password = password
	}
	return &changed
}

// Login returns the BMC of a machine that has one, with its password wherever that is kept.
func (v *View) Login(machine *api.Machine) (api.BMC, error) {
	bmc := *machine.BMC
	if bmc.PasswordFrom == "" {
		return bmc, nil
	}
	name, key, _ := strings.Cut(bmc.PasswordFrom, "/")
	password, err := v.Secret(name, cmp.Or(key, "password"))
	bmc.Password, bmc.PasswordFrom = strings.TrimRight(password, "\r\n"), ""
	for _, fault := range (&api.Machine{BMC: &bmc}).Validate() {
		if fault.Field == "bmc.password" {
			err = errors.New("the Secret's value " + fault.Message)
		}
	}
	return bmc, err
}

// checkPasswords checks each password that the write changes, or moves to another BMC.
func (p *plan) checkPasswords() {
	for _, e := range p.edits {
		if machine := machineIn(e.after); machine != nil && addressOf(machine).HasLogin() {
			switch login, err := p.next.Login(machine); {
			case err != nil:
				p.fail(e.document, "bmc.passwordFrom", "%v", err)
			case login.Password == "":
				p.warn(e.document, "bmc.password", "is missing, and none is stored")
			case len(machine.Validate()) > 0:
				p.fail(e.document, "bmc.password", "is missing, and the stored one is too long for IPMI")
			}
		}
	}
	if p.next.secretsVersion == p.base.secretsVersion {
		return
	}
	for machine := range p.next.Machines() {
		if machine.BMC == nil || machine.BMC.PasswordFrom == "" || len(p.faults) >= manifest.MaxFindings {
			continue
		}
		if _, err := p.next.Login(machine); err != nil && p.base.FindMachine(machine.Name) == machine {
			p.faults = append(p.faults, api.Finding{Kind: machine.Kind, Name: machine.Name, Field: "bmc.passwordFrom", Message: err.Error()})
		}
	}
}
