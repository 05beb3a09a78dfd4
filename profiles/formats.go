package profiles

import (
	"fmt"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
)

// HasIgnition reports whether machine gets an Ignition config under this profile.
func (p *Profile) HasIgnition(machine *api.Machine) bool {
	return p.gets(machine, catalogue.Ignition, p.writesIgnition(machine), p.spec.CloudInit != nil)
}

// HasCloudInit reports whether machine gets cloud-init's files under this profile.
func (p *Profile) HasCloudInit(machine *api.Machine) bool {
	return p.gets(machine, catalogue.CloudInit, p.spec.CloudInit != nil, p.writesIgnition(machine))
}

// gets is told whether the authors wrote anything in format, and in the other one.
func (p *Profile) gets(machine *api.Machine, format catalogue.ConfigFormat, inFormat, inOther bool) bool {
	switch {
	case p == Agent:
		return false
	case p.os != nil:
		return p.os.Config == format
	case p.hasOwnerConfigs():
		return (format == catalogue.Ignition) == (len(p.ownerIgnition) > 0)
	case p.image != nil && inOther: // that tells what the image reads
		return inFormat
	}
	return inFormat || p.hasSettings(machine)
}

// LeavesFormatOpen reports whether nothing tells which of its two configs the system reads.
func (p *Profile) LeavesFormatOpen(machine *api.Machine) bool {
	return p.os == nil && p.spec.CloudInit == nil && !p.writesIgnition(machine) && !p.hasOwnerConfigs()
}

func (p *Profile) writesIgnition(machine *api.Machine) bool {
	return p.ignition != nil || len(machine.Snippets)+len(p.clusterSnippets) > 0
}

func (p *Profile) hasSettings(machine *api.Machine) bool {
	return p.os != nil || p.inCluster || p.hasOwnerConfigs() || p.spec.Bootstrap != nil || p.spec.System != nil || machine.System != nil || p.hasNetwork(machine)
}

func (p *Profile) hasNetwork(machine *api.Machine) bool {
	return p.spec.Network != nil || machine.Network != nil
}

// lacks says why machine gets nothing in the format whose own field is given.
func (p *Profile) lacks(format, field string, machine *api.Machine) error {
	switch {
	case p.os != nil:
		return fmt.Errorf("%w: %s reads %s, not %s", ErrNoConfig, p.os.Name, p.os.Config, format)
	case p.hasSettings(machine):
		return fmt.Errorf("%w: the profile has no %s, and its config in the other format tells what its image reads", ErrNoConfig, field)
	}
	return fmt.Errorf("%w: the profile has no %s, and neither it nor the machine has system or network", ErrNoConfig, field)
}

// ReportsFirstBoot reports whether the system that is installed on machine gets a config, to which a report is added.
func (p *Profile) ReportsFirstBoot(machine *api.Machine) bool {
	return p.configIsForDisk() && (p.HasIgnition(machine) || p.HasCloudInit(machine))
}

// With this argument, Fedora CoreOS's installer hands the config on to the installed system.
const installedConfigArgument = "coreos.inst.ignition_url"

// configIsForDisk tells a config for the installed system from one for the system that boots from the network.
func (p *Profile) configIsForDisk() bool {
	return p.spec.Install != nil && (p.image != nil || p.os != nil || slices.ContainsFunc(append([]*source{p.script}, p.args...), func(s *source) bool {
		return s != nil && strings.Contains(s.text, installedConfigArgument+"=")
	}))
}
