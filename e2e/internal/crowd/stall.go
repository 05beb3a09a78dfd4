//go:build linux

package crowd

import (
	"errors"
	"net"
	"net/netip"
	"time"

	"golang.org/x/net/ipv4"
)

// nobody is the nth address that no machine has.
func nobody(n int) netip.Addr { return netip.AddrFrom4([4]byte{100, 67, byte(n >> 8), byte(n)}) }

// StallHTTP opens that many connections. Of each three, one sends nothing, one half a request, and one asks for the
// kernel and reads none of it.
func (h *Hall) StallHTTP(clients int) (end func(), _ error) {
	var open []net.Conn
	end = func() {
		for _, conn := range open {
			conn.Close()
		}
	}
	for n := range clients {
		conn, err := h.connect(nobody(n))
		if err != nil {
			return end, err
		}
		open = append(open, conn)
		// A full server may have hung up already, so no error counts.
		_ = conn.Conn.(*net.TCPConn).SetReadBuffer(4096)
		switch n % 3 {
		case 1:
			_, _ = conn.Write([]byte("GET /ipxe"))
		case 2:
			_ = conn.request(IPXEAgent, "/assets/small")
		}
	}
	return end, nil
}

// StallTFTP has that many clients ask for a loader each second, and answer nothing.
func (h *Hall) StallTFTP(clients int) (end func() error, _ error) {
	port, err := h.ListenUDP(netip.AddrPortFrom(netip.IPv4Unspecified(), 0))
	if err != nil {
		return nil, err
	}
	const batches = 50
	ended, conn := make(chan error, 1), ipv4.NewPacketConn(port)
	go func() {
		for n := 0; ; n++ {
			from := &ipv4.ControlMessage{Src: nobody(n).AsSlice()}
			if _, err := conn.WriteTo(readRequest("snponly.efi"), from, net.UDPAddrFromAddrPort(tftpPort)); err != nil {
				ended <- err
				return
			}
			if n%(clients/batches) == 0 {
				time.Sleep(second / batches)
			}
		}
	}()
	return func() error {
		port.Close()
		if err := <-ended; !errors.Is(err, net.ErrClosed) {
			return err
		}
		return nil
	}, nil
}
