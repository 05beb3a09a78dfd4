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
	open  map[net.Conn]struct{}
}

func newConnections(limit int) *connections {
	return &connections{limit: limit, open: map[net.Conn]struct{}{}}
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
	}
}

// admit returns the connection that must go, if any.
func (c *connections) admit(conn net.Conn) (surplus net.Conn) {
	const sample, stalledAfter = 16, time.Second
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.open) >= c.limit {
		longest, looked := stalledAfter, 0
		surplus = conn
		for other := range c.open { // from a random place
			if silence := listen.Silence(other); silence > longest {
				surplus, longest = other, silence
			}
			if looked++; looked == sample {
				break
			}
		}
	}
	c.open[conn] = struct{}{}
	delete(c.open, surplus)
	return surplus
}
