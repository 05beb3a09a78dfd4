// Package tftp is a read-only, bounded TFTP server for boot loaders.
package tftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/net/ipv4"

	"github.com/firesteel/firesteel/internal/listen"
)

var (
	// ErrUnheard ends a transfer whose replies do not seem to reach the client.
	ErrUnheard = errors.New("the client acknowledged nothing")
	// ErrBlocksLost ends a transfer whose blocks seem too large for the client, or for the way there.
	ErrBlocksLost = errors.New("the client asked for a block size and then took no block")
)

// Request is a client asking for a file.
type Request struct {
	Name   string // a valid fs path, or "" if the client's was not one
	Client netip.Addr
	Local  netip.Addr // the address that was asked
}

// Transfer is how a request ended.
type Transfer struct {
	Request
	Bytes    int64
	Duration time.Duration
	Err      error
}

// Config is the settings of a Server.
type Config struct {
	Address      string
	MaxBlockSize int  // held within 512 to 65464
	SinglePort   bool // do whole transfers from Address, not from a new port each
	// Admit, if set, may refuse a client before it takes up a transfer. The client sees its error. It must not block.
	Admit func(client netip.Addr) error
	// Favour, if set, names the clients that have a line and some room of their own at a full server. It must not block.
	Favour func(client netip.Addr) bool
	// Open returns the file for a request. The client never sees the text of its error.
	Open func(Request) (io.ReadSeekCloser, error)
	// Done is told of each request that ends, unless it was only a probe for the file's size.
	Done func(Transfer)
}

// Server serves files.
type Server struct {
	config  Config
	conn    *ipv4.PacketConn
	running sync.WaitGroup

	mu        sync.Mutex
	sessions  map[netip.AddrPort]*session // each client port's latest
	admission admission
}

// Listen opens the server's port.
func Listen(ctx context.Context, config Config) (*Server, error) {
	config.MaxBlockSize = min(max(config.MaxBlockSize, plainBlockSize), largestBlockSize)
	conn, err := listen.UDP(ctx, config.Address, "", "--tftp with another address, or off")
	if err != nil {
		return nil, err
	}
	s := &Server{
		config:    config,
		conn:      ipv4.NewPacketConn(conn),
		admission: newAdmission(),
		sessions:  map[netip.AddrPort]*session{},
	}
	if err := s.conn.SetControlMessage(ipv4.FlagDst, true); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Addr is the address that the server listens on.
func (s *Server) Addr() net.Addr { return s.conn.LocalAddr() }

// Close closes the port.
func (s *Server) Close() { s.conn.Close() }

// Run serves until ctx ends. It then cuts off the running transfers, and closes the server.
func (s *Server) Run(ctx context.Context) error {
	defer s.running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, s.Close)
	buffer := make([]byte, maxRequestSize+1)
	for {
		n, arrival, source, err := s.conn.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot read TFTP: %w", err)
		}
		// A broadcast is left alone: it has no address to answer from, and is how floods are amplified.
		if local, _ := netip.AddrFromSlice(arrival.Dst.To4()); local.IsGlobalUnicast() || local.IsLoopback() || local.IsLinkLocalUnicast() {
			client := source.(*net.UDPAddr).AddrPort()
			s.handle(ctx, buffer[:n], local, netip.AddrPortFrom(client.Addr().Unmap(), client.Port()))
		}
	}
}

func (s *Server) handle(ctx context.Context, packet []byte, local netip.Addr, client netip.AddrPort) {
	switch opcode(packet) {
	case opWrite:
		s.refuse(local, client, codeForbidden, "this server is read-only")
	case opRead:
		request, err := parseRead(packet, s.config.MaxBlockSize)
		if err != nil {
			s.refuse(local, client, codeIllegal, err.Error())
			return
		}
		if s.config.Admit != nil {
			if err := s.config.Admit(client.Addr()); err != nil {
				s.refuse(local, client, codeForbidden, err.Error())
				return
			}
		}
		favoured := s.config.Favour != nil && s.config.Favour(client.Addr())
		s.admit(ctx, func(a *admission) {
			current := s.sessions[client]
			if current != nil && current.request == request && !current.finishing.Load() {
				return // a repeat, which the running transfer answers
			}
			if shared := current.shared(); shared != nil {
				shared.Close() // two transfers between the same ports cannot be told apart
			}
			a.join(ticket{request, local, client, favoured, time.Now()})
		})
	default:
		s.mu.Lock()
		defer s.mu.Unlock()
		if shared := s.sessions[client].shared(); shared != nil {
			shared.deliver(packet)
		}
	}
}

func (s *Server) refuse(local netip.Addr, client netip.AddrPort, code byte, message string) {
	// If this is lost, the client asks again.
	_, _ = s.conn.WriteTo(errorPacket(code, message), &ipv4.ControlMessage{Src: local.AsSlice()}, net.UDPAddrFromAddrPort(client))
}

// admit starts the transfers that there is room for after change.
func (s *Server) admit(ctx context.Context, change func(*admission)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for change(&s.admission); ctx.Err() == nil; {
		t := s.admission.next(time.Now())
		if t == nil {
			return
		}
		s.start(ctx, t)
	}
}

// start is called with the lock held.
func (s *Server) start(ctx context.Context, t *ticket) {
	request, local, client := t.request, t.local, t.client
	next := &session{client: net.UDPAddrFromAddrPort(client), request: request, wait: longestRetransmit}
	var err error
	if s.config.SinglePort {
		next.channel = newSharedPort(s.conn, local, client)
	} else if next.channel, err = dialOwnPort(local, client); err != nil {
		s.admission.count(t, -1)
		return
	}
	s.sessions[client] = next
	s.running.Go(func() {
		defer s.admit(ctx, func(a *admission) { a.count(t, -1) })
		defer context.AfterFunc(ctx, func() { next.channel.Close() })()
		started := time.Now()
		result := Transfer{Request: Request{Name: request.name, Client: client.Addr(), Local: local}}
		content, err := s.config.Open(result.Request)
		if err == nil {
			result.Bytes, result.Err = next.send(content)
			content.Close()
		}
		s.forget(client, next)
		if err != nil {
			result.Err = err
			if errors.Is(err, fs.ErrNotExist) {
				s.refuse(local, client, codeNotFound, "file not found")
			} else {
				s.refuse(local, client, codeForbidden, "access denied")
			}
		}
		if result.Duration = time.Since(started); !errors.Is(result.Err, errProbe) && ctx.Err() == nil {
			s.config.Done(result)
		}
	})
}

func (s *Server) forget(client netip.AddrPort, ended *session) {
	ended.channel.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions[client] == ended {
		delete(s.sessions, client)
	}
}
