package dhcp

import (
	"net/netip"
	"slices"
	"time"

	"github.com/firesteel/firesteel/api"
)

// Network is a subnet in which the server gives addresses: one of this host's, or one behind a relay.
type Network struct {
	Subnet    netip.Prefix
	Ranges    []Range // with none, only reserved addresses are given
	Router    netip.Addr
	DNS, NTP  []netip.Addr
	Domain    string
	MTU       int
	LeaseTime time.Duration
}

// Range is the addresses from First to Last.
type Range struct{ First, Last netip.Addr }

// Leases is where leases outlast the process.
type Leases interface {
	// Stored returns the last lease of each address, though it may have ended.
	Stored() []api.Lease
	// Save queues the leases to replace those of their addresses, all or none, after those of earlier calls. It does not
	// wait. Unless it fails, done is called later, on another goroutine: with nil once they are durable.
	Save(leases []api.Lease, done func(error)) error
}

// Machines is the known machines at one moment. Each method returns nil if there is no such machine.
type Machines interface {
	Owner(mac api.MAC) *api.Machine
	ReservedFor(address netip.Addr) *api.Machine
}

func (n *Network) inRange(address netip.Addr) bool {
	return slices.ContainsFunc(n.Ranges, func(r Range) bool { return !address.Less(r.First) && !r.Last.Less(address) })
}

// isHost reports whether address is in the subnet, and is neither its first nor its broadcast address.
func (n *Network) isHost(address netip.Addr) bool {
	return n.Subnet.Contains(address) && n.Subnet.Contains(address.Prev()) && n.Subnet.Contains(address.Next())
}
