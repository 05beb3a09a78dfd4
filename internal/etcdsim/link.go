package etcdsim

import (
	"bytes"
	"io"
	"net"
	"sync"

	"github.com/firesteel/firesteel/internal/testkit"
)

// Link is one client's way to etcd.
type Link struct {
	Address string

	mu      sync.Mutex
	cut     bool
	open    map[net.Conn]bool
	trigger []byte
	tripped func()
}

// NewLink returns one that works.
func (e *Etcd) NewLink() *Link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(e.t, err)
	l := &Link{Address: listener.Addr().String(), open: map[net.Conn]bool{}}
	e.t.Cleanup(func() {
		listener.Close()
		l.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.relay(client, e.Address)
		}
	}()
	return l
}

// Cut closes every connection, and each new one, until Mend.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = true
	for conn := range l.open {
		conn.Close()
	}
	clear(l.open)
}

// Mend lets new connections through.
func (l *Link) Mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = false
}

// LoseReply delivers the next request that holds text, and nothing that etcd sends after it. then is called at
// that point, and the connection breaks when it returns.
func (l *Link) LoseReply(text string, then func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trigger, l.tripped = []byte(text), then
}

func (l *Link) admit(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[conn] = true
	return !l.cut
}

func (l *Link) trips(request []byte) func() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.trigger == nil || !bytes.Contains(request, l.trigger) {
		return nil
	}
	l.trigger = nil
	return l.tripped
}

func (l *Link) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	if !l.admit(client) {
		return
	}
	replies := &heldWriter{Writer: client}
	go func() {
		_, _ = io.Copy(replies, server) // until either side closes
		client.Close()
	}()
	for request := make([]byte, 1<<16); ; {
		size, err := client.Read(request)
		then := l.trips(request[:size])
		if then != nil {
			replies.hold()
		}
		if _, writeErr := server.Write(request[:size]); err != nil || writeErr != nil {
			return
		}
		if then != nil {
			then()
			return
		}
	}
}

type heldWriter struct {
	mu sync.Mutex
	io.Writer
}

func (h *heldWriter) hold() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.Writer = io.Discard
}

func (h *heldWriter) Write(data []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.Writer.Write(data)
}
