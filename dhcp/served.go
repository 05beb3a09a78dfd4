package dhcp

import (
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
)

// served is a network with its leases, and the warnings that its clients can cause.
type served struct {
	*pool
	rival, full, conflict throttle
}

// AddNetworks has a server with Leases give addresses in further networks, which must overlap none that it has.
func (s *Server) AddNetworks(networks ...Network) {
	if len(networks) == 0 {
		return
	}
	s.adding.Lock()
	defer s.adding.Unlock()
	stored, all := s.config.Leases.Stored(), slices.Clip(s.networks())
	slices.SortFunc(stored, func(a, b api.Lease) int { return a.Expires.Compare(b.Expires) })
	for _, network := range networks {
		added := &served{pool: newPool(network, s.config.Leases, stored)}
		added.shared = s.config.SharedLeases
		all = append(all, added)
	}
	s.served.Store(&all)
}

// DropNetworks has the server give no addresses until AddNetworks. Once it returns, nothing more is saved.
func (s *Server) DropNetworks() {
	s.adding.Lock()
	defer s.adding.Unlock()
	s.leasing.Lock()
	defer s.leasing.Unlock()
	s.served.Store(new([]*served))
}

func (s *Server) networks() []*served { return *s.served.Load() }

// networksOf is the networks that the client of x may be in: several only if its link has several subnets.
// The address that it has, if any, is believed only in a unicast, which may have been routed.
func (s *Server) networksOf(x *exchange, has netip.Addr) (found []*served) {
	within := x.link.addresses
	if x.relay.IsValid() {
		within = []netip.Addr{x.relayedFrom()}
	} else if x.direct && has.IsValid() {
		within = []netip.Addr{has}
	}
	for _, n := range s.networks() {
		if slices.ContainsFunc(within, n.Subnet.Contains) {
			found = append(found, n)
		}
	}
	return found
}

// belongsBeside reports whether the reservation of a waits for it in another subnet on the link of n.
func (s *Server) belongsBeside(x *exchange, n *served, a applicant) bool {
	onLink := s.networksOf(x, netip.Addr{})
	home := containing(onLink, a.reserved())
	return home != nil && home != n && slices.Contains(onLink, n) && home.awaits(a)
}

// containing is the network that address is in, or nil.
func containing(networks []*served, address netip.Addr) *served {
	for _, n := range networks {
		if n.Subnet.Contains(address) {
			return n
		}
	}
	return nil
}

// onLink is this host's address in n on the link that x came by, if it has one.
func (n *served) onLink(x *exchange) netip.Addr {
	if at := slices.IndexFunc(x.link.addresses, n.Subnet.Contains); at >= 0 {
		return x.link.addresses[at]
	}
	return netip.Addr{}
}

func errNotServed(x *exchange) error {
	if x.relay.IsValid() {
		return fmt.Errorf("it asked through a relay in the subnet of %s, which is not served; add that subnet to dhcp-networks", x.relayedFrom())
	}
	return fmt.Errorf("it asked on %s, which has no address in a network that is served; add a range for that interface's subnet", x.link.Name)
}

// throttle lets a warning through now and then, since any client can cause it.
type throttle struct {
	mu    sync.Mutex
	until time.Time
}

func (t *throttle) allows(now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Before(t.until) {
		return false
	}
	t.until = now.Add(10 * time.Minute)
	return true
}
