package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/firesteel/firesteel/api"
)

const snippetHint = "`firesteel doctor --snippet dnsmasq|isc|kea`"

func (e *exam) checkDHCP(ctx context.Context) {
	switch {
	case len(e.Interfaces) == 0:
		e.add(api.CheckSkipped, "dhcp", "pass --interface to ask which DHCP servers answer there")
	case e.ProbeTime == 0:
		e.add(api.CheckSkipped, "dhcp", "--probe-time is 0")
	default:
		reports := make([]report, len(e.links))
		var probes sync.WaitGroup
		for i, each := range e.links {
			if each.chosen && each.up() {
				probes.Go(func() { reports[i] = e.probe(ctx, each) })
			}
		}
		probes.Wait()
		e.report = append(e.report, slices.Concat(reports...)...)
	}
	e.add(api.CheckSkipped, "site's server", "to have your own DHCP server name the boot files, with --dhcp off, %s prints its configuration", snippetHint)
}

func (e *exam) probe(ctx context.Context, on link) (r report) {
	name := "dhcp on " + on.Name
	p, err := newProbe()
	if err == nil {
		err = p.run(ctx, &on.Interface, e.ProbeTime)
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		r.add(api.CheckWarning, name, "the probe needs CAP_NET_RAW; run this with sudo")
	case err != nil:
		r.add(api.CheckFailed, name, "cannot probe: %v; look at the interface with `ip link`, or pass --probe-time 0", err)
	default:
		n := network{name: name, mode: e.DHCP, us: []netip.Addr{e.Advertise.Addr()}, grub: e.grub, loaders: e.Site.Loaders.Check}
		for _, each := range e.links {
			n.us = append(n.us, each.addresses...)
		}
		n.boot, n.serving = e.addressOn(on).Addr(), e.holdsPort[serverPort]
		n.unserved = e.DHCP == modeServer && !slices.ContainsFunc(e.Subnets, func(subnet netip.Prefix) bool {
			return slices.ContainsFunc(on.addresses, subnet.Contains)
		})
		return n.judge(p.offers)
	}
	return r
}

// network is what the offers on one link are judged by.
type network struct {
	name     string
	mode     string
	us       []netip.Addr // all that leads to this host
	boot     netip.Addr   // the one of those that machines are told
	serving  bool         // firesteel has port 67
	unserved bool         // firesteel gives addresses, and on this link only through relays
	proxied  bool         // some proxy leads to this host
	grub     string
	loaders  func(name string) error
}

func (n network) isUs(address netip.Addr) bool {
	return address.IsValid() && slices.Contains(n.us, address)
}

func (n network) judge(offers []offer) (r report) {
	slices.SortFunc(offers, func(a, b offer) int { return strings.Compare(a.String(), b.String()) })
	n.proxied = slices.ContainsFunc(offers, func(o offer) bool { return !o.address.IsValid() && n.isUs(o.next) })
	var lessors []netip.Addr
	for _, o := range offers {
		status, remark := n.judgeOne(o)
		r.add(status, n.name, "%s%s", o, remark)
		if o.address.IsValid() && !slices.Contains(lessors, o.server) {
			lessors = append(lessors, o.server)
		}
	}
	switch {
	case n.unserved:
		r.add(api.CheckSkipped, n.name, "firesteel serves no network on this link, and answers only relays here; to boot machines on it, add a range for its subnet")
	case n.mode != modeServer && len(lessors) == 0:
		r.add(api.CheckFailed, n.name, "no server offered an address, and with --dhcp %s firesteel gives none; start the site's server, or pass "+
			"--dhcp server with --dhcp-range; if the site's answers only MACs that it knows, pass --probe-time 0", n.mode)
	case n.mode != modeServer && len(lessors) > 1:
		r.add(api.CheckWarning, n.name, "%d servers offer addresses, and a machine takes either; unless they are a pair, stop one", len(lessors))
	case n.mode == modeServer && n.serving && !slices.ContainsFunc(lessors, n.isUs):
		r.add(api.CheckWarning, n.name, "firesteel runs, and offered no address; that is right if it gives only reserved ones here, "+
			"and otherwise look at --dhcp-range and `firesteel get leases`")
	case n.mode == modeServer && len(lessors) == 0:
		r.add(api.CheckOK, n.name, "no other server offers addresses")
	}
	return r
}

func (n network) judgeOne(o offer) (_ api.CheckStatus, remark string) {
	switch {
	case n.unserved:
		return api.CheckOK, ""
	case n.serving && n.isUs(o.server) && (n.mode == modeServer || !o.address.IsValid()):
		return api.CheckOK, "; that is firesteel"
	case !o.address.IsValid() && (n.mode != modeOff || !n.isUs(o.next)):
		return api.CheckWarning, "; a machine may boot from that in place of firesteel, so stop it, or have it leave out these machines"
	case n.mode == modeServer:
		return api.CheckFailed, "; two servers would give out addresses, so stop that one, or pass --dhcp proxy"
	case n.mode == modeOff:
		return n.judgeInOurPlace(o)
	case n.grub != "" && !n.isUs(o.next) && slices.Contains(o.firmware, api.UEFI):
		return api.CheckWarning, fmt.Sprintf("; %s starts GRUB, and many builds of that read only this next-server, so set it to %s "+
			"(dnsmasq: `dhcp-boot=,,%[2]s`; ISC: `next-server %[2]s;`; Kea: `\"next-server\": \"%[2]s\"`)", n.grub, n.boot)
	case o.file != "":
		return api.CheckWarning, "; firmware may take that file in place of firesteel's, so remove it there, or pass --dhcp off and use " + snippetHint
	}
	return api.CheckOK, ""
}

// judgeInOurPlace is for a server that has to name our files.
func (n network) judgeInOurPlace(o offer) (_ api.CheckStatus, remark string) {
	switch {
	case !o.address.IsValid(), n.proxied && o.file == "": // a proxy that leads here may name its file only on port 4011
		return api.CheckOK, ""
	case o.file == "" || !n.isUs(o.next):
		return api.CheckFailed, fmt.Sprintf("; with --dhcp off it must name a loader and next-server %s, as %s does", n.boot, snippetHint)
	case !strings.Contains(o.file, "://") && n.loaders(strings.TrimLeft(o.file, "/")) != nil:
		return api.CheckFailed, "; firesteel cannot serve that file, so name one that `firesteel loaders list` shows, as " + snippetHint + " does"
	}
	return api.CheckOK, ""
}
