package redfish

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc/internal/fault"
)

// Fingerprint shakes hands with the BMC, trusting anything, and sends nothing more.
func (p *Provider) Fingerprint(ctx context.Context) (api.Fingerprint, error) {
	conn, err := p.handshake(ctx, func([]*x509.Certificate) error { return nil })
	if err != nil {
		return api.Fingerprint{}, err
	}
	defer conn.Close()
	return sha256.Sum256(conn.ConnectionState().PeerCertificates[0].Raw), nil
}

func (p *Provider) handshake(ctx context.Context, verify func(chain []*x509.Certificate) error) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	plain, err := p.Dial(ctx, "tcp", p.URL.Address())
	if err != nil {
		return nil, fault.Unreachable(err, service)
	}
	config := &tls.Config{
		ServerName:         p.URL.Host,
		InsecureSkipVerify: true, // verify does it instead
		VerifyConnection:   func(state tls.ConnectionState) error { return verify(state.PeerCertificates) },
	}
	if p.Settings.LegacyTLS {
		for _, suite := range tls.CipherSuites() {
			config.CipherSuites = append(config.CipherSuites, suite.ID)
		}
		config.CipherSuites = append(config.CipherSuites, tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384)
	}
	conn := tls.Client(plain, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		plain.Close()
		return nil, p.explainHandshake(err)
	}
	return conn, nil
}

func (p *Provider) dialTLS(ctx context.Context, _, _ string) (net.Conn, error) {
	conn, err := p.handshake(ctx, p.verify)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

func (p *Provider) verify(chain []*x509.Certificate) error {
	shown, pinned := api.Fingerprint(sha256.Sum256(chain[0].Raw)), p.Settings.Fingerprint
	switch {
	case p.Settings.Insecure || shown == pinned:
		return nil
	case pinned != api.Fingerprint{}:
		return fault.Refused.Errorf("shows the certificate %s, but bmc.fingerprint is %s; if you know why it changed, run `firesteel bmc trust %s --replace`",
			shown, pinned, p.Machine)
	}
	options := x509.VerifyOptions{DNSName: p.URL.Host, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if p.Settings.CA != "" {
		options.Roots = x509.NewCertPool()
		options.Roots.AppendCertsFromPEM([]byte(p.Settings.CA))
	}
	_, err := chain[0].Verify(options)
	switch {
	case err == nil:
		return nil
	case p.Settings.CA != "":
		return fault.Refused.Errorf("shows a certificate that bmc.ca does not vouch for (%s); correct bmc.ca or the host in bmc.url, "+
			"or put bmc.fingerprint: %s in its place", p.Login.Quote(err.Error()), shown)
	}
	flaw := "a self-signed certificate"
	if !bytes.Equal(chain[0].RawIssuer, chain[0].RawSubject) {
		flaw = "a certificate that is not trusted (" + p.Login.Quote(err.Error()) + ")"
	}
	return fault.Refused.Errorf("shows %s, with the fingerprint %s; if that is its own, run `firesteel bmc trust %s`, "+
		"or else set bmc.fingerprint, bmc.ca or bmc.insecure", flaw, shown, p.Machine)
}

func (p *Provider) explainHandshake(err error) error {
	advice := "an older BMC needs bmc.legacyTLS: true"
	if p.Settings.LegacyTLS {
		advice = "even bmc.legacyTLS needs TLS 1.2 with AES-GCM, so update its firmware or use ipmi://"
	}
	if _, ours := errors.AsType[*fault.Error](err); ours {
		return err
	}
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case notTLS:
		return fault.Refused.Errorf("does not speak TLS on this port; check the port in bmc.url, or use redfish+http://")
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled), os.IsTimeout(err):
		return fault.Unreachable(err, service)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return fault.Temporary.Errorf("hung up during the TLS handshake; it may be restarting, and if this lasts, %s", advice)
	}
	return fault.Refused.Errorf("failed the TLS handshake (%s); %s", p.Login.Quote(err.Error()), advice)
}
