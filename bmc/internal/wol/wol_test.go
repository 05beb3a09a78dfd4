package wol

import (
	"net"
	"strings"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestBroadcastAddresses(t *testing.T) {
	var addresses []net.Addr
	for _, text := range []string{"192.0.2.10/24", "198.51.100.70/26", "203.0.113.1/32", "2001:db8::1/24"} {
		address, network, err := net.ParseCIDR(text)
		Must(t, err)
		addresses = append(addresses, &net.IPNet{IP: address, Mask: network.Mask})
	}
	Equal(t, "addresses", strings.Join(broadcastAddresses(addresses), " "), "192.0.2.255 198.51.100.127")
}

func TestChoiceOfInterfaces(t *testing.T) {
	const usable = net.FlagUp | net.FlagBroadcast
	all, named := &Provider{}, &Provider{Interfaces: []string{"boot0"}}
	Equal(t, "any that is up", all.broadcastsOn(net.Interface{Name: "eth0", Flags: usable}), true)
	Equal(t, "one that is down", all.broadcastsOn(net.Interface{Name: "eth0", Flags: net.FlagBroadcast}), false)
	Equal(t, "a tunnel", all.broadcastsOn(net.Interface{Name: "tun0", Flags: net.FlagUp}), false)
	Equal(t, "the named one", named.broadcastsOn(net.Interface{Name: "boot0", Flags: usable}), true)
	Equal(t, "another", named.broadcastsOn(net.Interface{Name: "eth0", Flags: usable}), false)

	_, err := (&Provider{Interfaces: []string{"no-such-interface"}}).destinations()
	Fails(t, err, "no interface", "bmc.url")
}
