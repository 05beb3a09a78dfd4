//go:build linux

package crowd

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"
)

const second = time.Second

// loader is the program that asks, with how long it waits for each of its tries.
type loader struct {
	userClass         string
	discover, request []time.Duration
}

var (
	// The PXE specification's times.
	rom = loader{"", []time.Duration{4 * second, 8 * second, 16 * second, 32 * second}, []time.Duration{second, 2 * second, 3 * second, 4 * second}}
	// Those in iPXE's config/dhcp.h.
	ipxe = loader{"iPXE", []time.Duration{second, 2 * second, 4 * second, 8 * second}, []time.Duration{second / 4, second / 2, second, 2 * second, 4 * second, 8 * second}}
)

// relayAgent passes the machines' requests on, and each reply to the transaction that waits for it.
type relayAgent struct {
	conn    *net.UDPConn
	waiting sync.Map // of chan *dhcpv4.DHCPv4, by transaction
}

func (h *Hall) openRelayPort() (*net.UDPConn, error) {
	conn, err := h.ListenUDP(netip.AddrPortFrom(relay, dhcpv4.ServerPort))
	if err != nil {
		return nil, err
	}
	return conn, conn.SetReadBuffer(4 << 20)
}

func (r *relayAgent) run() {
	buffer := make([]byte, 1500)
	for {
		n, err := r.conn.Read(buffer)
		if err != nil {
			return
		}
		reply, err := dhcpv4.FromBytes(buffer[:n])
		if err != nil {
			continue
		}
		if waiter, ok := r.waiting.Load(reply.TransactionID); ok {
			select {
			case waiter.(chan *dhcpv4.DHCPv4) <- reply:
			default:
			}
		}
	}
}

// exchange sends packet until a reply of the wanted kind comes.
func (r *relayAgent) exchange(packet *dhcpv4.DHCPv4, wanted dhcpv4.MessageType, waits []time.Duration) (*dhcpv4.DHCPv4, error) {
	replies := make(chan *dhcpv4.DHCPv4, 4)
	r.waiting.Store(packet.TransactionID, replies)
	defer r.waiting.Delete(packet.TransactionID)
	for _, wait := range waits {
		if err := r.send(packet); err != nil {
			return nil, err
		}
		for late := time.After(wait); late != nil; {
			select {
			case reply := <-replies:
				if reply.MessageType() == wanted {
					return reply, nil
				}
			case <-late:
				late = nil
			}
		}
	}
	return nil, fmt.Errorf("no DHCP %s", wanted)
}

func (r *relayAgent) send(packet *dhcpv4.DHCPv4) error {
	_, err := r.conn.WriteToUDPAddrPort(packet.ToBytes(), netip.AddrPortFrom(Server, dhcpv4.ServerPort))
	return err
}

// discover is the machine's first packet, as the relay sends it on.
func (m Machine) discover(by loader) *dhcpv4.DHCPv4 {
	mac, arch := m.MAC(), iana.INTEL_X86PC
	if m.isUEFI() {
		arch = iana.EFI_X86_64
	}
	packet, _ := dhcpv4.NewDiscovery(mac[:], // it fails only without randomness
		dhcpv4.WithGatewayIP(relay.AsSlice()),
		dhcpv4.WithOption(dhcpv4.OptClassIdentifier(fmt.Sprintf("PXEClient:Arch:%05d:UNDI:003016", arch))),
		dhcpv4.WithOption(dhcpv4.OptClientArch(arch)),
		dhcpv4.WithGeneric(dhcpv4.OptionClientMachineIdentifier, append(make([]byte, 11), mac[:]...)))
	if by.userClass != "" {
		packet.UpdateOption(dhcpv4.OptUserClass(by.userClass))
	}
	return packet
}

// configure gets the machine an address, and returns its boot file. Beside a proxy, the site's server answers at once.
func (b *boot) configure(by loader) (file string, err error) {
	packet := b.discover(by)
	reply, err := b.relay.exchange(packet, dhcpv4.MessageTypeOffer, by.discover)
	if err != nil {
		return "", err
	}
	offered, _ := netip.AddrFromSlice(reply.YourIPAddr.To4())
	if b.own = offered; offered.IsUnspecified() {
		b.own = b.address()
	}
	packet.UpdateOption(dhcpv4.OptMessageType(dhcpv4.MessageTypeRequest))
	packet.UpdateOption(dhcpv4.OptRequestedIPAddress(b.own.AsSlice()))
	if !offered.IsUnspecified() {
		packet.UpdateOption(dhcpv4.OptServerIdentifier(reply.ServerIdentifier()))
		reply, err = b.relay.exchange(packet, dhcpv4.MessageTypeAck, by.request)
	} else if err = b.relay.send(packet); err == nil && b.isUEFI() && by.userClass == "" {
		reply, err = b.askBootServer(packet)
	}
	if err != nil {
		return "", err
	}
	return reply.BootFileName, nil
}

// askBootServer comes back to a proxy's port 4011, as UEFI does.
func (b *boot) askBootServer(packet *dhcpv4.DHCPv4) (*dhcpv4.DHCPv4, error) {
	conn, err := b.hall.ListenUDP(netip.AddrPortFrom(b.own, 4011))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	packet.GatewayIPAddr, packet.ClientIPAddr = net.IPv4zero, b.own.AsSlice()
	buffer := make([]byte, 1500)
	for _, wait := range rom.request {
		_, err := conn.WriteToUDPAddrPort(packet.ToBytes(), netip.AddrPortFrom(Server, 4011))
		if err := cmp.Or(err, conn.SetReadDeadline(time.Now().Add(wait))); err != nil {
			return nil, err
		}
		if n, err := conn.Read(buffer); err == nil {
			return dhcpv4.FromBytes(buffer[:n])
		} else if !errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, err
		}
	}
	return nil, errors.New("no answer on port 4011")
}
