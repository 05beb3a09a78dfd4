package server

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// ParseBootNetwork reads a value of --boot-network: a CIDR, or one address.
func ParseBootNetwork(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	network, err := netip.ParsePrefix(text)
	if address, addressErr := netip.ParseAddr(text); addressErr == nil && !address.IsUnspecified() {
		network, err = address.Prefix(address.BitLen())
	}
	switch {
	case err != nil || network.Addr().Is4In6():
		return network, fmt.Errorf("%.60q is no network; write one such as 192.0.2.0/24", text)
	case network != network.Masked():
		return network, fmt.Errorf("%s does not start at its first address; write %s for that network, or %s for the one host", network, network.Masked(), network.Addr())
	}
	return network, nil
}

// bootNetworkDoubts names the machines' networks that --boot-network shuts out whole, which is likely a slip.
func (c Config) bootNetworkDoubts() (doubts []string) {
	if len(c.BootNetworks) == 0 {
		return nil
	}
	admitted := func(subnet netip.Prefix) bool { return slices.ContainsFunc(c.BootNetworks, subnet.Overlaps) }
	served, _ := c.networks() // they have been checked
	for _, network := range served {
		if !admitted(network.Subnet) {
			doubts = append(doubts, fmt.Sprintf("DHCP gives addresses in %s, which get no boot files; if machines are to boot there, add --boot-network %[1]s", network.Subnet))
		}
	}
	host, _ := hostAddresses()
	for _, name := range c.Interfaces {
		own := slices.DeleteFunc(slices.Clone(host), func(a hostAddress) bool { return a.link != name })
		if c.DHCP == "proxy" && len(own) > 0 && !slices.ContainsFunc(own, func(a hostAddress) bool { return admitted(a.Prefix) }) {
			doubts = append(doubts, fmt.Sprintf("the machines on %s get no boot files; unless all come through a relay, add --boot-network %s", name, own[0].Masked()))
		}
	}
	return doubts
}

func (c Config) checkBootNetworks() (checks []api.Check) {
	const name = "boot network"
	for _, doubt := range c.bootNetworkDoubts() {
		checks = append(checks, api.Check{Status: api.CheckWarning, Name: name, Message: doubt})
	}
	if len(checks) == 0 && len(c.BootNetworks) > 0 {
		checks = append(checks, api.Check{Status: api.CheckOK, Name: name, Message: "boot files go only to " + strings.Trim(fmt.Sprint(c.BootNetworks), "[]")})
	}
	return checks
}

func (s *Server) logBootNetworks() {
	for _, check := range s.config.checkBootNetworks() {
		if check.Status == api.CheckOK {
			s.config.Log.Info(check.Message)
		} else {
			s.config.Log.Warn(check.Message)
		}
	}
}
