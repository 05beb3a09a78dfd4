package tftp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/netip"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
)

var loader = func() []byte {
	data := make([]byte, 20_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}()

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

type testServer struct {
	*Server
	ended chan Transfer
	stop  func()
}

// inBothModes runs test against a server with a port for each transfer, and against one with a single port.
func inBothModes(t *testing.T, test func(*testing.T, testServer)) {
	t.Parallel()
	for _, single := range []bool{false, true} {
		t.Run(fmt.Sprint("single port ", single), func(t *testing.T) {
			t.Parallel()
			test(t, serve(t, Config{SinglePort: single, MaxBlockSize: 1468}))
		})
	}
}

func serve(t *testing.T, config Config) testServer {
	s := testServer{ended: make(chan Transfer, 4096)}
	config.Address, config.Done = "127.0.0.1:0", func(transfer Transfer) { s.ended <- transfer }
	config.Open = func(request Request) (io.ReadSeekCloser, error) {
		switch request.Name {
		case "a/loader":
			return memoryFile{bytes.NewReader(loader)}, nil
		case "whole-blocks":
			return memoryFile{bytes.NewReader(loader[:1024])}, nil
		case "long": // more blocks than their numbers count
			return memoryFile{bytes.NewReader(bytes.Repeat(loader, 1700))}, nil
		case "locked":
			return nil, errors.New("/secret/path: permission denied")
		}
		return nil, fs.ErrNotExist
	}
	var err error
	s.Server, err = Listen(t.Context(), config)
	Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- s.Run(ctx) }()
	s.stop = sync.OnceFunc(func() { cancel(); Must(t, <-stopped) })
	t.Cleanup(s.stop)
	return s
}

// peer is a client that sends exactly the packets that a test tells it to.
type peer struct {
	t        *testing.T
	conn     *net.UDPConn
	server   net.Addr
	transfer net.Addr // where the last reply came from
}

func (s testServer) newPeer(t *testing.T) *peer {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	Must(t, err)
	t.Cleanup(func() { conn.Close() })
	return &peer{t: t, conn: conn, server: s.Addr()}
}

func (p *peer) send(to net.Addr, packet string) { _, _ = p.conn.WriteTo([]byte(packet), to) }

func (p *peer) ask(name string, options ...string) {
	p.send(p.server, "\x00\x01"+strings.Join(append([]string{name, "octet"}, options...), "\x00")+"\x00")
}

func (p *peer) ack(block uint16) {
	p.send(p.transfer, string([]byte{0, opAck, byte(block >> 8), byte(block)}))
}

// receiveWithin returns the next packet, or nil.
func (p *peer) receiveWithin(limit time.Duration) []byte {
	buffer := make([]byte, 2000)
	_ = p.conn.SetReadDeadline(time.Now().Add(limit))
	n, from, err := p.conn.ReadFrom(buffer)
	if err != nil {
		return nil
	}
	p.transfer = from
	return buffer[:n]
}

func (p *peer) receive() []byte { return p.receiveWithin(20 * time.Second) }

// download acknowledges each packet acks times, and returns the file and how many packets brought it.
func (p *peer) download(blockSize, acks int) (file []byte, packets int) {
	for next := uint16(1); ; {
		packet := p.receive()
		if packets++; opcode(packet) == 0 || opcode(packet) == opError {
			p.t.Errorf("the download ended with %q", packet)
			return nil, 0
		}
		if opcode(packet) != opData {
			p.ack(0)
			continue
		}
		for range acks {
			p.ack(number(packet))
		}
		if number(packet) == next {
			if file, next = append(file, packet[headerSize:]...), next+1; len(packet) < headerSize+blockSize {
				return file, packets
			}
		}
	}
}

func (p *peer) mustDownload(blockSize int) {
	file, _ := p.download(blockSize, 1)
	Equal(p.t, "the file is whole", bytes.Equal(file, loader), true)
}

func TestASizeProbeIsNoFailure(t *testing.T) {
	inBothModes(t, func(t *testing.T, s testServer) {
		for _, abort := range []string{"\x00\x05\x00\x08User aborted\x00", "\x00\x05\x00\x00TFTP Aborted\x00"} {
			probe := s.newPeer(t)
			probe.ask("a/loader", "tsize", "0", "blksize", "1468")
			Contains(t, string(probe.receive()), "tsize\x0020000\x00")
			probe.send(probe.transfer, abort)
			Equal(t, "what follows the abort", string(probe.receiveWithin(longestRetransmit*3/2)), "")
		}
		p := s.newPeer(t)
		p.ask("a/loader", "tsize", "0")
		p.receive()
		p.send(p.transfer, "\x00\x05\x00\x08\x00")
		p.ask("a/loader", "blksize", "1468") // at once, from the same port
		p.mustDownload(1468)
		transfer := <-s.ended
		Equal(t, "the transfer", fmt.Sprint(transfer.Name, transfer.Bytes, transfer.Err), "a/loader20000 <nil>")
		s.stop()
		Equal(t, "further transfers", len(s.ended), 0)
	})
}

