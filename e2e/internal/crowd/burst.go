//go:build linux

package crowd

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"golang.org/x/sys/unix"

	"github.com/firesteel/firesteel/api"
)

const (
	transactionAt, macAt, optionsAt = 4, 28, 240 // in a DHCP packet
	// So many requests fit in the default buffer of a server's socket.
	window = 96
)

// burst sends DHCP requests as a relay. It looks for replies at intervals, and is not woken by each, so that it takes
// little of the cores which it shares with the server.
type burst struct {
	socket  int
	packets [2][]byte // of BIOS and of UEFI
	sent    uint32
	buffer  [1500]byte
}

func (h *Hall) newBurst() (*burst, error) {
	b := &burst{packets: [2][]byte{Machine(0).discover(rom).ToBytes(), Machine(1).discover(rom).ToBytes()}}
	err := h.Do(func() (err error) {
		b.socket, err = unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	err = cmp.Or(unix.SetsockoptInt(b.socket, unix.SOL_SOCKET, unix.SO_RCVBUF, 4<<20),
		unix.Bind(b.socket, &unix.SockaddrInet4{Addr: relay.As4(), Port: dhcpv4.ServerPort}))
	if err != nil {
		b.close()
	}
	return b, err
}

func (b *burst) close() { unix.Close(b.socket) }

func (b *burst) send(count int, mac func() api.MAC) (err error) {
	to := &unix.SockaddrInet4{Addr: Server.As4(), Port: dhcpv4.ServerPort}
	for ; count > 0 && err == nil; count-- {
		next := mac()
		packet := b.packets[next[5]%2]
		b.sent++
		binary.BigEndian.PutUint32(packet[transactionAt:], b.sent)
		copy(packet[macAt:], next[:])
		err = unix.Sendto(b.socket, packet, 0, to)
	}
	return err
}

// offers waits for some to the MACs that count, and returns how many have come.
func (b *burst) offers(counts func(api.MAC) bool) (offers int, _ error) {
	for started := time.Now(); offers == 0; {
		if time.Since(started) > 30*second {
			return 0, errors.New("a known machine gets no offer")
		}
		_ = unix.Nanosleep(&unix.Timespec{Nsec: 300_000}, nil) // a signal only shortens it
		for {
			n, _, err := unix.Recvfrom(b.socket, b.buffer[:], unix.MSG_DONTWAIT)
			if errors.Is(err, unix.EAGAIN) {
				break
			} else if err != nil {
				return 0, err
			}
			if reply := b.buffer[:n]; n > optionsAt && bytes.Contains(reply[optionsAt:], []byte{53, 1, 2}) && counts(api.MAC(reply[macAt:])) {
				offers++
			}
		}
	}
	return offers, nil
}

// OffersASecond has random machines of a fleet ask by DHCP, 96 at a time. Each must be answered.
func (h *Hall) OffersASecond(machines int, span time.Duration) (float64, error) {
	b, err := h.newBurst()
	if err != nil {
		return 0, err
	}
	defer b.close()
	answered, started := 0, time.Now()
	for asking := true; asking || answered < int(b.sent); asking = time.Since(started) < span {
		if asking {
			err = b.send(window-(int(b.sent)-answered), func() api.MAC { return Machine(rand.IntN(machines)).MAC() })
		}
		offers, offersErr := b.offers(func(api.MAC) bool { return true })
		if answered += offers; err != nil || offersErr != nil {
			return 0, cmp.Or(err, offersErr)
		}
	}
	return float64(answered) / time.Since(started).Seconds(), nil
}

// Strangers has that many random MACs ask by DHCP. Machine 0 asks after each few, and must get its offer.
func (h *Hall) Strangers(seed uint64, count int) error {
	b, err := h.newBurst()
	if err != nil {
		return err
	}
	defer b.close()
	random, known := rand.New(rand.NewPCG(seed, 1)), Machine(0).MAC()
	stranger := func() (mac api.MAC) {
		binary.BigEndian.PutUint32(mac[2:], random.Uint32())
		mac[0], mac[1] = 6, byte(random.Uint32())
		return mac
	}
	for ; count > 0 && err == nil; count -= window {
		if err = cmp.Or(b.send(window, stranger), b.send(1, func() api.MAC { return known })); err == nil {
			_, err = b.offers(func(mac api.MAC) bool { return mac == known })
		}
	}
	return err
}
