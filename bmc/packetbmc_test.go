package bmc

import (
	"context"
	"net"
	"sync"
	"testing"

	ipmibmc "github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/hal/mock"
	"github.com/bougou/go-ipmi/pkg/handlers"
	"github.com/bougou/go-ipmi/pkg/server"
	"github.com/bougou/go-ipmi/pkg/transport/udp"
	"github.com/bougou/go-ipmi/pkg/types"

	. "github.com/firesteel/firesteel/internal/testkit"
)

// packetBMC is go-ipmi's own server, with a view of the packets.
type packetBMC struct {
	*udp.Conn
	state  *ipmibmc.BMC
	target Target
	serial *mock.FakeConsoleConn

	// Set before start.
	suites   []types.CipherSuiteID
	role     ipmibmc.PrivilegeLevel
	override func(command types.Command, data []byte) (reply []byte, code types.CompletionCode, handled bool)
	mangle   func(datagram []byte) [][]byte

	changes journal // the data of each chassis control and boot option, in hex
	offers  journal // the authentication algorithm of each request for a session
}

func (b *packetBMC) start(t *testing.T) *packetBMC {
	hardware := mock.New()
	b.serial = &mock.FakeConsoleConn{}
	hardware.SetConsole(&mock.Console{Conn: b.serial})
	b.state = ipmibmc.New(ipmibmc.DeviceInfo{IPMIVersion: 0x20}, [16]byte{1}, hardware)
	if b.suites != nil {
		b.state.SetCipherSuites(b.suites)
	}
	if b.role == 0 {
		b.role = ipmibmc.PrivilegeLevelAdministrator
	}
	user, err := b.state.Users.Add(2, "admin")
	Must(t, err)
	user.SetPassword([]byte(password))
	user.Enabled = true
	user.ChannelAccess[1] = ipmibmc.UserChannelAccess{MaxPrivilege: b.role, Enabled: true}

	registry := handlers.NewRegistry()
	registry.Use(b.watch)
	handlers.RegisterAllHandlers(registry)
	b.Conn, err = udp.Listen("127.0.0.1:0")
	Must(t, err)
	b.target = machine("ipmi://" + b.LocalAddr().String())
	listening := server.NewServer(b.state, b, server.WithHandlerRegistry(registry))
	var serving sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	serving.Go(func() { _ = listening.Serve(ctx) })
	t.Cleanup(func() {
		cancel()
		listening.Close()
		serving.Wait()
	})
	return b
}

func (b *packetBMC) watch(next handlers.Handler) handlers.Handler {
	return handlers.HandlerFunc(func(ctx context.Context, call *handlers.HandlerContext, data []byte) ([]byte, types.CompletionCode, error) {
		if call.Command == types.CommandChassisControl || call.Command == types.CommandSetSystemBootOptions {
			b.changes.add("% x", data)
		}
		if b.override != nil {
			if reply, code, handled := b.override(call.Command, data); handled {
				return reply, code, nil
			}
		}
		return next.Handle(ctx, call, data)
	})
}

// Offsets in an RMCP+ datagram.
const (
	payloadTypeAt = 5
	payloadAt     = 16
)

func (b *packetBMC) ReadFrom(buffer []byte) (int, net.Addr, error) {
	n, from, err := b.Conn.ReadFrom(buffer)
	if err == nil && types.PayloadType(buffer[payloadTypeAt]) == types.PayloadTypeRmcpOpenSessionRequest {
		b.offers.add("%s", map[byte]string{1: "SHA-1", 3: "SHA-256"}[buffer[payloadAt+12]])
	}
	return n, from, err
}

func (b *packetBMC) WriteTo(datagram []byte, to net.Addr) (n int, err error) {
	datagrams := [][]byte{datagram}
	if b.mangle != nil {
		datagrams = b.mangle(datagram)
	}
	for _, each := range datagrams {
		n, err = b.Conn.WriteTo(each, to)
	}
	return n, err
}

func (b *packetBMC) awaitNoSession(t *testing.T) {
	t.Helper()
	eventually(t, "every session to be closed", func() bool { return b.state.Sessions.Count() == 0 })
}

func refusing(refused types.Command, code types.CompletionCode) func(types.Command, []byte) ([]byte, types.CompletionCode, bool) {
	return func(command types.Command, _ []byte) ([]byte, types.CompletionCode, bool) {
		return nil, code, command == refused
	}
}
