package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/firesteel/firesteel/api"
)

// Port is one that the daemon listens on.
type Port struct {
	Use     Use
	Network string // udp or tcp
	Address string
	Device  string // or "" for all
	WayOut  string // the flags with which the daemon does without it
}

// Use is what a port is for.
type Use string

// The uses.
const (
	DHCP     Use = "dhcp"
	TFTP     Use = "tftp"
	HTTP     Use = "http"
	API      Use = "api"
	Matchbox Use = "matchbox gRPC"
)

func (p Port) split() (host netip.Addr, number uint16) {
	name, digits, _ := net.SplitHostPort(p.Address)
	host, _ = netip.ParseAddr(name)
	parsed, _ := strconv.ParseUint(digits, 10, 16)
	return host, uint16(parsed)
}

func (p Port) String() string {
	name := strings.ToUpper(p.Network) + " " + strings.TrimPrefix(p.Address, ":")
	if p.Device != "" {
		name += " on " + p.Device
	}
	return name
}

// tryBind binds the port as the daemon would, and lets go at once.
func (p Port) tryBind(ctx context.Context) (err error) {
	var socket io.Closer
	if config := (net.ListenConfig{Control: onDevice(p.Device)}); p.Network == "udp" {
		socket, err = config.ListenPacket(ctx, "udp4", p.Address)
	} else {
		socket, err = config.Listen(ctx, "tcp", p.Address)
	}
	if err == nil {
		socket.Close()
	}
	return err
}

func (e *exam) listensFor(use Use) bool {
	return slices.ContainsFunc(e.Ports, func(p Port) bool { return p.Use == use })
}

// sighting is what was found at a port.
type sighting struct {
	Port
	err     error
	holders []process
}

func (e *exam) checkPorts(ctx context.Context) {
	var seen []sighting
	for _, port := range e.Ports {
		s := sighting{Port: port, err: port.tryBind(ctx)}
		if errors.Is(s.err, syscall.ENODEV) { // that interface has been reported
			continue
		}
		if errors.Is(s.err, syscall.EADDRINUSE) || errors.Is(s.err, syscall.EACCES) {
			s.holders = holdersOf(port)
		}
		seen = append(seen, s)
	}
	e.askDaemon(ctx, seen)
	for _, s := range seen {
		status, found := e.judgePort(s)
		if _, number := s.split(); s.Use == TFTP && number != 69 && status == api.CheckOK {
			status, found = api.CheckWarning, found+", but firmware asks only on port 69; unless that is forwarded here, pass --tftp :69"
		}
		e.add(status, string(s.Use)+" port", "%s %s", s.Port, found)
	}
}

// askDaemon keeps the token from a program that is known to be another. A holder that this user may not look into
// is taken for firesteel if the API answers, and has the same user.
func (e *exam) askDaemon(ctx context.Context, seen []sighting) {
	i := slices.IndexFunc(seen, func(s sighting) bool { return s.Use == API })
	if i < 0 || len(seen[i].holders) == 0 || slices.ContainsFunc(seen[i].holders, process.isForeign) {
		return
	}
	e.checkup, e.unread = e.Ask(ctx)
	if e.answered = e.unread == nil; !e.answered {
		return
	}
	user := seen[i].holders[0].user
	for _, s := range seen {
		for j := range s.holders {
			if holder := &s.holders[j]; holder.id == 0 && holder.user == user {
				holder.firesteel = true
			}
		}
	}
}

func (e *exam) judgePort(s sighting) (api.CheckStatus, string) {
	ours := slices.IndexFunc(s.holders, func(p process) bool { return p.firesteel })
	inUse := errors.Is(s.err, syscall.EADDRINUSE)
	switch {
	case s.err == nil:
		return api.CheckOK, "is free"
	case ours >= 0:
		_, number := s.split()
		e.daemon, e.holdsPort[number], e.servesWeb = &s.holders[ours], true, e.servesWeb || s.Use == HTTP
		return api.CheckOK, "is held by " + describe(s.holders)
	case inUse && slices.ContainsFunc(s.holders, process.isForeign):
		return api.CheckFailed, fmt.Sprintf("is held by %s; stop that, or pass %s", describe(s.holders), s.WayOut)
	case inUse || len(s.holders) > 0:
		return api.CheckWarning, fmt.Sprintf("is held by %s; run this with sudo to see whether that is in firesteel's way, and if so stop it, or pass %s",
			cmp.Or(describe(s.holders), "a process that cannot be seen"), s.WayOut)
	case errors.Is(s.err, syscall.EACCES):
		return api.CheckOK, "is free, for a daemon with CAP_NET_BIND_SERVICE"
	case errors.Is(s.err, syscall.EADDRNOTAVAIL):
		return api.CheckFailed, "is at an address that this host does not have; pass " + s.WayOut
	}
	return api.CheckFailed, fmt.Sprintf("cannot be bound: %v; pass %s", s.err, s.WayOut)
}

func describe(holders []process) string {
	var names []string
	for _, holder := range holders {
		names = append(names, holder.String())
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " and ")
}

func (e *exam) checkCapabilities() {
	whose, id := "this user", "self"
	if e.daemon != nil {
		if e.daemon.id == 0 {
			e.add(api.CheckSkipped, "capabilities", "only root can find the running daemon's; run this with sudo")
			return
		}
		whose, id = "the daemon", strconv.Itoa(e.daemon.id)
	}
	has, err := capabilitiesOf(id)
	if err != nil {
		e.add(api.CheckSkipped, "capabilities", "cannot read those of %s: %v", whose, err)
		return
	}
	const grant = "run as root or by the systemd unit, which grants it"
	first := firstOpenPort()
	low := slices.IndexFunc(e.Ports, func(p Port) bool { _, number := p.split(); return number != 0 && number < first })
	switch {
	case low < 0:
		e.add(api.CheckOK, "capabilities", "no port needs CAP_NET_BIND_SERVICE")
	case has(capNetBindService):
		e.add(api.CheckOK, "capabilities", "%s has CAP_NET_BIND_SERVICE", whose)
	default:
		e.add(api.CheckFailed, "capabilities", "%s lacks CAP_NET_BIND_SERVICE, which %s needs; %s, or pass %s", whose, e.Ports[low], grant, e.Ports[low].WayOut)
	}
	switch {
	case !e.RouterAdvert:
		e.add(api.CheckOK, "capabilities", "nothing needs CAP_NET_RAW")
	case has(capNetRaw):
		e.add(api.CheckOK, "capabilities", "%s has CAP_NET_RAW", whose)
	default:
		e.add(api.CheckWarning, "capabilities", "%s lacks CAP_NET_RAW, so iPXE may wait 16 s for an IPv6 router; %s, or pass --router-advert off", whose, grant)
	}
}
