package server

import (
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/firesteel/firesteel/internal/listen"
)

// connections bounds those of one listener. At the limit, one that has stalled makes way for a new one, or else that
// is turned away. A wrapped listener would hide sendfile, so this follows net/http's states.
type connections struct {
	limit int
	mu    sync.Mutex
	open  map[net.Conn]bool // whether a handler has it
}

func newConnections(limit int) *connections {
	return &connections{limit: limit, open: map[net.Conn]bool{}}
}

func (c *connections) follow(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		if surplus := c.admit(conn); surplus != nil {
			listen.Abort(surplus)
		}
	case http.StateClosed, http.StateHijacked:
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.open, conn)
	default:
		c.mu.Lock()
		defer c.mu.Unlock()
		if _, admitted := c.open[conn]; admitted {
			c.open[conn] = state == http.StateActive
		}
	}
}

// admit returns the connection that must go, if any.
func (c *connections) admit(conn net.Conn) (surplus net.Conn) {
	const sample, stalledAfter, handlerGrace = 16, time.Second, 10 * time.Second
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.open) >= c.limit {
		longest, looked := stalledAfter, 0
		surplus = conn
		for other, handled := range c.open { // from a random place
			silence, backlog := listen.Silence(other)
			if handled && !backlog { // it may be waiting for us
				silence -= handlerGrace
			}
			if silence > longest {
				surplus, longest = other, silence
			}
			if looked++; looked == sample {
				break
			}
		}
	}
	c.open[conn] = false
	delete(c.open, surplus)
	return surplus
}
