package tftp

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
)

// The packets are separated by |, and an empty one is a second of silence. The port is shared, since that
// brings every packet through handle.
func FuzzOnlyTheFileIsSentAndEachTransferEnds(f *testing.F) {
	const read, ack = "\x00\x01file\x00octet\x00", "|\x00\x04\x00"
	f.Add(read + ack + "\x01" + ack + "\x01" + ack + "\x02||" + ack + "\x03")
	f.Add(read + "tsize\x000\x00|\x00\x05\x00\x08enough\x00|" + read + "blksize\x001024\x00" + ack + "\x00" + ack + "\x01||||||||||")
	f.Add("\x00\x01/file\x00netascii\x00" + ack + "\x01|" + read + "|" + read + "|\x00\x05\x00\x00no\x00")
	f.Add("\x00\x02file\x00octet\x00|\x00\x01../file\x00octet\x00|\x00\x01locked\x00octet\x00|\x00\x03\x00\x01data|\x00")
	content := strings.Repeat("0123456789", 130)
	client, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	Must(f, err)
	defer client.Close()
	address, buffer := client.LocalAddr().(*net.UDPAddr).AddrPort(), make([]byte, 2000)

	// replies returns what has arrived, which is all before a mark that the client sends itself.
	replies := func(t *testing.T) (all [][]byte) {
		_, err := client.WriteToUDPAddrPort(nil, address)
		Must(t, err)
		for {
			n, err := client.Read(buffer)
			if Must(t, err); n == 0 {
				return all
			}
			all = append(all, bytes.Clone(buffer[:n]))
		}
	}
	f.Fuzz(func(t *testing.T, packets string) {
		synctest.Test(t, func(t *testing.T) { // which fails if a goroutine is left
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			s, err := Listen(ctx, Config{Address: "127.0.0.1:0", SinglePort: true, MaxBlockSize: 1024, Done: func(Transfer) {},
				Open: func(request Request) (io.ReadSeekCloser, error) {
					Equal(t, "the name stays inside", request.Name == "" || fs.ValidPath(request.Name), true)
					if request.Name == "file" {
						return memoryFile{bytes.NewReader([]byte(content))}, nil
					}
					return nil, &fs.PathError{Path: "/secret", Err: fs.ErrPermission}
				}})
			Must(t, err)
			defer s.Close()
			for _, packet := range strings.SplitN(packets, "|", 32) {
				if packet == "" {
					time.Sleep(shortestRetransmit)
				}
				s.handle(ctx, []byte(packet[:min(len(packet), maxRequestSize+1)]), address.Addr(), address)
				synctest.Wait()
				sent := replies(t)
				Equal(t, "one reply at most", len(sent) <= 1, true)
				for _, reply := range sent {
					Equal(t, "an ERROR is answered", opcode([]byte(packet)) == opError, false)
					if Lacks(t, string(reply), "secret"); opcode(reply) == opData {
						Contains(t, content, string(reply[headerSize:]))
						Equal(t, "the block is within the ceiling", len(reply) <= headerSize+1024, true)
					}
				}
			}
			time.Sleep(giveUpAfter + 2*longestRetransmit)
			synctest.Wait()
			replies(t)
			Equal(t, "the transfers that are left", len(s.sessions)+s.admission.active, 0)
		})
	})
}
