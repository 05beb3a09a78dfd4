package dhcp

import (
	"encoding/binary"
	"net"
	"net/netip"
	"regexp"
	"slices"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/firesteel/firesteel/api"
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

// newLeaseReply gives the network's settings, and address unless that is the zero Addr.
func newLeaseReply(x *exchange, kind dhcpv4.MessageType, n *Network, address netip.Addr, machine *api.Machine) *dhcpv4.DHCPv4 {
	reply := newReply(x.packet, kind, x.identifier)
	set := func(code dhcpv4.OptionCode, value []byte) {
		if len(value) > 0 {
			reply.Options[code.Code()] = value
		}
	}
	set(dhcpv4.OptionSubnetMask, net.CIDRMask(n.Subnet.Bits(), 32))
	set(dhcpv4.OptionRouter, n.Router.AsSlice())
	set(dhcpv4.OptionDomainNameServer, joined(n.DNS))
	set(dhcpv4.OptionNTPServers, joined(n.NTP))
	set(dhcpv4.OptionDomainName, []byte(n.Domain))
	if n.MTU > 0 {
		set(dhcpv4.OptionInterfaceMTU, binary.BigEndian.AppendUint16(nil, uint16(n.MTU)))
	}
	asked := x.packet.Options.Get(dhcpv4.OptionParameterRequestList)
	if machine != nil && slices.Contains(asked, dhcpv4.OptionHostName.Code()) && hostnamePattern.MatchString(machine.Name) {
		set(dhcpv4.OptionHostName, []byte(machine.Name))
	}
	if address.IsValid() {
		reply.YourIPAddr = address.AsSlice()
		set(dhcpv4.OptionIPAddressLeaseTime, dhcpv4.Duration(n.LeaseTime).ToBytes())
		set(dhcpv4.OptionRenewTimeValue, dhcpv4.Duration(n.LeaseTime/2).ToBytes())
		set(dhcpv4.OptionRebindingTimeValue, dhcpv4.Duration(n.LeaseTime/8*7).ToBytes())
	}
	return reply
}

var hostnamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]{0,62}$`)

func joined(addresses []netip.Addr) (data []byte) {
	for _, address := range addresses {
		data = append(data, address.AsSlice()...)
	}
	return data
}

// fitted encodes reply, without what a client can best spare if it would be longer than that client takes.
func fitted(reply, packet *dhcpv4.DHCPv4) []byte {
	const everyClientTakes, ethernetTakes, headers = 576, 1500, 28
	limit := everyClientTakes
	if size := packet.Options.Get(dhcpv4.OptionMaximumDHCPMessageSize); len(size) == 2 {
		limit = min(max(limit, int(binary.BigEndian.Uint16(size))), ethernetTakes)
	}
	limit += len(reply.Options.Get(dhcpv4.OptionRelayAgentInformation)) - headers // the relay takes that out
	data := reply.ToBytes()
	for _, spared := range []dhcpv4.OptionCode{dhcpv4.OptionHostName, dhcpv4.OptionNTPServers, dhcpv4.OptionDomainName} {
		if len(data) > limit {
			reply.Options.Del(spared)
			data = reply.ToBytes()
		}
	}
	return data
}
