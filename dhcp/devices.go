package dhcp

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/net/ipv4"

	"github.com/firesteel/firesteel/internal/listen"
	"github.com/firesteel/firesteel/internal/suggest"
	"github.com/firesteel/firesteel/internal/wait"
)

// device is the ports on one named interface or, without a name, on all.
type device struct {
	name    string
	index   int // that the sockets are bound to
	sockets []*socket
	trouble atomic.Pointer[error] // why it has no sockets
}

func (d *device) open(ctx context.Context) error {
	for _, port := range []int{serverPort, bootPort} {
		conn, err := openPort(ctx, d.name, port)
		if err != nil {
			d.close()
			return err
		}
		write := func(data []byte, route *ipv4.ControlMessage, to net.Addr) (int, error) {
			n, _, err := conn.WriteMsgUDPAddrPort(data, route.Marshal(), to.(*net.UDPAddr).AddrPort())
			return n, err
		}
		d.sockets = append(d.sockets, &socket{conn: conn, write: write, onBootPort: port == bootPort})
	}
	return nil
}

func openPort(ctx context.Context, device string, port int) (*listen.Datagrams, error) {
	conn, err := listen.UDP(ctx, ":"+strconv.Itoa(port), device,
		"--dhcp off and have the site's DHCP server point here, or --interface for a network where the port is free")
	if err != nil {
		return nil, err
	}
	// Replies to one host that answers no ARP can fill the default buffer, and all others would wait behind them.
	_ = conn.SetWriteBuffer(4 << 20)
	if err := ipv4.NewPacketConn(conn).SetControlMessage(packetInfo, true); err != nil {
		conn.Close()
		return nil, err
	}
	return listen.TakeOver(conn)
}

func (d *device) close() {
	for _, each := range d.sockets {
		each.conn.Close()
	}
	d.sockets = nil
}

// attach brings the sockets in line with the host's interfaces, and reports whether it has opened any. One that was
// made anew, as a bond or a VLAN is, has another index, and the old sockets would hear nothing.
func (d *device) attach(ctx context.Context, interfaces []net.Interface) (opened bool, err error) {
	index, names := 0, []string(nil)
	for _, each := range interfaces {
		if names = append(names, each.Name); each.Name == d.name {
			index = each.Index
		}
	}
	if d.sockets != nil && index == d.index {
		return false, nil
	}
	if d.close(); index == 0 && d.name != "" {
		d.trouble.Store(new(errors.New(suggest.Unknown("interface", d.name, names))))
		return false, nil
	}
	if err := d.open(ctx); err != nil {
		d.trouble.Store(&err)
		return false, err
	}
	d.index = index
	d.trouble.Store(nil)
	return true, nil
}

// Err says why the server does not listen on one of its interfaces now, or is nil.
func (s *Server) Err() error {
	for _, d := range s.devices {
		if err := d.trouble.Load(); err != nil {
			return *err
		}
	}
	return nil
}

// followDevices has serve run each socket, now and as interfaces come, until ctx ends.
func (s *Server) followDevices(ctx context.Context, serve func([]*socket)) {
	for _, d := range s.devices {
		serve(d.sockets)
	}
	if len(s.config.Interfaces) == 0 {
		<-ctx.Done()
	}
	for wait.For(ctx, time.Second) {
		interfaces, err := net.Interfaces()
		if err != nil {
			continue
		}
		for _, d := range s.devices {
			if opened, _ := d.attach(ctx, interfaces); opened { // Err has the error
				serve(d.sockets)
			}
		}
	}
}
