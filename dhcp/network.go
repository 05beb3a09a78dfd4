package dhcp

import (
	"net/netip"
	"time"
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
