package bmc

import (
	"context"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func openConsole(t *testing.T, fleet *Fleet, target Target) io.ReadWriteCloser {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	t.Cleanup(cancel)
	console, err := fleet.Console(ctx, target)
	Must(t, err)
	t.Cleanup(func() { console.Close() })
	return console
}

func expect(t *testing.T, from io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	Must(t, errorOf(io.ReadFull(from, got)))
	Equal(t, "what arrived", string(got), want)
}

func TestABMCHasOneConsole(t *testing.T) {
	b, fleet := new(packetBMC).start(t), New(Config{})
	console := openConsole(t, fleet, b.target)
	fails(t, errorOf(fleet.Console(t.Context(), b.target)), nil, "already open")
	fails(t, errorOf(New(Config{}).Console(t.Context(), b.target)), nil, "another program")
	setPower(t, fleet, b.target, api.SwitchOn, api.PowerOn)

	b.serial.FeedRX([]byte("login: and more, which nobody reads"))
	expect(t, console, "login: ")
	Must(t, console.Close())
	Equal(t, "the session that has the console", b.state.SOL.ActiveSessionID(1), 0)
	b.awaitNoSession(t)
	Equal(t, "a write after Close", errorOf(console.Write([]byte("x"))), io.ErrClosedPipe)
	openConsole(t, fleet, b.target)
}

func TestAConsoleEndsWithItsContext(t *testing.T) {
	b := new(packetBMC).start(t)
	ctx, cancel := context.WithCancel(t.Context())
	console, err := New(Config{}).Console(ctx, b.target)
	Must(t, err)
	cancel()
	Must(t, errorOf(io.ReadAll(console)))
	b.awaitNoSession(t)
}

func TestAConsoleReconnectsUntilItIsRefused(t *testing.T) {
	t.Parallel()
	var disabled atomic.Bool
	b := (&packetBMC{override: func(command types.Command, _ []byte) ([]byte, types.CompletionCode, bool) {
		return nil, types.CodeActivatePayloadTypeDisabled, command == types.CommandActivatePayload && disabled.Load()
	}}).start(t)
	console := openConsole(t, New(Config{}), b.target)

	first := b.state.SOL.ActiveSessionID(1)
	Must(t, b.state.Sessions.Close(first))
	eventually(t, "a new session", func() bool { id := b.state.SOL.ActiveSessionID(1); return id != 0 && id != first })
	Must(t, errorOf(io.WriteString(console, "root\r")))
	eventually(t, "the keys", func() bool { return strings.Contains(b.serial.TXString(), "root\r") })

	disabled.Store(true)
	Must(t, b.state.Sessions.Close(b.state.SOL.ActiveSessionID(1)))
	fails(t, errorOf(io.ReadAll(console)), nil, "serial over LAN disabled")
}
