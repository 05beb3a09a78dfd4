//go:build linux

package lab

import (
	"net"
	"sync/atomic"
	"time"
)

// serialPort keeps what a chassis prints, and passes it on to a terminal if one is attached.
type serialPort struct {
	transcript
	terminal atomic.Pointer[net.Conn]
}

func (s *serialPort) Write(data []byte) (int, error) {
	if terminal := s.terminal.Load(); terminal != nil {
		// A terminal that does not read must not hold up the guest.
		_ = (*terminal).SetWriteDeadline(time.Now().Add(time.Second))
		if _, err := (*terminal).Write(data); err != nil {
			(*terminal).Close()
		}
	}
	return s.transcript.Write(data)
}

// attach connects terminal to the serial port both ways, over any power changes, until it hangs up.
func (c *Chassis) attach(terminal net.Conn) {
	c.console.terminal.Store(&terminal)
	defer c.console.terminal.CompareAndSwap(&terminal, nil)
	typed := make([]byte, 256)
	for {
		size, err := terminal.Read(typed)
		if err != nil {
			return
		}
		if e := c.emulator(); e != nil {
			_, _ = e.keyboard.Write(typed[:size]) // lost if the power has just gone
		}
	}
}
