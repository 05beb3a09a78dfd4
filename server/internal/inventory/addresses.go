package inventory

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
)

func (p *plan) warnOfAddress(document *manifest.Document, machine *api.Machine) {
	if machine.Address.IsValid() && p.config.Unleased != nil && !isAlsoStatic(machine) {
		if why := p.config.Unleased(machine.Address); why != "" {
			p.warn(document, "address", "has no effect: %s", why)
		}
	}
	if machine.Address.IsValid() && p.config.Holder != nil {
		if holder, held := p.config.Holder(machine.Address); held && !slices.Contains(machine.MACs, holder) {
			p.warn(document, "address", "is leased to %s, and the machine gets it only once that client renews; "+
				"if it is gone, run `firesteel delete lease %s`", holder, machine.Address)
		}
	}
}

// isAlsoStatic reports whether the machine has its reserved address without a lease too.
func isAlsoStatic(machine *api.Machine) bool {
	return machine.Network != nil && slices.ContainsFunc(machine.Network.Addresses, func(text string) bool {
		return strings.HasPrefix(text, machine.Address.String()+"/")
	})
}

// warnOfStaticAddresses looks at those that the machine spells out, and so passes over templates.
func (p *plan) warnOfStaticAddresses(document *manifest.Document, machine *api.Machine) {
	if machine.Network == nil || p.config.InRange == nil {
		return
	}
	check := func(path string, link api.Link) {
		for i, text := range link.Addresses {
			prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
			if address := prefix.Addr(); err == nil && address != machine.Address && p.config.InRange(address) {
				p.warn(document, fmt.Sprintf("%s.addresses[%d]", path, i),
					"%s is in a DHCP range, so another client may be given it; choose one outside the ranges, or reserve it with `address: %[1]s`", address)
			}
		}
	}
	check("network", machine.Network.Link)
	for i, port := range machine.Network.Ports {
		check(fmt.Sprintf("network.ports[%d]", i), port.Link)
	}
	for i, bond := range machine.Network.Bonds {
		check(fmt.Sprintf("network.bonds[%d]", i), bond.Link)
	}
	for i, vlan := range machine.Network.VLANs {
		check(fmt.Sprintf("network.vlans[%d]", i), vlan.Link)
	}
}
