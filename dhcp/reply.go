package dhcp

import (
	"net"
	"net/netip"

	"github.com/insomniacslk/dhcp/dhcpv4"
)

const (
	serverPort = 67
	clientPort = 68
	bootPort   = 4011
)

// newReply has what is common to all replies.
func newReply(packet *dhcpv4.DHCPv4, kind dhcpv4.MessageType, server netip.Addr) *dhcpv4.DHCPv4 {
	reply := &dhcpv4.DHCPv4{GatewayIPAddr: packet.GatewayIPAddr, Options: dhcpv4.Options{}}
	dhcpv4.WithReply(packet)(reply)
	for _, echoed := range []dhcpv4.OptionCode{
		dhcpv4.OptionClientMachineIdentifier, dhcpv4.OptionClientIdentifier, dhcpv4.OptionRelayAgentInformation,
	} {
		dhcpv4.WithOptionCopied(packet, echoed)(reply)
	}
	reply.UpdateOption(dhcpv4.OptMessageType(kind))
	reply.UpdateOption(dhcpv4.OptServerIdentifier(server.AsSlice()))
	if kind == dhcpv4.MessageTypeAck {
		reply.ClientIPAddr = packet.ClientIPAddr
	}
	return reply
}

// newProxyReply names a boot file and offers no address.
func newProxyReply(packet *dhcpv4.DHCPv4, request Request, boot Boot) (*dhcpv4.DHCPv4, error) {
	kind := dhcpv4.MessageTypeAck
	if request.Stage == Discover {
		kind = dhcpv4.MessageTypeOffer
	}
	reply := newReply(packet, kind, request.Server)
	if request.Stage == Discover {
		reply.SetBroadcast() // with no address in the offer, a relay has no other way to deliver it
	}
	return reply, boot.addTo(reply, request)
}

// destination is where the reply to request goes, and whether that is a broadcast on its own link.
func destination(request Request, source *net.UDPAddr) (to *net.UDPAddr, broadcast bool) {
	switch {
	case request.Stage == BootServer && request.Address.IsValid():
		return source, false
	case request.Relay.IsValid(): // not the source, which may be a second relay
		return net.UDPAddrFromAddrPort(netip.AddrPortFrom(request.Relay, serverPort)), false
	}
	return &net.UDPAddr{IP: net.IPv4bcast, Port: clientPort}, true
}
