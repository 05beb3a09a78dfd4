package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/suggest"
)

// link is one of this host's interfaces, with its IPv4 addresses.
type link struct {
	net.Interface
	addresses []netip.Addr
	chosen    bool // by --interface or, without that, as one that machines could be on
}

func (l link) up() bool { return l.Flags&net.FlagUp != 0 && l.Flags&net.FlagRunning != 0 }

func (e *exam) checkInterfaces() {
	interfaces, err := net.Interfaces()
	if err != nil {
		e.add(api.CheckFailed, "interface", "cannot list them: %v; allow this program netlink sockets", err)
		return
	}
	var names []string
	for _, each := range interfaces {
		l := link{Interface: each, chosen: slices.Contains(e.Interfaces, each.Name)}
		addresses, _ := each.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() {
				l.addresses = append(l.addresses, prefix.Addr())
			}
		}
		if len(e.Interfaces) == 0 {
			l.chosen = l.up() && slices.ContainsFunc(l.addresses, netip.Addr.IsGlobalUnicast)
		} else if l.chosen && !l.up() {
			e.add(api.CheckFailed, "interface", "%s is down, or has no carrier; run `ip link set %[1]s up`, and look at its cable", l.Name)
		}
		e.links, names = append(e.links, l), append(names, each.Name)
	}
	for _, name := range e.Interfaces {
		if !slices.Contains(names, name) {
			e.add(api.CheckFailed, "interface", "%s", suggest.Unknown("interface", name, names))
		}
	}
}

// addressOn is what the machines on a link are told. It is not valid if there is nothing to tell them.
func (e *exam) addressOn(l link) netip.AddrPort {
	if len(l.addresses) == 0 {
		return e.BootAddress(netip.Addr{})
	}
	return e.BootAddress(l.addresses[max(0, slices.IndexFunc(l.addresses, netip.Addr.IsGlobalUnicast))])
}

func (e *exam) checkAddress(ctx context.Context) {
	if !e.listensFor(HTTP) {
		e.add(api.CheckWarning, "address", "with --http off no machine gets a script or a kernel; pass --http :8080")
		return
	}
	if fixed := e.BootAddress(netip.Addr{}); fixed.IsValid() {
		e.checkOneAddress(ctx, fixed, "")
		return
	}
	before := len(e.report)
	for _, l := range e.links {
		if address := e.addressOn(l); l.chosen && address.IsValid() {
			e.checkOneAddress(ctx, address, " on "+l.Name)
		} else if l.chosen {
			e.add(api.CheckFailed, "address", "%s has no IPv4 address to tell machines; give it one, or pass --advertise", l.Name)
		}
	}
	if len(e.report) == before && len(e.Interfaces) == 0 {
		e.add(api.CheckFailed, "address", "no interface is up with an IPv4 address that machines could reach; set one up, or pass --advertise")
	}
}

func (e *exam) checkOneAddress(ctx context.Context, address netip.AddrPort, where string) {
	told := fmt.Sprintf("machines%s are told http://%s", where, address)
	owner := slices.IndexFunc(e.links, func(l link) bool { return slices.Contains(l.addresses, address.Addr()) })
	elsewhere := slices.IndexFunc(e.Ports, func(p Port) bool {
		host, _ := p.split()
		return (p.Use == HTTP || p.Use == TFTP) && host.IsValid() && !host.IsUnspecified() && host != address.Addr()
	})
	switch {
	case address.Addr().IsLoopback():
		e.add(api.CheckFailed, "address", "%s, which is loopback; give --advertise and --http an address that they can reach", told)
		return
	case owner < 0:
		e.add(api.CheckWarning, "address", "%s, which is not this host's; unless NAT leads from there to here, correct --advertise", told)
	case elsewhere >= 0:
		e.add(api.CheckFailed, "address", "%s, but --%s listens only on %s; make the two agree", told, e.Ports[elsewhere].Use, e.Ports[elsewhere].Address)
		return
	case len(e.Interfaces) > 0 && !e.links[owner].chosen:
		e.add(api.CheckWarning, "address", "%s, which is on %s and not on %s; unless they have a route to it, correct --advertise or --interface",
			told, e.links[owner].Name, strings.Join(e.Interfaces, " or "))
	default:
		e.add(api.CheckOK, "address", "%s, which is this host's, on %s", told, e.links[owner].Name)
	}
	if !e.servesWeb {
		return
	}
	switch err := fetchScript(ctx, address); {
	case err == nil:
		e.add(api.CheckOK, "boot port", "http://%s/boot.ipxe answers", address)
	case errors.Is(err, errOutside):
		e.add(api.CheckOK, "boot port", "http://%s/boot.ipxe answers that this host is outside --boot-network", address)
	case owner < 0:
		e.add(api.CheckWarning, "boot port", "http://%s/boot.ipxe: %v; NAT may work only from outside, so try it with curl from the machines' network", address, err)
	default:
		e.add(api.CheckFailed, "boot port", "http://%s/boot.ipxe: %v; look at the firewall, and at the running daemon's --http and --advertise", address, err)
	}
}

var errOutside = errors.New("this host is outside the boot network")

func fetchScript(ctx context.Context, address netip.AddrPort) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address.String()+"/boot.ipxe", nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // like firmware, by no proxy
	if err != nil {
		return err
	}
	defer response.Body.Close()
	start, _ := io.ReadAll(io.LimitReader(response.Body, 200))
	if response.StatusCode == http.StatusForbidden && strings.Contains(string(start), "--boot-network") {
		return errOutside
	} else if !strings.HasPrefix(string(start), "#!ipxe") {
		return errors.New("the answer is no iPXE script")
	}
	return nil
}
