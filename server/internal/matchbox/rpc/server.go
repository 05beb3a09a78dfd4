// Package rpc serves Matchbox's gRPC API from a Matchbox folder, over mutual TLS.
// `make generate` makes the Go code in its subfolders from the .proto files there.
package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"runtime/debug"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/audit"
	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/rpcpb"
)

const (
	// Terraform makes ten calls at once, on one connection. Calls beyond the limit wait at the client.
	maxStreams       = 128
	maxHeaderBytes   = 64 << 10
	handshakeTimeout = 10 * time.Second
	grace            = 2500 * time.Millisecond // the whole stop must fit in 3 s
)

// Config is what a Server needs.
type Config struct {
	Folder            *folder.Folder
	CertFile, KeyFile string // the server's own
	CAFile            string // what a client's certificate must chain to
	Log               *slog.Logger
	// Audit, if set, begins the entry of each write.
	Audit func(api.AuditEntry) *audit.Act
}

// Server gives full access to every client whose certificate the CA has signed.
type Server struct {
	folder *folder.Folder
	tls    *tls.Config
	log    *slog.Logger
	audit  func(api.AuditEntry) *audit.Act
}

// New reads the three files, once.
func New(config Config) (*Server, error) {
	settings, err := loadTLS(config)
	if err != nil {
		return nil, err
	}
	return &Server{folder: config.Folder, tls: settings, log: config.Log, audit: config.Audit}, nil
}

// Serve answers until ctx ends, and then lets the calls under way finish, for at most 3 s. It closes listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	connections := &connections{Listener: listener}
	server := grpc.NewServer(
		grpc.Creds(gate{TransportCredentials: credentials.NewTLS(s.tls), refusals: &refusals{log: s.log}}),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.ChainUnaryInterceptor(s.guard, s.audited),
	)
	store := store{folder: s.folder, log: s.log}
	rpcpb.RegisterGroupsServer(server, groups{store: store})
	rpcpb.RegisterProfilesServer(server, profiles{store: store})
	rpcpb.RegisterIgnitionServer(server, ignition{store: store})
	rpcpb.RegisterGenericServer(server, generic{store: store})
	rpcpb.RegisterSelectServer(server, selection{store: store})

	ended := make(chan error, 1)
	go func() { ended <- server.Serve(connections) }()
	select {
	case err := <-ended:
		stop(server, connections)
		return fmt.Errorf("cannot serve gRPC on %s: %w", listener.Addr(), err)
	case <-ctx.Done():
		stop(server, connections)
		if err := <-ended; err != nil && !errors.Is(err, grpc.ErrServerStopped) { // the stop may come before the start
			s.log.Warn("the gRPC listener failed as it was closed", "error", err)
		}
		return nil
	}
}

// stop closes the connections itself, since even grpc's Stop waits for a client that is slow to say hello.
func stop(server *grpc.Server, connections *connections) {
	connections.closeStrangers()
	drained := make(chan struct{})
	go func() {
		server.GracefulStop()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(grace):
		connections.closeAll()
		server.Stop()
	}
}

// guard outlives a panic, and logs failures, since Terraform takes any failed read for "gone" and shows no cause.
// grpc gives a plain error the code Unknown, which is what Matchbox's clients get.
func (s *Server) guard(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("a gRPC call panicked", "method", info.FullMethod, "cause", cause, "stack", string(debug.Stack()))
			response, err = nil, errors.New("internal error; the server's log has the cause")
		}
	}()
	response, err = handle(ctx, request)
	if err != nil {
		level := slog.LevelWarn
		if errors.Is(err, fs.ErrNotExist) || status.Code(err) == codes.NotFound {
			level = slog.LevelDebug
		}
		s.log.Log(ctx, level, "a gRPC call failed", "method", info.FullMethod, "error", err, caller(ctx))
	}
	return response, err
}
