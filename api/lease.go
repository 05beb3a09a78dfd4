package api

import (
	"net/netip"
	"time"
)

// LeaseState says why an address is not free.
type LeaseState string

// The states of a lease.
const (
	LeaseActive   LeaseState = "active"
	LeaseDeclined LeaseState = "declined" // a client found the address in use, so it is kept back
)

// Lease is an address that the daemon's own DHCP server has given out.
type Lease struct {
	Address  netip.Addr `json:"address"`
	MAC      MAC        `json:"mac"`
	State    LeaseState `json:"state"`
	Expires  time.Time  `json:"expires"`
	Hostname string     `json:"hostname,omitempty" doc:"What the client calls itself."`
	Machine  string     `json:"machine,omitempty" doc:"Empty for an unknown MAC."`
	Reserved bool       `json:"reserved,omitempty" doc:"It is that machine's address."`
}
