package dhcp

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/firesteel/firesteel/api"
)

// lease answers a packet on port 67 as the server of RFC 2131.
func (s *Server) lease(x *exchange) {
	kind, a := x.packet.MessageType(), s.applicant(x)
	has, wanted := unicast(x.packet.ClientIPAddr), unicast(x.packet.RequestedIPAddress())
	if kind == dhcpv4.MessageTypeDiscover {
		s.discover(x, a, wanted)
		return
	}
	address := has
	if wanted.IsValid() && wanted != has && (kind == dhcpv4.MessageTypeRequest || kind == dhcpv4.MessageTypeDecline) {
		address, has = wanted, netip.Addr{} // this is no renewal, so its link counts: the reply is broadcast there
	}
	networks := s.networksOf(x, has)
	if len(networks) == 0 {
		return
	}
	n := cmp.Or(containing(networks, address), networks[0])
	if !address.IsValid() || !s.enter(x, n) {
		return
	}
	named := unicast(x.packet.ServerIdentifier())
	if named.IsValid() && named != x.identifier && !a.isOurs(named) {
		s.overhear(x, n, a, named)
		return
	}
	switch kind {
	case dhcpv4.MessageTypeRequest:
		s.request(x, n, a, address, named.IsValid() || (x.direct && !x.relay.IsValid()))
	case dhcpv4.MessageTypeDecline:
		if n.decline(a, address) && n.conflict.allows(a.now) {
			s.config.Log.Warn("a client found its address in use, so that is kept back for a while; take the address out of the range, or off the host that has it",
				"address", address, "client", a.mac)
		}
	case dhcpv4.MessageTypeRelease:
		n.release(a, address)
	case dhcpv4.MessageTypeInform:
		s.inform(x, n, a, address)
	}
}

// overhear warns of a client that takes another server's offer. A request to a proxy names its server too, but
// comes from a client that has its address.
func (s *Server) overhear(x *exchange, n *served, a applicant, server netip.Addr) {
	if x.packet.MessageType() == dhcpv4.MessageTypeRequest && !unicast(x.packet.ClientIPAddr).IsValid() && n.rival.allows(a.now) {
		s.config.Log.Warn("another DHCP server gives addresses on this network; stop it, or pass --dhcp proxy to work beside it",
			"server", server, "network", n.Subnet, "interface", x.link.Name, "client", a.mac)
	}
}

func (s *Server) applicant(x *exchange) applicant {
	a := applicant{mac: api.MAC(x.packet.ClientHWAddr), hostname: cleanName(x.packet.HostName()), relay: x.relay, now: time.Now(), machines: s.config.Machines()}
	a.machine = a.machines.Owner(a.mac)
	a.isOurs = func(address netip.Addr) bool { return address == s.config.Advertise || x.socket.links.isLocal(address) }
	return a
}

func cleanName(name string) string {
	const longest, allowed = 63, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(allowed, r) {
			return r
		}
		return -1
	}, strings.Clone(name[:min(len(name), longest)]))
}

// enter settles how this server appears to a client in n. It is false if there is no address to appear at.
func (s *Server) enter(x *exchange, n *served) bool {
	if x.relay.IsValid() {
		n.noteRelay(x.relay)
	}
	onLink := n.onLink(x)
	x.local = cmp.Or(onLink, x.local)
	// Renewals go to the identifier. A relay may ask to get them itself (RFC 5107).
	x.identifier = cmp.Or(x.relayOption(dhcpv4.ServerIdentifierOverrideSubOption), onLink, s.config.Advertise, x.local)
	return x.identifier.IsValid()
}

func (s *Server) trouble(mac api.MAC, err error) {
	if s.config.Trouble != nil && err != nil {
		s.config.Trouble(mac, err)
	}
}

