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
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"golang.org/x/net/ipv4"
	"golang.org/x/sync/errgroup"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/listen"
)

// Handler decides on one request, and calls offer to have the client boot. It must not block, and is called concurrently.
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

	// With Leases, the server gives addresses in Networks, and is silent elsewhere. Without, it is a proxy everywhere.
	Leases   Leases
	Networks []Network
	Machines func() Machines // needed with Leases
	// SharedLeases is set where another server may take them over. A client then gets nothing that was not stored just now.
	SharedLeases bool
	// Trouble is told why a client got no address. It may be nil, and must not block.
	Trouble func(mac api.MAC, err error)
}

// Server listens on UDP 67 and 4011.
type Server struct {
	config  Config
	devices []*device
	served  atomic.Pointer[[]*served]
	adding  sync.Mutex
	leasing sync.RWMutex // is held for reading while a pool is in use
}

const packetInfo = ipv4.FlagDst | ipv4.FlagInterface

type socket struct {
	conn       *listen.Datagrams
	write      func(data []byte, route *ipv4.ControlMessage, to net.Addr) (int, error)
	onBootPort bool
	links      links
}

// Listen opens the server's ports. With named interfaces it binds to those alone, so that another DHCP
// server can have the rest. One that is missing is served once it is there; see Err.
func Listen(ctx context.Context, config Config) (*Server, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("cannot list the network interfaces: %w", err)
	}
	names := slices.Compact(slices.Sorted(slices.Values(config.Interfaces)))
	if len(names) == 0 {
		names = []string{""}
	}
	s := newServer(config)
	for _, name := range names {
		d := &device{name: name}
		if _, err := d.attach(ctx, interfaces); err != nil {
			s.Close()
			return nil, err
		}
		s.devices = append(s.devices, d)
	}
	return s, nil
}

func newServer(config Config) *Server {
	s := &Server{config: config}
	s.served.Store(new([]*served))
	s.AddNetworks(config.Networks...)
	return s
}

// Close closes the ports of a server that is not running.
func (s *Server) Close() {
	for _, d := range s.devices {
		d.close()
	}
}

// Run serves until ctx ends, and then closes the server.
func (s *Server) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	s.followDevices(ctx, func(sockets []*socket) {
		for _, each := range sockets {
			for range s.readers() {
				own := socket{conn: each.conn, write: each.write, onBootPort: each.onBootPort}
				group.Go(func() error { return s.receive(&own) })
			}
		}
	})
	s.Close()
	return group.Wait()
}

// readers is how many take packets from one socket. A lease's packets must be handled in their order.
func (s *Server) readers() int {
	if s.config.Leases != nil {
		return 1
	}
	return min(runtime.GOMAXPROCS(0), 4)
}

func (s *Server) receive(on *socket) error {
	data, control := make([]byte, 9000), ipv4.NewControlMessage(packetInfo)
	for {
		n, controlLength, _, source, err := on.conn.ReadMsgUDPAddrPort(data, control)
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot read DHCP: %w", err)
		}
		var arrival ipv4.ControlMessage
		if arrival.Parse(control[:controlLength]) == nil {
			s.handle(on, data[:n], &arrival, net.UDPAddrFromAddrPort(source))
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
	case s.config.Leases == nil:
		s.proxy(x)
	case !on.onBootPort:
		s.leasing.RLock()
		defer s.leasing.RUnlock()
		if len(s.networks()) > 0 || !s.config.SharedLeases {
			s.lease(x)
		}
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
