package listen

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// Datagrams is a UDP socket on which calls block their own thread, and several may be under way at once. Package net
// takes them one at a time, and its poller wakes a thread for each packet that is sent, which costs more than the packet.
type Datagrams struct {
	file   *os.File
	raw    syscall.RawConn
	closed atomic.Bool
}

// TakeOver closes conn, and goes on with its socket.
func TakeOver(conn *net.UDPConn) (*Datagrams, error) {
	defer conn.Close()
	raw, _ := conn.SyscallConn() // it fails only for nil
	var own int
	var dupErr error
	if err := raw.Control(func(fd uintptr) { own, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); err != nil || dupErr != nil {
		return nil, cmp.Or(err, dupErr)
	}
	err := unix.SetNonblock(own, false) // so that os leaves it out of the poller
	d := &Datagrams{file: os.NewFile(uintptr(own), "socket")}
	if d.raw, _ = d.file.SyscallConn(); err != nil {
		d.Close()
	}
	return d, err
}

// call keeps the descriptor from being closed, and so from becoming another file's, meanwhile.
func (d *Datagrams) call(do func(fd int) error) (err error) {
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		if d.raw.Control(func(fd uintptr) { err = do(int(fd)) }) != nil || d.closed.Load() {
			return net.ErrClosed
		}
	}
	return err
}

// ReadMsgUDPAddrPort is that of a net.UDPConn.
func (d *Datagrams) ReadMsgUDPAddrPort(data, control []byte) (n, controlLength, flags int, from netip.AddrPort, err error) {
	var source syscall.Sockaddr
	err = d.call(func(fd int) (err error) {
		n, controlLength, flags, source, err = syscall.Recvmsg(fd, data, control, 0)
		return err
	})
	if source, ok := source.(*syscall.SockaddrInet4); ok {
		from = netip.AddrPortFrom(netip.AddrFrom4(source.Addr), uint16(source.Port))
	}
	return n, controlLength, flags, from, err
}

// WriteMsgUDPAddrPort is that of a net.UDPConn, for IPv4.
func (d *Datagrams) WriteMsgUDPAddrPort(data, control []byte, to netip.AddrPort) (n, controlLength int, err error) {
	err = d.call(func(fd int) (err error) {
		n, err = syscall.SendmsgN(fd, data, control, &syscall.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}, 0)
		return err
	})
	return n, len(control), err
}

// Close ends the calls that wait.
func (d *Datagrams) Close() error {
	d.closed.Store(true)
	_ = d.raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) }) // it says "not connected", and wakes them all the same
	return d.file.Close()
}
