// Package dhcp is a proxy DHCP server: beside the site's own server, it tells PXE clients what to boot,
// and never offers an address.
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
	// Trouble is told why a client got no address. It may be nil, and must not block.
	Trouble func(mac api.MAC, err error)
}

// Server listens on UDP 67 and 4011.
type Server struct {
	config  Config
	sockets []*socket
}

type socket struct {
	conn       *ipv4.PacketConn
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
	s := &Server{config: config}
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
	opened := &socket{conn: ipv4.NewPacketConn(conn), onBootPort: port == bootPort}
	s.sockets = append(s.sockets, opened)
	return opened.conn.SetControlMessage(ipv4.FlagDst|ipv4.FlagInterface, true)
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
		group.Go(func() error {
			buffer := make([]byte, 9000)
			for {
				n, arrival, source, err := each.conn.ReadFrom(buffer)
				if errors.Is(err, net.ErrClosed) {
					return nil
				} else if err != nil {
					return fmt.Errorf("cannot read DHCP: %w", err)
				}
				s.handle(each, buffer[:n], arrival, source.(*net.UDPAddr))
			}
		})
	}
	return group.Wait()
}

func (s *Server) handle(on *socket, data []byte, arrival *ipv4.ControlMessage, source *net.UDPAddr) {
	defer func() {
		if cause := recover(); cause != nil {
			s.config.Log.Error("dropped a DHCP packet that caused a panic", "from", source, "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	packet, err := dhcpv4.FromBytes(data)
	if err != nil {
		s.config.Log.Debug("dropped a malformed DHCP packet", "from", source, "error", err)
		return
	}
	request, isPXE := classify(packet, on.onBootPort, source.AddrPort().Addr())
	link, known := on.links.get(arrival.IfIndex)
	if !isPXE || !known {
		return
	}
	request.Interface = link.Interface
	local := on.links.arrivalAddress(link, unicast(arrival.Dst))
	request.Server = cmp.Or(s.config.Advertise, local)
	if request.Stage == Lease {
		s.config.Handler(request, nil)
		return
	}
	if on.links.isLocal(request.Server) {
		local = request.Server
	}
	s.config.Handler(request, func(boot Boot) error {
		if !request.Server.IsValid() {
			return fmt.Errorf("the interface %s has no IPv4 address to offer; give it one, or pass --advertise", link.Name)
		}
		reply, err := newProxyReply(packet, request, boot)
		if err != nil {
			return err
		}
		to, broadcast := destination(request, source)
		route := &ipv4.ControlMessage{Src: local.AsSlice()}
		if broadcast {
			route.IfIndex = link.Index
		}
		_, err = on.conn.WriteTo(reply.ToBytes(), route, to)
		return err
	})
}
