package bmc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/redfishsim"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const password = "marker-Pa55word"

var (
	ownMAC   = api.MAC{0x52, 0x54, 0, 0xaa, 0, 1}
	otherMAC = api.MAC{0x52, 0x54, 0, 0xbb, 0, 2}
)

func machine(url string) Target {
	return Target{Machine: "node1", MACs: []api.MAC{ownMAC}, BMC: api.BMC{URL: url, Username: "admin", Password: password}}
}

// fails checks an error's text, and which of ErrTemporary and ErrUnsupported it is: nil for neither.
func fails(t *testing.T, err, class error, parts ...string) {
	t.Helper()
	Fails(t, err, parts...)
	Lacks(t, err.Error(), password, "\n", "provider:")
	for _, known := range []error{ErrTemporary, ErrUnsupported} {
		Equal(t, fmt.Sprintf("whether %q is %q", err, known), errors.Is(err, known), errors.Is(class, known))
	}
}

func errorOf[T any](_ T, err error) error { return err }

func setPower(t *testing.T, fleet *Fleet, target Target, change api.PowerChange, want api.PowerState) {
	t.Helper()
	state, err := fleet.SetPower(t.Context(), target, change)
	Must(t, err)
	Equal(t, "the state after "+string(change), state, want)
}

func power(t *testing.T, fleet *Fleet, target Target, want api.PowerState) {
	t.Helper()
	state, err := fleet.Power(t.Context(), target)
	Must(t, err)
	Equal(t, "the state", state, want)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// journal is a list of what happened.
type journal struct {
	mu      sync.Mutex
	entries []string
}

func (j *journal) add(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, fmt.Sprintf(format, args...))
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Join(j.entries, ", ")
}

// host is a machine that notes what is done to it.
type host struct {
	journal
	on, ignoresShutdown bool
	lostStarts          int
}

func (h *host) On() bool { return h.on }

func (h *host) PowerOn(boot redfishsim.Boot) {
	if h.lostStarts > 0 {
		h.lostStarts--
		return
	}
	h.on = true
	h.add("on(%s %s)", boot.Target, boot.Mode)
}

func (h *host) PowerOff() {
	h.on = false
	h.add("off")
}

func (h *host) Shutdown() {
	h.on = h.ignoresShutdown
	h.add("shutdown")
}

func simulate(h *host, quirks ...redfishsim.Quirk) *redfishsim.Simulator {
	return redfishsim.New(redfishsim.Config{
		Username: "admin", Password: password, Quirks: quirks,
		Systems: []redfishsim.System{{MACs: []api.MAC{otherMAC, ownMAC}, Host: h}},
	})
}

// pipes is a listener without sockets, so that synctest can move its clock.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

const memoryURL = "redfish+http://bmc.test"

// inMemory gives a Fleet that reaches handler at any address, except that hosts named dead... swallow what is sent.
func inMemory(t *testing.T, handler http.Handler) *Fleet {
	listener := make(pipes)
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	fleet := New(Config{})
	fleet.dial = func(_ context.Context, _, address string) (net.Conn, error) {
		near, far := net.Pipe()
		if strings.HasPrefix(address, "dead") {
			go func() { _, _ = io.Copy(io.Discard, far) }()
		} else {
			listener <- far
		}
		return near, nil
	}
	return fleet
}

// except serves one pattern by handle, and the rest by next.
func except(next http.Handler, pattern string, handle http.HandlerFunc) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("/", next)
	routes.Handle(pattern, handle)
	return routes
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func count(sim *redfishsim.Simulator, method string, status int) (n int) {
	for _, request := range sim.Requests() {
		if request.Method == method && (status == 0 || request.Status == status) {
			n++
		}
	}
	return n
}
