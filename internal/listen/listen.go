// Package listen opens the daemon's sockets, and says what to do when it cannot.
package listen

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"
)

// The default buffer drops packets when a rack starts at once. The kernel caps this at net.core.rmem_max.
const udpBuffer = 4 << 20

// UDP binds an IPv4 address for itself alone, and on device alone unless that is empty.
// Its error names flag as the way round.
func UDP(ctx context.Context, address, device, flag string) (*net.UDPConn, error) {
	config := net.ListenConfig{Control: control(func(fd int) error { return bindToDevice(fd, device) })}
	conn, err := config.ListenPacket(ctx, "udp4", address)
	if err != nil {
		if device != "" {
			address += " on " + device
		}
		return nil, explain("UDP", address, flag, err)
	}
	udp := conn.(*net.UDPConn)
	_ = udp.SetReadBuffer(udpBuffer) // the default works too
	return udp, nil
}

// TCP listens on address. A connection is dropped once its peer has taken no data for the time stall,
// however long a download takes as a whole.
func TCP(ctx context.Context, address string, stall time.Duration, flag string) (net.Listener, error) {
	config := net.ListenConfig{Control: control(func(fd int) error { return dropWhenStalled(fd, stall) })}
	config.SetMultipathTCP(false) // which older kernels cannot combine with that option
	listener, err := config.Listen(ctx, "tcp", address)
	if err != nil {
		return nil, explain("TCP", address, flag, err)
	}
	return listener, nil
}

// Abort ends a connection at once, and has the kernel drop what it has yet to send.
func Abort(conn net.Conn) {
	if tcp := tcpOf(conn); tcp != nil {
		_ = tcp.SetLinger(0) // if it is closed already, so much the better
		conn = tcp
	}
	conn.Close()
}

// tcpOf is nil for a connection of another kind.
func tcpOf(conn net.Conn) *net.TCPConn {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	tcp, _ := conn.(*net.TCPConn)
	return tcp
}

func control(set func(fd int) error) func(string, string, syscall.RawConn) error {
	return func(_, _ string, conn syscall.RawConn) error {
		var setErr error
		return errors.Join(conn.Control(func(fd uintptr) { setErr = set(int(fd)) }), setErr)
	}
}

func explain(protocol, address, flag string, err error) error {
	place := protocol + " " + strings.TrimPrefix(address, ":")
	switch errno, _ := errors.AsType[syscall.Errno](err); errno {
	case syscall.EACCES, syscall.EPERM:
		return fmt.Errorf("cannot listen on %s: permission denied; run as root, grant CAP_NET_BIND_SERVICE, or pass %s", place, flag)
	case syscall.EADDRINUSE:
		return fmt.Errorf("cannot listen on %s: %w; stop the program that has it (`ss -tulpn` names it), or pass %s", place, errno, flag)
	case syscall.EADDRNOTAVAIL:
		return fmt.Errorf("cannot listen on %s: this host has no such address; pass %s", place, flag)
	default:
		return fmt.Errorf("cannot listen on %s: %w", place, err)
	}
}
