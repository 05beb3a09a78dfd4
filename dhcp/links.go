package dhcp

import (
	"net"
	"net/netip"
	"slices"
	"time"
)

// link is a network interface with its IPv4 addresses, the primary one first.
type link struct {
	net.Interface
	addresses []netip.Addr
}

// links is this host's interfaces. Asking the kernel for each packet would cost more than all the rest.
type links struct {
	byIndex map[int]link
	local   map[netip.Addr]bool
	expires time.Time
}

func (l *links) get(index int) (link, bool) {
	if time.Now().After(l.expires) {
		l.refresh()
	}
	found, ok := l.byIndex[index]
	return found, ok
}

func (l *links) refresh() {
	interfaces, err := net.Interfaces()
	if err != nil {
		return // the last known ones are the best that we have
	}
	l.byIndex, l.local = make(map[int]link, len(interfaces)), map[netip.Addr]bool{}
	for _, each := range interfaces {
		found := link{Interface: each}
		addresses, _ := each.Addrs()
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok && unicast(network.IP).IsValid() {
				found.addresses = append(found.addresses, unicast(network.IP))
				l.local[unicast(network.IP)] = true
			}
		}
		l.byIndex[each.Index] = found
	}
	l.expires = time.Now().Add(time.Second)
}

func (l *links) isLocal(address netip.Addr) bool { return l.local[address] }

// arrivalAddress is the address that a packet was sent to or, for a broadcast, that of its link.
func (l *links) arrivalAddress(on link, sentTo netip.Addr) netip.Addr {
	if l.isLocal(sentTo) {
		return sentTo
	}
	if len(on.addresses) == 0 {
		return netip.Addr{}
	}
	return on.addresses[max(0, slices.IndexFunc(on.addresses, netip.Addr.IsGlobalUnicast))]
}
