//go:build linux

package lab

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"golang.org/x/sys/unix"

	"github.com/firesteel/firesteel/api"
)

// The network of a storm, which is large enough for any. Its ranges start at StormFirst.
const (
	StormSubnet    = "198.18.0.0/15"
	StormFirst     = "198.18.1.0"
	StormInterface = "storm0"
	stormServer    = "198.18.0.10"
	stormRelay     = "198.18.0.1"
)

// NewStormHost adds a host for perfdhcp, on a cable of its own to the server's StormInterface.
func (l *Lab) NewStormHost() (*Host, error) {
	host, err := l.NewHost()
	if err != nil {
		return nil, err
	}
	return host, Cable(l.Server, StormInterface, stormServer+"/15", host, "eth0", stormRelay+"/15")
}

// Ack is a DHCPACK that was seen on the wire.
type Ack struct {
	MAC     api.MAC
	Address netip.Addr
	Time    time.Time
}

// Storm is perfdhcp, which plays a relay with many clients, and a record of the ACKs that reach it.
type Storm struct {
	*Process

	tap     *net.IPConn
	mu      sync.Mutex
	acks    []Ack
	clients map[api.MAC]bool
}

// StartStorm starts rate four-way exchanges a second on a storm host, for each of the clients in turn and then again.
func StartStorm(host *Host, clients, rate int) (*Storm, error) {
	command, err := ISC("usr/sbin/perfdhcp", "-4", "-g", "single", "-l", "eth0", "-R", fmt.Sprint(clients), "-r", fmt.Sprint(rate), "-d", "10", stormServer)
	if err != nil {
		return nil, err
	}
	s := &Storm{clients: map[api.MAC]bool{}}
	if err := host.Do(s.openTap); err != nil {
		return nil, err
	}
	if s.Process, err = host.Start(command); err != nil {
		return nil, errors.Join(err, s.tap.Close())
	}
	go s.record()
	return s, nil
}

// openTap gets a copy of each UDP packet that arrives, with room for a whole storm of them.
func (s *Storm) openTap() (err error) {
	if s.tap, err = net.ListenIP("ip4:udp", nil); err != nil {
		return err
	}
	raw, _ := s.tap.SyscallConn() // it is open
	return errors.Join(raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 256<<20) }), err)
}

func (s *Storm) record() {
	const udpHeader = 8
	buffer := make([]byte, 2000)
	for {
		n, _, err := s.tap.ReadFromIP(buffer)
		if err != nil {
			return
		}
		if reply, err := dhcpv4.FromBytes(buffer[udpHeader:n]); err == nil && reply.MessageType() == dhcpv4.MessageTypeAck {
			ack := Ack{api.MAC(reply.ClientHWAddr), netip.AddrFrom4([4]byte(reply.YourIPAddr.To4())), time.Now()}
			s.mu.Lock()
			s.acks, s.clients[ack.MAC] = append(s.acks, ack), true
			s.mu.Unlock()
		}
	}
}

// Acks returns those seen so far, in order.
func (s *Storm) Acks() []Ack {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.acks)
}

// Served is how many clients have had an ACK.
func (s *Storm) Served() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.clients)
}

// WaitForServed waits until that many clients have had an ACK.
func (s *Storm) WaitForServed(clients int, limit time.Duration) error {
	for deadline := time.Now().Add(limit); s.Served() < clients; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%d of %d clients had an ACK after %s; perfdhcp printed:\n%s", s.Served(), clients, limit, s.Output())
		}
	}
	return nil
}

// Close ends perfdhcp and the record.
func (s *Storm) Close() {
	_ = s.Stop() // by a signal
	s.tap.Close()
}
