//go:build !linux

package listen

import (
	"errors"
	"net"
	"time"
)

// The daemon is for Linux. These let the same program be built as a client elsewhere.

func bindToDevice(_ int, device string) error {
	if device == "" {
		return nil
	}
	return errors.ErrUnsupported
}

func dropWhenStalled(int, time.Duration) error { return nil }

// Silence cannot be told here.
func Silence(net.Conn) (silence time.Duration, backlog bool) { return 0, false }

// Descriptors is a guess here.
func Descriptors() int { return 4096 }

// Datagrams is a plain socket here.
type Datagrams = net.UDPConn

// TakeOver returns conn.
func TakeOver(conn *net.UDPConn) (*Datagrams, error) { return conn, nil }