func (s *Server) discover(x *exchange, a applicant, wanted netip.Addr) {
	networks := s.networksOf(x, netip.Addr{})
	if len(networks) == 0 {
		if _, boots := s.bootRequest(x); boots { // a running system may well have a port on another network
			s.trouble(a.mac, errNotServed(x))
		}
		return
	}
	if home := homeOf(networks, a); home != nil {
		networks = []*served{home}
	}
	var err error
	for _, n := range networks {
		if !s.enter(x, n) {
			s.trouble(a.mac, x.errNoAddress())
			return
		}
		var address netip.Addr
		if address, err = n.offer(a, wanted); err == nil {
			s.give(x, n.Network, a, dhcpv4.MessageTypeOffer, address)
			return
		}
	}
	if errors.Is(err, errFull) && networks[0].full.allows(a.now) {
		s.config.Log.Warn(err.Error(), "client", a.mac)
	}
	s.trouble(a.mac, err)
}

// homeOf is that of a link's several networks in which a has its reservation or its lease, or nil.
func homeOf(networks []*served, a applicant) *served {
	if n := containing(networks, a.reserved()); n != nil || len(networks) == 1 {
		return n
	}
	for _, n := range networks {
		if n.hasLease(a) {
			return n
		}
	}
	return nil
}

// request answers a client that is selecting, rebooting, renewing or rebinding. It is addressed if no other server may answer.
func (s *Server) request(x *exchange, n *served, a applicant, address netip.Addr, addressed bool) {
	if s.belongsBeside(x, n, a) {
		s.refuse(x, n, a, address)
		return
	}
	failed := func(err error) { s.trouble(a.mac, fmt.Errorf("its lease of %s could not be stored: %w", address, err)) }
	err := n.grant(a, address, func(leaseTime time.Duration, err error) {
		defer s.survive(x.source)
		if err == nil {
			terms := n.Network
			terms.LeaseTime = leaseTime
			s.give(x, terms, a, dhcpv4.MessageTypeAck, address)
		} else if !errors.Is(err, errEnded) {
			failed(err)
		}
	})
	switch {
	case errors.Is(err, errNoRecord) && !addressed: // it may be another server's lease
	case errors.Is(err, errNoRecord), errors.Is(err, errRefused):
		s.refuse(x, n, a, address)
	case err != nil:
		failed(err)
	}
}

// give sends an offer or an acknowledgement, with whatever the handler has for a boot client.
func (s *Server) give(x *exchange, n Network, a applicant, kind dhcpv4.MessageType, address netip.Addr) {
	reply := newLeaseReply(x, kind, &n, address, a.machine)
	request, boots := s.bootRequest(x)
	reply.ServerIPAddr = request.Server.AsSlice() // GRUB finds its server only here, also when it asks for itself
	if boots {
		if request.Leasing = true; request.Stage == Lease {
			request.Address = address
		}
		s.config.Handler(request, func(boot Boot) error { return boot.addTo(reply, request) })
	}
	var client netip.Addr
	if unicast(x.packet.ClientIPAddr) == address {
		client = address
	}
	s.answer(x, a, reply, x.destination(client))
}

func (s *Server) refuse(x *exchange, n *served, a applicant, address netip.Addr) {
	reply := newReply(x.packet, dhcpv4.MessageTypeNak, x.identifier)
	reply.UpdateOption(dhcpv4.OptMessage(address.String() + " is not available"))
	var client netip.Addr
	if x.relay.IsValid() {
		reply.SetBroadcast()
	} else if !n.onLink(x).IsValid() { // a renewal from beyond a router, where no broadcast goes
		client = unicast(x.packet.ClientIPAddr)
	}
	s.answer(x, a, reply, x.destination(client))
}

// inform gives the settings alone, straight to the client: a relay would have no address to deliver them to.
func (s *Server) inform(x *exchange, n *served, a applicant, address netip.Addr) {
	if n.isHost(address) {
		reply := newLeaseReply(x, dhcpv4.MessageTypeAck, &n.Network, netip.Addr{}, a.machine)
		reply.Options.Del(dhcpv4.OptionRelayAgentInformation)
		s.answer(x, a, reply, net.UDPAddrFromAddrPort(netip.AddrPortFrom(address, clientPort)))
	}
}

func (s *Server) answer(x *exchange, a applicant, reply *dhcpv4.DHCPv4, to *net.UDPAddr) {
	if err := x.send(fitted(reply, x.packet), to); err != nil && !errors.Is(err, net.ErrClosed) {
		s.trouble(a.mac, fmt.Errorf("the reply could not be sent: %w; check this host's route to %s, and its firewall", err, to.IP))
	}
}
