package rpc

import (
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
)

// The limits are apart, so that connections without a certificate cannot take the places of those with one.
const (
	maxStrangers = 256
	maxClients   = 256
)

var errTooManyClients = errors.New("too many clients are connected")

// connections is a listener that bounds its connections, and can close them.
type connections struct {
	net.Listener

	mu        sync.Mutex
	strangers []*connection // yet to show a certificate; the oldest is first
	clients   []*connection
	stopping  bool
}

type connection struct {
	net.Conn
	all   *connections
	spoke atomic.Bool
}

// Accept makes room by dropping the stranger that has had the most time.
func (all *connections) Accept() (net.Conn, error) {
	raw, err := all.Listener.Accept()
	if err != nil {
		return nil, err
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.stopping {
		raw.Close() // its handshake fails at once
	}
	if len(all.strangers) == maxStrangers {
		all.strangers[0].Conn.Close()
		all.strangers = slices.Delete(all.strangers, 0, 1)
	}
	c := &connection{Conn: raw, all: all}
	all.strangers = append(all.strangers, c)
	return c, nil
}

// closeStrangers also closes those that are yet to come.
func (all *connections) closeStrangers() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.stopping = true
	for _, c := range all.strangers {
		c.Conn.Close()
	}
}

func (all *connections) closeAll() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, c := range slices.Concat(all.strangers, all.clients) {
		c.Conn.Close()
	}
}

// admit counts c as a client from now on.
func (c *connection) admit() error {
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	if len(c.all.clients) == maxClients {
		return errTooManyClients
	}
	c.all.strangers, c.all.clients = without(c.all.strangers, c), append(c.all.clients, c)
	return nil
}

func (c *connection) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if n > 0 {
		c.spoke.Store(true)
	}
	return n, err
}

func (c *connection) Close() error {
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	c.all.strangers, c.all.clients = without(c.all.strangers, c), without(c.all.clients, c)
	return c.Conn.Close()
}

func without(list []*connection, c *connection) []*connection {
	return slices.DeleteFunc(list, func(other *connection) bool { return other == c })
}