func TestBlockSizes(t *testing.T) {
	for _, c := range []struct {
		ceiling int
		asked   string
		want    int
	}{{1468, "1432", 1432}, {1468, "65000", 1468}, {1024, "1468", 1024}, {512, "1468", 512}, {1468, strings.Repeat("0", 470) + "600", 600}} {
		p := serve(t, Config{MaxBlockSize: c.ceiling}).newPeer(t)
		p.ask("a/loader", "BlkSize", c.asked, "windowsize", "8")
		Equal(t, "the OACK", string(p.receive()), fmt.Sprintf("\x00\x06blksize\x00%d\x00", c.want))
		p.ack(0)
		p.mustDownload(c.want)
	}
}

func TestASinglePortCarriesTheWholeTransfer(t *testing.T) {
	inBothModes(t, func(t *testing.T, s testServer) {
		p := s.newPeer(t)
		p.ask("a/loader")
		p.mustDownload(512)
		Equal(t, "replies come from the server's port", p.transfer.String() == s.Addr().String(), s.config.SinglePort)
	})
}

func TestRepeatedPacketsCauseNoResend(t *testing.T) {
	inBothModes(t, func(t *testing.T, s testServer) {
		p := s.newPeer(t)
		p.ask("a/loader")
		p.ask("a/loader")
		file, packets := p.download(512, 3)
		Equal(t, "the file is whole", bytes.Equal(file, loader), true)
		const blocks, timeOuts = 40, 3 // a starved machine may miss a deadline
		Equal(t, fmt.Sprint(packets, " packets are about one for each block"), packets <= blocks+timeOuts, true)
	})
}

func TestALostBlockIsSentAgain(t *testing.T) {
	inBothModes(t, func(t *testing.T, s testServer) {
		p := s.newPeer(t)
		p.ask("whole-blocks")
		p.receive()
		file, _ := p.download(512, 1)
		Equal(t, "a file that ends with an empty block", bytes.Equal(file, loader[:1024]), true)
	})
}

func TestBlockNumbersRollOver(t *testing.T) {
	t.Parallel()
	p := serve(t, Config{}).newPeer(t)
	p.ask("long")
	file, _ := p.download(512, 1)
	Equal(t, "the file is whole", bytes.Equal(file, bytes.Repeat(loader, 1700)), true)
}

func TestNamesAsFirmwareSendsThem(t *testing.T) {
	s := serve(t, Config{})
	for _, name := range []string{"a/loader\xff", "/a//loader", `\a\loader`, "./a/loader"} {
		p := s.newPeer(t)
		p.ask(name)
		p.mustDownload(512)
	}
}

func TestRefusals(t *testing.T) {
	inBothModes(t, func(t *testing.T, s testServer) {
		for request, want := range map[string]string{
			"\x00\x01autoexec.ipxe\x00octet\x00":      "\x01file not found",
			"\x00\x01../a/loader\x00octet\x00":        "\x01file not found",
			"\x00\x01a/..\\a/loader\x00octet\x00":     "\x01file not found",
			"\x00\x01locked\x00octet\x00":             "\x02access denied",
			"\x00\x02a/loader\x00octet\x00":           "\x02this server is read-only",
			"\x00\x01a/loader\x00mail\x00":            "\x04unknown transfer mode",
			"\x00\x01" + strings.Repeat("a\x00", 900): "\x04malformed request",
		} {
			p := s.newPeer(t)
			p.send(p.server, request)
			Equal(t, fmt.Sprintf("%.30q", request), string(p.receive()), "\x00\x05\x00"+want+"\x00")
		}
	})
}

func TestNoPacketStopsTheServer(t *testing.T) {
	inBothModes(t, func(t *testing.T, s testServer) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 100 {
			p := s.newPeer(t)
			p.ask("a/loader", "blksize", "1468")
			p.receive()
			for range 5 {
				junk := "\x00" + string(rune(random.IntN(8))) + string(loader[:random.IntN(1500)])
				p.send(p.transfer, junk[:random.IntN(len(junk)+1)])
			}
		}
		p := s.newPeer(t)
		p.ask("a/loader")
		p.mustDownload(512)
	})
}

