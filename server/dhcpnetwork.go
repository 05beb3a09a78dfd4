package server

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
)

// DHCPNetwork is a network in which the daemon gives addresses; see docs/dhcp.md.
type DHCPNetwork struct {
	Subnet    netip.Prefix   `json:"subnet"` // if zero, that of the interface which holds the ranges
	Ranges    []AddressRange `json:"ranges"`
	Router    netip.Addr     `json:"router"`
	DNS       []netip.Addr   `json:"dns"`
	NTP       []netip.Addr   `json:"ntp"`
	Domain    string         `json:"domain"`
	MTU       int            `json:"mtu"`
	LeaseTime api.Duration   `json:"lease-time"`

	// Source, if set, tells an error where a field such as ranges[1] was written.
	Source func(field string) string
}

// AddressRange is the addresses from First to Last, written as 192.0.2.100-192.0.2.199.
type AddressRange struct{ First, Last netip.Addr }

func (r AddressRange) String() string { return r.First.String() + "-" + r.Last.String() }

// UnmarshalText reads what String writes.
func (r *AddressRange) UnmarshalText(text []byte) (err error) {
	first, last, _ := strings.Cut(string(text), "-")
	if !strings.Contains(last, ".") {
		return fmt.Errorf("%.60q is not a range: want two whole addresses with a - between them, such as 192.0.2.100-192.0.2.199", text)
	}
	if r.First, err = manifest.ParseAddress(first); err == nil {
		r.Last, err = manifest.ParseAddress(last)
	}
	return err
}

// fault is the error of a field.
func (n DHCPNetwork) fault(field, format string, args ...any) error {
	return fmt.Errorf("%s: %s", n.source(field), fmt.Sprintf(format, args...))
}

func (n DHCPNetwork) source(field string) string {
	if n.Source == nil {
		return "a DHCP network's " + field
	}
	return n.Source(field)
}
