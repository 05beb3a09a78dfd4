package api

import (
	"fmt"
	"net/netip"
	"slices"
)

// Machine is one computer, known by the MACs of its network ports.
type Machine struct {
	Meta
	MACs      []MAC      `json:"macs" doc:"Every port that may boot from the network."`
	Address   netip.Addr `json:"address,omitzero" doc:"The IPv4 address that --dhcp server leases to it, and to no other."`
	Profile   string     `json:"profile,omitempty" doc:"What it boots. Without one it is sent to its own disk, and a pool may claim it."`
	Vars      Vars       `json:"vars,omitempty" doc:"Values for templates, over the pool's and the profile's."`
	System    *System    `json:"system,omitempty" doc:"Merged over the profile's."`
	Network   *Network   `json:"network,omitempty" doc:"Merged over the profile's."`
	Snippets  []string   `json:"snippets,omitempty" doc:"Butane or Ignition JSON, merged over the profile's config in order."`
	Verbatim  bool       `json:"verbatim,omitempty" doc:"Its texts are not templates."`
	Loader    string     `json:"loader,omitempty" doc:"The file that its firmware loads, over the profile's."`
	BMC       *BMC       `json:"bmc,omitempty"`
	Protected bool       `json:"protected,omitempty" doc:"It refuses every attempt and every change of power."`
	Disk      *DiskRule  `json:"disk,omitempty" doc:"The disk to install on, in place of the profile's rule."`
	Firmware  Firmware   `json:"firmware,omitempty" doc:"The mode that it boots in: bios, uefi or uefi-arm64. Its BMC is asked for that, and it overrides what the firmware claims."`
	LocalBoot LocalBoot  `json:"localBoot,omitempty" doc:"How the loader sends it to its disk: sanboot, exit or exit-ok. The default goes by its firmware."`
	Kubernetes
	Status *MachineStatus `json:"status,omitempty" readOnly:"true" doc:"Ignored on writes."`
}

// LocalBoot is a way for iPXE to send a machine to its own disk.
type LocalBoot string

// The ways. The default is LocalSANBoot under BIOS, and LocalExit under UEFI.
const (
	LocalSANBoot LocalBoot = "sanboot" // iPXE starts the first disk itself
	LocalExit    LocalBoot = "exit"    // it returns a failure to the firmware, which tries its next boot option
	LocalExitOK  LocalBoot = "exit-ok" // it returns a success, for firmware that stops after a failure
)

const (
	maxMACs     = 64
	maxSnippets = 64
	// A DHCP reply has 128 bytes for the file name and its terminator.
	maxLoaderLength = 127
)

// Validate implements Resource.
func (m *Machine) Validate() []Finding {
	var f findings
	f.checkMeta(&m.Meta)
	f.checkMACs(m.MACs)
	if m.Address.IsValid() && (!m.Address.Is4() || !m.Address.IsGlobalUnicast()) {
		f.add("address", "%s cannot be leased: want the IPv4 address of a host, such as 192.0.2.7", m.Address)
	}
	if m.Profile != "" {
		f.checkName("profile", m.Profile)
	}
	f.checkCount("snippets", len(m.Snippets), maxSnippets)
	f.checkSystem("system", m.System)
	f.checkNetwork(m.Network)
	f.checkLoader(m.Loader)
	f.checkSettings(m.Kubernetes)
	f.checkDiskRule("disk", m.Disk)
	if m.BMC != nil {
		f.checkBMC(m.BMC)
	}
	if !slices.Contains([]Firmware{"", BIOS, UEFI, UEFIARM64}, m.Firmware) {
		f.add("firmware", "use bios, uefi or uefi-arm64")
	}
	if !slices.Contains([]LocalBoot{"", LocalSANBoot, LocalExit, LocalExitOK}, m.LocalBoot) {
		f.add("localBoot", "use sanboot, exit or exit-ok")
	}
	return f
}

func (f *findings) checkMACs(macs []MAC) {
	if len(macs) == 0 {
		f.add("macs", "is missing: a machine is known by the MAC of at least one port")
	}
	if len(macs) > maxMACs {
		f.add("macs", "has %d entries; the limit is %d", len(macs), maxMACs)
		return
	}
	for i, mac := range macs {
		field := fmt.Sprintf("macs[%d]", i)
		if mac == (MAC{}) || mac == (MAC{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}) {
			f.add(field, "%s is not the address of a port", mac)
		} else if slices.Contains(macs[:i], mac) {
			f.add(field, "%s is listed twice", mac)
		}
	}
}
