package server

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/dhcp"
)

const (
	defaultLeaseTime = api.Duration(12 * time.Hour)
	minLeaseTime     = api.Duration(10 * time.Second)
	maxLeaseTime     = api.Duration(365 * 24 * time.Hour)
	// A reply has to fit in 576 bytes, with a boot file.
	maxServers      = 8
	maxDomainLength = 100
)

// hostAddress is an IPv4 address of this host, with the length of its subnet.
type hostAddress struct {
	netip.Prefix
	link string
}

func hostAddresses() (found []hostAddress, err error) {
	links, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("cannot list this host's interfaces: %w", err)
	}
	for _, link := range links {
		addresses, _ := link.Addrs() // it may have gone since
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() {
				found = append(found, hostAddress{prefix, link.Name})
			}
		}
	}
	return found, nil
}

// networks returns the networks in which addresses are given, checked and completed. It is nil unless in server mode.
func (c Config) networks() ([]dhcp.Network, error) {
	switch given := len(c.DHCPNetworks) > 0; {
	case c.DHCP != dhcpServer && given:
		return nil, c.DHCPNetworks[0].fault("", "has no effect with --dhcp %s; add --dhcp server if this network has no other DHCP server", c.DHCP)
	case c.DHCP != dhcpServer:
		return nil, nil
	case !given:
		return nil, errors.New("--dhcp server has no network to serve; add --dhcp-range FIRST-LAST, or dhcp-networks in the --config file")
	}
	host, err := hostAddresses()
	if err != nil {
		return nil, err
	}
	return c.networksOn(host)
}

// unaddressed lists the named interfaces that are missing, or have no address yet.
func (c Config) unaddressed(host []hostAddress) []string {
	return slices.DeleteFunc(slices.Clone(c.Interfaces), func(name string) bool {
		return slices.ContainsFunc(host, func(own hostAddress) bool { return own.link == name })
	})
}

// unplaced is the error of a network that is on no interface.
type unplaced struct{ error }

// networksOn leaves out a network that may be on an interface which is yet to come.
func (c Config) networksOn(host []hostAddress) (networks []dhcp.Network, err error) {
	var sources []string
	for _, n := range c.DHCPNetworks {
		if n.Subnet, err = n.findSubnet(host); err == nil {
			err = cmp.Or(n.checkRanges(), n.checkOptions(), n.checkReach(host, c.Interfaces))
		}
		if _, ok := errors.AsType[unplaced](err); ok && len(c.unaddressed(host)) > 0 {
			continue
		} else if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(networks, func(other dhcp.Network) bool { return other.Subnet.Overlaps(n.Subnet) }); at >= 0 {
			return nil, n.fault("subnet", "%s overlaps %s (%s); give each subnet once, with all its ranges", n.Subnet, networks[at].Subnet, sources[at])
		}
		sources = append(sources, n.source(""))
		network := dhcp.Network{
			Subnet: n.Subnet, Router: n.Router, DNS: n.DNS, NTP: n.NTP, Domain: strings.TrimSuffix(n.Domain, "."), MTU: n.MTU,
			LeaseTime: time.Duration(cmp.Or(n.LeaseTime, defaultLeaseTime)),
		}
		for _, r := range n.Ranges {
			network.Ranges = append(network.Ranges, dhcp.Range(r))
		}
		networks = append(networks, network)
	}
	return networks, nil
}

func (n DHCPNetwork) findSubnet(host []hostAddress) (subnet netip.Prefix, err error) {
	switch {
	case n.Subnet.IsValid() && (!n.Subnet.Addr().Is4() || n.Subnet.Bits() < 8 || n.Subnet.Bits() > 30):
		return subnet, n.fault("subnet", "%s cannot be served; give an IPv4 subnet of /8 to /30", n.Subnet)
	case n.Subnet.IsValid():
		return n.Subnet.Masked(), nil
	case len(n.Ranges) == 0:
		return subnet, n.fault("ranges", "is missing; give the addresses to lease, such as 192.0.2.100-192.0.2.199, or a subnet to lease only reserved ones")
	}
	for _, own := range host {
		if own.Contains(n.Ranges[0].First) && own.Bits() <= 30 && own.Bits() > subnet.Bits() {
			subnet = own.Masked()
		}
	}
	if !subnet.IsValid() {
		err = unplaced{n.fault("ranges[0]", "no interface has an address in the subnet of %s (%s); give one an address there, "+
			"or for a network behind a relay give its subnet and router", n.Ranges[0], describeHost(host))}
	}
	return subnet, err
}

func describeHost(host []hostAddress) string {
	var list []string
	for _, own := range host {
		if !own.Addr().IsLoopback() && len(list) < 8 {
			list = append(list, own.link+" has "+own.String())
		}
	}
	return cmp.Or(strings.Join(list, ", "), "none has an IPv4 address")
}

