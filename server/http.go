package server

import (
	"context"
	"errors"
	stdlog "log"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/firesteel/firesteel/internal/listen"
)

const (
	// A download may take any time, as long as it moves.
	stallLimit    = 2 * time.Minute
	shutdownGrace = 3 * time.Second
)

type httpLimits struct {
	read        time.Duration // how long a request may take to arrive
	connections int
}

// Each port has its share of the descriptors, so that a flood at one leaves the rest at work. A download has two.
func bootLimits() httpLimits {
	return httpLimits{30 * time.Second, min(16_384, listen.Descriptors()/4)}
}
func apiLimits() httpLimits { return httpLimits{5 * time.Minute, min(4096, listen.Descriptors()/16)} }

// httpTask serves handler until its context ends.
func httpTask(listener net.Listener, handler http.Handler, limits httpLimits, log *slog.Logger) task {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 30 * time.Second,
		ReadTimeout:       limits.read,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          stdlog.New(&httpErrors{log: log}, "", 0),
		ConnState:         newConnections(limits.connections).follow,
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
