package rpc

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/serverpb"
)

func (s *site) dial(t *testing.T) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", s.address)
	Must(t, err)
	t.Cleanup(func() { conn.Close() })
	Must(t, conn.SetDeadline(time.Now().Add(handshakeTimeout/2)))
	return conn
}

// greet shows a certificate, and waits for the server's first frame.
func (s *site) greet(t *testing.T, config *tls.Config) (net.Conn, error) {
	t.Helper()
	config.ServerName = "127.0.0.1"
	conn := tls.Client(s.dial(t), config)
	return conn, errorOf(conn.Read(make([]byte, 1)))
}

func TestStrangersPushOutOnlyEachOther(t *testing.T) {
	s := newSite(t)
	first := s.dial(t)
	for range maxStrangers {
		s.dial(t)
	}
	Equal(t, "the oldest stranger reads", errorOf(first.Read(make([]byte, 1))), io.EOF)
	Must(t, errorOf(s.GroupList(t.Context(), &serverpb.GroupListRequest{})))
	began := time.Now()
	Must(t, s.stop())
	Equal(t, "the stop waited for strangers", time.Since(began) >= grace, false)
	Equal(t, "log", s.log.String(), "")
}

func TestClientsAreBoundedAndTheirPlacesAreFreed(t *testing.T) {
	s := newSite(t)
	config := s.clientTLS(t)
	var last net.Conn
	for range maxClients {
		var err error
		last, err = s.greet(t, config)
		Must(t, err)
		Must(t, errorOf(io.WriteString(last, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\x00\x00\x00\x04\x00\x00\x00\x00\x00")))
	}
	Fails(t, errorOf(s.greet(t, config)))
	s.log.await(t, "too many clients")
	last.Close()
	Must(t, errorOf(s.GroupList(t.Context(), &serverpb.GroupListRequest{}, grpc.WaitForReady(true))))
}

func TestCallsBeyondTheStreamLimitWait(t *testing.T) {
	s := newSite(t)
	var all sync.WaitGroup
	for i := range 2 * maxStreams {
		all.Go(func() {
			if err := errorOf(s.GenericPut(t.Context(), &serverpb.GenericPutRequest{Name: fmt.Sprint("d/", i)})); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	Equal(t, "files", len(files(t, s.data)), 2*maxStreams)
}

func TestAStopFinishesCallsButWaitsForNoOneLong(t *testing.T) {
	s := newSite(t)
	Must(t, errorOf(s.greet(t, s.clientTLS(t)))) // it never begins HTTP/2
	call, err := s.conn.NewStream(t.Context(), &grpc.StreamDesc{}, "/rpcpb.Generic/GenericPut")
	Must(t, err)
	Must(t, errorOf(s.GroupList(t.Context(), &serverpb.GroupListRequest{}))) // so the server has seen call begin
	stranger, began := s.dial(t), time.Now()
	go func() { _ = s.stop() }() // its outcome is read below
	_, _ = stranger.Read(make([]byte, 1))
	Must(t, call.SendMsg(&serverpb.GenericPutRequest{Name: "late", Config: []byte("whole")}))
	Must(t, call.RecvMsg(&serverpb.GenericPutResponse{}))
	Must(t, s.stop())
	if took := time.Since(began); took > handshakeTimeout/2 {
		t.Errorf("the stop took %s", took)
	}
	Equal(t, "file", files(t, s.data)["generic/late"], "whole")
}

func TestServeReportsAListenerThatFails(t *testing.T) {
	server, err := New(configFor(makeCerts(t), new(logBuffer)))
	Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	listener.Close()
	Fails(t, server.Serve(t.Context(), listener), listener.Addr().String(), "closed")
}