// checkReach tells a local network from one behind a relay, whose clients cannot reach us without a router.
func (n DHCPNetwork) checkReach(host []hostAddress, interfaces []string) error {
	local := slices.DeleteFunc(slices.Clone(host), func(own hostAddress) bool { return !n.Subnet.Contains(own.Addr()) })
	listened := func(own hostAddress) bool { return len(interfaces) == 0 || slices.Contains(interfaces, own.link) }
	if len(local) == 0 && !n.Router.IsValid() {
		return unplaced{n.fault("subnet", "no interface has an address in %s (%s); give one an address there, or for a network behind a relay give its router",
			n.Subnet, describeHost(host))}
	}
	if len(local) > 0 && !slices.ContainsFunc(local, listened) {
		return n.fault("", "%s is on %s, and DHCP listens only on %s; add --interface %[2]s", n.Subnet, local[0].link, strings.Join(interfaces, ", "))
	}
	return nil
}

// maskDoubt is "" unless this host is in subnet with another mask, which is likely a slip.
func maskDoubt(subnet netip.Prefix, host []hostAddress) string {
	for _, own := range host {
		if subnet.Contains(own.Addr()) && own.Bits() != subnet.Bits() && !own.IsSingleIP() {
			return fmt.Sprintf("clients are given the mask of %s, and %s has %s; if that is a slip, correct the subnet", subnet, own.link, own.Prefix)
		}
	}
	return ""
}

// hostsOf is a subnet without its own address and its broadcast address.
func hostsOf(subnet netip.Prefix) AddressRange {
	last := subnet.Addr().As4()
	binary.BigEndian.PutUint32(last[:], binary.BigEndian.Uint32(last[:])|(1<<(32-subnet.Bits())-1))
	return AddressRange{subnet.Addr().Next(), netip.AddrFrom4(last).Prev()}
}

func (r AddressRange) contains(address netip.Addr) bool {
	return !address.Less(r.First) && !r.Last.Less(address)
}

func (n DHCPNetwork) checkRanges() error {
	hosts := hostsOf(n.Subnet)
	for i, r := range n.Ranges {
		field := fmt.Sprintf("ranges[%d]", i)
		if !hosts.contains(r.First) || !hosts.contains(r.Last) {
			return n.fault(field, "%s goes outside the subnet %s; keep it within %s", r, n.Subnet, hosts)
		}
		if r.Last.Less(r.First) {
			return n.fault(field, "%s ends before it starts; write %s", r, AddressRange{r.Last, r.First})
		}
		for _, earlier := range n.Ranges[:i] {
			if earlier.contains(r.First) || r.contains(earlier.First) {
				return n.fault(field, "%s overlaps %s; join the two, or shorten one", r, earlier)
			}
		}
	}
	return nil
}

var domainPattern = regexp.MustCompile(`^([A-Za-z0-9_-]{1,63}\.)*[A-Za-z0-9_-]{1,63}\.?$`)

func (n DHCPNetwork) checkOptions() error {
	switch hosts := hostsOf(n.Subnet); {
	case n.Router.IsValid() && !hosts.contains(n.Router):
		return n.fault("router", "clients in %s cannot reach %s; give an address within %s", n.Subnet, n.Router, hosts)
	case n.Domain != "" && (len(n.Domain) > maxDomainLength || !domainPattern.MatchString(n.Domain)):
		return n.fault("domain", "%.120q is not a domain; give one of up to %d characters, such as lab.example.org", n.Domain, maxDomainLength)
	case n.MTU != 0 && (n.MTU < 576 || n.MTU > 65535):
		return n.fault("mtu", "%d is not usable; give 576 to 65535", n.MTU)
	case n.LeaseTime != 0 && (n.LeaseTime < minLeaseTime || n.LeaseTime > maxLeaseTime):
		return n.fault("lease-time", "%s is not usable; give %s to %s", n.LeaseTime, minLeaseTime, maxLeaseTime)
	}
	return cmp.Or(n.checkServers("dns", n.DNS), n.checkServers("ntp", n.NTP))
}

func (n DHCPNetwork) checkServers(field string, servers []netip.Addr) error {
	if len(servers) > maxServers {
		return n.fault(field, "has %d servers; the limit is %d", len(servers), maxServers)
	}
	for i, server := range servers {
		if !server.Is4() || server.IsUnspecified() || server.IsLoopback() || server.IsMulticast() {
			return n.fault(fmt.Sprintf("%s[%d]", field, i), "clients cannot use %s; give an IPv4 address that they can reach", server)
		}
	}
	return nil
}
