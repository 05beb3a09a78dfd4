package dhcp

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"golang.org/x/net/ipv4"
)

// exchange is a client's packet, with the way that it came and that its reply takes.
type exchange struct {
	packet     *dhcpv4.DHCPv4
	socket     *socket
	link       link
	source     *net.UDPAddr
	relay      netip.Addr
	direct     bool       // it was sent to an address of this host, not broadcast
	local      netip.Addr // the reply's source
	identifier netip.Addr // what the client of a lease knows this server by
}

// relayOption is an address among the sub-options of option 82.
func (x *exchange) relayOption(code dhcpv4.OptionCode) netip.Addr {
	if !x.relay.IsValid() {
		return netip.Addr{}
	}
	if options := x.packet.RelayAgentInfo(); options != nil {
		return unicast(options.Get(code))
	}
	return netip.Addr{}
}

// relayedFrom is an address in the client's subnet. A relay that has none there names one (RFC 3527).
// Option 118 is not read: relays pass it on from any client, which could so choose a network that it is not in.
func (x *exchange) relayedFrom() netip.Addr {
	return cmp.Or(x.relayOption(dhcpv4.LinkSelectionSubOption), x.relay)
}

// destination is where a reply goes. The client's address is given only if it answers there.
func (x *exchange) destination(client netip.Addr) *net.UDPAddr {
	switch {
	case x.relay.IsValid(): // not the source, which may be a second relay
		return net.UDPAddrFromAddrPort(netip.AddrPortFrom(x.relay, serverPort))
	case client.IsValid():
		return net.UDPAddrFromAddrPort(netip.AddrPortFrom(client, clientPort))
	}
	// Even without the broadcast flag: to reach a host that answers no ARP yet would take a raw socket.
	return &net.UDPAddr{IP: net.IPv4bcast, Port: clientPort}
}

func (x *exchange) send(reply []byte, to *net.UDPAddr) error {
	route := &ipv4.ControlMessage{Src: x.local.AsSlice()}
	if to.IP.Equal(net.IPv4bcast) {
		route.IfIndex = x.link.Index
	}
	_, err := x.socket.write(reply, route, to)
	return err
}

func (x *exchange) errNoAddress() error {
	return fmt.Errorf("the interface %s has no IPv4 address to offer; give it one, or pass --advertise", x.link.Name)
}