func TestARackLoadsAtOnce(t *testing.T) {
	inBothModes(t, func(t *testing.T, s testServer) {
		var rack sync.WaitGroup
		var peers []*peer
		for range 300 {
			p := s.newPeer(t)
			p.ask("a/loader", "blksize", "1468")
			Equal(t, "an OACK, with all earlier transfers still open", opcode(p.receive()), 6)
			peers = append(peers, p)
		}
		for _, p := range peers {
			rack.Go(func() { p.ack(0); p.mustDownload(1468) })
		}
		rack.Wait()
	})
}

func (s testServer) limitTo(transfers int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.admission.limit = transfers
}

func TestAFullServerStartsARequestOnceThereIsRoom(t *testing.T) {
	inBothModes(t, func(t *testing.T, s testServer) {
		s.limitTo(1)
		first, second := s.newPeer(t), s.newPeer(t)
		first.ask("a/loader")
		first.receive()
		second.ask("a/loader")
		Equal(t, "the reply past the cap", string(second.receiveWithin(300*time.Millisecond)), "")
		first.send(first.transfer, "\x00\x05\x00\x00stop\x00")
		Equal(t, "the reply once the first has ended", opcode(second.receive()), opData)
		s.stop()
		Equal(t, "transfers after the stop", s.admission.active, 0)
	})
}

func TestTheLinesTakeTurnsAndTheFavouredHaveRoomOfTheirOwn(t *testing.T) {
	a, now := newAdmission(), time.Now()
	a.limit = 8
	join := func(favoured bool, asked time.Time, ports ...uint16) {
		for _, port := range ports {
			a.join(ticket{client: netip.AddrPortFrom(netip.IPv4Unspecified(), port), favoured: favoured, asked: asked})
		}
	}
	started := func() string {
		var ports []uint16
		for next := a.next(now); next != nil; next = a.next(now) {
			ports = append(ports, next.client.Port())
		}
		return fmt.Sprint(ports)
	}
	join(false, now, 1, 2, 3, 4, 5, 6, 7, 8, 8)
	Equal(t, "the ordinary", started(), "[1 2 3 4 5 6 7]")
	join(false, now.Add(-wantedFor), 9, 10)
	join(false, now, 10)
	join(true, now, 21, 22, 23)
	Equal(t, "the favoured", started(), "[21]")
	a.count(new(ticket), -7)
	Equal(t, "in turn, without the one that no longer asks", started(), "[8 22 23 10]")
	for port := range uint16(2 * maxWaiting) {
		join(false, now, port)
	}
	Equal(t, "a full line", len(a.waiting), maxWaiting)
}

func TestABrokenTransferIsReported(t *testing.T) {
	inBothModes(t, func(t *testing.T, s testServer) {
		deaf, smallMTU, impatient := s.newPeer(t), s.newPeer(t), s.newPeer(t)
		deaf.ask("a/loader")
		smallMTU.ask("a/loader", "blksize", "1468")
		smallMTU.receive()
		smallMTU.ack(0)
		impatient.ask("a/loader")
		impatient.receive()
		impatient.send(impatient.transfer, "\x00\x05\x00\x03no room\x00")
		Contains(t, fmt.Sprint((<-s.ended).Err, (<-s.ended).Err, (<-s.ended).Err), ErrUnheard.Error(), ErrBlocksLost.Error(), `error 3 "no room"`)
	})
}

func TestAClientThatRejectsTheBlockSizeIsReported(t *testing.T) {
	s := serve(t, Config{})
	p := s.newPeer(t)
	p.ask("a/loader", "blksize", "1468")
	p.receive()
	p.send(p.transfer, "\x00\x05\x00\x08\x00")
	Equal(t, "the error", (<-s.ended).Err, ErrBlocksLost)
}

func TestCurlDownloads(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		Unavailable(t, err)
	}
	inBothModes(t, func(t *testing.T, s testServer) {
		file, err := exec.CommandContext(t.Context(), "curl", "-sS", "--noproxy", "*", "--max-time", "60", "tftp://"+s.Addr().String()+"/a/loader").Output()
		Must(t, err)
		Equal(t, "the file is whole", bytes.Equal(file, loader), true)
	})
}

func FuzzParseRead(f *testing.F) {
	f.Add("a/loader\xff\x00OCTET\x00tsize\x000\x00blksize\x001468\x00")
	f.Fuzz(func(t *testing.T, fields string) {
		if request, err := parseRead([]byte("\x00\x01"+fields), 1468); err == nil {
			Equal(t, "the name stays inside", request.name == "" || fs.ValidPath(request.name), true)
			Equal(t, "the block size is within the ceiling", request.blockSize <= 1468, true)
		}
	})
}
