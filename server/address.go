package server

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
)

// bootAddress works out where machines are told to find the boot files.
type bootAddress struct {
	advertised netip.AddrPort
	listening  netip.AddrPort // of boot HTTP; the zero value if that is off
	interfaces []string
}

// urlFor is the URL for a machine whose request arrived on local.
func (b bootAddress) urlFor(local netip.Addr) string { return "http://" + b.addressFor(local).String() }

func (b bootAddress) addressFor(local netip.Addr) netip.AddrPort {
	address := cmp.Or(b.advertised.Addr(), b.boundAddress(), local)
	return netip.AddrPortFrom(address.WithZone(""), cmp.Or(b.advertised.Port(), b.listening.Port(), 8080))
}

func (b bootAddress) boundAddress() netip.Addr {
	if address := b.listening.Addr().Unmap(); !address.IsUnspecified() {
		return address
	}
	return netip.Addr{}
}

// likelyURL stands in for urlFor where there is no request, as in `render`.
func (b bootAddress) likelyURL() string { return "http://" + b.likely().String() }

func (b bootAddress) likely() netip.AddrPort {
	interfaces, _ := net.Interfaces()
	for _, each := range interfaces {
		if each.Flags&net.FlagUp == 0 || (len(b.interfaces) > 0 && !slices.Contains(b.interfaces, each.Name)) {
			continue
		}
		addresses, _ := each.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() && prefix.Addr().IsGlobalUnicast() {
				return b.addressFor(prefix.Addr())
			}
		}
	}
	return b.addressFor(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
}
