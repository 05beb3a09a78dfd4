// Package dhcp tells PXE and UEFI HTTP clients what to boot: as a proxy beside the site's own DHCP server,
// or as the server that gives their addresses too.
package dhcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"runtime/debug"
	"slices"
	"strconv"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"golang.org/x/net/ipv4"
	"golang.org/x/sync/errgroup"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/listen"
	"github.com/firesteel/firesteel/internal/suggest"
)

// Handler decides on one request, and calls offer to have the client boot. It must not block.
//
// With Request.Leasing, offer adds to a reply that is sent in any case, at Discover and again at Lease.
// Without, offer sends the reply, and is nil at Lease.
type Handler func(request Request, offer func(Boot) error)

// Config is the settings of a Server.
type Config struct {
	Interfaces []string   // none means all
	Advertise  netip.Addr // if not set, the address that each request arrived on
	Handler    Handler
	Log        *slog.Logger

	// Networks are where the server gives addresses, and it is silent elsewhere. With none, it is a proxy everywhere.
	Networks []Network
	Leases   Leases          // needed with Networks
	Machines func() Machines // needed with Networks
	// Trouble is told why a client got no address. It may be nil, and must not block.
	Trouble func(mac api.MAC, err error)
}

// Server listens on UDP 67 and 4011.
type Server struct {
	config   Config
	sockets  []*socket
	networks []*served
}

const packetInfo = ipv4.FlagDst | ipv4.FlagInterface

type socket struct {
	conn       *net.UDPConn
	write      func(data []byte, route *ipv4.ControlMessage, to net.Addr) (int, error)
	onBootPort bool
	links      links
}

// Listen opens the server's ports. With named interfaces it binds to those alone, so that another DHCP
// server can have the rest.
func Listen(ctx context.Context, config Config) (*Server, error) {
	if err := checkInterfaces(config.Interfaces); err != nil {
		return nil, err
	}
	devices := slices.Compact(slices.Sorted(slices.Values(config.Interfaces)))
	if len(devices) == 0 {
		devices = []string{""}
	}
	s := &Server{config: config, networks: serve(config)}
	for _, device := range devices {
		for _, port := range []int{serverPort, bootPort} {
			if err := s.open(ctx, device, port); err != nil {
				s.Close()
				return nil, err
			}
		}
	}
	return s, nil
}

func checkInterfaces(names []string) error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return fmt.Errorf("cannot list the network interfaces: %w", err)
	}
	var known []string
	for _, each := range interfaces {
		known = append(known, each.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return errors.New(suggest.Unknown("interface", name, known))
		}
	}
	return nil
}

func (s *Server) open(ctx context.Context, device string, port int) error {
	conn, err := listen.UDP(ctx, ":"+strconv.Itoa(port), device,
		"--dhcp off and have the site's DHCP server point here, or --interface for a network where the port is free")
	if err != nil {
		return err
	}
	// Replies to one host that answers no ARP can fill the default buffer, and all others would wait behind them.
	_ = conn.SetWriteBuffer(4 << 20)
	opened := ipv4.NewPacketConn(conn)
	s.sockets = append(s.sockets, &socket{conn: conn, write: opened.WriteTo, onBootPort: port == bootPort})
	return opened.SetControlMessage(packetInfo, true)
}

// Close closes the ports.
func (s *Server) Close() {
	for _, each := range s.sockets {
		each.conn.Close()
	}
}

// Run serves until ctx ends, and then closes the server.
func (s *Server) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, s.Close)
	for _, each := range s.sockets {
		group.Go(func() error { return s.receive(each) })
	}
	return group.Wait()
}

// receive reads through package net: ipv4's ReadFrom makes a second system call for each packet.
func (s *Server) receive(on *socket) error {
	data, control := make([]byte, 9000), ipv4.NewControlMessage(packetInfo)
	for {
		n, controlLength, _, source, err := on.conn.ReadMsgUDP(data, control)
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot read DHCP: %w", err)
		}
		var arrival ipv4.ControlMessage
		if arrival.Parse(control[:controlLength]) == nil {
			s.handle(on, data[:n], &arrival, source)
		}
	}
}

// survive, when deferred, keeps one packet from ending the daemon.
func (s *Server) survive(source *net.UDPAddr) {
	if cause := recover(); cause != nil {
		s.config.Log.Error("dropped a DHCP packet that caused a panic", "from", source, "cause", cause, "stack", string(debug.Stack()))
	}
}

func (s *Server) handle(on *socket, data []byte, arrival *ipv4.ControlMessage, source *net.UDPAddr) {
	defer s.survive(source)
	packet, err := dhcpv4.FromBytes(data)
	if err != nil {
		s.config.Log.Debug("dropped a malformed DHCP packet", "from", source, "error", err)
		return
	}
	link, known := on.links.get(arrival.IfIndex)
	if !known || !fromClient(packet) {
		return
	}
	x := &exchange{packet: packet, socket: on, link: link, source: source, relay: unicast(packet.GatewayIPAddr)}
	x.direct = on.links.isLocal(unicast(arrival.Dst))
	x.local = on.links.arrivalAddress(link, unicast(arrival.Dst))
	switch {
	case len(s.networks) == 0:
		s.proxy(x)
	case !on.onBootPort:
		s.lease(x)
	case len(s.networksOf(x, unicast(source.IP))) > 0:
		s.proxy(x)
	}
}

// bootRequest is what the handler is told of x, if that is from a boot client.
func (s *Server) bootRequest(x *exchange) (Request, bool) {
	request, boots := classify(x.packet, x.socket.onBootPort, x.source.AddrPort().Addr())
	request.Interface, request.Server = x.link.Interface, cmp.Or(s.config.Advertise, x.local)
	return request, boots
}

// proxy tells a boot client what to load, and gives no address.
func (s *Server) proxy(x *exchange) {
	request, boots := s.bootRequest(x)
	if !boots {
		return
	}
	if request.Stage == Lease {
		s.config.Handler(request, nil)
		return
	}
	if x.socket.links.isLocal(request.Server) {
		x.local = request.Server
	}
	s.config.Handler(request, func(boot Boot) error {
		if !request.Server.IsValid() {
			return x.errNoAddress()
		}
		reply, err := newProxyReply(x.packet, request, boot)
		if err != nil {
			return err
		}
		if request.Stage == BootServer && request.Address.IsValid() {
			return x.send(reply.ToBytes(), x.source)
		}
		return x.send(reply.ToBytes(), x.destination(netip.Addr{}))
	})
}
