package rpc

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"

	"google.golang.org/grpc/credentials"

	"github.com/firesteel/firesteel/server/internal/quiet"
)

// gate is TLS that says why it refuses. The client is seldom told more than that its time ran out.
type gate struct {
	credentials.TransportCredentials
	refusals *refusals
}

func (g gate) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	c := raw.(*connection)
	secured, info, err := g.TransportCredentials.ServerHandshake(c)
	if err == nil {
		err = c.admit()
	}
	if err == nil {
		return secured, info, nil
	}
	// A check that the port is open says nothing, and a connection that we closed is not at fault.
	if c.spoke.Load() && !errors.Is(err, net.ErrClosed) {
		g.refusals.report(c.RemoteAddr().String(), err)
	}
	c.Close()
	return nil, nil, err
}

func advise(err error) string {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "renew the client's certificate or its CA, or set the clock right"
	} else if ok && invalid.Reason == x509.IncompatibleUsage {
		return "the certificate is not one for a client; give it client.crt and client.key"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the client needs a certificate that the server's CA file vouches for"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "this port takes only gRPC over TLS"
	}
	switch text := err.Error(); { // crypto/tls exports no types for these
	case errors.Is(err, errTooManyClients):
		return fmt.Sprintf("at most %d may be, so look for one that leaves its connections open", maxClients)
	case strings.Contains(text, "didn't provide a certificate"):
		return "the client has no certificate, or held back one of another CA; give it client.crt and client.key"
	case strings.Contains(text, "remote error"), strings.Contains(text, "bad record MAC"): // OpenSSL's alert is not encrypted yet
		return "the client refused the server's certificate; it needs ca.crt, and must dial a name or address in that certificate before it expires"
	}
	return "the client must finish a handshake of TLS 1.2 or later, for HTTP/2"
}

// refusals logs each kind of refusal of each host, within the limits of a quiet.Log.
type refusals struct {
	log   *slog.Logger
	lines quiet.Log
}

func (r *refusals) report(address string, cause error) {
	host, _, _ := net.SplitHostPort(address)
	advice := advise(cause)
	if log, ok := r.lines.Admit(r.log, host+" "+advice); ok {
		log.Warn("refused a gRPC connection", "from", address, "cause", fmt.Sprintf("%.300s", cause), "advice", advice)
	}
}
