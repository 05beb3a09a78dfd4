package server

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// whyUnleased returns a function that says why a reserved address will not be leased, or returns "".
func (c Config) whyUnleased() (func(netip.Addr) string, error) {
	networks, err := c.networks()
	if err != nil || c.DHCP != dhcpServer {
		return func(netip.Addr) string {
			return "the daemon gives no leases without --dhcp server; reserve it in the site's DHCP server, or set network.addresses"
		}, err
	}
	host, err := hostAddresses()
	return func(address netip.Addr) string {
		var subnets []string
		for _, network := range networks {
			switch {
			case address == network.Router:
				return fmt.Sprintf("%s is the router of %s; choose another", address, network.Subnet)
			case slices.ContainsFunc(host, func(own hostAddress) bool { return own.Addr() == address }):
				return fmt.Sprintf("%s is the daemon's own address; choose another", address)
			case hostsOf(network.Subnet).contains(address):
				return ""
			case len(subnets) < 8:
				subnets = append(subnets, network.Subnet.String())
			}
		}
		if len(networks) < len(c.DHCPNetworks) { // it may be in one that was waited for
			return ""
		}
		return fmt.Sprintf("%s is no host's address in a network that the daemon serves, such as %s; choose another, or add its network",
			address, strings.Join(subnets, ", "))
	}, err
}

// inRange reports whether address is in a range of one of the networks.
func (c Config) inRange(address netip.Addr) bool {
	return slices.ContainsFunc(c.DHCPNetworks, func(n DHCPNetwork) bool {
		return slices.ContainsFunc(n.Ranges, func(r AddressRange) bool { return r.contains(address) })
	})
}
