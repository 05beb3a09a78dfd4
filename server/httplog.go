package server

import (
	"fmt"
	"log/slog"
	"net"
	"strings"

	"github.com/firesteel/firesteel/server/internal/quiet"
)

// httpErrors takes net/http's own log, to which anyone can add a line with a failed TLS handshake.
type httpErrors struct {
	log        *slog.Logger
	handshakes quiet.Log
}

func (h *httpErrors) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	failure, isHandshake := strings.CutPrefix(text, "http: TLS handshake error from ")
	if !isHandshake {
		h.log.Error(text)
		return len(line), nil
	}
	address, cause, _ := strings.Cut(failure, ": ")
	if cause == "EOF" || strings.HasSuffix(cause, net.ErrClosed.Error()) { // a check that the port is open, or our own stop
		return len(line), nil
	}
	host, _, _ := net.SplitHostPort(address)
	if log, ok := h.handshakes.Admit(h.log, host); ok {
		log.Info("a TLS handshake failed", "from", address, "cause", fmt.Sprintf("%.200s", cause))
	}
	return len(line), nil
}
