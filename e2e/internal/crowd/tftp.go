//go:build linux

package crowd

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"
)

// EDK II's patience, and the block size that it asks for.
const (
	tftpWait  = 4 * second
	tftpTries = 6
	blockSize = 1468
)

const (
	opData, opAck, opError, opOptions = 3, 4, 5, 6
)

var tftpPort = netip.AddrPortFrom(Server, 69)

func readRequest(name string) []byte {
	return fmt.Appendf(nil, "\x00\x01%s\x00octet\x00tsize\x000\x00blksize\x00%d\x00", name, blockSize)
}

// transfer is the client's side of one request.
type transfer struct {
	conn   *net.UDPConn
	peer   netip.AddrPort // tftpPort, until the server has answered
	heard  bool
	buffer [blockSize + 4]byte
}

// ask sends packet until the server's answer is the wanted one. For block 0, that is the options.
func (t *transfer) ask(packet []byte, block uint16) (data []byte, err error) {
	for range tftpTries {
		_, err := t.conn.WriteToUDPAddrPort(packet, t.peer)
		for err = cmp.Or(err, t.conn.SetReadDeadline(time.Now().Add(tftpWait))); err == nil; {
			var n int
			var from netip.AddrPort
			n, from, err = t.conn.ReadFromUDPAddrPort(t.buffer[:])
			switch reply := t.buffer[:n]; {
			case n < 4 || (t.heard && from != t.peer):
			case reply[1] == opError:
				return nil, fmt.Errorf("TFTP error %q", reply[4:])
			case (block == 0 && reply[1] == opOptions) || (reply[1] == opData && binary.BigEndian.Uint16(reply[2:]) == block):
				t.peer, t.heard = from, true
				return reply[4:], nil
			case t.heard: // the server repeats itself, so it has missed the ACK
				_, err = t.conn.WriteToUDPAddrPort(packet, t.peer)
			}
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("TFTP timed out at block %d", block)
}

func (h *Hall) openTransfer(from netip.Addr, name string) (*transfer, error) {
	conn, err := h.ListenUDP(netip.AddrPortFrom(from, 0))
	if err != nil {
		return nil, err
	}
	t := &transfer{conn: conn, peer: tftpPort}
	if _, err := t.ask(readRequest(name), 0); err != nil {
		conn.Close()
		return nil, err
	}
	return t, nil
}

// probe asks for a file only to learn its size, as UEFI does first.
func (h *Hall) probe(from netip.Addr, name string) error {
	t, err := h.openTransfer(from, name)
	if err != nil {
		return err
	}
	_, err = t.conn.WriteToUDPAddrPort([]byte("\x00\x05\x00\x08enough\x00"), t.peer)
	return errors.Join(err, t.conn.Close())
}

// download fetches a file by TFTP, and sees that it is want.
func (h *Hall) download(from netip.Addr, name string, want []byte) error {
	t, err := h.openTransfer(from, name)
	if err != nil {
		return err
	}
	defer t.conn.Close()
	ack := []byte{0, opAck, 0, 0}
	for block := uint16(1); ; block++ {
		data, err := t.ask(ack, block)
		if err != nil {
			return err
		}
		if !bytes.Equal(data, want[:min(blockSize, len(want))]) {
			return fmt.Errorf("%w: block %d of %s", errWrong, block, name)
		}
		want = want[len(data):]
		if binary.BigEndian.PutUint16(ack[2:], block); len(data) < blockSize {
			_, err := t.conn.WriteToUDPAddrPort(ack, t.peer)
			return err
		}
	}
}
