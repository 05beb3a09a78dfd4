package server

import (
	"net"
	"net/http"
	"testing"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestAtTheLimitOnlyAStalledConnectionMakesWay(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer listener.Close()
	accept := func() net.Conn {
		client, err := net.Dial("tcp", listener.Addr().String())
		Must(t, err)
		conn, err := listener.Accept()
		Must(t, err)
		t.Cleanup(func() { _, _ = client.Close(), conn.Close() })
		return conn
	}
	c, waiting, stalled, busy := newConnections(3), accept(), accept(), accept()
	Equal(t, "one that waits for its handler", c.admit(waiting), nil)
	c.follow(waiting, http.StateActive)
	Equal(t, "the first", c.admit(stalled), nil)
	Equal(t, "the second", c.admit(busy), nil)
	time.Sleep(1200 * time.Millisecond)
	_, err = busy.Write([]byte("x"))
	Must(t, err)
	Equal(t, "who makes way for the third", c.admit(accept()), stalled)
	fourth := accept()
	Equal(t, "and for the fourth", c.admit(fourth), fourth)
	c.follow(busy, http.StateHijacked)
	Equal(t, "once a console has left net/http", c.admit(accept()), nil)
}
