package server

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/firesteel/firesteel/internal/manifest"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/internal/yamldoc"
)

var twoLinks = []hostAddress{
	{netip.MustParsePrefix("127.0.0.1/8"), "lo"}, {netip.MustParsePrefix("192.0.2.10/24"), "eth0"}, {netip.MustParsePrefix("10.9.0.1/16"), "eth1"},
}

func withNetworks(t *testing.T, list string) Config {
	config := Config{DHCP: dhcpServer, Interfaces: []string{"eth0"}}
	for root, err := range yamldoc.Documents([]byte("[" + list + "]")) {
		if err == nil {
			_, err = manifest.Decode(root, &config.DHCPNetworks, "")
		}
		if err != nil {
			t.Fatal(err.Message)
		}
	}
	return config
}

func TestNetworksAreCompletedFromTheHost(t *testing.T) {
	networks, err := withNetworks(t, "{ranges: 192.0.2.100-192.0.2.254, domain: lab.test.}, {subnet: 10.1.0.1/23, router: 10.1.0.1, lease-time: 5m}").networksOn(twoLinks)
	Must(t, err)
	Equal(t, "the networks", fmt.Sprint(networks),
		"[{192.0.2.0/24 [{192.0.2.100 192.0.2.254}] invalid IP [] [] lab.test 0 12h0m0s} {10.1.0.0/23 [] 10.1.0.1 [] []  0 5m0s}]")
}

func TestANetworkThatCannotWorkIsRefused(t *testing.T) {
	const local = "subnet: 192.0.2.0/24, "
	for list, want := range map[string]string{
		"{}":                                                    "ranges: is missing",
		"{ranges: 192.0.2.9-192.0.2.5}":                         "ends before it starts; write 192.0.2.5-192.0.2.9",
		"{ranges: 192.0.2.9-192.0.3.9}":                         "outside the subnet 192.0.2.0/24; keep it within 192.0.2.1-192.0.2.254",
		"{ranges: 192.0.2.0-192.0.2.9}":                         "outside the subnet",
		"{ranges: 192.0.2.9-192.0.2.255}":                       "outside the subnet",
		"{ranges: '192.0.2.9-::ffff:1.2.3.4'}":                  "outside the subnet",
		"{ranges: 192.0.3.5-192.0.3.9}":                         "no interface has an address in the subnet of 192.0.3.5-192.0.3.9 (eth0 has 192.0.2.10/24, eth1 has 10.9.0.1/16)",
		"{ranges: 10.9.0.5-10.9.0.9}":                           "add --interface eth1",
		"{subnet: 10.1.0.0/16}":                                 "behind a relay give its router",
		"{subnet: '2001:db8::/30'}":                             "give an IPv4 subnet",
		"{subnet: 192.0.2.10/32}":                               "/8 to /30",
		"{" + local + "router: 192.0.3.1}":                      "router: clients in 192.0.2.0/24 cannot reach 192.0.3.1",
		"{" + local + "dns: 127.0.0.53}":                        "dns[0]: clients cannot use 127.0.0.53",
		"{" + local + "ntp: '2001:db8::1'}":                     "ntp[0]: clients cannot use",
		"{" + local + "domain: a b}":                            "is not a domain",
		"{" + local + "mtu: 100}":                               "576 to 65535",
		"{" + local + "lease-time: 1s}":                         "10s to 8760h",
		"{ranges: [192.0.2.5-192.0.2.9, 192.0.2.9-192.0.2.20]}": "ranges[1]: 192.0.2.9-192.0.2.20 overlaps 192.0.2.5-192.0.2.9",
		"{ranges: [192.0.2.5-192.0.2.9, 192.0.2.1-192.0.2.20]}": "overlaps",
		"{ranges: 192.0.2.5-192.0.2.9}, {subnet: 192.0.0.0/16}": "subnet: 192.0.0.0/16 overlaps 192.0.2.0/24",
	} {
		_, err := withNetworks(t, list).networksOn(twoLinks)
		Fails(t, err, want)
	}
}

func TestServerModeAndNetworksNeedEachOther(t *testing.T) {
	_, err := Config{DHCP: dhcpServer}.networks()
	Fails(t, err, "add --dhcp-range")
	_, err = Config{DHCP: "proxy", DHCPNetworks: []DHCPNetwork{{}}}.networks()
	Fails(t, err, "has no effect with --dhcp proxy; add --dhcp server")
}

func TestAReservationThatCannotBeLeasedHasItsReason(t *testing.T) {
	config := withNetworks(t, "{subnet: 198.51.100.0/24, router: 198.51.100.1}")
	config.Interfaces = nil
	why, err := config.whyUnleased()
	Must(t, err)
	Equal(t, "a good one", why(netip.MustParseAddr("198.51.100.254")), "")
	for address, want := range map[string]string{
		"198.51.100.1": "is the router", "198.51.100.255": "no host's address", "203.0.113.7": "such as 198.51.100.0/24", "127.0.0.1": "the daemon's own",
	} {
		Contains(t, why(netip.MustParseAddr(address)), want)
	}
}

func TestWhichAddressesAreInARange(t *testing.T) {
	config := withNetworks(t, "{ranges: [192.0.2.100-192.0.2.199]}, {ranges: [10.9.0.5-10.9.0.5, 10.9.1.0-10.9.2.0]}")
	for address, want := range map[string]bool{"192.0.2.99": false, "192.0.2.100": true, "10.9.2.0": true, "10.9.2.1": false, "2001:db8::7": false} {
		Equal(t, address, config.inRange(netip.MustParseAddr(address)), want)
	}
}

func TestASubnetWithAnotherMaskThanTheHostsIsDoubted(t *testing.T) {
	host := []hostAddress{{netip.MustParsePrefix("192.0.2.10/24"), "eth1"}, {netip.MustParsePrefix("192.0.2.11/32"), "eth1"}}
	Contains(t, maskDoubt(netip.MustParsePrefix("192.0.0.0/16"), host), "eth1 has 192.0.2.10/24")
	Equal(t, "the same mask", maskDoubt(netip.MustParsePrefix("192.0.2.0/24"), host), "")
	Equal(t, "behind a relay", maskDoubt(netip.MustParsePrefix("10.0.0.0/8"), host), "")
}
