package listen

import (
	"math"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

func bindToDevice(fd int, device string) error {
	if device == "" {
		return nil
	}
	return unix.BindToDevice(fd, device)
}

// dropWhenStalled leaves the watching to the kernel, so that a download can be one call of sendfile.
func dropWhenStalled(fd int, stall time.Duration) error {
	return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(stall.Milliseconds()))
}

// Silence is how long no data has gone to the peer of conn, or 0 if that cannot be told. With backlog, some waits to.
func Silence(conn net.Conn) (silence time.Duration, backlog bool) {
	if tcp := tcpOf(conn); tcp != nil {
		raw, _ := tcp.SyscallConn()        // it fails only for nil
		_ = raw.Control(func(fd uintptr) { // and this only once that is closed
			if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
				silence, backlog = time.Duration(info.Last_data_sent)*time.Millisecond, info.Unacked > 0 || info.Notsent_bytes > 0
			}
		})
	}
	return silence, backlog
}

// Descriptors is how many files and sockets this process may have open.
func Descriptors() int {
	limit := unix.Rlimit{Cur: 1024}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // the usual least will do
	return int(min(limit.Cur, math.MaxInt32))
}
