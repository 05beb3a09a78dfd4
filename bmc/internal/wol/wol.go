// Package wol switches a machine on by Wake-on-LAN.
package wol

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"slices"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc/internal/fault"
	"github.com/firesteel/firesteel/bmc/internal/provider"
	"github.com/firesteel/firesteel/internal/bmcurl"
)

// Nothing confirms a packet, so each is repeated.
const copies = 3

// Provider wakes one machine.
type Provider struct {
	URL        bmcurl.URL
	MACs       []api.MAC
	Interfaces []string // where to broadcast if URL has no host; empty for all
}

// Name implements provider.Provider.
func (*Provider) Name() string { return "wol" }

// Open has nothing to connect to.
func (*Provider) Open(context.Context) error { return nil }

// Close has nothing to release.
func (*Provider) Close(context.Context) error { return nil }

// PowerStateGet has no way to ask.
func (*Provider) PowerStateGet(context.Context) (string, error) { return provider.Unknown, nil }

// PowerSet sends a packet for each MAC, since any one port may be the one that listens.
func (p *Provider) PowerSet(ctx context.Context, state string) (bool, error) {
	if state != provider.On {
		return false, fault.Unsupported.Errorf("can only switch a machine on; shut it down by hand, or give bmc.url a BMC or a hook")
	}
	hosts, err := p.destinations()
	if err != nil {
		return false, err
	}
	sent := false
	for _, host := range hosts {
		destination := p.URL
		destination.Host = host
		if err = p.send(ctx, destination.Address()); err == nil {
			sent = true
		}
	}
	if !sent {
		return false, fault.Temporary.Errorf("cannot be sent (%v); check bmc.url and this host's routes", err)
	}
	return true, nil
}

func (p *Provider) send(ctx context.Context, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "udp", address)
	if err != nil {
		return err
	}
	destination := conn.RemoteAddr()
	conn.Close()
	// A connected socket would fail on the "port unreachable" of a host that is awake.
	socket, err := net.ListenPacket("udp", "")
	if err != nil {
		return err
	}
	defer socket.Close()
	for _, mac := range slices.Repeat(p.MACs, copies) {
		packet := append(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat(mac[:], 16)...)
		if _, err := socket.WriteTo(packet, destination); err != nil {
			return err
		}
	}
	return nil
}

func (p *Provider) destinations() ([]string, error) {
	if p.URL.Host != "" {
		return []string{p.URL.Host}, nil
	}
	links, err := net.Interfaces()
	if err != nil {
		return nil, fault.Temporary.Errorf("cannot list this host's interfaces (%v); name a broadcast address in bmc.url", err)
	}
	var hosts []string
	for _, link := range links {
		if p.broadcastsOn(link) {
			addresses, _ := link.Addrs() // an interface that has just gone has none
			hosts = append(hosts, broadcastAddresses(addresses)...)
		}
	}
	if len(hosts) == 0 {
		return nil, fault.Refused.Errorf("has no interface that is up and has an IPv4 network to broadcast on; " +
			"name a broadcast address in bmc.url, as in wol://192.0.2.255")
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), nil
}

func (p *Provider) broadcastsOn(link net.Interface) bool {
	const needed = net.FlagUp | net.FlagBroadcast
	return link.Flags&needed == needed && (len(p.Interfaces) == 0 || slices.Contains(p.Interfaces, link.Name))
}

func broadcastAddresses(addresses []net.Addr) (hosts []string) {
	for _, address := range addresses {
		network, err := netip.ParsePrefix(address.String())
		if err != nil || !network.Addr().Is4() || network.Bits() > 30 {
			continue
		}
		last := network.Addr().As4()
		for i, mask := range net.CIDRMask(network.Bits(), 32) {
			last[i] |= ^mask
		}
		hosts = append(hosts, netip.AddrFrom4(last).String())
	}
	return hosts
}
