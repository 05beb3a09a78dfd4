package rpc

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/quiet"
)

func TestNewNamesTheFileAtFault(t *testing.T) {
	certs := makeCerts(t)
	absent := certs + "/absent"
	for _, c := range []struct {
		change func(*Config)
		parts  []string
	}{
		{func(c *Config) { c.CertFile = absent }, []string{"server certificate " + absent, "no such file", "`firesteel matchbox certs`"}},
		{func(c *Config) { c.KeyFile = absent }, []string{"server key " + absent, "`firesteel matchbox certs`"}},
		{func(c *Config) { c.CAFile = absent }, []string{"CA certificate " + absent, "`firesteel matchbox certs`"}},
		{func(c *Config) { c.CAFile = certs }, []string{certs, "is a directory"}},
		{func(c *Config) { c.CAFile = certs + "/ca.key" }, []string{"ca.key", "no certificate"}},
		{func(c *Config) { c.KeyFile = certs + "/client.key" }, []string{"server.crt", "client.key", "does not match"}},
	} {
		config := configFor(certs, new(logBuffer))
		c.change(&config)
		Fails(t, errorOf(New(config)), c.parts...)
	}
}

func TestNewWarnsOfAnExpiredCertificate(t *testing.T) {
	certs, log := makeCerts(t), new(logBuffer)
	config := configFor(certs, log)
	config.CertFile = expire(t, certs, "server")
	Must(t, errorOf(New(config)))
	Contains(t, log.String(), "has expired", config.CertFile)
}

func TestVersionsAndCiphers(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct {
		version, cipher uint16
		taken           bool
	}{
		{tls.VersionTLS13, tls.TLS_AES_128_GCM_SHA256, true},
		{tls.VersionTLS12, tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, true},
		{tls.VersionTLS12, tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, true},
		{tls.VersionTLS12, tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, false},
		{tls.VersionTLS12, tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, false},
		{tls.VersionTLS11, tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, false},
	} {
		config := s.clientTLS(t)
		config.MinVersion, config.MaxVersion, config.CipherSuites = c.version, c.version, []uint16{c.cipher}
		conn, err := tls.Dial("tcp", s.address, config)
		if Equal(t, tls.VersionName(c.version)+" "+tls.CipherSuiteName(c.cipher), err == nil, c.taken); err == nil {
			conn.Close()
		}
	}
}

func TestPlainTextIsRefused(t *testing.T) {
	s := newSite(t)
	Must(t, errorOf(fmt.Fprint(s.dial(t), "GET /ipxe HTTP/1.0\r\n\r\n")))
	s.log.await(t, "only gRPC over TLS")
}

func TestRefusalsDoNotFloodTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, cause := new(logBuffer), errors.New(strings.Repeat("long ", 1000))
		r := refusals{log: log.logger()}
		for port := range 100 {
			r.report(fmt.Sprint("192.0.2.1:", port), cause)
		}
		Equal(t, "lines of one host", strings.Count(log.String(), "\n"), 1)
		Equal(t, "the line is short", len(log.String()) < 600, true)
		for host := range 100 {
			r.report(fmt.Sprintf("198.51.100.%d:1", host), cause)
		}
		Equal(t, "lines of many hosts", strings.Count(log.String(), "\n"), quiet.LinesPerPeriod)
		time.Sleep(quiet.Period)
		r.report("192.0.2.1:1", cause)
		Contains(t, log.String(), "unlogged=99", "unlogged=81 from=192.0.2.1:1")
	})
}
