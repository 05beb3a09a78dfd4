package doctor

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/firesteel/firesteel/internal/listen"
)

const probeRounds = 3

// run asks on link, and listens for the time given. It binds no port of DHCP's, so it disturbs no server or client.
func (p *probe) run(ctx context.Context, link *net.Interface, wait time.Duration) error {
	tap, send, err := p.openTap(link)
	if err != nil {
		return err
	}
	defer tap.Close()
	defer context.AfterFunc(ctx, func() { tap.Close() })()
	// What a packet socket sends never reaches this host's own UDP sockets, so a server here gets a copy by UDP.
	local, err := listen.UDP(ctx, ":0", link.Name, "--probe-time 0")
	if err != nil {
		return err
	}
	defer local.Close()
	buffer := make([]byte, 9000)
	for range probeRounds {
		for _, discover := range p.discovers {
			if err := send(fromNowhere(discover)); err != nil {
				return err
			}
			_, _ = local.WriteToUDP(discover, &net.UDPAddr{IP: net.IPv4bcast, Port: serverPort}) // a firewall may refuse this one
		}
		for err = tap.SetReadDeadline(time.Now().Add(wait / probeRounds)); err == nil; {
			var n int
			n, err = tap.Read(buffer)
			p.hear(buffer[:n])
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
	return nil
}

// toClients passes IPv4 packets for UDP port 68, so that a busy link cannot crowd the offers out.
var toClients = []unix.SockFilter{
	{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: 9},
	{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: protocolUDP, Jf: 4},
	{Code: unix.BPF_LDX | unix.BPF_B | unix.BPF_MSH},
	{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_IND, K: 2},
	{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: peerPort, Jf: 1},
	{Code: unix.BPF_RET | unix.BPF_K, K: 0xffff},
	{Code: unix.BPF_RET | unix.BPF_K},
}

func networkOrder(value uint16) uint16 {
	return binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, value))
}

// openTap listens for every protocol, since only then does it also hear what this host sends.
func (p *probe) openTap(link *net.Interface) (tap *os.File, send func(packet []byte) error, err error) {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	err = unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(toClients)), Filter: &toClients[0]})
	if err == nil {
		err = unix.Bind(fd, &unix.SockaddrLinklayer{Ifindex: link.Index, Protocol: networkOrder(unix.ETH_P_ALL)})
	}
	if err != nil {
		unix.Close(fd)
		return nil, nil, err
	}
	// Only a server that ignores the broadcast flag needs this.
	member := &unix.PacketMreq{Ifindex: int32(link.Index), Type: unix.PACKET_MR_UNICAST, Alen: uint16(len(p.mac))}
	copy(member.Address[:], p.mac[:])
	_ = unix.SetsockoptPacketMreq(fd, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, member)

	tap = os.NewFile(uintptr(fd), link.Name)
	conn, err := tap.SyscallConn()
	everyone := &unix.SockaddrLinklayer{Ifindex: link.Index, Protocol: networkOrder(unix.ETH_P_IP), Halen: 6, Addr: [8]byte{255, 255, 255, 255, 255, 255}}
	return tap, func(packet []byte) (sendErr error) {
		err := conn.Control(func(fd uintptr) { sendErr = unix.Sendto(int(fd), packet, 0, everyone) })
		return errors.Join(err, sendErr)
	}, err
}
