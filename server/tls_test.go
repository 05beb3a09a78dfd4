package server

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func (d *daemon) endpoint() Endpoint {
	d.t.Helper()
	endpoint, err := ReadEndpoint(d.data.folder)
	Must(d.t, err)
	return endpoint
}

// listBy makes one request on a new connection.
func (d *daemon) listBy(address string, trust ...client.Option) error {
	by, err := client.New(address, d.data.token, trust...)
	Must(d.t, err)
	_, err = by.List(d.t.Context(), api.KindMachine, "")
	return err
}

func TestOffLoopbackTheAPIHasAGeneratedCertificateThatStays(t *testing.T) {
	t.Parallel()
	config := testConfig(t.TempDir())
	config.API = "0.0.0.0:0" // which is dialled only on loopback
	d := start(t, config)
	first := d.endpoint()
	Contains(t, d.log.String(), "fingerprint="+first.Fingerprint.String())
	Must(t, d.listBy(first.URL, client.WithFingerprint(first.Fingerprint)))
	own := x509.NewCertPool()
	own.AppendCertsFromPEM([]byte(readFile(t, d.data.path("api.crt"))))
	Must(t, d.listBy(first.URL, client.WithAuthorities(own)))
	info, err := os.Stat(d.data.path("api.key"))
	Must(t, err)
	Equal(t, "the key's mode", info.Mode(), 0o600)

	for range 30 {
		Fails(t, d.listBy(first.URL), first.Fingerprint.String())
		Fails(t, d.listBy(strings.Replace(first.URL, "https", "http", 1)), "takes only TLS")
	}
	d.stop()
	if lines := strings.Count(d.log.String(), "handshake"); lines == 0 || lines > 3 {
		t.Errorf("60 failed handshakes gave %d lines", lines)
	}
	Lacks(t, d.log.String(), "level=ERROR")

	d = start(t, config)
	Equal(t, "the pin after a restart", d.endpoint().Fingerprint, first.Fingerprint)
	d.stop()
	Must(t, os.Remove(d.data.path("api.key")))
	_, err = Open(t.Context(), config)
	Fails(t, err, "api.crt is there without api.key", "delete api.crt")
	Must(t, os.Remove(d.data.path("api.crt")))
	d = start(t, config)
	Fails(t, d.listBy(d.endpoint().URL, client.WithFingerprint(first.Fingerprint)), "but the pinned one is")
}

func TestTheOperatorsCertificateIsServedAndRenewed(t *testing.T) {
	t.Parallel()
	issue := func() string {
		folder := t.TempDir()
		_, err := MakeMatchboxCertificates(folder, []string{"127.0.0.1"}, 90*24*time.Hour)
		Must(t, err)
		return folder
	}
	folder, next, config := issue(), issue(), testConfig(t.TempDir())
	config.APICert, config.APIKey = filepath.Join(folder, "server.crt"), filepath.Join(folder, "client.key")
	_, err := Open(t.Context(), config)
	Fails(t, err, "server.crt", "client.key", "does not match")
	Contains(t, fmt.Sprint(Doctor(t.Context(), config, 0)), "{fail api certificate cannot use")

	config.APIKey = filepath.Join(folder, "server.key")
	fenced(&config)
	d := start(t, config)
	first, authority := d.endpoint(), x509.NewCertPool()
	authority.AppendCertsFromPEM([]byte(readFile(t, filepath.Join(next, "ca.crt"))))
	Fails(t, d.listBy(first.URL, client.WithAuthorities(authority)), "is not trusted")
	for _, name := range []string{"server.key", "server.crt"} {
		Must(t, os.Rename(filepath.Join(next, name), filepath.Join(folder, name)))
	}
	d.eventually("the new certificate is served", func() bool { return d.listBy(first.URL, client.WithAuthorities(authority)) == nil })
	Must(t, d.listBy(first.URL, client.WithFingerprint(d.endpoint().Fingerprint)))

	config.API = d.addresses.API.String()
	p, err := newPatient(config)
	Must(t, err)
	_, err = p.ask(t.Context())
	Must(t, err)

	d.stop()
	config.API = Off
	off, err := Open(t.Context(), config)
	Must(t, err)
	off.closers.close()
	_, err = ReadEndpoint(config.DataDir)
	Equal(t, "a daemon without an API leaves no address", errors.Is(err, fs.ErrNotExist), true)
}
