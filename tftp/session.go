package tftp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	pintftp "github.com/pin/tftp/v3"
)

// A packet is sent again after a few of the client's round trips, and then more slowly, but at least once a second:
// with 5% loss, longer waits leave transfers stalled until the firmware gives up.
const (
	shortestRetransmit = 200 * time.Millisecond
	longestRetransmit  = time.Second
	giveUpAfter        = 9 * time.Second
)

var (
	// errProbe ends a transfer that the client wanted only the size of. UEFI and Intel's ROMs ask so first.
	errProbe = errors.New("size probe")
	// errEnded is not a net.Error, after which the library would try again.
	errEnded = errors.New("the transfer has ended")
)

// session is one transfer. pin/tftp negotiates and makes the packets. The session is the socket that it
// sees, which delivers each packet and hands back only the ACK for it. Left to itself, the library has no
// cap on transfers, answers an ERROR with an ERROR, and panics on a packet that is oversized or comes just
// as it gives up.
type session struct {
	channel channel
	client  *net.UDPAddr
	request readRequest
	// finishing is set once the client may have all that it wanted.
	finishing atomic.Bool

	incoming chan []byte // for the library: the request, and then each ACK
	buffer   [maxRequestSize]byte
	acks     int
	wait     time.Duration // for the first ACK of a packet
	ended    error         // why the client or the network ended the transfer
}

// shared is nil unless s, which may be nil, runs on the server's own port.
func (s *session) shared() (port *sharedPort) {
	if s != nil {
		port, _ = s.channel.(*sharedPort)
	}
	return port
}

// send transfers content, and returns how many bytes it sent.
func (s *session) send(content io.ReadSeeker) (int64, error) {
	size, err := content.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = content.Seek(0, io.SeekStart)
	}
	if err != nil {
		return 0, err
	}
	var sent int64
	var library *pintftp.Server
	library = pintftp.NewServer(func(_ string, transfer io.ReaderFrom) error {
		transfer.(pintftp.OutgoingTransfer).SetSize(size)
		sent, err = transfer.ReadFrom(bufio.NewReaderSize(content, 8<<10))
		library.Shutdown()
		close(s.incoming)
		return nil
	}, nil)
	library.SetBlockSize(max(s.request.blockSize, plainBlockSize+1)) // it ignores 512
	library.SetBlockSizeNegotiation(false)
	library.EnableSinglePort()
	library.SetTimeout(24 * time.Hour) // the session keeps the time
	s.incoming = make(chan []byte, 1)
	s.incoming <- s.request.encode()
	if serveErr := library.Serve(s); serveErr != nil {
		return 0, serveErr
	}
	if s.ended != nil {
		return sent, s.ended
	}
	return sent, err
}

// ReadFrom gives the library its next packet.
func (s *session) ReadFrom(packet []byte) (int, net.Addr, error) {
	next, open := <-s.incoming
	if !open {
		return 0, nil, net.ErrClosed
	}
	return copy(packet, next), s.client, nil
}

// WriteTo returns once the client has acknowledged packet, or the transfer has ended.
func (s *session) WriteTo(packet []byte, _ net.Addr) (int, error) {
	if s.ended != nil {
		return 0, errEnded
	}
	if opcode(packet) == opError { // the file could not be read, and the library's text may name its path
		return s.channel.Write(errorPacket(0, "cannot read the file"))
	}
	if s.ended = s.deliver(packet); s.ended != nil {
		s.finishing.Store(true)
		return 0, errEnded
	}
	s.incoming <- ackFor(packet)
	return len(packet), nil
}

// ackFor returns the ACK of a DATA or an OACK packet.
func ackFor(packet []byte) []byte {
	if opcode(packet) != opData {
		return []byte{0, opAck, 0, 0}
	}
	return []byte{0, opAck, packet[2], packet[3]}
}

func (s *session) deliver(packet []byte) error {
	final := opcode(packet) == opData && len(packet) < headerSize+max(s.request.blockSize, plainBlockSize)
	s.finishing.Store(final)
	err := s.repeat(packet)
	silent := errors.Is(err, os.ErrDeadlineExceeded)
	switch {
	case final && s.acks > 1 && (silent || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, net.ErrClosed)):
		return nil // nobody repeats a lost final ACK, and the client has moved on
	case !silent:
		return err
	case s.acks == 0:
		return ErrUnheard
	case s.acks == 1 && s.request.blockSize > plainBlockSize:
		return ErrBlocksLost
	}
	return errors.New("the client stopped answering")
}

// repeat sends packet until that is acknowledged.
func (s *session) repeat(packet []byte) error {
	first := time.Now()
	for sent, wait := first, s.wait; ; wait = min(2*wait, longestRetransmit) {
		_, err := s.channel.Write(packet)
		if err == nil {
			err = s.awaitAck(packet, sent.Add(wait))
		}
		if sent = time.Now(); err == nil {
			s.acknowledged(sent.Sub(first))
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || sent.Sub(first) >= giveUpAfter {
			return err
		}
	}
}

// acknowledged suits the wait to the client. After a repeat, took may be a lost packet's time or a slow client's.
func (s *session) acknowledged(took time.Duration) {
	const roundTrips = 4
	wait := max(roundTrips*took, s.wait/2)
	if took >= s.wait {
		wait = s.wait * 3 / 2
	}
	s.wait = min(max(wait, shortestRetransmit), longestRetransmit)
	s.acks++
}

// awaitAck passes over all else. A repeated ACK, above all, must not make us send a block again.
func (s *session) awaitAck(sent []byte, until time.Time) error {
	if err := s.channel.SetReadDeadline(until); err != nil {
		return err
	}
	for {
		n, err := s.channel.Read(s.buffer[:])
		switch packet := s.buffer[:n]; {
		case err != nil:
			return err
		case opcode(packet) == opAck && number(packet) == number(ackFor(sent)):
			return nil
		case opcode(packet) != opError:
		case opcode(sent) == opData:
			return fmt.Errorf("the client gave up, with error %d %.60q", number(packet), strings.TrimRight(string(packet[headerSize:]), "\x00"))
		case s.request.wantsSize:
			return errProbe
		default:
			return ErrBlocksLost
		}
	}
}

// The rest of net.PacketConn: the session decides when reading ends.

func (s *session) LocalAddr() net.Addr              { return &net.UDPAddr{IP: net.IPv4zero} }
func (s *session) Close() error                     { return nil }
func (s *session) SetDeadline(time.Time) error      { return nil }
func (s *session) SetReadDeadline(time.Time) error  { return nil }
func (s *session) SetWriteDeadline(time.Time) error { return nil }
