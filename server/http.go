package server

import (
	"context"
	"errors"
	stdlog "log"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// A download may take any time, as long as it moves.
	stallLimit     = 2 * time.Minute
	maxConnections = 16_384
	shutdownGrace  = 3 * time.Second
)

// httpTask serves handler until its context ends. readLimit is how long a request may take to arrive.
func httpTask(listener net.Listener, handler http.Handler, readLimit time.Duration, log *slog.Logger) task {
	var connections atomic.Int64
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 30 * time.Second,
		ReadTimeout:       readLimit,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          stdlog.New(&httpErrors{log: log}, "", 0),
		// A wrapped listener would hide sendfile, so connections are counted here.
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateNew && connections.Add(1) > maxConnections {
				conn.Close()
			} else if state == http.StateClosed {
				connections.Add(-1)
			}
		},
	}
	return func(ctx context.Context) error {
		failed := make(chan error, 1)
		go func() { failed <- server.Serve(listener) }()
		select {
		case err := <-failed:
			return err
		case <-ctx.Done():
		}
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		return server.Close()
	}
}
